"""PDF to Markdown: characters to `spans`, put in `order`, joined into `lines`, and written as `blocks`."""

from webporter.extract.pdf.assemble import convert

__all__ = ["convert"]
