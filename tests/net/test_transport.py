import asyncio
import gzip
import socket
import ssl
from datetime import datetime
from ipaddress import ip_address

import pytest
import trustme
from aiohttp import web

from webporter.errors import FetchFailed, Timeout, TooLarge, UnsafeUrl
from webporter.net import urls
from webporter.net.certificates import TlsContext
from webporter.net.guard import Pinned
from webporter.net.transport import Transport

from support.site import PUBLIC

OK = b"HTTP/1.1 200 OK\r\n"
CA = trustme.CA()


def serving(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


@pytest.mark.parametrize("host", ["docs.test", "docs.test."])
async def test_tls_names_the_host_and_not_its_address(make_client, make_site, dns, host):
    dns.add("docs.test", PUBLIC)
    tls, names = serving(CA.issue_cert("docs.test")), []
    tls.sni_callback = lambda _, name, __: names.append(name)
    site = await make_site(tls=tls)
    site.add("/", "page")
    assert await make_client(ca=CA).get(f"https://{host}:{site.port}/") == b"page"
    assert names == ["docs.test"]


BAD_TLS = {
    "other-name": lambda: serving(CA.issue_cert("other.test")),
    "only-the-address": lambda: serving(CA.issue_cert(PUBLIC)),
    "expired": lambda: serving(CA.issue_cert("docs.test", not_after=datetime(2020, 1, 1))),
    "unknown-authority": lambda: serving(trustme.CA().issue_cert("docs.test")),
    "plain-http": lambda: None,
}


@pytest.mark.parametrize("tls", BAD_TLS.values(), ids=list(BAD_TLS))
async def test_nothing_is_sent_to_a_server_that_cannot_prove_its_name(make_client, make_site, dns, tls):
    dns.add("docs.test", PUBLIC)
    site = await make_site(tls=tls())
    with pytest.raises(FetchFailed):
        await make_client(ca=CA).get(f"https://docs.test:{site.port}/")
    assert not site.requests


async def test_an_address_that_was_not_pinned_is_not_dialled(private_site):
    tls = TlsContext(lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    transport = Transport(tls=tls, user_agent="porter/1", connect_timeout=30, per_host=1)
    with pytest.raises(UnsafeUrl):
        async with transport.get(Pinned(urls.parse(private_site.url), (ip_address(PUBLIC),)), {}):
            pass
    await transport.close()
    assert not private_site.requests


async def test_the_next_checked_address_is_tried_when_one_is_down(make_client, site, dns):
    dns.add("docs.test", "127.0.0.3", PUBLIC)
    site.add("/", "page")
    assert await make_client(networks=["127.0.0.2/31"]).get(f"http://docs.test:{site.port}/") == b"page"


TARGETS = {
    "non-ascii": ("/wiki/東京 a?q=é", "/wiki/%E6%9D%B1%E4%BA%AC%20a?q=%C3%A9"),
    "signed": ("/a%3A%40%2f?c=x%2Fy%3A%2C&s=a+b%2B%3D&s=~", "/a%3A%40%2f?c=x%2Fy%3A%2C&s=a+b%2B%3D&s=~"),
    "lone-percent": ("/100%?a=%zz", "/100%?a=%zz"),
    "fragment": ("/a#b", "/a"),
}


@pytest.mark.parametrize(("typed", "sent"), TARGETS.values(), ids=list(TARGETS))
async def test_a_url_is_sent_encoded_exactly_once(client, site, typed, sent):
    await client.get(site.url + typed)
    assert [request.raw_path for request in site.requests] == [sent]


async def test_requests_carry_no_login_and_ignore_the_environments_proxy(
    make_client, make_site, site, dns, tmp_path, monkeypatch
):
    proxy = await make_site()
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", proxy.url)
    dns.add("docs.test", PUBLIC)
    site.redirect("/", "/next")
    await make_client().get(f"http://docs.test:{site.port}/")
    assert [(request.method, request.headers["User-Agent"]) for request in site.requests] == 2 * [
        ("GET", "porter/1")
    ]
    assert set(site.requests[1].headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


READABLE = {
    "long-header": OK + b"Content-Security-Policy: " + b"a" * 60_000 + b"\r\n\r\npage",
    "many-headers": OK + b"Set-Cookie: a=b\r\n" * 300 + b"\r\npage",
    "early-hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + OK + b"\r\npage",
    "http-1.0-with-bare-line-feeds": b"HTTP/1.0 200 OK\nServer: caf\xe9\n\npage",
    "codings-in-two-headers": OK
    + b"Content-Encoding: gzip\r\n" * 2
    + b"\r\n"
    + gzip.compress(gzip.compress(b"page")),
    "redirect-to-nowhere": b"HTTP/1.1 302 Found\r\n\r\npage",
}


@pytest.mark.parametrize("reply", READABLE.values(), ids=list(READABLE))
async def test_unusual_replies_are_read(client, raw_site, reply):
    assert await client.get(await raw_site(reply)) == b"page"


BROKEN = {
    "silence": (b"", FetchFailed),
    "not-http": (b"SSH-2.0-OpenSSH\r\n\r\n", FetchFailed),
    "endless-header": (OK + b"A: " + b"a" * 200_000, FetchFailed),
    "bad-length": (OK + b"Content-Length: many\r\n\r\npage", FetchFailed),
    "short-body": (OK + b"Content-Length: 10\r\n\r\npage", FetchFailed),
    "unfinished-chunks": (OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\npage\r\n", FetchFailed),
    "bad-chunk": (OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\npage\r\nzz\r\n", FetchFailed),
    "cut-gzip": (OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"page")[:-4], FetchFailed),
    "declared-too-large": (OK + b"Content-Length: 1001\r\n\r\n", TooLarge),
    "undeclared-too-large": (OK + b"\r\n" + b"a" * 1001, TooLarge),
    "bomb": (OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(100_000)), TooLarge),
}


@pytest.mark.parametrize(("reply", "kind"), BROKEN.values(), ids=list(BROKEN))
async def test_a_broken_reply_is_an_error_that_keeps_the_urls_token_to_itself(client, raw_site, reply, kind):
    with pytest.raises(kind) as caught:
        await client.get(await raw_site(reply) + "?token=secret", limit=1000)
    assert "secret" not in caught.value.message


async def test_a_body_may_fill_the_limit_and_an_endless_one_is_dropped(client, site):
    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(bytes(1000))
            await asyncio.sleep(0)

    assert len(await client.get(site.add("/full", bytes(5000)), limit=5000)) == 5000
    with pytest.raises(TooLarge):
        await client.get(site.add("/endless", endless), limit=5000)


async def test_a_closed_port_fails_and_a_silent_one_times_out(client, make_client):
    with socket.socket() as server:
        server.bind((PUBLIC, 0))
        url = f"https://{PUBLIC}:{server.getsockname()[1]}/"
        with pytest.raises(FetchFailed, match="refused"):
            await client.get(url)
        server.listen()
        with pytest.raises(Timeout):
            await make_client(connect_timeout=0.05).get(url)
