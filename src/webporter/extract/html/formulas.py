"""Mathematics as TeX: the page's own source where it keeps one, else a translation of its MathML."""

import re

from selectolax.lexbor import LexborNode

from webporter.extract.html.visibility import Attributes

# What KaTeX, MathJax, MediaWiki, Sphinx, Pandoc and MkDocs put around a formula.
WRAPPER_CLASSES = frozenset({"katex", "katex-display", "mwe-math-element", "math", "arithmatex", "MathJax"})

_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|(\\begin\{.*)", re.DOTALL)
_FORMS = {
    ("mfrac", 2): r"\frac{{{0}}}{{{1}}}",
    ("mroot", 2): r"\sqrt[{1}]{{{0}}}",
    ("msup", 2): "{0}^{{{1}}}",
    ("msub", 2): "{0}_{{{1}}}",
    ("mover", 2): r"\overset{{{1}}}{{{0}}}",
    ("munder", 2): r"\underset{{{1}}}{{{0}}}",
    ("msubsup", 3): "{0}_{{{1}}}^{{{2}}}",
    ("munderover", 3): "{0}_{{{1}}}^{{{2}}}",
}
_ENCLOSURES = {
    "msqrt": (r"\sqrt{", "", "}"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
    "mfenced": ("(", ", ", ")"),
}
_DEEPEST = 60
_LONGEST_NUMBER = 12  # Of an equation. More text beside a picture is prose.


def tex_of(node: LexborNode, attributes: Attributes) -> tuple[str, bool] | None:
    """The formula, and whether it stands on a line of its own. None if the element holds none."""
    if node.tag == "script":
        kind = attributes.get("type") or ""
        return (node.text(), "mode=display" in kind) if kind.startswith("math/tex") else None
    if "MathJax" in (attributes.get("class") or "") and _precedes_source(node):
        return "", False
    is_displayed = node.tag == "div" or "display" in (attributes.get("class") or "")
    if math := node.css_first("math"):
        source = math.css_first('annotation[encoding="application/x-tex"]')
        tex = source.text() if source else math.attributes.get("alttext") or _translate(math)
        return tex, is_displayed or math.attributes.get("display") == "block"
    if (image := node.css_first("img[alt]")) and len(node.text(strip=True)) <= _LONGEST_NUMBER:
        return image.attributes["alt"] or "", is_displayed
    if found := _DELIMITED.fullmatch(node.text(deep=False).strip()):
        return found[found.lastindex or 0], found.lastindex != 1
    return None


def _precedes_source(typeset: LexborNode) -> bool:
    """MathJax 2 leaves the <script> that it typeset after the result."""
    script = typeset.next or (typeset.parent and typeset.parent.next)
    return script is not None and script.tag == "script" and "math/tex" in (script.attrs.get("type") or "")


def _translate(node: LexborNode, depth: int = 0) -> str:
    tag = node.tag or ""
    if tag.startswith("annotation"):
        return ""
    children = [child for child in node.iter() if child.is_element_node]
    if not children or depth > _DEEPEST:
        text = re.sub(r"[{}%#&]", r"\\\g<0>", node.text(strip=True))
        return rf"\text{{{text}}}" if tag == "mtext" else text
    parts = [_translate(child, depth + 1) for child in children]
    if form := _FORMS.get((tag, len(parts))):
        is_compound = tag.startswith("msu") and children[0].tag == "mrow"
        return form.format(f"{{{parts[0]}}}" if is_compound else parts[0], *parts[1:])
    opening, separator, closing = _ENCLOSURES.get(tag, ("", "", ""))
    return opening + separator.join(parts) + closing
