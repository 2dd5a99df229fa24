import pytest

from webporter.extract import formats
from webporter.extract.document import Options, Resource

NAME = "José Müller"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю."
JAPANESE = "東京は日本の首都です。今日はとても良い天気ですね。"
XML = '<?xml version="1.0" encoding="iso-8859-7"?>'


def convert(content_type, body):
    return formats.convert(Resource("https://a.test/", content_type, body), Options())


EXACT = {
    "markdown-quotes-meta": ("text/markdown", f'`<meta charset="iso-8859-1">` {NAME}', "utf-8"),
    "json-quotes-meta": ("application/json", f'["<meta charset=gb2312>", "{NAME}"]', "utf-8"),
    "json-served-as-html": ("text/html", f'["<meta charset=gb2312>", "{NAME}"]', "utf-8"),
    "text-opens-with-xml": ("text/plain", f"{XML} {NAME}", "utf-8"),
    "xml-quotes-meta": ("application/xml", f'<?xml version="1.0"?><meta charset="gbk"/>{NAME}', "utf-8"),
    "legacy-text-quotes-meta": ("text/plain", f"<meta charset=utf-8> {RUSSIAN}", "cp1251"),
    "xml-declaration": ("application/rss+xml", f"{XML}<a>α</a>", "iso-8859-7"),
    "header": ("text/plain; charset=iso-8859-7", "α", "iso-8859-7"),
    "header-over-xml": ("text/xml; charset=utf-8", f"{XML}<a>α</a>", "utf-8"),
    "mark-over-header": ("text/plain; charset=latin1", NAME, "utf-8-sig"),
    "utf-16": ("text/plain", NAME, "utf-16"),
    "western": ("text/plain", f"{NAME} était à Noël.", "cp1252"),
    "japanese": ("text/plain", JAPANESE, "euc_jp"),
    "own-replacement-character": ("text/x-python", "BAD = '\ufffd'\r\n\t\n", "utf-8"),
}


@pytest.mark.parametrize(("content_type", "text", "encoding"), EXACT.values(), ids=list(EXACT))
def test_text_comes_back_exact_and_without_a_warning(content_type, text, encoding):
    document = convert(content_type, text.encode(encoding))
    assert (document.content, document.warnings) == (text, ())


@pytest.mark.parametrize("content_type", ["text/plain", "text/html", "text/html; charset=utf-8"])
def test_one_bad_byte_costs_one_character(content_type):
    assert convert(content_type, "José, caf".encode() + b"\xe9 au lait").content == "José, caf\ufffd au lait"


BAD_BYTE_IN_HTML = {
    "title": ("text/html", b"<title>caf\xe9</title><h1>caf\xe9</h1>"),
    "attribute": ("text/html", b"<p class=\xe9>A <img alt='caf\xe9'>"),
    "code": ("text/html", b"<pre>caf\xe9</pre>"),
    "cdata": ("application/xhtml+xml", b"<p><![CDATA[caf\xe9]]></p>"),
}


@pytest.mark.parametrize(("media_type", "body"), BAD_BYTE_IN_HTML.values(), ids=list(BAD_BYTE_IN_HTML))
def test_a_bad_byte_costs_one_character_anywhere_in_html(media_type, body):
    assert "caf\ufffd" in convert(f"{media_type}; charset=utf-8", body).content


def test_html_is_decoded_by_its_meta():
    assert convert("text/html", "<meta charset=iso-8859-7><p>α".encode("iso-8859-7")).content == "α"


def test_the_warning_names_all_that_was_changed():
    document = convert("text/plain", "a\u200b\u200b \x1f\x1b[1;31mé\x1b[0m".encode() + b"\xff")
    [(kind, message)] = document.warnings
    assert (document.content, kind) == ("a é\ufffd", "text_altered")
    for change in ("U+200B ZERO WIDTH SPACE (2)", "U+001F (1)", "codes were removed (2)", "valid utf-8 (1)"):
        assert change in message


def test_colour_codes_in_a_code_block_go_whole():
    assert "\nok: 3 passed\n" in convert("text/html", b"<pre>\x1b[32mok\x1b[0m: 3 passed</pre>").content
