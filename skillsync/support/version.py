"""The version of skillsync itself."""

__version__ = "0.1.0"
