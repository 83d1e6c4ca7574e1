"""Internal: errors, events, folders, files and locks, which every layer needs."""
