"""Rewrites an archive's parts before the libraries parse it, where they would lose or change its meaning.

anydoc keeps hidden text, drops comments, and ignores what a font or a raised position means.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from webporter.extract.office import excel, marks
from webporter.extract.office.marks import CODE, END, HIDDEN, STRUCK, SUBSCRIPT, SUPERSCRIPT, Style
from webporter.extract.office.prepared import HIDDEN_LABEL, Parts, Prepared, child, editing, parse

EQUATION = "\ufdd9"  # A pair of these encloses an index into `Prepared.equations`.

_MOST_STYLE_PARENTS = 20
_LONGEST_MOVED_SCRIPT = 8
_OFF = ("0", "false", "off")
_WORD_TEXT = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")
_WORD_MARGINS = re.compile(r"word/(header|footer)\d*\.xml")
_WORD_CHANGES = {"w:ins", "w:del", "w:moveFrom", "w:moveTo"}
_WORD_CHARACTERS = {"w:noBreakHyphen": "-", "w:tab": "\t"}
_SYMBOL_CODE = re.compile(r"(?i)(F0|00)[2-9A-F][0-9A-F]|2[0-9A-F]{3}")
_EPUB_SCRIPT = re.compile(rb"(<su([pb])\b[^<>]*>)([^<]+)")


def prepare(file: Prepared, parts: Parts) -> None:
    """Rewrite an archive's parts in place, and add what they tell to `file`."""
    match file.kind:
        case "docx":
            _word(file, parts)
        case "pptx":
            _slides(file, parts)
        case "xlsx":
            excel.prepare(file, parts)
        case "odt" | "odp" | "ods":
            _odf(file, parts)
        case "epub":
            for name in [name for name in parts if name.endswith(("html", "htm"))]:
                parts[name] = _EPUB_SCRIPT.sub(_marked_script, parts[name])


def _marked_script(found: re.Match[bytes]) -> bytes:
    tag, letter, text = found.groups()
    return tag + (SUPERSCRIPT if letter == b"p" else SUBSCRIPT).encode() + text + END.encode()


def _word(file: Prepared, parts: Parts) -> None:
    definitions = list(parse(parts.get("word/styles.xml", b"")).iter("w:style"))
    declared = {one.get("w:styleId"): (_value(one, "w:basedOn"), _word_style(one)) for one in definitions}
    styles = _inherit(declared)
    for name in filter(_WORD_TEXT.fullmatch, parts):
        with editing(parts, name) as root:
            if any(element.tag in _WORD_CHANGES for element in root.iter()):
                file.note_tracked_changes()
            of_paragraph = {  # A text box has paragraphs inside a paragraph, and the inner ones come later.
                run: styles.get(_value(child(paragraph, "w:pPr"), "w:pStyle"), {})
                for paragraph in root.iter("w:p")
                for run in paragraph.iter("w:r")
            }
            for run, inherited in of_paragraph.items():
                named = styles.get(_value(child(run, "w:rPr"), "w:rStyle"), {})
                _mark_word_run(run, inherited | named | _word_style(run))
            for blank in _blank_lines_in_code(root, "w:p"):
                SubElement(SubElement(blank, "w:r"), "w:t").text = END
    for comment in parse(parts.get("word/comments.xml", b"")).iter("w:comment"):
        file.notes.append(f"Comment ({comment.get('w:author', '')}): {_word_text(comment)}")
    margins = [(name[1], name[0]) for name in map(_WORD_MARGINS.fullmatch, parts) if name]
    for place, name in margins:
        file.note_margin(place, _word_text(parse(parts[name])))


def _word_style(owner: Element) -> Style:
    style: Style = {}
    for setting in child(owner, "w:rPr"):
        value = setting.get("w:val", "")
        if setting.tag == "w:vanish":
            style[HIDDEN] = value not in _OFF
        elif setting.tag == "w:vertAlign" and (value in marks.HEIGHTS or SUPERSCRIPT not in style):
            style |= marks.of_height(marks.HEIGHTS.get(value, 0))
        elif setting.tag == "w:position" and _is_script(value, "".join(owner.itertext())):
            style |= marks.of_height(int(value))
        elif setting.tag == "w:rFonts" and (font := setting.get("w:ascii") or setting.get("w:asciiTheme")):
            style |= marks.of_font(font)
    return style


def _is_script(half_points: str, text: str) -> bool:
    """Return whether moved text is a script. Converters also move whole lines, only to place them."""
    is_far = re.fullmatch(r"-?\d{1,4}", half_points) and abs(int(half_points)) >= marks.SCRIPT_HALF_POINTS
    return bool(is_far) and 0 < len(text.strip()) <= _LONGEST_MOVED_SCRIPT


def _mark_word_run(run: Element, style: Style) -> None:
    """Mark a run's text. anydoc drops the characters that are elements of their own, so they become text."""
    if box := list(child(child(child(run, "w:fldChar"), "w:ffData"), "w:checkBox")):
        states = {one.tag: one.get("w:val") not in _OFF for one in box}
        run.insert(0, tick := Element("w:t"))
        tick.text = "[x]" if states.get("w:checked", states.get("w:default")) else "[ ]"
    for one in run:
        if one.tag == "w:sym" and _SYMBOL_CODE.fullmatch(code := one.get("w:char", "")):
            text, own = chr(int(code, 16)), style | marks.of_font(one.get("w:font", ""))
        elif one.tag == "w:t" or one.tag in _WORD_CHARACTERS:
            text, own = _WORD_CHARACTERS.get(one.tag, one.text or ""), style
        else:
            continue
        one.tag, one.text, one.attrib = "w:t", marks.marked(text, own), {"xml:space": "preserve"}


def _word_text(element: Element) -> str:
    return " ".join("".join(text.text or "" for text in one.iter("w:t")) for one in element.iter("w:p"))


def _slides(file: Prepared, parts: Parts) -> None:
    """Take the equations out, as office-oxide would run their symbols together."""
    for name in [name for name in parts if name.startswith("ppt/slides/") and b"<m:oMath" in parts[name]]:
        with editing(parts, name) as root:
            for holder in list(root.iter("a14:m")):
                first = len(file.equations)
                file.equations += [ElementTree.tostring(one, "unicode") for one in holder.iter("m:oMath")]
                text = " ".join(f"{EQUATION}{n}{EQUATION}" for n in range(first, len(file.equations)))
                holder.clear()
                holder.tag, SubElement(holder, "a:t").text = "a:r", text


def _odf(file: Prepared, parts: Parts) -> None:
    """Rewrite a text, a presentation or a workbook in the OpenDocument format (ODF)."""
    with editing(parts, "content.xml") as root:
        common = parse(parts.get("styles.xml", b""))
        definitions = [*common.iter("style:style"), *root.iter("style:style")]
        declared = {
            one.get("style:name"): (one.get("style:parent-style-name"), _odf_style(one))
            for one in definitions
        }
        styles = _inherit(declared)
        if list(root.iter("text:changed-region")):
            file.note_tracked_changes()
        _take_odf_notes(file, root, common)
        if file.kind == "ods":
            for sheet in root.iter("table:table"):
                if styles.get(sheet.attrib.pop("table:style-name", ""), {}).get(HIDDEN):
                    sheet.set("table:name", sheet.get("table:name", "") + HIDDEN_LABEL)
        write = marks.written if file.kind == "ods" else marks.marked
        of_cell = {
            one: styles.get(cell.get("table:style-name"), {})
            for cell in root.iter("table:table-cell")
            for one in cell
        }
        for paragraph in [*root.iter("text:p"), *root.iter("text:h")]:
            _mark_odf_text(paragraph, of_cell.get(paragraph, {}), styles, write)
        for blank in _blank_lines_in_code(root, "text:p"):
            blank.text = END
        for number, slide in enumerate(root.iter("draw:page"), 1):
            _ensure_title(slide, f"Slide {number}")
        for field in root.iter("text:page-number"):  # Its text is only a placeholder.
            field.text = ""


def _take_odf_notes(file: Prepared, content: Element, styles: Element) -> None:
    for comment in [*content.iter("office:annotation"), *content.iter("officeooo:annotation")]:
        file.notes.append(f"Comment ({child(comment, 'dc:creator').text or ''}): {_odf_text(comment)}")
        del comment[:]
    if file.kind == "odt":
        for place in ("header", "footer"):
            for margin in styles.iter(f"style:{place}"):
                file.note_margin(place, _odf_text(margin))


def _odf_text(element: Element) -> str:
    return " ".join("".join(paragraph.itertext()) for paragraph in element.iter("text:p"))


def _odf_style(definition: Element) -> Style:
    style, text = {}, child(definition, "style:text-properties")
    table = child(definition, "style:table-properties")
    if display := text.get("text:display") or table.get("table:display"):
        style[HIDDEN] = display in ("none", "false")
    if position := text.get("style:text-position"):
        style |= marks.of_height(-1 if position.startswith(("sub", "-")) else not position.startswith("0"))
    if line := text.get("style:text-line-through-style") or text.get("style:text-line-through-type"):
        style[STRUCK] = line != "none"
    if font := text.get("style:font-name") or text.get("fo:font-family"):
        style |= marks.of_font(font.rstrip("0123456789"))  # LibreOffice numbers the variants of a font.
    return style


def _mark_odf_text(
    element: Element, inherited: Style, styles: Mapping[str | None, Style], write: Callable[[str, Style], str]
) -> None:
    style = inherited | styles.get(element.get("text:style-name"), {})
    element.text = write(element.text or "", style)
    for one in element:
        if one.tag == "text:tab" and style.get(CODE):
            one.tag, one.text = "text:span", "\t"
        if one.tag in ("text:span", "text:a"):
            _mark_odf_text(one, style, styles, write)
        one.tail = write(one.tail or "", style)


def _ensure_title(slide: Element, title: str) -> None:
    """Give a title to a slide that has none, or its text would run on from the slide before."""
    titles = (frame for frame in slide if frame.get("presentation:class") == "title")
    if not any("".join(frame.itertext()).strip() for frame in titles):
        slide.insert(0, frame := Element("draw:frame", {"presentation:class": "title"}))
        SubElement(SubElement(frame, "draw:text-box"), "text:p").text = title


def _blank_lines_in_code(root: Element, tag: str) -> Iterator[Element]:
    """Yield the empty paragraphs that follow code. anydoc would drop them."""
    is_in_code = False
    for paragraph in list(root.iter(tag)):
        if text := "".join(paragraph.itertext()).strip():
            is_in_code = text.startswith(CODE) and text.endswith(END)
        elif is_in_code:
            yield paragraph


def _inherit(definitions: Mapping[str | None, tuple[str | None, Style]]) -> dict[str | None, Style]:
    """Return each style with all that it inherits, given the name of its parent and its own settings."""

    def resolved(name: str | None, depth: int) -> Style:
        if name is None or name not in definitions or depth > _MOST_STYLE_PARENTS:
            return {}
        parent, own = definitions[name]
        return resolved(parent, depth + 1) | own

    return {name: resolved(name, 0) for name in definitions}


def _value(parent: Element, tag: str) -> str | None:
    return child(parent, tag).get("w:val")
