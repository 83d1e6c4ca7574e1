"""Solving dependencies between skills, so that each name gets one revision."""
