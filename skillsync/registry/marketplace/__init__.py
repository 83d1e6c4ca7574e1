"""The plugin marketplace that a registry can keep of its own skills."""
