"""Whether skills worked: counted on each machine, and shared through the registry."""
