"""Forks: the record of where one came from, and what it takes from there."""
