"""Searching skills, by their words and by their meaning."""
