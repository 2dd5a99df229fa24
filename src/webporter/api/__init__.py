"""The typed clients for Python programs: `webporter.Client` and `webporter.AsyncClient`."""
