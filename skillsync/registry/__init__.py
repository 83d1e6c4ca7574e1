"""Internal: the catalogue, history and publishing."""
