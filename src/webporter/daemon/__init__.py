"""The daemon: its settings, its wiring and the RPC server."""
