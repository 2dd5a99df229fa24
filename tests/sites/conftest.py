import hashlib
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from webporter import params
from webporter.access import Budget, RequestAccess
from webporter.concurrency import no_progress
from webporter.daemon.searches import make_site_service
from webporter.net import urls

from support.reader import make_reader
from support.site import article


class Manual:
    """A site under /docs/, whose front page links to the chapters. Each page has an ETag."""

    def __init__(self, site):
        self.site, self.url = site, f"{site.url}/docs/"

    def page(self, name, body, title="Chapter", **headers):
        html = article(body, title)
        headers["ETag"] = f'"{hashlib.sha256(html.encode()).hexdigest()}"'

        async def answer(request):
            if request.headers.get("If-None-Match") == headers["ETag"]:
                return web.Response(status=304, headers=headers)
            return web.Response(text=html, content_type="text/html", headers=headers)

        return self.site.add(f"/docs/{name}", answer)

    def front(self, links):
        self.page(
            "", "<ul>" + "".join(f'<li><a href="{to}">{text}</a>' for to, text in links.items()) + "</ul>"
        )

    def chapters(self, count, others=None, **headers):
        for number in range(count):
            text = f"<h2 id='own'>Own</h2><p>Only this part of the manual mentions word{number}.</p>"
            self.page(f"{number}.html", text, **headers)
        self.front({f"{number}.html": f"Chapter {number}" for number in range(count)} | (others or {}))

    def fetched(self):
        """Return the pages that were asked for since the last call."""
        paths = [request.path.removeprefix("/docs/") for request in self.site.requests]
        self.site.requests.clear()
        return [path for path in paths if path.endswith(".html")]


@pytest.fixture
def manual(site):
    return Manual(site)


class Sites:
    """Calls the service as the daemon's handlers do, for one session."""

    def __init__(self, service, reader):
        self.service, self.reader, self.database = service, reader, service.store.database
        self.budget = Budget("reads")

    def access(self, url=""):
        return RequestAccess("test", self.budget)

    async def search(self, query, site, **options):
        request = params.Search(query=query, site=site, **options)
        return (await self.service.search(request, urls.parse(site), self.access, no_progress))[0]

    async def urls(self, query, site, **options):
        return [hit.url for hit in (await self.search(query, site, **options)).results]

    async def index(self, url, max_pages=2000, progress=no_progress):
        return await self.service.index(urls.parse(url), max_pages, self.access, progress)

    async def remove(self, url):
        return await self.service.remove(urls.parse(url), self.access)

    async def read(self, url, **options):
        return await self.reader.read(params.Read(url=url, **options), self.access())


@pytest.fixture
async def make_sites(dns, shared_pool, tmp_path):
    """A test's services share one cache file, like successive daemons."""
    async with AsyncExitStack() as stack:

        async def make(**overrides):
            reader, settings = await make_reader(stack, dns, shared_pool, tmp_path, overrides)
            return Sites(make_site_service(stack, settings, reader), reader)

        yield make


@pytest.fixture
async def sites(make_sites):
    return await make_sites()
