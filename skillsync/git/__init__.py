"""Internal: transport and signing through the git program, objects through pygit2."""
