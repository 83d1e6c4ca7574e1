"""The HTTP side of the gateway to a model service."""
