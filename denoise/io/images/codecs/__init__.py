"""One module a format, each with `read` and `write`."""
