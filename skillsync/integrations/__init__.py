"""Registering skillsync in an agent's own configuration, and taking it out again."""
