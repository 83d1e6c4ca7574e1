"""Forking a skill, and merging the later changes of its upstream."""
