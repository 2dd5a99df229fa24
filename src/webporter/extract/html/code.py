"""The exact text of a code sample, and its language."""

import re

from selectolax.lexbor import LexborNode

from webporter.extract.html import roles
from webporter.extract.html.visibility import NEVER_TEXT, Attributes, Sight
from webporter.text import visible

_LINE_TAGS = {"div", "li", "p", "tr"}
_NOT_CODE_TAGS = NEVER_TEXT | {"button", "script", "noscript", "template", "clipboard-copy"}
_GUTTER = re.compile(
    r"line-?(?:num|no)|gutter|blob-num|ln-numbers|select-none"
    r"|user-select: ?none|(?:^| )(?:ln|lnt|gl)(?: |$)",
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
    "bash", "c", "cpp", "css", "go", "html", "java", "javascript", "js", "json", "php", "python", "ruby", "rust",
    "sh", "shell", "sql", "toml", "typescript", "xml", "yaml",
}  # fmt: skip
_NO_LANGUAGE = {"auto", "default", "none", "plain", "plaintext", "text", "txt", "undefined", "container"}
_SPELLINGS = {"python3": "python"}
_MOST_WRAPPERS = 3


def text_of(code: LexborNode, sight: Sight) -> str:
    """Highlighters end a line with a newline, a <br>, or an element for each line."""
    lines = _Lines()
    stack = [(code.iter(include_text=True), False)]
    while stack:
        for node in stack[-1][0]:
            if node.is_text_node:
                lines.add(node.text_content or "")
            elif node.tag == "br":
                lines.add("\n")
            elif node.is_element_node and _is_code(node, attributes := node.attributes, sight):
                if is_line := node.tag in _LINE_TAGS or _is_line(attributes):
                    lines.open(node.tag in _LINE_TAGS)
                stack.append((node.iter(include_text=True), is_line))
                break
        else:
            if stack.pop()[1]:
                lines.close()
    return visible("".join(lines.pieces)).replace("\xa0", " ")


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


def _is_code(node: LexborNode, attributes: Attributes, sight: Sight) -> bool:
    if node.tag in _NOT_CODE_TAGS or (attributes and sight.hides(node, attributes)):
        return False
    names = f"{attributes.get('class') or ''} {attributes.get('style') or ''}"
    if "copy" in names and roles.is_copy_button(node):
        return False
    return not (_GUTTER.search(names) and is_numbers(node))


def is_numbers(node: LexborNode) -> bool:
    return "".join(node.text().split()).replace(":", "").replace(".", "").isdecimal()


def is_block(code: LexborNode, follows_text: bool) -> bool:
    """Of a <code> that holds several lines: whether it is a sample, or only wrapped in the page's source."""
    is_alone = not follows_text and not (code.next and code.next.text(strip=True))
    return is_alone or bool(code.css_first("br, div"))


def _is_line(attributes: Attributes) -> bool:
    return "data-line" in attributes or bool(_LINE_CLASS.search(attributes.get("class") or ""))


def numbers_its_neighbour(pre: LexborNode, text: str) -> bool:
    """Whether it is a table's first cell, and only counts the lines of the sample in the second."""
    if not "".join(text.split()).isdecimal():
        return False
    row: LexborNode | None = pre
    for _ in range(_MOST_WRAPPERS + 1):
        if (row := row and row.parent) and row.tag == "tr":
            samples = row.css("pre")
            return len(samples) == len(row.css("td")) == 2 and samples[0].mem_id == pre.mem_id
    return False


def language_of(pre: LexborNode) -> str:
    """From the sample's own markup, or that of a wrapper."""
    node: LexborNode | None = pre.css_first("code") or pre
    for distance in range(2 + _MOST_WRAPPERS):
        if node is None or node.tag == "body" or not node.is_element_node:
            break
        attributes = node.attributes
        classes = attributes.get("class") or ""
        declared = attributes.get("data-language") or attributes.get("data-lang")
        if distance < 2:
            declared = (
                declared
                or attributes.get("language")
                or min(_BARE_LANGUAGES & {*classes.split()}, default="")
            )
        if found := _LANGUAGE.search(f"language-{declared}" if declared else classes):
            language = found[1].lower()
            return "" if language in _NO_LANGUAGE else _SPELLINGS.get(language, language)
        node = node.parent
    return ""
