"""HTML to blocks, and blocks to Markdown."""
