"""The exact text of a code sample, and its language."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from webporter.extract.html import roles
from webporter.extract.html.visibility import NEVER_TEXT, Attributes, Sight
from webporter.text import visible

_LINE_TAGS = {"div", "li", "p", "tr"}
_OWN_LINE_TAGS = _LINE_TAGS | {"h2", "h3", "h4", "ol", "pre", "table", "ul"}
_FRAME_TAGS = {"table", "tbody", "tr", "ol"}  # Space between their children is not shown.
_NOT_CODE_TAGS = NEVER_TEXT | {"button", "script", "noscript", "template", "clipboard-copy"}
_GUTTER = re.compile(
    r"line[-_]?(?:num|no|nr)|gutter|blob-num|ln-n|select-none|unselectable"
    r"|user-select: ?none|(?:^| )(?:ln|lnt|lnr|gl)(?: |$)",
    re.IGNORECASE,
)
_LINE_CLASS = re.compile(r"(?:^|\s)(?:line|code-line|token-line|cm-line|giallo-l)(?:\s|$)")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight-source|highlight-text|highlight|src)-|brush: ?"
    r"|sourceCode (?!sourceCode))"
    r"([\w+#.-]{1,30})(?:[\s;]|$)",
    re.ASCII,
)
_BARE_LANGUAGES = {
    "bash", "c", "cpp", "csharp", "css", "diff", "go", "haskell", "html", "java", "javascript", "js", "json",
    "kotlin", "lua", "perl", "php", "python", "ruby", "rust", "scala", "sh", "shell", "sql", "swift", "toml",
    "ts", "typescript", "xml", "yaml",
}  # fmt: skip
_LANGUAGE_ATTRIBUTES = ("data-language", "data-lang", "data-code-language", "data-tagsearch-lang", "language")
_NO_LANGUAGE = {"auto", "default", "none", "plain", "plaintext", "text", "txt", "undefined", "container"}
_SPELLINGS = {"python3": "python"}
_MOST_WRAPPERS = 3


def text_of(code: LexborNode, sight: Sight) -> str:
    """Highlighters end a line with a newline, a <br>, or an element for each line."""
    lines = _Lines()
    stack = [(code.iter(code.tag not in _FRAME_TAGS), False)]
    while stack:
        for node in stack[-1][0]:
            if node.is_text_node:
                lines.add(node.text_content or "")
            elif (tag := node.tag) == "br":
                # Outside <pre>, the newline after a <br> only lays out the page's source.
                if code.tag == "pre" or not (node.next and (node.next.text_content or "")[:1] == "\n"):
                    lines.add("\n")
            elif node.is_element_node:
                attributes = node.attributes
                is_token = tag == "span" and _is_token(attributes, sight)
                if is_token or _is_code(node, attributes, sight):
                    if is_line := not is_token and (tag in _LINE_TAGS or _is_line(node, attributes)):
                        lines.open(tag in _LINE_TAGS)
                    stack.append((node.iter(tag not in _FRAME_TAGS), is_line))
                    break
        else:
            if stack.pop()[1]:
                lines.close()
    # A character reference can still bring in a carriage return, which Markdown takes for a line's end.
    return visible("".join(lines.pieces)).replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")


class _Lines:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._opened_at: int | None = None
        self._owes_newline = False

    def add(self, text: str) -> None:
        if self._owes_newline and not text.startswith("\n"):
            self.pieces.append("\n")
        self._owes_newline = False
        self.pieces.append(text)

    def open(self, is_block: bool) -> None:
        if self._owes_newline or (is_block and self._is_mid_line()):
            self.add("\n")
        self._opened_at = len(self.pieces)

    def close(self) -> None:
        # The newline may yet follow as text, and must not count twice.
        self._owes_newline |= self._is_mid_line() or self._opened_at == len(self.pieces)
        self._opened_at = None

    def _is_mid_line(self) -> bool:
        return bool(self.pieces) and not self.pieces[-1].endswith("\n")


def _is_token(attributes: Attributes, sight: Sight) -> bool:
    """Most of a sample's elements only colour a word, and are known by their class at a glance."""
    classes = attributes.get("class")
    return (
        len(attributes) == bool(classes)
        and _only_colours(classes or "")
        and not sight.class_hides(classes or "")
    )


@lru_cache(maxsize=1024)
def _only_colours(classes: str) -> bool:
    return not ("copy" in classes or _GUTTER.search(classes) or _LINE_CLASS.search(classes))


def _is_code(node: LexborNode, attributes: Attributes, sight: Sight) -> bool:
    if node.tag in _NOT_CODE_TAGS or (attributes and sight.hides(node, attributes)):
        return False
    if "copy" in (attributes.get("class") or "") and roles.is_copy_button(node):
        return False
    return not (_may_be_gutter(node, attributes) and is_numbers(node))


def _may_be_gutter(node: LexborNode, attributes: Attributes) -> bool:
    if node.tag == "td":
        return any(cell.tag == "td" for cell in _elements_after(node))
    return (
        attributes.get("aria-hidden") == "true"
        or (node.tag == "a" and "id" in attributes and attributes.get("href") == f"#{attributes['id']}")
        or _is_named_gutter(attributes)
    )


def _is_named_gutter(attributes: Attributes) -> bool:
    return bool(_GUTTER.search(f"{attributes.get('class') or ''} {attributes.get('style') or ''}"))


def _elements_after(node: LexborNode) -> Iterator[LexborNode]:
    sibling = node.next
    while sibling is not None:
        if sibling.is_element_node:
            yield sibling
        sibling = sibling.next


def is_numbers(node: LexborNode) -> bool:
    return "".join(node.text().split()).replace(":", "").replace(".", "").replace("|", "").isdecimal()


def is_block(code: LexborNode, follows_text: bool) -> bool:
    """Of a <code> that holds several lines: whether it is a sample, or only wrapped in the page's source."""
    after = code.next
    is_alone = not follows_text and (
        after is None or after.tag in _OWN_LINE_TAGS or not after.text(strip=True)
    )
    return is_alone or "pre" in (code.attributes.get("style") or "") or bool(code.css_first("br, div"))


def is_listing(rows: Sequence[Sequence[LexborNode]]) -> bool:
    """Of a table: whether it holds line numbers on the left, and their code on the right."""
    if not rows or any(len(row) != 2 or row[0].tag != "td" for row in rows):
        return False
    numbers, sample = rows[0]
    if not (_is_named_gutter(numbers.attributes) or sample.css_first("pre")):
        return False
    return _counts(" ".join(row[0].text(separator=" ") for row in rows))


def _counts(text: str) -> bool:
    words = text.split()
    are_numbers = bool(words) and all(word.isdecimal() and len(word) < 10 for word in words)
    return are_numbers and all(int(a) + 1 == int(b) for a, b in pairwise(words))


def _is_line(node: LexborNode, attributes: Attributes) -> bool:
    classes = attributes.get("class") or ""
    if node.tag == "code" and "language-" in classes and node.next is not None and node.next.tag == "code":
        return True  # One of a sample's versions, which a switch would show in turn.
    return "data-line" in attributes or bool(_LINE_CLASS.search(classes))


def numbers_its_neighbour(pre: LexborNode, text: str) -> bool:
    """Whether it only counts the lines of the sample beside it."""
    if not (text.lstrip()[:1].isdecimal() and _counts(text)):
        return False
    node: LexborNode | None = pre
    for _ in range(_MOST_WRAPPERS):
        if node is None:
            break
        if (neighbour := next(_elements_after(node), None)) is not None:
            sample = neighbour.css_first("pre")
            lines = sample.text().strip("\n").count("\n") + 1 if sample else 0
            return lines == len(text.split()) and (lines > 1 or node.tag == "td")
        node = node.parent
    return False


def language_of(sample: LexborNode) -> str:
    """From the sample's own markup, or that of a wrapper."""
    if sample.tag == "table":  # Its first <pre> may hold the numbers.
        sample = (sample.css("pre") or [sample])[-1]
    for distance, node in enumerate(
        islice(_wrappers(sample.css_first("code") or sample), 2 + _MOST_WRAPPERS)
    ):
        attributes = node.attributes
        classes = attributes.get("class") or ""
        declared = next(filter(None, map(attributes.get, _LANGUAGE_ATTRIBUTES)), "")
        if not declared and distance < 2:
            declared = min(_BARE_LANGUAGES & {*classes.split(), attributes.get("lang")}, default="")
        if found := _LANGUAGE.search(f"language-{declared}" if declared else classes):
            language = found[1].lower()
            return "" if language in _NO_LANGUAGE else _SPELLINGS.get(language, language)
    return ""


def _wrappers(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None and node.is_element_node and node.tag != "body":
        if node.tag not in ("td", "tr", "tbody"):
            yield node
        node = node.parent
