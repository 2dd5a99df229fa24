import pytest

from webporter.read.link_header import markdown_alternate

HEADERS = {
    "quoted": ('</a.md>; rel="alternate"; type="text/markdown"', "/a.md"),
    "bare-and-reordered": ("<a,b.md>;TYPE=text/markdown;REL=alternate", "a,b.md"),
    "several-relations": ('<a.md>; rel="nofollow alternate"; type="text/markdown; charset=utf-8"', "a.md"),
    "among-others": ("</f>; rel=alternate; type=text/xml, <a.md>; rel=alternate; type=text/markdown", "a.md"),
    "halves-of-two-links": ("</f>; rel=alternate, </a.md>; rel=help; type=text/markdown", None),
    "whole-site": ("</llms-full.txt>; rel=alternate; type=text/markdown", None),
    "unclosed": ("</a.md; rel=alternate; type=text/markdown", None),
}


@pytest.mark.parametrize(("header", "reference"), HEADERS.values(), ids=list(HEADERS))
def test_only_the_pages_own_markdown_is_an_alternate(header, reference):
    assert markdown_alternate(header) == reference
