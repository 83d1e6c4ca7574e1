"""Internal: watching, polling, and running as a service."""
