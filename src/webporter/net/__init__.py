"""The one way out to the web: what may be fetched, and the fetch itself."""
