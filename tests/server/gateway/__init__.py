"""A package, so that pytest stops its servers after its last test. They poll while they run."""
