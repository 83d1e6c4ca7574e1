"""Internal: what a skill is. No Git, no network."""
