"""Who may change what. Publishing, the guard and `check` all ask the same judge."""
