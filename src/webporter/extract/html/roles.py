"""What an element is for, where its tag does not say: the conventions of site generators and forums."""

import re
from enum import Enum, auto

from selectolax.lexbor import LexborNode

from webporter.extract.html import formulas
from webporter.extract.html.visibility import Attributes, Sight


class Role(Enum):
    ADMONITION = auto()
    AUTHOR = auto()
    CODE = auto()
    COPY_BUTTON = auto()
    FORMULA = auto()
    GUTTER = auto()
    HIDDEN = auto()
    LABEL = auto()
    MENU = auto()
    SIGNATURE = auto()


_CLASSES = {
    Role.FORMULA: formulas.WRAPPER_CLASSES,
    Role.ADMONITION: {
        "admonition", "admonitionblock", "theme-admonition", "markdown-alert", "callout", "notecard",
        "starlight-aside", "custom-block", "note", "warning", "tip", "caution", "important",
    },
    Role.LABEL: {
        "admonition-title", "markdown-alert-title", "custom-block-title", "callout-title", "rubric",
        "starlight-aside__title",
    },
    Role.SIGNATURE: {
        "sig", "func_signature", "member-signature", "type-signature", "tsd-signature", "memname",
    },
    # Code that is laid out without <pre>: SyntaxHighlighter, gists, CodeMirror, Doxygen, DocBook.
    Role.CODE: {
        "syntaxhighlighter", "js-file-line-container", "cm-content", "CodeMirror-code", "crayon-pre",
        "hljs-ln", "fragment", "literallayout",
    },
    Role.GUTTER: {"linenos", "linenodiv", "gutter", "rouge-gutter", "line-numbers", "line-numbers-wrapper"},
}  # fmt: skip
_ROLE_OF_CLASS = {name: role for role, names in _CLASSES.items() for name in names}
_ROLE_CLASSES = frozenset(_ROLE_OF_CLASS)
_AUTHOR_CLASSES = {"creator", "poster", "hnuser", "commenter", "user", "user-details", "fn"}
_COPY_LABEL = re.compile(r"(?:cop(?:y|ied)(?: code| to clipboard| link)?!?|content_copy)+", re.IGNORECASE)
_KEEPS_SPACES = re.compile(r"white-space: ?pre(-)?")
_FEWEST_MENU_LINKS = 8
_LONGEST_MENU_ENTRY = 45
LONGEST_BYLINE = 100
_PERMALINK_MARKS = {"#", "¶", "§", "◆", "🔗", "↩", "↩︎", "⚓︎", "⚓", ""}
_PERMALINK_WORDS = re.compile(r"(?:perma(?:nent )?|direct )?link(?: to .*)?|anchor", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)|data:.*|image|img|icon", re.IGNORECASE)
_FOOTNOTE_LABEL = re.compile(r"\d{1,3}|[a-z]")


def of_classes(classes: str, sight: Sight) -> Role | None:
    names = classes.split()
    if not sight.hiding_classes.isdisjoint(names) and sight.class_hides(classes):
        return Role.HIDDEN
    if not _ROLE_CLASSES.isdisjoint(names):
        return next(_ROLE_OF_CLASS[name] for name in names if name in _ROLE_OF_CLASS)
    lowered = classes.lower()
    if "copy" in lowered or "clipboard" in lowered:
        return Role.COPY_BUTTON
    if "author" in lowered or "username" in lowered.replace("-", "") or not _AUTHOR_CLASSES.isdisjoint(names):
        return Role.AUTHOR
    is_menu = "menu" in lowered or "nav" in lowered or "footer" in lowered or "dropdown" in lowered
    return Role.MENU if is_menu and "item" not in lowered and "link" not in lowered else None


def is_large_menu(node: LexborNode) -> bool:
    """Of an element that calls itself one. Wrappers do too, and a <nav> that was never closed."""
    found = node.css("a, h1, main, pre")
    # A manual's bar of Prev, Up and Next is short, and known by its shortcut keys.
    if len(found) < _FEWEST_MENU_LINKS and sum(["accesskey" in link.attrs for link in found]) < 2:
        return False
    is_only_links = {inner.tag for inner in found} == {"a"}
    return is_only_links and len(node.text(strip=True)) < _LONGEST_MENU_ENTRY * len(found)


def is_copy_button(node: LexborNode) -> bool:
    if text := node.text(strip=True):
        return bool(_COPY_LABEL.fullmatch(text))
    return node.tag == "button" and (node.attrs.get("title") or "").startswith("Copy")


def is_permalink(link: LexborNode, ends_heading: bool) -> bool:
    """Of a link within the page: whether it is a mark beside a heading, or leads back from a footnote."""
    text = link.text(strip=True).strip("\u200b")
    if ends_heading and _PERMALINK_WORDS.fullmatch(text):
        return True
    return text in _PERMALINK_MARKS and not any(inner.css_first("img, [id]") for inner in link.iter())


def footnote_label(link: LexborNode, attributes: Attributes) -> str | None:
    """Of a link within the page."""
    is_raised = (link.parent is not None and link.parent.tag == "sup") or (
        link.child is not None and link.child.tag == "sup"
    )
    if (
        is_raised
        or attributes.get("role") in ("doc-noteref", "doc-backlink")
        or "footnote-ref" in (attributes.get("class") or "")
    ):
        return label if _FOOTNOTE_LABEL.fullmatch(label := link.text(strip=True).strip("[]")) else None
    return None


def is_bare_sample(node: LexborNode, attributes: Attributes) -> bool:
    """Of an element that calls itself code: whether it is one sample, and not the wrapper of a <pre>."""
    if node.css_first("pre:not(.CodeMirror-line)"):
        return False
    # Slides have fragments too.
    return "fragment" not in (attributes.get("class") or "") or bool(node.css_first(".fragment > div.line"))


def is_styled_as_code(node: LexborNode, style: str | None) -> bool:
    """As editors export it. Prose keeps its spaces too, but wraps."""
    if style is None or node.tag != "div" or not (found := _KEEPS_SPACES.search(style)):
        return False
    return "monospace" in style or (not found[1] and "\n" in node.text(deep=False).strip())


def description(image: Attributes) -> str:
    """An icon's, a logo's or a file's name describes nothing."""
    if not (text := " ".join((image.get("alt") or "").split())) or _FILE_NAME.fullmatch(text):
        return ""
    return "" if 0 < whole_number(image, "width", 0) <= 8 or image.get("role") == "presentation" else text


def icon_label(cell: LexborNode, sight: Sight) -> str:
    """What a cell's drawn icon says, such as the tick in a table of features."""
    icon = cell.css_first("svg[aria-label], [role=img][aria-label], svg > title") if cell.child else None
    node = icon
    while node is not None and node.mem_id != cell.mem_id:
        if sight.hides(node, node.attributes):
            return ""
        node = node.parent
    return " ".join((icon.attrs.get("aria-label") or icon.text()).split()) if icon else ""


def whole_number(attributes: Attributes, name: str, default: int) -> int:
    value = (attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
