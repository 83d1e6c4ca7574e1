"""One skill's pages."""
