"""Turning text into vectors with a local model. Only this folder uses the `semantic` extra."""
