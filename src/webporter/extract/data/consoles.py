"""Finds the OpenAPI document behind an API console: a Swagger UI, Redoc, Scalar or similar page.

No script is run. The page names the document in an attribute or in a script's settings, or holds all of it.
The settings may also be in a file of their own, such as swagger-initializer.js.
"""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import parse_qs

from selectolax.lexbor import LexborHTMLParser

from webporter.extract import media_types
from webporter.extract.data import parsing
from webporter.extract.decoding import decode_text
from webporter.extract.document import Resource
from webporter.extract.html.parsing import Elements, parse

_ATTRIBUTES = {
    "redoc[spec-url], rapi-doc[spec-url]": "spec-url",
    "script#api-reference[data-url]": "data-url",
    "elements-api[apidescriptionurl]": "apidescriptionurl",
}
# Parts of names in any case.
_MARKERS = (b"wagger", b"edoc", b"rapi-doc", b"api-reference", b"ApiReference", b"elements-api")
_BUNDLES = ("swagger", "redoc", "rapidoc", "scalar", "elements")
_STARTS_CONSOLE = re.compile(r"SwaggerUI(?:Bundle|i)?\b|SwaggerUi\(|Redoc\.init|createApiReference")
# As Swagger UI itself, swagger-ui-express, drf-spectacular and Swashbuckle name the script with the settings.
_SETTINGS_SCRIPT = re.compile(r"swagger-(?:initializer|ui-init)[\w.-]{0,40}\.js|[?&]script=?$|^index\.js$")
_COMMENT = re.compile(r"^[ \t]*+//.*", re.MULTILINE)
_VALUE = r"""(?:(?P<quote>["'`])(?P<literal>[^"'`\n]{1,2000}+)(?P=quote)|(?P<variable>[\w$]++))"""
_OWN_ORIGIN = r"(?:(?:window\.)?location\.origin\s*\+\s*)?"
# In the order in which they take effect: Swagger UI prefers its settings' file, and a list to a single URL.
_SETTINGS = [
    re.compile(rf"{before}\s*+{_OWN_ORIGIN}{_VALUE}(?!\s*+[+.(])")
    for before in (
        r"""\bconfigUrl["']?\s*:""",
        r"""\burls["']?\s*:\s*\[[^\]]{0,500}?\burl["']?\s*:""",
        r"""Redoc\.init\(""",
        r"""(?<![\w$.])url["']?\s*:""",
    )
]
_ASSIGNMENT = re.compile(rf"\b(?:const|let|var)\s+(?P<name>[\w$]++)\s*=\s*{_OWN_ORIGIN}{_VALUE}(?!\s*+[+.(])")
_ESCAPE = re.compile(r"\\u([\da-fA-F]{4})|\\(/)")
_EMBEDDED = re.compile(
    r"""(?:\A|"swaggerDoc"\s*:|"spec"\s*:\s*\{"data":|\bspec["']?\s*[:=]|Redoc\.init\()\s*+(?=\{\s*")"""
)
_MOST_CANDIDATES = 5
_MOST_LINKS = 10  # Of a page that is nothing but a console.
_EDGE_BYTES = 4096
_LARGEST_FILE = 100_000  # Of a page or a script that only names its document.


def may_be_console(markup: bytes, elements: Elements) -> bool:
    """Return whether a page is worth searching. It must be small, and be bare or load a console's script."""
    if len(markup) > _LARGEST_FILE:
        return False
    if len(elements["a"]) <= _MOST_LINKS:
        return any(marker in markup for marker in _MARKERS)
    sources = " ".join(script.attrs.get("src") or "" for script in elements["script"]).lower()
    return any(name in sources for name in _BUNDLES)


def reference_in_page(tree: LexborHTMLParser, url: str) -> str | None:
    """Return the reference to the page's OpenAPI document, or to the script or file that names it."""
    reference = _reference_in_markup(tree)
    # A shared console is told by its URL which document to show in place of its own.
    return reference and parse_qs(url.partition("?")[2]).get("url", [reference])[0]


def _reference_in_markup(tree: LexborHTMLParser) -> str | None:
    for selector, attribute in _ATTRIBUTES.items():
        if (node := tree.css_first(selector)) and (reference := node.attributes.get(attribute)):
            return reference
    if node := tree.css_first("script#api-reference[data-configuration]"):
        return _reference_in_settings(html.unescape(node.attributes["data-configuration"] or ""))
    if node := tree.css_first("script#swagger-settings, script#redoc-settings"):  # As drf-yasg writes it.
        return _reference_in_settings(node.text()) or "?format=openapi"
    for script in tree.css("script:not([src])"):
        if _STARTS_CONSOLE.search(text := script.text()) and (reference := _reference_in_settings(text)):
            return reference
    sources = [script.attributes["src"] or "" for script in tree.css("script[src]")]
    return next(filter(_SETTINGS_SCRIPT.search, sources), None) if tree.css_first("#swagger-ui") else None


def reference_in_file(resource: Resource) -> str | None:
    """Return the reference in a console's script or settings. It is relative to the page, not to the file."""
    if media_types.is_html(resource):
        return None
    # The file that `configUrl` names repeats that setting.
    settings = _SETTINGS[1:] if parsing.likely_syntax(resource) else _SETTINGS
    return _reference_in_settings(decode_text(resource).text, settings)


def embedded_description(resource: Resource) -> dict[str, Any]:
    """Return the object that a page, or the script that swagger-ui-express writes, gives its console."""
    # The document fills such a file, and the console is loaded or started just before or after it.
    edges = resource.body[:_EDGE_BYTES] + resource.body[-_EDGE_BYTES:]
    if not any(marker in edges for marker in _MARKERS):
        return {}
    if b'"openapi"' not in resource.body and b'"swagger"' not in resource.body:
        return {}
    for script in _scripts(resource):
        for found in islice(_EMBEDDED.finditer(script), _MOST_CANDIDATES):
            with suppress(parsing.Unparsable):
                value: dict[str, Any] = parsing.json_value_at(script, found.end())[0]
                if "openapi" in value or "swagger" in value:
                    return value
    return {}


def _scripts(resource: Resource) -> Iterator[str]:
    text = decode_text(resource).text
    if media_types.file_name(resource.url) == "swagger-ui-init.js":
        yield text
    elif media_types.is_html(resource):
        for script in parse(text.encode()).css("script:not([src]), script#api-reference"):
            text = script.text()
            if script.id == "api-reference" or "__redoc_state" in text or _STARTS_CONSOLE.search(text):
                yield text


def _reference_in_settings(script: str, settings: Sequence[re.Pattern[str]] = _SETTINGS) -> str | None:
    script = _COMMENT.sub("", script[:_LARGEST_FILE])
    variables = {found["name"]: found["literal"] for found in _ASSIGNMENT.finditer(script)}
    for found in (found for setting in settings for found in setting.finditer(script)):
        if reference := found["literal"] or variables.get(found["variable"]):
            reference = re.sub(r"^\$\{(?:window\.)?location\.origin\}", "", reference)
            if "${" not in reference:
                return parsing.as_text(_ESCAPE.sub(lambda code: code[2] or chr(int(code[1], 16)), reference))
    return None
