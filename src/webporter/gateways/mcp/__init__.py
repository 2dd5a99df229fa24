"""The MCP server, which runs inside the daemon. Only `server` and `conversation` load the SDK."""
