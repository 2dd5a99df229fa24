"""Targets for extraction and the views. Only our own errors may escape, and a document keeps its promises."""

import zipfile
import zlib
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import get_args

from webporter.errors import Error
from webporter.extract import image, office, pdf  # noqa: F401 - To instrument them.
from webporter.extract.document import Mode, Options, Resource
from webporter.extract.formats import convert
from webporter.extract.ocr import layout
from webporter.views import table
from webporter.workers import site_jobs

from support import invariants, office_files, pages, pdfs, scans

OPTIONS = [
    Options(links, tables, mode, all_links=links)
    for links, tables, mode in product((False, True), (True, False), get_args(Mode))
]
FRAGMENTS = [
    "<h2 id=a>A <a href=#a>¶</a></h2><dl><dt class=sig id=f>f(x)<dd>x<sup>2</sup> H<sub>2</sub><q>q</q></dl>",
    "<ol start=3 reversed><li value=9><b>a</b><ul><li><input type=checkbox disabled>b</ul></ol><x-y>z</x-y>",
    "<table><caption>c<tr><th>a<th colspan=2>b<tr><td rowspan=0><pre>1\n2</pre><td><svg><title>t</svg>",
    "<table><tr><td class=gutter><pre>1\n2</pre><td><pre class=language-c>a<br>b</pre></table><code>`</code>",
    "<math display=block><mfrac><mi>a<mn>2</mfrac></math><span class=math>\\(x\\)</span><img alt='] x'>",
    "<script type=math/tex>x</script><span class=katex><math alttext=y></math></span><textarea>t</textarea>",
    "<sup><a href=#n>1</a></sup><aside id=n>note</aside><div class=note><td class=icon><i title=T></div>",
    "<template id=B:0></template>wait<!----><div hidden id=S:0><p>late</div><noscript>Enable JavaScript",
    "<template shadowrootmode=open><p>s</template><dialog open>d</dialog><details><summary>s</summary>m",
    "<style>.x{display:none}</style><p class=x>a<p style='opacity:0'>b<span class=sr-only>c</span>&#x200d;",
    "<div class=post><p class=author>A<p>one</div><div class=post><p class=author>B<blockquote>one</div>",
    '<script type=application/ld+json>{"@type":"Article","author":{"name":"\\ud83d\\ude00"}}</script>',
    '<script type=application/ld+json>{"@type":"Article","articleBody":"b","datePublished":"2020-01-02"}',
    '<meta name=date content="3 May 2020"><base href=/b/><html lang=en_GB><a rel=author href=a>A</a>',
]
MARKDOWN = [
    "needle\n---\ntitle: a\n---\n# One {#one}\n\nA needle.\n\nTwo\n===\n\n```py\n# no\n```\n## `f(x)` ##\n",
    "-v\n<a id='v'></a>\n### 1.2 -v, --verbose\n| a | b |\n| --- | --- |\n| -v | 重试 |\n> ~~~\n> x\n> ~~~\n",
    "b\n[a](<b c> 't') ![d](e_(f)) [g][h] <https://a.test/i> `[j](k)`\n\n[h]: /l#m\n",
    "क\n# [क](a)**\u200d** ب`\u200c`\n- snake_case camelCase\n1. ```\n   x\r\n\r\n",
]
PDF_PAGES = [
    pdfs.lines("1 Title", "A lease keeps the con-", "tainer warm.", "Index . . . . . 3", "• item"),
    pdfs.lines("if a:", "  b # c", font="Courier") + pdfs.lines("left", x=300),
    [
        "BT /Helvetica 9 Tf 0 1 -1 0 99 99 Tm (1 Title) Tj 0 -12 Td [(a) -900 (b)] TJ 3 Tc (c-) ' ET\n",
        pdfs.IMAGE,
    ],
    [part for y in (72, 86, 100, 114) for part in pdfs.row("Name", "1.5", "a b", y=y)],
    [
        *(part for y in (80, 100) for part in pdfs.row("a", "2", y=y)),
        *(pdfs.rule(70, y, 270, y) for y in (66, 86, 106)),
        *(pdfs.rule(x, 66, x, 106) for x in (70, 170, 270)),
    ],
    [
        pdfs.text("x = y", size=10),
        pdfs.text("2", x=95, y=68, size=6),
        pdfs.text("2 A footnote.", y=740, size=7),
    ],
]
FIELDS = ["/FT/Tx/T(name)/V(Ann)", "/FT/Btn/T(agrees)/V/Yes/AS/Yes"]
BOOKMARKS = [pdfs.Bookmark("Title", 1, [pdfs.Bookmark("if a", 1)]), pdfs.Bookmark("Index", 1)]
PDF_FILE = pdfs.pdf(*PDF_PAGES[:3], info={"CreationDate": "D:20200102"}, bookmarks=BOOKMARKS, fields=FIELDS)
PACKAGES = [
    office_files.word(office_files.heading("A", 1), office_files.table({"a": 2}, {"b": 1, "c": 1})),
    office_files.word(office_files.paragraph("x = 1", "Consolas"), office_files.link("b")),
    office_files.sheet("S", ["a", "b"], ["1", "|"]),
    office_files.slide("Title", "A picture"),
]
SAVED = Path(office_files.__file__).parents[1] / "extract/office/files"
RTF = rb"{\rtf1{\fonttbl{\f1\fnil Consolas;}}a{\super 2}{\v b}{\f1 c\par d}\trowd\cellx9\intbl e\cell\row}"
WORDS = "".join(
    f"5\t1\t1\t1\t{n // 5}\t1\t{n % 5 * 40}\t{n // 5 * 20}\t30\t12\t90.5\tabc\n" for n in range(10)
)


def check(content_type: str, body: bytes, words: str = "title") -> None:
    choice = zlib.crc32(body)
    document = None
    with suppress(Error):
        document = convert(Resource(pages.URL, content_type, body), OPTIONS[choice % len(OPTIONS)])
    if document:
        invariants.check_document(document)
        invariants.check_views(document, 1 + choice % 300 + len(document.content) // 50, words)
        table.render(document, table.ViewRequest(500, view="links", base_url=pages.URL))
        if choice % 4 == 0:  # This is slow, so most inputs skip it.
            site_jobs.AnalyzePage(document, pages.URL, pages.URL, with_hints=True).run()
            site_jobs.DescribeLinks(document, pages.URL, pages.URL).run()


def html(data: bytes) -> None:
    check("text/html; charset=utf-8", data)


def markdown(data: bytes) -> None:
    """The first line is what the views look for."""
    words, _, text = data.partition(b"\n")
    check("text/markdown; charset=utf-8", text, words.decode(errors="replace"))


def drawn_pages(data: bytes) -> None:
    """The file is sound, so that the mutations reach our code and not only PDFium's."""
    info = {"Producer": "Ghostscript"} if len(data) % 2 else {}
    check("application/pdf", pdfs.pdf(*data.decode("latin-1").split("\f"), bookmarks=BOOKMARKS, info=info))


def file(data: bytes) -> None:
    check("application/octet-stream", data)


def zipped(data: bytes) -> bytes:
    """Return a sound archive from names and contents in turn."""
    fields = data.decode(errors="replace").split("\0")
    parts = {name: part for name, part in zip(fields[::2], fields[1::2], strict=False) if name}
    return office_files.zipped(parts)


def office_parts(data: bytes) -> None:
    file(zipped(data))


def open_document(name: str) -> bytes:
    """Return the input of `office_parts` for a file that LibreOffice saved."""
    with zipfile.ZipFile(SAVED / name) as archive:
        return b"\0".join(
            [b"mimetype", archive.read("mimetype"), b"content.xml", archive.read("content.xml")]
        )


def picture(data: bytes) -> None:
    with suppress(Error):
        if convert(Resource(pages.URL, "", data), Options(ocr=True)).engine == "image":
            image.for_ocr(data, 1)
            image.for_model(data)


def recognized_words(data: bytes) -> None:
    layout.lay_out(data.decode(errors="replace"))


TARGETS = {
    "html": (html, [page.encode() for part in FRAGMENTS for page in (part, pages.article(part))]),
    "markdown": (markdown, [text.encode() for text in MARKDOWN]),
    "pdf-pages": (drawn_pages, ["".join(page).encode() for page in PDF_PAGES]),
    "pdf-file": (file, [PDF_FILE]),
    "office-parts": (
        office_parts,
        ["\0".join(f"{name}\0{part}" for name, part in each.items()).encode() for each in PACKAGES],
    ),
    "open-document": (office_parts, list(map(open_document, ["letter.odt", "book.ods", "talk.odp"]))),
    "old-office": (file, [(SAVED / name).read_bytes() for name in ("letter-unchanged.doc", "book.xls")]),
    "rtf": (file, [RTF]),
    "image": (
        picture,
        [
            scans.saved(scans.picture("a").resize((8, 8)), kind)
            for kind in ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP")
        ],
    ),
    "ocr-words": (recognized_words, [WORDS.encode()]),
    "office-file": (
        file,
        [office_files.zipped(each | office_files.properties("T", "A")) for each in PACKAGES],
    ),
}
