"""What a person would see of a page, or could bring into sight with a click."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from string import ascii_lowercase

from selectolax.lexbor import LexborNode

Attributes = Mapping[str, str | None]

NEVER_TEXT = frozenset({
    "audio", "canvas", "datalist", "embed", "head", "iframe", "link", "meta", "noembed", "noframes", "object",
    "rp", "source", "style", "svg", "title", "video",
})  # fmt: skip
_ZERO = r"0(?:\.0+)?(?:[a-z]{2,3}|%)?\s*(?:!important\s*)?(?:;|$)"
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:(?:margin-)?(?:left|top)|right|text-indent)\s*:\s*-(?:\d{4,}|999)(?:px|r?em|v[wh])"
    r"|clip\s*:\s*rect\(\s*[01](?:px)?[ ,]+[01](?:px)?[ ,]|clip-path\s*:\s*inset\(\s*(?:50|100)%\s*\))"
)
_NO_ROOM = re.compile(rf"(?<![\w-])(?:max-)?(?:height|width)\s*:\s*(?:{_ZERO}|1px)")
_CLIPPED = re.compile(r"overflow\s*:\s*(?:hidden|clip)")
_FAINT_STYLE = re.compile(
    rf"(?<![\w-])(?:(font-size)\s*:\s*(?:{_ZERO}|(?:1|0?\.\d+)p[xt])|opacity\s*:\s*{_ZERO}"
    r"|color\s*:\s*(?:transparent|rgba\([\d, ]{5,15},\s*0\))|transform\s*:\s*scale\(0\))"
)
_INK = re.compile(r"(?<![\w-])color\s*:([^;]+)")
_PAPER = re.compile(r"background(?:-color)?\s*:([^;]+)")
# A quick first look.
_HINT = re.compile(r"none|hidden|collapse|-\d{3}|clip|opacity|font-size|color|scale")
_LARGEST_FAINT_TEXT = 1500
_MOST_FADING = 30  # After so many, a page fades everything in. Measuring nested ones would be quadratic.
_ANIMATION = re.compile(r"translate|transition|animation|will-change|background-clip")
_HIDING_CLASSES = frozenset({"hidden", "d-none", "is-hidden", "hide", "invisible"})
_SHOWN_WHEN_WIDE = re.compile(r":(?:block|flex|grid|inline|table|contents)|\bd-(?:sm|md|lg|xl)-(?!none)")
_ORNAMENT_CLASSES = frozenset({
    "headerlink", "hash-link", "mw-editsection", "screen-reader-text", "screen-reader-only", "sr-only",
    "visually-hidden", "visuallyhidden", "sl-anchor-link", "footnote-backref", "footnote-back",
    "mw-cite-backlink", "MathJax_Preview", "material-icons", "material-symbols-outlined", "copybutton",
    "fn-bracket", "ttname", "ttdeci", "ttdef", "ttdoc",
})  # fmt: skip
_PANEL = re.compile(
    r"tabpanel|(?<![a-z])tab(?:s|bed|item)?(?![a-z])|accordion|collaps|faq|toggle|spoiler|code-?group",
    re.IGNORECASE,
)
_SIMPLE_RULE = re.compile(
    r"(?:^|(?<=[}]))\s*+([a-z]*+[.#][\w-]++(?:\s*,\s*[a-z]*+[.#][\w-]++)*+)\s*\{([^{}]*)\}"
)
_AT_RULE = re.compile(r"@[^{};]*\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_LONGEST_STYLESHEETS = 5000


class Sight:
    """Knows a page's own stylesheets only when they are small: large ones undo their rules elsewhere."""

    def __init__(self, stylesheets: Iterable[str] = ()) -> None:
        css = "".join(stylesheets)
        selectors = _hiding_selectors(css) if len(css) < _LONGEST_STYLESHEETS else []
        self._may_hide = cache(_may_hide)  # A page has few styles, each on many elements.
        self._fading = 0  # Faint elements that were too long to be hidden.
        self._ids = {selector[1:] for selector in selectors if selector[0] == "#"}
        self.hiding_classes = (
            _HIDING_CLASSES
            | _ORNAMENT_CLASSES
            | {selector[1:] for selector in selectors if selector[0] == "."}
        )

    def hides(self, node: LexborNode, attributes: Attributes, by_class: bool | None = None) -> bool:
        """`by_class` saves a caller who knows `class_hides` from having it worked out again."""
        if self.class_hides(attributes.get("class") or "") if by_class is None else by_class:
            return not (
                _ORNAMENT_CLASSES.isdisjoint((attributes["class"] or "").split())
                and _is_panel(node, attributes)
            )
        is_hidden = (
            ("hidden" in attributes and attributes["hidden"] != "until-found")
            or ((style := attributes.get("style")) and self._style_hides(style.lower(), node, attributes))
            or attributes.get("id") in self._ids
        )
        return bool(is_hidden) and not _is_panel(node, attributes)

    def class_hides(self, classes: str) -> bool:
        if self.hiding_classes.isdisjoint(names := classes.split()):
            return False
        return not (_ORNAMENT_CLASSES.isdisjoint(names) and _SHOWN_WHEN_WIDE.search(classes))

    def _style_hides(self, style: str, node: LexborNode, attributes: Attributes) -> bool:
        if not self._may_hide(style):
            return False
        if _removes(style) or _is_camouflaged(style, node):
            return True
        if not (faint := _FAINT_STYLE.search(style)):
            return False
        if faint[1] == "font-size":  # On a wrapper, it only closes the gaps between the children.
            return bool(node.text(deep=False, strip=True))
        # Much that fades in as the page scrolls starts out transparent.
        is_animated = _ANIMATION.search(style) or any(name.startswith("data-") for name in attributes)
        if is_animated or node.tag == "img" or self._fading >= _MOST_FADING:
            return False
        is_short = len(node.text(strip=True)) < _LARGEST_FAINT_TEXT
        self._fading += not is_short
        return is_short


def _may_hide(style: str) -> bool:
    if not _HINT.search(style):
        return False
    return _removes(style) or bool(_FAINT_STYLE.search(style) or _PAPER.search(style))


def _removes(style: str) -> bool:
    return bool(_HIDING_STYLE.search(style) or (_CLIPPED.search(style) and _NO_ROOM.search(style)))


def _is_camouflaged(style: str, node: LexborNode) -> bool:
    """Of the element's own text: its children may have other colours."""
    if not ((paper := _PAPER.search(style)) and (ink := _INK.search(style))):
        return False
    colour = ink[1].strip()
    is_named = colour not in ("inherit", "initial", "unset")
    return is_named and colour == paper[1].strip() and bool(node.text(deep=False, strip=True))


def _is_panel(node: LexborNode, attributes: Attributes) -> bool:
    """An inactive tab or a folded answer."""
    if attributes.get("role") == "region" and "aria-labelledby" in attributes:
        return True
    parent = node.parent.attributes if node.parent and node.parent.is_element_node else {}
    names = f"{attributes.get('role')} {attributes.get('class')} {attributes.get('id')} {parent.get('class')}"
    return node.tag != "span" and ("data-tab" in attributes or bool(_PANEL.search(names)))


def _hiding_selectors(css: str) -> list[str]:
    return [
        selector.lstrip(ascii_lowercase)
        for selectors, declarations in _SIMPLE_RULE.findall(_AT_RULE.sub("", css))
        if _removes(declarations.lower())
        for selector in map(str.strip, selectors.split(","))
        if css.count(selector.lstrip(ascii_lowercase)) == 1
    ]
