"""The one path by which every change reaches a registry, directly or as a proposal."""
