"""MCP and HTTP: translation only, with no behaviour of their own."""
