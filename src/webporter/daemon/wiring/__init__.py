"""Builds the daemon's parts from its settings. Each is given only what it uses."""
