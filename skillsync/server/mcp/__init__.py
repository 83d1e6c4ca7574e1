"""The MCP server, for both transports."""
