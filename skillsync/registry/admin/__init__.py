"""Administering registries: creating and moving them, editing roles, and the push guard."""
