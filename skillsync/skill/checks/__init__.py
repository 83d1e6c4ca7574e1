"""Checks on a skill's content: validity, credentials, hidden text and scripts."""
