"""The pages for signing in, and for one's own tokens."""
