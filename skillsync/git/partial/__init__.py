"""Mirrors that hold every commit and tree of a repository, but only some of its files."""
