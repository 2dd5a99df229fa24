"""A page's list of links, and its pointers to a better source."""

import pytest

from webporter.errors import Challenge
from webporter.extract.document import Options, Pointer, Resource
from webporter.extract.html import links
from webporter.extract.html.convert import convert_or_find_pointer

from support.pages import OPENING, URL, article, extract

SITE = "https://docs.example"


def links_of(markup):
    return list(extract(f"<p>{OPENING}</p>{markup}", all_links=True).links)


@pytest.mark.parametrize("mode", ["balanced", "precision", "recall", "full"])
def test_every_link_is_listed_in_page_order_without_exact_repeats(mode):
    menu = [(f"{SITE}/{number}", f"Item {number}") for number in range(10)]
    markup = (
        "<nav>" + "".join(f"<a href={url}>{text}</a>" for url, text in menu) + "</nav>"
        f"<p>{OPENING} <a href=/a>One</a> <a href=/a> One </a> <a href=/a>Two</a>"
        "<ul hidden><li><a href=/b>Folded</a></ul>"
    )
    expected = [*menu, (f"{SITE}/a", "One"), (f"{SITE}/a", "Two"), (f"{SITE}/b", "Folded")]
    assert list(extract(markup, mode=mode, all_links=True).links) == expected


def test_an_ordinary_read_lists_only_the_links_that_are_whole_lines_of_the_content():
    items = "<li><a href=/a><code>One</code> call</a> <li><a href=/b>Two</a> and more<li>See <a href=/c>C</a>"
    card = "<a href=/d><h3>Card</h3><p>Its price</p></a>"
    found = extract(f"<p>{OPENING}<ul>{items}</ul>{card}", mode="full").links
    assert found.is_partial
    assert list(found) == [(f"{SITE}/a", "One call"), (f"{SITE}/d", "Card Its price")]


TEXTS = {
    "one-line": ("<a href=/a> Two\n\twords\u2028 </a>", "Two words"),
    "invisible-characters": ("<a href=/a>Do\u200bcs\u202e</a>", "Docs"),
    "inline-markup": ("<a href=/a><b>Py</b>thon</a>", "Python"),
    "blocks": ("<a href=/a><h3>Title</h3><p>Summary</p></a>", "Title Summary"),
    "styles-and-scripts": ("<a href=/a><style>a {}</style><script></script>Docs</a>", "Docs"),
    "text-before-alt": ("<a href=/a><img alt=Logo>Home</a>", "Home"),
    "alt": ("<a href=/a title=Tip> <img alt><img alt=Logo></a>", "Logo"),
    "aria-label": ("<a href=/a aria-label=Search title=Tip><svg></svg></a>", "Search"),
    "title": ("<a href=/a title='A\ntip'></a>", "A tip"),
    "none": ("<a href=/a></a>Outside", ""),
    "too-long": (f"<a href=/a>{'x' * 500}</a>", "x" * links.MAX_TEXT_LENGTH),
}


@pytest.mark.parametrize(("markup", "text"), TEXTS.values(), ids=list(TEXTS))
def test_a_link_has_clean_text(markup, text):
    assert links_of(markup) == [(f"{SITE}/a", text)]


TARGETS = {
    "relative": ("<a href=queues#top>", [f"{SITE}/guide/queues#top"]),
    "base": ("<base href=/v2/><a href=queues>", [f"{SITE}/v2/queues"]),
    "empty": ("<a href>", [URL]),
    "tab-and-newline": ("<a href='/a\tb\nc'>", [f"{SITE}/abc"]),
    "mail": ("<a href=mailto:ann@docs.example>", ["mailto:ann@docs.example"]),
    "no-href": ("<a name=top>", []),
    "script": ("<a href='javascript:go()'>", []),
    "malformed": ("<a href=http://[>", []),
    "too-long": (f"<a href=/{'x' * links.MAX_REFERENCE_LENGTH}>", []),
}


@pytest.mark.parametrize(("opening", "urls"), TARGETS.values(), ids=list(TARGETS))
def test_only_links_that_can_be_followed_are_listed(opening, urls):
    assert links_of(f"{opening}Text</a>") == [(url, "Text") for url in urls]


def test_the_number_of_links_is_bounded():
    found = links_of("".join(f"<a href=/{number}></a>" for number in range(links.MAX_LINKS + 1)))
    assert [url for url, _ in found] == [f"{SITE}/{number}" for number in range(links.MAX_LINKS)]


def test_the_length_of_the_list_is_bounded():
    markup = "".join(f"<a href=/{number}/{'x' * 1500}></a>" for number in range(700))
    length = len(extract(f"<p>{OPENING}</p>{markup}", all_links=True).links.lines)
    assert links.MAX_LIST_LENGTH - 1600 < length <= links.MAX_LIST_LENGTH


def test_only_the_start_of_a_link_with_very_many_elements_is_read():
    assert links_of(f"<a href=/a>First{'<i></i>' * 200}Last</a>") == [(f"{SITE}/a", "First")]


def refresh(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


MOVED = Pointer("refresh", "https://docs.example/v2/")
POINTERS = {
    "refresh": (refresh("0; URL=../v2/"), MOVED),
    "quoted": (refresh("0;url = '/v2/' "), MOVED),
    "bare": (refresh("1, /v2/"), MOVED),
    "slow": (refresh("300; url=/v2/"), None),
    "reload": (refresh("0"), None),
    "to-itself": (refresh(f"0; url={URL}#top"), None),
    "without-scripts": (f"<noscript>{refresh('0; url=/v2/')}</noscript>", None),
    "markdown": (
        '<link rel="alternate" type="text/markdown" href="workers.md">',
        Pointer("alternate", f"{URL}.md"),
    ),
    "whole-site": ('<link rel="alternate" type="text/markdown" href="/llms.txt">', None),
}


@pytest.mark.parametrize(("head", "pointer"), POINTERS.values(), ids=list(POINTERS))
def test_only_a_better_source_gives_a_pointer(head, pointer):
    found = convert_or_find_pointer(
        Resource(URL, "text/html", article(head=head).encode()), Options(), {"refresh", "alternate"}
    )
    assert (found if isinstance(found, Pointer) else None) == pointer


def test_the_refresh_of_a_bot_check_is_not_followed():
    markup = f"<title>Just a moment...</title>{refresh('0; url=/verify')}<p>Checking your browser."
    with pytest.raises(Challenge):
        convert_or_find_pointer(Resource(URL, "text/html", markup.encode()), Options(), {"refresh"})
