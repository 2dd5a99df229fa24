"""The jobs that workers run. The fork server imports this module and calls `preload`.

The daemon imports it too. So a job imports a large module only when it runs, and `preload` has loaded that.
"""

from collections.abc import Sequence
from importlib import import_module

from webporter.extract import formats
from webporter.extract.apis import replies
from webporter.extract.document import Document, Options, Pointer, Resource
from webporter.extract.ocr import layout, scans
from webporter.results import Image
from webporter.views import table
from webporter.views.base import View
from webporter.workers.messages import Job


class Extract(Job[Document], frozen=True):
    """Converts a downloaded body to a document."""

    resource: Resource
    options: Options
    result_type = Document

    @property
    def needs_binary_formats(self) -> bool:
        return formats.may_be_binary(self.resource)

    def run(self) -> Document:
        return formats.convert(self.resource, self.options)


class ExtractOrFindPointer(Job[Document | Pointer], frozen=True):
    """Converts a body, unless it points to a better version of itself in one of the given ways."""

    resource: Resource
    options: Options
    pointer_kinds: tuple[str, ...]
    result_type = Document | Pointer

    @property
    def needs_binary_formats(self) -> bool:
        return formats.may_be_binary(self.resource)

    def run(self) -> Document | Pointer:
        return formats.convert_or_find_pointer(self.resource, self.options, self.pointer_kinds)


class ExtractOrFindDescription(Job[Document | Pointer], frozen=True):
    """Converts a file that an API console names, unless it only holds the URL of the OpenAPI document."""

    resource: Resource
    options: Options
    result_type = Document | Pointer

    @property
    def needs_binary_formats(self) -> bool:
        return formats.may_be_binary(self.resource)

    def run(self) -> Document | Pointer:
        from webporter.extract.data import consoles

        if formats.detect(self.resource) is formats.TEXT and (
            found := consoles.reference_in_file(self.resource)
        ):
            return Pointer("openapi", found)
        return formats.convert(self.resource, self.options)


class PickValues(Job[list[list[replies.Value]]], frozen=True):
    """Takes from an API's reply the few values that decide a source's next request."""

    reply: bytes
    paths: tuple[str, ...]
    result_type = list[list[replies.Value]]

    def run(self) -> list[list[replies.Value]]:
        return replies.pick(self.reply, self.paths)


class RenderView(Job[View], frozen=True):
    """Selects the part of a document that a read asks for."""

    document: Document
    request: table.ViewRequest
    result_type = View

    def run(self) -> View:
        return table.render(self.document, self.request)


class FindPassages(Job[list[str]], frozen=True):
    """Finds the passages of a document that best match a search's query."""

    document: Document
    query: str
    max_chars: int
    similarities: Sequence[float | None] = ()
    result_type = list[str]

    def run(self) -> list[str]:
        from webporter.views import find

        found = find.excerpts(self.document, self.query, self.max_chars, similarities=self.similarities)
        return [excerpt.text for excerpt in found]


class ShortlistPassages(Job[list[str]], frozen=True):
    """Finds the texts whose similarities `FindPassages` can take."""

    document: Document
    query: str
    max_chars: int
    result_type = list[str]

    def run(self) -> list[str]:
        from webporter.views import find

        return find.shortlist(self.document, self.query, self.max_chars)


class RenderPage(Job[scans.Bitmap], frozen=True):
    """Draws a page of a PDF or of an image for OCR."""

    body: bytes
    number: int
    result_type = scans.Bitmap

    @property
    def needs_binary_formats(self) -> bool:
        return True

    def run(self) -> scans.Bitmap:
        from webporter.extract import image

        return image.for_ocr(self.body, self.number)


class LayOutWords(Job[layout.PageText], frozen=True):
    """Writes the words that tesseract found on a page as Markdown."""

    tsv: str
    result_type = layout.PageText

    def run(self) -> layout.PageText:
        return layout.lay_out(self.tsv)


class AddScannedText(Job[Document], frozen=True):
    """Puts the text that OCR found into a document's pages."""

    document: Document
    texts: dict[int, str]
    result_type = Document

    def run(self) -> Document:
        return scans.with_text(self.document, self.texts)


class ScaleImage(Job[Image], frozen=True):
    """Fits an image to the limits of a model."""

    body: bytes
    result_type = Image

    @property
    def needs_binary_formats(self) -> bool:
        return True

    def run(self) -> Image:
        from webporter.extract import image

        return image.for_model(self.body)


def preload() -> None:
    """Load the text formats, the model, the views and the jobs for sites, which all workers then share."""
    for row in formats.FORMATS:
        if not row.signatures:
            import_module(row.module)
    for view in table.VIEWS:
        table.load(view)
    import_module("webporter.workers.site_jobs")


def preload_binary_formats() -> None:
    """Load the other formats. This waits until a page needs one, so that a first read starts sooner."""
    for row in formats.FORMATS:
        import_module(row.module)
