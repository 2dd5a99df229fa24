"""Ways to look at part of a document. No I/O."""
