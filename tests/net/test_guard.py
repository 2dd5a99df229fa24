import pytest

from webporter.errors import DnsFailed, UnsafeUrl

from support.site import PRIVATE, PUBLIC


async def test_a_name_is_dialled_at_its_checked_address_and_kept_in_host(client, site, dns):
    dns.add("docs.test", PUBLIC)
    site.add("/", "page")
    assert await client.get(f"http://docs.test:{site.port}/") == b"page"
    assert site.requests[0].host == f"docs.test:{site.port}"


@pytest.mark.parametrize(
    "answers", [[PRIVATE], [PUBLIC, PRIVATE], [PUBLIC, "::1"], ["::ffff:7f00:1"]], ids=str
)
async def test_a_name_with_a_private_answer_is_never_dialled(client, site, dns, answers):
    dns.add("docs.test", *answers)
    with pytest.raises(UnsafeUrl):
        await client.get(f"http://docs.test:{site.port}/")
    assert not site.requests


async def test_a_name_that_rebinds_never_reaches_the_private_network(client, site, make_site, dns):
    private = await make_site(PRIVATE, site.port)
    dns.names["docs.test"] = [[PUBLIC], [PRIVATE]]
    site.add("/", "public")
    assert await client.get(f"http://docs.test:{site.port}/") == b"public"
    with pytest.raises(UnsafeUrl):
        await client.get(f"http://docs.test:{site.port}/")
    assert not private.requests


async def test_a_refused_port_costs_no_lookup(make_client, dns):
    with pytest.raises(UnsafeUrl):
        await make_client(ports={80}).get("http://docs.test:81/")
    assert not dns.asked


NAMES = {
    "unknown": "missing.test",
    "no-address": "empty.test",
    "long-label": "a" * 64 + ".test",
    "long-name": "a." * 200 + "test",
    "empty-label": "a..test",
    "emoji": "☃.test",
    "punctuation": "a!{b}.test",
}


@pytest.mark.parametrize("name", NAMES.values(), ids=list(NAMES))
async def test_a_name_that_does_not_resolve_is_a_dns_failure(client, dns, name):
    dns.add("empty.test")
    with pytest.raises(DnsFailed):
        await client.get(f"http://{name}/")


async def test_search_domains_never_complete_a_name(make_client, site, dns, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "corp.test")
    dns.add("wiki.corp.test", PUBLIC)
    with pytest.raises(DnsFailed):
        await make_client().get(f"http://wiki:{site.port}/")


@pytest.mark.parametrize("configured", [PUBLIC, PRIVATE, "searx.test"])
async def test_searxng_is_refused_by_any_name_even_in_an_allowed_network(
    make_client, make_site, site, dns, configured
):
    dns.add("searx.test", PUBLIC)
    dns.add("alias.test", PUBLIC)
    neighbour = await make_site()
    client = make_client(searxng=[f"http://{configured}:{site.port}"])
    hosts = (PUBLIC, "searx.test.", "alias.test", f"[::ffff:{PUBLIC}]")
    for url in (*(f"http://{host}:{site.port}/" for host in hosts), neighbour.redirect("/go", site.url)):
        with pytest.raises(UnsafeUrl):
            await client.get(url)
    assert not site.requests
    assert await client.get(neighbour.add("/", "page")) == b"page"
