"""Searches behind a proxy, with the parts as the daemon wires them."""

import os
from contextlib import AsyncExitStack

import pytest
from ddgs.engines import ENGINES

from webporter.client.paths import Paths
from webporter.config import loader
from webporter.daemon.backends import make_backends
from webporter.daemon.network import tls_context
from webporter.errors import SearchFailed

from support.certificates import saved, serving
from support.fake_searxng import FakeSearxng
from support.proxy import reply
from support.site import PUBLIC

PASSWORD = "p@ss/wörd"


@pytest.fixture
def settings(proxy, dns, tmp_path):
    proxy.credentials = f"me:{PASSWORD}".encode()
    proxy.names["far.test"] = PUBLIC
    usual = {
        "proxy": f"me:{PASSWORD}@{proxy.address}",
        "nameservers": dns.address,
        "ca_file": saved(tmp_path / "ca.pem"),
    }
    return lambda **others: loader.load(
        os.devnull, {f"WEBPORTER_{k.upper()}": v for k, v in (usual | others).items()}
    )


async def search(settings, instance):
    async with AsyncExitStack() as stack:
        backend = make_backends(stack, settings, Paths(), tls_context(settings)).configured
        return await backend.client.search(instance, {"q": "lease"})


ROUTES = {
    "remote": ("http://far.test", "", ["POST"]),
    "remote-with-tls": ("https://far.test", "", ["CONNECT"]),
    "loopback": (f"http://{PUBLIC}", "", []),
    "bypassed": ("http://near.test", "localhost,.near.test", []),
}


@pytest.mark.parametrize(("origin", "no_proxy", "methods"), ROUTES.values(), ids=list(ROUTES))
async def test_only_a_remote_instance_is_asked_through_the_proxy(
    settings, proxy, dns, make_site, origin, no_proxy, methods
):
    dns.add("near.test", PUBLIC)
    site = FakeSearxng(await make_site(tls=serving("far.test") if "https" in origin else None)).site
    assert (await search(settings(no_proxy=no_proxy), f"{origin}:{site.port}")).results
    assert [request.split()[0] for request in proxy.requests] == methods
    assert "Proxy-Authorization" not in site.requests[0].headers


FAULTS = {
    "credentials": ("http", 407, "password in the proxy setting"),
    "credentials-for-a-tunnel": ("https", 407, "password in the proxy setting"),
    "refused": ("https", 403, "proxy answered 403.*no_proxy"),
}


@pytest.mark.parametrize(("scheme", "status", "words"), FAULTS.values(), ids=list(FAULTS))
async def test_the_proxys_refusal_is_not_blamed_on_the_instance(settings, proxy, scheme, status, words):
    proxy.replies["*"] = reply(status)
    with pytest.raises(SearchFailed, match=words):
        await search(settings(), f"{scheme}://far.test")


async def test_the_embedded_backend_gets_the_proxy_and_the_ca(
    settings, proxy, make_site, tmp_path, monkeypatch
):
    site = await make_site(tls=serving("far.test"))
    site.add("/", '<div class="body"><h2>Leases</h2><a href="https://docs.example/">A lease</a></div>')
    monkeypatch.setattr(ENGINES["text"]["duckduckgo"], "search_url", f"https://far.test:{site.port}/")
    found, paths = [], Paths({"WEBPORTER_DATA_DIR": str(tmp_path)})
    for ca_file in (str(tmp_path / "ca.pem"), ""):
        chosen = settings(ca_file=ca_file, search_backend="embedded")
        async with AsyncExitStack() as stack:
            backend = make_backends(stack, chosen, paths, tls_context(chosen)).configured
            answer = await backend.search({"q": "lease", "engines": "duckduckgo web", "pageno": "1"})
        found.append([result.url for result in answer.results])
    assert found == [["https://docs.example/"], []]
    assert set(proxy.requests) == {f"CONNECT far.test:{site.port}"}
