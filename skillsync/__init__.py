"""Keep a team's agent skills in Git. Every submodule is internal and may change."""

__all__ = ["__version__"]
__version__ = "0.1.0"
