"""All that differs when the course runs in a browser tab. Only the built site imports it."""
