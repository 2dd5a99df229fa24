"""Web servers on loopback. 127.0.0.2 plays the public web, and 127.0.0.1 the private network."""

from aiohttp import web

PUBLIC = "127.0.0.2"
PRIVATE = "127.0.0.1"


class Site:
    """Routes can be added while it runs. It records each request."""

    def __init__(self):
        self.url = self.port = None
        self.requests = []
        self._routes = {}

    def add(self, path, body="", content_type="text/html; charset=utf-8", status=200, headers=None):
        """Return the URL. `body` is text, bytes, or an aiohttp handler."""

        async def fixed(request):
            payload = body.encode() if isinstance(body, str) else body
            return web.Response(
                body=payload, status=status, headers={"Content-Type": content_type, **(headers or {})}
            )

        self._routes[path] = body if callable(body) else fixed
        return self.url + path

    def redirect(self, path, location, status=302):
        return self.add(path, status=status, headers={"Location": location})

    def seen(self, path):
        return [request for request in self.requests if request.path == path]

    async def handle(self, request):
        await request.post()  # Now, so that a test can look at the form later.
        self.requests.append(request)
        handler = self._routes.get(request.path)
        return await handler(request) if handler else web.Response(status=404)


def article(body="", title="Leases"):
    return (
        f"<!doctype html><title>{title}</title><nav><a href='/'>Home</a> <a href='/pricing'>Pricing</a></nav>"
        f"<main><h1>{title}</h1><p>{ARTICLE_TEXT}</p>{body}</main><footer>All rights reserved.</footer>"
    )


ARTICLE_TEXT = (
    "A lease keeps the container running for as long as a client needs it. It ends when the client lets it "
    "go, when its time is up, or when the connection that took it closes."
)
