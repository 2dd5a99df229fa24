"""The read pipeline and its worker pool."""
