"""Converts an RSS or Atom feed to Markdown, with one section for each entry."""

import html
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from msgspec.structs import replace

from webporter.extract import markdown, plain_text
from webporter.extract.data.parsing import MAX_DEPTH, Unparsable
from webporter.extract.decoding import decode_start, decode_text
from webporter.extract.document import Document, Options, Resource
from webporter.extract.html import snippets
from webporter.extract.html.links import LinkResolver
from webporter.extract.sections import SectionWriter
from webporter.text import one_line, visible

MAX_ELEMENTS = 1_000_000

_PROLOG = r"(?:\s++|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_ROOT = re.compile(
    rf"{_PROLOG}<(?:rss[\s>]|(?:\w+:)?feed[^>]*?(?:/Atom|/atom/ns)|rdf:RDF[^>]*?/rss/1\.0/)", re.DOTALL
)
_OWN_PREFIX = re.compile(r"^(?:atom|a10|dc|content|xhtml):")
# Many feeds leave these in titles and URLs. CDATA is matched so that nothing in it is.
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w{1,40};)", re.DOTALL)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|&#?\w+;")
_LONGEST_FIELD = 300


def accepts(resource: Resource) -> bool:
    return bool(_ROOT.match(decode_start(resource)))


def convert(resource: Resource, options: Options) -> Document:
    # The XML declaration names the encoding, whichever type the site gives the feed.
    as_xml = replace(resource, content_type=f"text/xml;{resource.content_type.partition(';')[2]}")
    try:
        root = _parse(decode_text(as_xml).text)
    except Unparsable as problem:
        return plain_text.unparsed(as_xml, problem)
    channel = next(root.iter("channel"), root)
    writer, title = SectionWriter(), _field(channel, "title")
    writer.add_heading(1, title or "Feed")
    writer.add_markdown(_text(channel, ("subtitle", "description"), resource.url, options), below=2)
    for entry in root.iter("entry" if root.tag == "feed" else "item"):
        date = _day(_field(entry, "published", "pubDate", "date", "updated", "issued"))
        url = _link(entry, "alternate", resource.url)
        writer.add_heading(2, _field(entry, "title") or date or "Entry")
        writer.add(_facts(entry, date, url, resource.url))
        body = _text(entry, ("encoded", "content", "description", "summary"), url or resource.url, options)
        writer.add_markdown(body or _text(entry, (".//media-description",), url, options), below=2)
    if next_page := _link(channel, "next", resource.url):
        writer.add(f"The feed continues at {next_page}")
    language = _field(channel, "language") or one_line(root.get("xml:lang", ""))[:_LONGEST_FIELD]
    return Document("feed", title, *writer.finish(), language=language or None)


def _parse(text: str) -> Element:
    """Parse XML within the limits. No entity is expanded or fetched."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = elements = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, elements
        if (depth := depth + 1) > MAX_DEPTH:
            raise Unparsable(f"is nested more than {MAX_DEPTH} levels deep")
        if (elements := elements + 1) > MAX_ELEMENTS:
            raise Unparsable(f"has more than {MAX_ELEMENTS:,} elements")
        builder.start(_local_name(name), attributes)

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_local_name(name))

    def refuse_entity(*_: object) -> None:
        raise Unparsable("declares XML entities, which could expand without limit")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    # Feeds use HTML's entities without declaring them. This makes the parser report them, and not fail.
    parser.UseForeignDTD(True)
    parser.SkippedEntityHandler = lambda name, _: builder.data(html.unescape(f"&{name};"))
    parser.buffer_text = parser.specified_attributes = True
    try:
        parser.Parse(_BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", visible(text).lstrip()), True)
    except expat.ExpatError as error:
        raise Unparsable(f"is not valid XML ({error})") from error
    return builder.close()


def _local_name(name: str) -> str:
    """Drop the usual prefixes of a feed's own elements. Keep others with a hyphen, which a path may have."""
    return _OWN_PREFIX.sub("", name).replace(":", "-")


def _first(parent: Element, paths: tuple[str, ...]) -> Element | None:
    """Return the first element at one of these paths that is not empty."""
    found = (element for path in paths for element in parent.iterfind(path))
    return next((element for element in found if len(element) or (element.text or "").strip()), None)


def _field(parent: Element, *paths: str) -> str:
    """Return an element's text on one line, without any markup."""
    if (element := _first(parent, paths)) is None:
        return ""
    text = "".join(element.itertext())
    if element.get("type") == "html":
        text = re.sub(r"<[^<>]*>", "", text)
    return one_line(html.unescape(text))[:_LONGEST_FIELD]


def _text(parent: Element, paths: tuple[str, ...], url: str, options: Options) -> str:
    """Return an element's content as Markdown. Atom says whether it is HTML, and RSS leaves that open."""
    if (element := _first(parent, paths)) is None:
        return ""
    markup = element.text or ""
    may_be_html = element.tag in ("description", "encoded")
    is_html = "html" in element.get("type", "") or (may_be_html and _TAG.search(markup))
    if len(element):
        markup = html.escape(markup) + "".join(tostring(child, "unicode", method="html") for child in element)
    elif not is_html:
        paragraphs = re.split(r"\n[ \t]*+\n", markup.strip())
        markup = "".join(f"<p>{html.escape(paragraph)}".replace("\n", "<br>") for paragraph in paragraphs)
    return snippets.to_markdown(markup, url, options)


def _facts(entry: Element, date: str, url: str, base: str) -> str:
    """Return the line under an entry's title: its date, author and link, and any attached file."""
    author = markdown.prose(_field(entry, "author/name", "creator", "author"), escape_backticks=True)
    enclosure = entry.find("enclosure")
    file = _absolute(enclosure.get("url"), base) if enclosure is not None else _link(entry, "enclosure", base)
    return markdown.paragraph(" · ".join(filter(None, [date, author, url, file and f"attachment: {file}"])))


def _link(parent: Element, relation: str, base: str) -> str:
    links = [link for link in parent.iterfind("link") if link.get("rel", "alternate") == relation]
    references = [link.get("href") or link.text for link in links]
    if relation == "alternate":
        references += [guid.text for guid in parent.iterfind("guid") if (guid.text or "").startswith("http")]
    return _absolute(next(filter(None, references), ""), base)


def _absolute(reference: str | None, base: str) -> str:
    return LinkResolver(base).followable((reference or "").strip()) or ""


def _day(date: str) -> str:
    """Return a date as YYYY-MM-DD, or as it is if it follows neither Atom's form nor that of RSS."""
    with suppress(ValueError, OverflowError):
        return day[0] if (day := _DAY.match(date)) else parsedate_to_datetime(date).date().isoformat()
    return date
