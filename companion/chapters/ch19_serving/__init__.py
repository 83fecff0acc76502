"""Chapter 19: serving."""
