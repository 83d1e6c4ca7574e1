"""Moving in: skills from projects and folders, and from the `skills` tool's lock."""
