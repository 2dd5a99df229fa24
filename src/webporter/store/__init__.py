"""The cache: one SQLite file for pages and searches."""
