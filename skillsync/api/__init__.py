"""The functions and values that `skillsync` exports: a thin adapter, like the command line."""
