"""Build the course as static files that run in a browser. `companion.tab` is what runs there."""
