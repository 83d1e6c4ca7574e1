"""Internal: resolve what is wanted, plan against the disk, apply."""
