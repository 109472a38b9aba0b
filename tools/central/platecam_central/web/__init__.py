"""The REST API, and the page that is built on it."""
