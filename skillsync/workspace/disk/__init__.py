"""The installed copies: surveying them, planning changes, applying those, and rescues."""
