"""Reading a registry: its mirror and index, and finding its skills and their files."""
