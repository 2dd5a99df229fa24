"""Bytes to a document. No I/O."""
