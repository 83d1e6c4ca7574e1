"""What differs from one kind of Git host to another, and how their addresses are written."""
