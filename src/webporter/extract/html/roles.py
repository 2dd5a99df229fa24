"""Recognises what an element is for when its tag does not say, by the conventions of common site software."""

import re
from enum import Enum, auto

from selectolax.lexbor import LexborNode

from webporter.extract.html import formulas, tabs
from webporter.extract.html.blocks import Attributes
from webporter.extract.html.visibility import SCREEN_READER_CLASSES, Visibility


class Role(Enum):
    """What an element's classes suggest that it is."""

    ADMONITION = auto()  # A note, tip or warning.
    AUTHOR = auto()
    BADGE = auto()  # A short fact about an entry, such as its version.
    CHECKBOX = auto()
    CODE = auto()
    COPY_BUTTON = auto()
    DIRECTIVE = auto()  # An entry in nginx's documentation.
    ENTRY_LIST = auto()  # A list whose items are whole sections.
    FORMULA = auto()
    HIDDEN = auto()
    INLINE_CELL = auto()  # A cell that is only a part of its row's one line.
    INLINE_NOTE = auto()  # A footnote whose text is in the sentence that cites it.
    LABEL = auto()  # A title that is not a heading, such as that of an admonition.
    LINE_NUMBERS = auto()
    LINES = auto()  # CSS puts each of its children on a line of its own, as in cppreference's lists.
    MASKED_ADDRESS = auto()
    MEMBER_TITLE = auto()  # It heads an entry, whatever its tag.
    MENU = auto()
    PAGE_TITLE = auto()
    POSSIBLE_CODE = auto()
    SIGNATURE = auto()  # Of a function or a type, in an API reference.
    STRUCK = auto()
    SUBSCRIPT = auto()
    SUPERSCRIPT = auto()
    TAB_LABEL = auto()  # One that stands before its own panel already.
    TAB_LIST = auto()
    TABLE = auto()


# A <div> with one of these classes is code if it has several lines. With the next ones, it may be.
CODE_CLASSES = frozenset({
    "code-block", "codeblock", "codeBlock", "code_block", "code-snippet", "code-sample", "blockcode", "hljs",
    "sourceCode", "source-code", "programlisting", "codehilite", "prettyprint", "w3-code", "view-lines",
    "mermaid", "plantuml", "graphviz", "whitespace-pre", "diff-grid",
})  # fmt: skip
_POSSIBLE_CODE_CLASSES = {
    "code", "highlight", "source", "snippet", "terminal", "console", "listing", "font-mono", "monospace",
}  # fmt: skip
ROLE_OF_ARIA = {
    **dict.fromkeys(["table", "grid", "treegrid"], Role.TABLE),
    "checkbox": Role.CHECKBOX,
    "math": Role.FORMULA,
    "tablist": Role.TAB_LIST,
}
_CLASSES_OF_ROLE = {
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
    Role.LINE_NUMBERS: {
        "linenos", "linenodiv", "gutter", "rouge-gutter", "line-numbers", "line-numbers-wrapper",
    },
    Role.POSSIBLE_CODE: CODE_CLASSES | _POSSIBLE_CODE_CLASSES,
    Role.BADGE: {"badge", "rightside", "out-of-band", "since", "version", "stab", "tsd-tag", "mlabel"},
    Role.CHECKBOX: {"checkbox-on", "checkbox-off"},
    Role.DIRECTIVE: {"directive"},
    Role.ENTRY_LIST: {"member-list", "details-list", "summary-list", "blockList", "tsd-signatures"},
    Role.INLINE_CELL: {"memItemLeft", "memItemRight", "memTemplItemLeft", "memTemplItemRight"},
    Role.INLINE_NOTE: {"ltx_note", "sidenote", "marginnote", "footnote"},
    Role.LINES: {"t-lines"},
    Role.MASKED_ADDRESS: {"__cf_email__"},
    Role.MEMBER_TITLE: {"memtitle", "structfield"},
    Role.PAGE_TITLE: {"headertitle"},
    Role.STRUCK: {"line-through", "strike", "strikethrough", "text-decoration-line-through"},
    Role.SUPERSCRIPT: {"superscript", "sup", "align-super"},
    Role.TAB_LABEL: {"sd-tab-label", "tab-label", "tabbed-label"},
    Role.TAB_LIST: tabs.LIST_CLASSES,
    Role.TABLE: {"table", "divTable", "rTable", "div-table", "d-table"},
}  # fmt: skip
_ROLE_OF_CLASS = {name: role for role, names in _CLASSES_OF_ROLE.items() for name in names}
_ROLE_CLASSES = frozenset(_ROLE_OF_CLASS)
_AUTHOR_CLASSES = {"creator", "poster", "hnuser", "commenter", "user", "user-details", "fn"}
_COPY_LABEL = re.compile(
    r"(?:cop(?:y|ied)(?: code| link| item path)?(?: to clipboard)?!?|content_copy)+", re.IGNORECASE
)
_MIN_MENU_LINKS = 8
_MAX_MENU_ENTRY_LENGTH = 45
_PERMALINK_SYMBOLS = {"#", "¶", "§", "◆", "🔗", "↩", "↩︎", "⚓︎", "⚓", "ⓘ", ""}
_PERMALINK_WORDS = re.compile(r"(?:perma(?:nent )?|direct )?link(?: to .*)?|anchor", re.IGNORECASE)
_MEANINGLESS_ALT = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)|data:.*|image|img|icon", re.IGNORECASE)
_FOOTNOTE_LABEL = re.compile(r"\d{1,3}|[a-z]")
_FOOTNOTE_NAME = re.compile(
    r"(?:foot|end)-?note|(?<![a-z])(?:fn|ftnt?|edn)(?:ref)?(?![a-z])|noteref", re.IGNORECASE
)
_STYLES = re.compile(  # The search is fast only while no alternative starts with a group.
    r"line-(through)|vertical-align: ?(?:(super)|(sub))|display: ?(table) *(?:;|$)|grid-template-(col)"
)
# By group of `_STYLES`.
_ROLE_OF_STYLE = (None, Role.STRUCK, Role.SUPERSCRIPT, Role.SUBSCRIPT, Role.TABLE, Role.TABLE)
_ICON_LABELS = "[aria-label], svg > title, i[title], span[title], img[title]"
_TICK_OR_CROSS = re.compile(
    r"(?<![a-z])(?:(check(?:mark)?|tick|yes|done)|times|xmark|cross|close|x)(?![a-z])"
)
_MAX_ICON_LABEL_LENGTH = 60
_FIELD_NAME = re.compile(
    r"(?<![a-z])(?:type|required|optional|default|badge|tag|date|time|count|price|version|status|block)(?![a-z])"
)
_SEPARATES_CHILDREN = re.compile(r"(?:^|[ :;-])(?:flex|grid)(?:$|[ ;])")
_MAX_WRAPPERS = 8


def from_classes(classes: str, visibility: Visibility) -> Role | None:
    """Return the role that a class attribute suggests, if any."""
    names = classes.split()
    if not visibility.hiding_classes.isdisjoint(names) and visibility.class_hides(classes):
        return Role.HIDDEN
    if not _ROLE_CLASSES.isdisjoint(names):
        return next(_ROLE_OF_CLASS[name] for name in names if name in _ROLE_OF_CLASS)
    lowered = classes.lower()
    if "copy" in lowered or "clipboard" in lowered:
        return Role.COPY_BUTTON
    is_username = "user" in lowered and "username" in lowered.replace("-", "")
    if is_username or "author" in lowered or not _AUTHOR_CLASSES.isdisjoint(names):
        return Role.AUTHOR
    if "table" in lowered and any(name.endswith(("-table", "_table", "Table")) for name in names):
        return Role.TABLE
    if "grid-cols-" in lowered:
        return Role.TABLE
    if "language-" in lowered or "codeblock" in lowered:
        return Role.POSSIBLE_CODE
    is_menu = "menu" in lowered or "nav" in lowered or "footer" in lowered or "dropdown" in lowered
    return Role.MENU if is_menu and "item" not in lowered and "link" not in lowered else None


def from_style(style: str) -> Role | None:
    """Return the role that a style attribute suggests, if any."""
    return _ROLE_OF_STYLE[match.lastindex or 0] if (match := _STYLES.search(style)) else None


def unmasked(coded: str | None) -> str:
    """Return the text that Cloudflare masked as an email address, or "" if the code is malformed."""
    try:
        key, *masked = bytes.fromhex(coded or "")
        return bytes(byte ^ key for byte in masked).decode()
    except ValueError:
        return ""


def is_large_menu(node: LexborNode) -> bool:
    """Return whether an element that is named as a menu is one, and not a wrapper or an unclosed <nav>."""
    links = node.css("a")
    # A documentation page's bar of Prev, Up and Next has few links, but they have shortcut keys.
    if len(links) < _MIN_MENU_LINKS and sum(["accesskey" in link.attrs for link in links]) < 2:
        return False
    is_brief = len(node.text(strip=True)) < _MAX_MENU_ENTRY_LENGTH * len(links)
    return is_brief and not node.css_first("h1, main, pre")


def is_copy_button(node: LexborNode) -> bool:
    if text := node.text(strip=True):
        return bool(_COPY_LABEL.fullmatch(text))
    return node.tag == "button" and (node.attrs.get("title") or "").startswith("Copy")


def is_permalink(link: LexborNode, ends_heading: bool) -> bool:
    """Return whether a link to a fragment is a heading's permalink, or a footnote's link back to the text."""
    text = link.text(strip=True).strip("\u200b")
    if ends_heading and _PERMALINK_WORDS.fullmatch(text):
        return True
    return text in _PERMALINK_SYMBOLS and not any(inner.css_first("img, [id]") for inner in link.iter())


def footnote_label(link: LexborNode, attrs: Attributes, follows_digit: bool) -> str | None:
    """Return the label, such as "1", if this link to a fragment cites a footnote or leads back from one."""
    if not _FOOTNOTE_LABEL.fullmatch(label := link.text(strip=True).strip("[]()")):
        return None
    is_superscript = (link.parent and link.parent.tag == "sup") or (link.child and link.child.tag == "sup")
    fragment = (attrs.get("href") or "").partition("#")[2]
    is_named = _FOOTNOTE_NAME.search(f"{attrs.get('class')} {attrs.get('role')} {fragment}")
    is_note = is_superscript or is_named or attrs.get("role") == "doc-backlink"
    return label if is_note or (follows_digit and label.isdecimal()) else None


def is_separate_field(node: LexborNode, attrs: Attributes, before: str) -> bool:
    """Guess whether only CSS separates the element from the text `before` it, as in "Price" and "$5"."""
    last, previous, classes = before[-1], node.prev, attrs.get("class") or ""
    follows_element = previous is not None and previous.is_element_node
    if not (follows_element or (last.isdigit() and (classes or node.tag in ("time", "small", "a")))):
        return False
    inner = node.child
    for _ in range(_MAX_WRAPPERS):
        if inner is None or inner.is_text_node:
            break
        inner = inner.child or inner.next
    text = (inner and inner.text_content) or ""
    if not (first := text[:1]).strip():
        return False
    if previous is None or not follows_element:
        return first.isdigit()
    if classes and (
        (first.isupper() and not last.isupper()) or first == "$" or (first.isdigit() and last.islower())
    ):
        return True
    if len(before) == len(text) == 1:  # Animations and counters put each character in an element.
        return False
    if (
        first.isdigit()
        and last.isdigit()
        and (previous.tag, previous.attrs.sget("class")) != (node.tag, classes)
    ):
        return True
    if classes and min(len(before), len(text)) > 1 and previous.attrs.sget("class") not in ("", classes):
        return first.isalnum()
    parent = node.parent.attributes if node.parent else {}
    is_spaced = _SEPARATES_CHILDREN.search(f"{parent.get('class')} {parent.get('style')}")
    return bool(is_spaced or _FIELD_NAME.search(f"{node.tag} {classes} {attrs.get('style')}"))


def image_description(image: Attributes) -> str:
    """Return an image's alt text, or "" if the image is decorative or the text is only a file name."""
    if not (text := " ".join((image.get("alt") or "").split())) or _MEANINGLESS_ALT.fullmatch(text):
        return ""
    return "" if 0 < int_attribute(image, "width", 0) <= 8 or image.get("role") == "presentation" else text


def icon_label(cell: LexborNode, visibility: Visibility) -> str:
    """Return the label of a cell's visible icon, such as a tick in a table of features."""
    for icon in cell.css(_ICON_LABELS)[:_MAX_WRAPPERS]:
        if icon.tag not in ("a", "button", "input") and _is_shown_in(cell, icon, visibility):
            return " ".join((icon.attrs.get("aria-label") or icon.attrs.get("title") or icon.text()).split())
    for icon in cell.css("i[class], svg[class], span[class], use")[:_MAX_WRAPPERS]:
        names = f"{icon.attrs.get('class')} {icon.attrs.get('href')} {icon.attrs.get('xlink:href')}"
        is_ligature = "material-" in names  # The font draws the icon that the text names.
        found = _TICK_OR_CROSS.search(icon.text() if is_ligature else names)
        if found and _is_shown_in(cell, icon.parent if is_ligature else icon, visibility):
            return "✓" if found[1] else "✗"
    return ""


def screen_reader_text(cell: LexborNode, visibility: Visibility) -> str:
    """Return the short text that a cell offers to screen readers in place of its icon."""
    node = cell.css_first(", ".join(f".{name}" for name in SCREEN_READER_CLASSES))
    text = " ".join(node.text().split()) if node and _is_shown_in(cell, node.parent, visibility) else ""
    return text if len(text) <= _MAX_ICON_LABEL_LENGTH else ""


def _is_shown_in(cell: LexborNode, node: LexborNode | None, visibility: Visibility) -> bool:
    while node is not None and node.mem_id != cell.mem_id:
        if visibility.hides(node, node.attributes):
            return False
        node = node.parent
    return True


def int_attribute(attrs: Attributes, name: str, default: int) -> int:
    """Return the attribute as a whole number of up to nine digits, or else the default."""
    value = (attrs.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
