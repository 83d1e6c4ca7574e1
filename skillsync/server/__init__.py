"""MCP and HTTP: thin adapters over `hosting`. Everything here needs the `server` extra."""
