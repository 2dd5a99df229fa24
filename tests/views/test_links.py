import pytest

from webporter.extract.document import Options, Resource
from webporter.extract.formats import convert
from webporter.views import links
from webporter.views.base import ViewOptions

URL = "https://docs.example/guide/start"


def listing(text, content_type="text/markdown", max_chars=5000, **options):
    document = convert(Resource(URL, content_type, text.encode()), Options(links=True, all_links=True))
    return links.render(document, ViewOptions(max_chars, base_url=URL, **options))


def test_a_local_file_with_only_relative_links_says_why_none_is_listed():
    document = convert(Resource("file:///a.html", "text/html", b"<a href=b>B</a>"), Options(all_links=True))
    [(_, message)] = links.render(document, ViewOptions(5000)).warnings
    assert "a local file has no URL" in message


NEXT = "https://docs.example/guide/next"
MARKDOWN = {
    "relative": ("See [the **next** `page`](next).", [f"[the next page]({NEXT})"]),
    "titled": ('[Next](next "The next page")', [f"[Next]({NEXT})"]),
    "angle-brackets": ("[Next](<next one>)", [f"[Next]({NEXT}%20one)"]),
    "parentheses": ("[Next](next_(page))", [f"[Next]({NEXT}_%28page%29)"]),
    "over-two-lines": ("[The\nnext](next)", [f"[The next]({NEXT})"]),
    "reference": ("[Next][N] and [no link]\n\n[n]: next", [f"[Next]({NEXT})"]),
    "short-reference": (f"## [1.0]\n\n[1.0]: {NEXT}", [f"[1.0]({NEXT})"]),
    "badge": ("[![Build](badge.svg)](next) ![Logo](logo.png)", [f"[Build]({NEXT})"]),
    "html": (
        '<a class="x" href="next?a=1&amp;b=2&copy=3"><b>Next</b></a>',
        [f"[Next]({NEXT}?a=1&b=2&copy=3)"],
    ),
    "bare": (f"See {NEXT}. Or <{NEXT}2> (or {NEXT}3).", [f"[]({NEXT}{n})" for n in ("", 2, 3)]),
    "in-json": (f'{{"pages": ["{NEXT}"]}}', [f"[]({NEXT})"]),
    "repeated": ("[Next](next) [next](next) [Retries](next)", [f"[Next / Retries]({NEXT})"]),
    "code": ("`a[0](b)`\n\n```\nc[0](d)\n```\n\n\\[e](f)", []),
    "script": ("[Run](javascript:run())", []),
}


@pytest.mark.parametrize(("text", "expected"), MARKDOWN.values(), ids=list(MARKDOWN))
def test_the_links_of_markdown_are_listed(text, expected):
    assert listing(text).content.splitlines() == [f"- {line}" for line in expected]


PAGE = """<nav><a href=/plans>Pricing plans</a><a href=/pricing/faq>Questions</a><a href=/>Home</a></nav>
<main><h1>Start</h1><h2>Delays</h2><p>Every option is in <a href=ref#delay>the reference</a>, with a default.
<h2>Logs</h2><p>The daemon writes a line for each request that it serves.</main>"""
FILTERS = {
    "all": ({}, ["Pricing plans", "Questions", "Home", "the reference"], []),
    "text-before-url": ({"query": "pricing"}, ["Pricing plans", "Questions"], []),
    "own-host": ({"query": "example"}, [], ["no_match"]),
    "section": ({"section": "Delays"}, ["the reference"], []),
    "section-without-links": ({"section": "Logs"}, [], ["no_match"]),
}


@pytest.mark.parametrize(("options", "texts", "kinds"), FILTERS.values(), ids=list(FILTERS))
def test_a_query_or_a_section_filters_the_links(options, texts, kinds):
    view = listing(PAGE, "text/html", **options)
    assert [line[3:].partition("]")[0] for line in view.content.splitlines()] == texts
    assert [kind for kind, _ in view.warnings] == kinds


def test_a_long_list_is_cut_between_lines():
    text = f"[A](a) [{'Long text ' * 9}](b) [C](c)"
    first = listing(text, max_chars=130)
    assert first.content == "- [A](https://docs.example/guide/a)\n"
    assert first.content + listing(text, offset=first.next_offset).content == listing(text).content
