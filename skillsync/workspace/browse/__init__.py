"""Reading the registries that are visible from the current folder."""
