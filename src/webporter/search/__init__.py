"""Searching through SearXNG, and owning its container."""
