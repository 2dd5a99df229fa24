"""Decides which elements are hidden. What a click would reveal, such as another tab, counts as visible."""

import re
from collections.abc import Iterable
from string import ascii_lowercase
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from webporter.extract.html.blocks import Attributes

NON_TEXT_TAGS = frozenset({
    "audio", "canvas", "datalist", "embed", "head", "iframe", "link", "meta", "noembed", "noframes", "object",
    "rp", "source", "style", "svg", "title", "video",
})  # fmt: skip
_ZERO = r"0(?:\.0+)?(?:[a-z]{2,3}|%)?\s*(?:!important\s*)?(?:;|$)"
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:(?:margin-)?(?:left|top)|right|text-indent)\s*:\s*-(?:\d{4,}|999)(?:px|r?em|v[wh])"
    r"|clip\s*:\s*rect\(\s*[01](?:px)?[ ,]+[01](?:px)?[ ,]|clip-path\s*:\s*inset\(\s*(?:50|100)%\s*\))"
)
_ZERO_SIZE = re.compile(rf"(?<![\w-])(?:max-)?(?:height|width)\s*:\s*(?:{_ZERO}|1px)")
_CLIPPED = re.compile(r"overflow\s*:\s*(?:hidden|clip)")
_FAINT_STYLE = re.compile(  # Text that is tiny or transparent.
    rf"(?<![\w-])(?:(font-size)\s*:\s*(?:{_ZERO}|(?:1|0?\.\d+)p[xt])|opacity\s*:\s*{_ZERO}"
    r"|color\s*:\s*(?:transparent|rgba\([\d, ]{5,15},\s*0\))|transform\s*:\s*scale\(0\))"
)
_TEXT_COLOUR = re.compile(r"(?<![\w-])color\s*:([^;]+)")
_BACKGROUND_COLOUR = re.compile(r"background(?:-color)?\s*:([^;]+)")
# Every style that hides has one of these, and they are much quicker to search for than the patterns above.
_HIDING_KEYWORDS = re.compile(
    r"none|hidden|collapse|-\d{3}|clip|opacity|font-size\s*:\s*(?:[0.]|1p)|transparent|rgba|scale|background"
)
_MAX_FAINT_TEXT_LENGTH = 1500
_MAX_FADE_INS = 30  # Past this, assume that all faint text fades in: measuring nested elements is quadratic.
_ANIMATION = re.compile(r"translate|transition|animation|will-change|background-clip")
_HIDING_CLASSES = frozenset({"hidden", "d-none", "is-hidden", "hide", "invisible"})
_SHOWN_ON_WIDE_SCREENS = re.compile(
    r":(?:block|flex|grid|inline|table|contents)|\bd-(?:sm|md|lg|xl)-(?!none)"
)
SCREEN_READER_CLASSES = frozenset({
    "screen-reader-text", "screen-reader-only", "sr-only", "visually-hidden", "visuallyhidden",
})  # fmt: skip
_DECORATION_CLASSES = SCREEN_READER_CLASSES | {
    "headerlink", "hash-link", "mw-editsection", "sl-anchor-link", "footnote-backref", "footnote-back",
    "mw-cite-backlink", "MathJax_Preview", "material-icons", "material-symbols-outlined", "copybutton",
    "fn-bracket", "ttname", "ttdeci", "ttdef", "ttdoc", "hideme", "top-link", "srclink", "ltx_note_mark",
    "ltx_note_type", "ltx_tag_note", "footnote-definition-label", "notable-traits",
}  # fmt: skip
_PANEL = re.compile(  # The search is fast only while each alternative starts with a letter.
    r"tabpanel|tab(?<![a-z]tab)(?:s|bed|item)?(?![a-z])|accordion|collaps|faq|toggle|spoiler|code-?group"
)
_SIMPLE_RULE = re.compile(
    r"(?:^|(?<=[}]))\s*+([a-z]*+[.#][\w-]++(?:\s*,\s*[a-z]*+[.#][\w-]++)*+)\s*\{([^{}]*)\}"
)
_AT_RULE = re.compile(r"@[^{};]*\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_MAX_CSS_LENGTH = 5000


class _StyleEffect(NamedTuple):
    """How a style attribute may hide an element."""

    is_removed: bool
    hides_own_text: bool  # The element's children may have other sizes and colours.
    is_transparent: bool  # And it is not animated.


class Visibility:
    """The hiding rules of one page. Large stylesheets are ignored, as they often override their own rules."""

    def __init__(self, stylesheets: Iterable[str] = (), trusts_classes: bool = True) -> None:
        css = ""
        for stylesheet in stylesheets:
            if len(css := css + stylesheet) >= _MAX_CSS_LENGTH:
                break  # Do not decode the rest, which can be most of the page.
        selectors = _hiding_selectors(css) if len(css) < _MAX_CSS_LENGTH else []
        self._effects: dict[str, _StyleEffect | None] = {}  # A page has few styles, each on many elements.
        self._fade_ins = 0  # Number of faint elements that were too long to count as hidden.
        self.hiding_ids = {selector[1:] for selector in selectors if selector[0] == "#"}
        own_classes = {selector[1:] for selector in selectors if selector[0] == "."}
        self.hiding_classes = _DECORATION_CLASSES | own_classes
        if trusts_classes:  # Such as `hidden`, which a stylesheet is then taken to act on.
            self.hiding_classes |= _HIDING_CLASSES

    def hides(self, node: LexborNode, attrs: Attributes, by_class: bool | None = None) -> bool:
        """Return whether the element is hidden. `by_class` is the result of `class_hides`, if known."""
        if self.class_hides(attrs.get("class") or "") if by_class is None else by_class:
            is_decoration = not _DECORATION_CLASSES.isdisjoint((attrs["class"] or "").split())
            return is_decoration or not _is_panel(node, attrs)
        is_hidden = (
            ("hidden" in attrs and attrs["hidden"] != "until-found")
            or ((style := attrs.get("style")) and self._style_hides(style, node, attrs))
            or attrs.get("id") in self.hiding_ids
        )
        return bool(is_hidden) and not _is_panel(node, attrs)

    def class_hides(self, classes: str) -> bool:
        if self.hiding_classes.isdisjoint(names := classes.split()):
            return False
        return not (_DECORATION_CLASSES.isdisjoint(names) and _SHOWN_ON_WIDE_SCREENS.search(classes))

    def _style_hides(self, style: str, node: LexborNode, attrs: Attributes) -> bool:
        if style not in self._effects:
            self._effects[style] = _effect_of(style.lower())
        if not (effect := self._effects[style]):
            return False
        if effect.is_removed or (effect.hides_own_text and node.text(deep=False, strip=True)):
            return True
        # Content that fades in as the page scrolls starts out transparent.
        if not effect.is_transparent or any(name.startswith("data-") for name in attrs):
            return False
        if node.tag == "img" or self._fade_ins >= _MAX_FADE_INS:
            return False
        is_short = len(node.text(strip=True)) < _MAX_FAINT_TEXT_LENGTH
        self._fade_ins += not is_short
        return is_short


def _effect_of(style: str) -> _StyleEffect | None:
    if not _HIDING_KEYWORDS.search(style):
        return None
    faint = _FAINT_STYLE.search(style)
    is_tiny = bool(faint and faint[1])  # On a wrapper, size 0 only closes the gaps between its children.
    is_transparent = bool(faint and not is_tiny and not _ANIMATION.search(style))
    return _StyleEffect(_removes_from_view(style), is_tiny or _matches_background(style), is_transparent)


def _removes_from_view(style: str) -> bool:
    return bool(_HIDING_STYLE.search(style) or (_CLIPPED.search(style) and _ZERO_SIZE.search(style)))


def _matches_background(style: str) -> bool:
    """Return whether the style gives text the colour of its background."""
    if not ((background := _BACKGROUND_COLOUR.search(style)) and (foreground := _TEXT_COLOUR.search(style))):
        return False
    colour = foreground[1].strip()
    is_explicit = colour not in ("inherit", "initial", "unset")
    return is_explicit and colour == background[1].strip()


def _is_panel(node: LexborNode, attrs: Attributes) -> bool:
    """Return whether the element is a panel that a click opens, such as a tab or a collapsed answer."""
    if attrs.get("role") == "region" and "aria-labelledby" in attrs:
        return True
    if node.tag == "span":
        return False
    parent_classes = parent.attrs.get("class") if (parent := node.parent) and parent.is_element_node else None
    names = f"{attrs.get('role')} {attrs.get('class')} {attrs.get('id')} {parent_classes}"
    return "data-tab" in attrs or bool(_PANEL.search(names.lower()))


def _hiding_selectors(css: str) -> list[str]:
    """Return each ".class" and "#id" that a simple rule hides and that no other rule mentions."""
    return [
        selector.lstrip(ascii_lowercase)
        for selectors, declarations in _SIMPLE_RULE.findall(_AT_RULE.sub("", css))
        if _removes_from_view(declarations.lower())
        for selector in map(str.strip, selectors.split(","))
        if css.count(selector.lstrip(ascii_lowercase)) == 1
    ]
