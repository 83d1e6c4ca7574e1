"""A registry that is reached through a team server, in place of Git."""
