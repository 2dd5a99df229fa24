"""Converts a download and its document to the records that the cache file stores, and a document back."""

import hashlib
import time

import msgspec
from msgspec.structs import replace

from webporter.extract import formats
from webporter.extract.document import Document, Options
from webporter.read.download import Download, NotModified
from webporter.store.pages import PageKey, Snapshot, StoredDocument
from webporter.views import paging


class _TextDetails(msgspec.Struct):
    """The fields of a `Document` that a piece of its text is returned with. Decoding skips the others."""

    author: str | None = None
    published: str | None = None
    language: str | None = None
    pages: int | None = None
    warnings: tuple[tuple[str, str], ...] = ()


_DOCUMENT_DECODER = msgspec.json.Decoder(Document)
_TEXT_DECODER = msgspec.json.Decoder(_TextDetails)


def encode_document(document: Document, options: Options) -> StoredDocument:
    details = replace(document, content="", links=replace(document.links, lines=""))
    return StoredDocument(
        options=options.key,
        has_link_urls=options.links,
        format=document.engine,
        revision=formats.REVISIONS[document.engine],
        title=document.title,
        content=document.content,
        details=msgspec.json.encode(details),
        links=document.links.lines,
        rest_length=len(document.content) - paging.beginning_end(document.content),
    )


def decode_document(stored: StoredDocument | None, *, only_text: bool = False) -> Document | None:
    """Return None if the document is missing, damaged or of an earlier revision, and must be extracted.

    With `only_text`, the document has no sections and no links.
    """
    if not stored or stored.revision != formats.REVISIONS.get(stored.format):
        return None
    try:
        if only_text:
            fields = msgspec.structs.asdict(_TEXT_DECODER.decode(stored.details))
            return Document(stored.format, stored.title, stored.content, **fields)
        details = _DOCUMENT_DECODER.decode(stored.details)
    except ValueError:
        return None
    return replace(details, content=stored.content, links=replace(details.links, lines=stored.links))


def new_snapshot(key: PageKey, download: Download, requested_at: float) -> Snapshot:
    """Describe a download. Its id is a hash, so a page that has not changed keeps its id."""
    resource = download.resource
    name = f"{key.url}#{key.variant}" if key.variant else key.url
    digest = hashlib.sha256(f"{name} {resource.url} {resource.content_type}\n".encode())
    digest.update(resource.body)
    return Snapshot(
        id=digest.hexdigest()[:16],
        url=key.url,
        variant=key.variant,
        final_url=resource.url,
        redirects=download.request.redirects,
        status=download.status,
        content_type=resource.content_type,
        etag=download.etag,
        last_modified=download.last_modified,
        size=len(resource.body),
        fetched_at=download.received_at,
        requested_at=requested_at,
        lifetime=download.lifetime,
        stated_lifetime=download.freshness.stated_lifetime,
        private_addresses=sorted(download.request.private_addresses),
        next_url=download.next_url,
    )


def revalidated(stored: Snapshot, answer: NotModified, requested_at: float) -> Snapshot:
    """Return a snapshot as a 304 leaves it. Its lifetime starts again, and the 304 may state a new one."""
    freshness = answer.freshness
    if freshness.stated_lifetime is None:
        freshness = freshness._replace(stated_lifetime=stored.stated_lifetime)
    return replace(
        stored,
        redirects=answer.request.redirects,
        fetched_at=time.time(),
        requested_at=requested_at,
        lifetime=min(answer.request.lifetime, freshness.remaining(stored.last_modified)),
        stated_lifetime=freshness.stated_lifetime,
        private_addresses=sorted(answer.request.private_addresses),
    )
