"""Internal: one module a command, each imported only when it is run."""
