"""The agents that an eval can run, each headless and without the user's own skills."""
