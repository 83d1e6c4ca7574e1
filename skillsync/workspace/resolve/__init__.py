"""Choosing revisions: one resolver, steered by a policy."""
