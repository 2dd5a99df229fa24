import pytest
from hypothesis import given
from hypothesis import strategies as st

from webporter.errors import UnsafeUrl
from webporter.net import urls

SPELLINGS = {
    "no-scheme": ("example.com/page", "https://example.com/page"),
    "no-scheme-with-a-port": ("example.com:8443", "https://example.com:8443/"),
    "no-scheme-with-a-url-inside": ("example.com?to=http://a/", "https://example.com/?to=http://a/"),
    "brackets-and-space": (" <https://example.com/a>\n", "https://example.com/a"),
    "capitals-and-default-port": ("HTTP://Example.COM:80/A", "http://example.com/A"),
    "fragment": ("https://example.com/a#b#c", "https://example.com/a"),
    "dot-segments": ("https://example.com/a/../b", "https://example.com/b"),
    "non-ascii": ("https://bücher.example/é?q=ü", "https://xn--bcher-kva.example/%C3%A9?q=%C3%BC"),
    "already-encoded": ("https://example.com/%C3%A9%2F?s=%2B", "https://example.com/%C3%A9%2F?s=%2B"),
    "nul": ("https://example.com/a\0b", "https://example.com/a%00b"),
    "backslash-ends-the-host": ("https://example.com\\@a.example/", "https://example.com/@a.example/"),
    "ipv4": ("11.0.0.1:8080/a", "https://11.0.0.1:8080/a"),
    "ipv6": ("http://[2600:0::1]/", "http://[2600::1]/"),
}


@pytest.mark.parametrize(("typed", "href"), SPELLINGS.values(), ids=list(SPELLINGS))
def test_a_url_is_read_as_a_browser_reads_it(typed, href):
    assert urls.parse_typed(typed).href == href


REFUSED = [
    *("file:///etc/passwd", "ftp://example.com/", "data:text/plain,a", "view-source:https://example.com/"),
    *("/etc/passwd", "./notes.md", "../notes.md", "~/notes.md", "C:\\notes.md", "how to read", "docs", ""),
    *("https://me:secret@example.com/", "https://me@example.com/", "https://:secret@example.com/"),
    *("http://", "http://a b/", "http://a\0b/", "http://a:65536/", "http://[fe80::1%25eth0]/"),
    "http://example.com/\ud800",
]


@pytest.mark.parametrize("typed", REFUSED, ids=ascii)
def test_what_is_no_plain_web_url_is_refused(typed):
    with pytest.raises(UnsafeUrl) as caught:
        urls.parse_typed(typed)
    assert "secret" not in caught.value.message


DISGUISES = "184549377 0xb000001 0xb.0.0.1 013.0.0.1 11.1 11.0.0.1. %31%31.0.0.1 １１.0.0.1 11。0。0。1"


@pytest.mark.parametrize("host", DISGUISES.split())
def test_even_a_public_ipv4_address_is_refused_in_disguise(host):
    for lead in ("http://", "HTTP:\\\\", "http:", "//", "\\/", " ht\ttp://", "///"):
        with pytest.raises(UnsafeUrl):
            urls.parse(f"{lead}{host}:80/", "https://example.com/")


@pytest.mark.parametrize("reference", ["b", "/a/b", "//11.0.0.1/a/b", "http:b", "http:/a/b"])
def test_a_relative_reference_keeps_the_address_of_its_base(reference):
    target = urls.parse(reference, "http://11.0.0.1/a/")
    assert (target.href, str(target.literal)) == ("http://11.0.0.1/a/b", "11.0.0.1")


HOSTS = ["example.com", "example.com.:80", "a.example:443", "11.0.0.1", "11.1", "0x7f.0.0.1", "a:b", "xn--a"]


@given(st.sampled_from(["http", "https"]), st.sampled_from(HOSTS), st.text("aZ0_/.~-%2e\\^ \n", max_size=8))
def test_the_shortcut_for_plain_urls_agrees_with_the_parser(scheme, host, path):
    def outcome(parse):
        try:
            return parse(f"{scheme}://{host}/{path}")
        except UnsafeUrl as refusal:
            return refusal.message

    assert outcome(urls.parse_typed) == outcome(urls.parse)
