"""Gives a file that a client sends the same reading and views as a page. Nothing of it is stored."""

import asyncio
import mimetypes
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import quote

from webporter import params
from webporter.concurrency import Progress
from webporter.errors import Busy, ExtractFailed, FetchFailed, InvalidParams, Timeout, TooLarge
from webporter.extract import formats, media_types
from webporter.extract.document import Options, Resource
from webporter.net import content_encoding
from webporter.read.ocr import Ocr
from webporter.read.service import page_of
from webporter.read.transcriber import Transcriber
from webporter.results import Notice, Page, WarningKind
from webporter.views.table import ViewRequest
from webporter.workers import jobs
from webporter.workers.pool import WorkerPool

MOST_UPLOADS, MOST_UPLOADED_BYTES = 256, 256 << 20
UPLOAD_IDLE_SECONDS = 30

_SNIFFED_BYTES = 64


class Uploads:
    """Holds the files that are arriving in pieces, or are being converted."""

    def __init__(self, largest_file: int) -> None:
        self._largest_file = largest_file
        self._files: dict[str, bytearray] = {}
        self._expiries: dict[str, asyncio.TimerHandle] = {}  # Only for files that take more pieces.

    def append(self, upload_id: str | None, piece: bytes) -> str:
        """Add a piece to a file, or without an id start one. Return its id. A failure discards the file."""
        if upload_id and upload_id not in self._expiries:
            problem = "the upload has ended, as it was idle or the daemon restarted"
            raise InvalidParams(f"{problem}; send the file again from its start", parameter="upload")
        upload_id = upload_id or secrets.token_hex(16)
        file = self._discard(upload_id)
        if (size := len(file) + len(piece)) > self._largest_file:
            raise _too_large(self._largest_file, "max_document_bytes")
        others = sum(map(len, self._files.values()))
        if len(self._files) >= MOST_UPLOADS or (others and others + size > MOST_UPLOADED_BYTES):
            raise Busy("too many files are being converted; try again in a moment")
        file += piece
        self._files[upload_id] = file
        loop = asyncio.get_running_loop()
        self._expiries[upload_id] = loop.call_later(UPLOAD_IDLE_SECONDS, self._discard, upload_id)
        return upload_id

    @contextmanager
    def finished(self, upload_id: str | None, last_piece: bytes) -> Iterator[bytes]:
        """Yield a whole file, which counts towards the limits until the block ends."""
        upload_id = self.append(upload_id, last_piece)
        self._expiries.pop(upload_id).cancel()
        try:
            yield bytes(self._files[upload_id])
        finally:
            self._discard(upload_id)

    def _discard(self, upload_id: str) -> bytearray:
        if expiry := self._expiries.pop(upload_id, None):
            expiry.cancel()
        return self._files.pop(upload_id, bytearray())


@dataclass
class ConvertService:
    """Serves `convert`. The limits come from the settings."""

    workers: WorkerPool
    ocr: Ocr
    transcriber: Transcriber
    size_limits: Mapping[formats.SizeLimit, int]
    timeout: float
    max_chars: int

    def __post_init__(self) -> None:
        self.uploads = Uploads(max(self.size_limits.values()))

    async def convert(self, request: params.Convert, session: str, progress: Progress) -> Page:
        with self.uploads.finished(request.upload, request.data) as body:
            view = ViewRequest.of(request, "", self.max_chars)
            resource = await self._resource(request, body)
            options, deadline = Options.of(request), time.monotonic() + self.timeout
            try:
                async with asyncio.timeout(self.timeout):
                    document = await self.workers.run(jobs.Extract(resource, options), session)
                    document = await self.ocr.complete(
                        document, resource.body, session, deadline, options.ocr_from, request.ocr_languages
                    )
                    document = await self.transcriber.complete(
                        document, resource.body, session, deadline, options.audio_from, progress
                    )
                    job = jobs.RenderView(document, view)
                    rendered = await self.workers.run(job, session) if view.needs_worker else job.run()
            except TimeoutError as error:
                problem = f"the file was not converted in {self.timeout:g} s"
                raise Timeout(f"{problem}; try again, or raise the read_timeout setting") from error
        page = page_of(
            request.name, document, rendered, resource.content_type, len(resource.body), time.time()
        )
        if formats.BY_NAME[document.engine].why_empty and not document.content.strip():
            page.warnings.append(Notice(WarningKind.EMPTY_PAGE, "the file has no text"))
        return page

    async def _resource(self, request: params.Convert, body: bytes) -> Resource:
        """Label a file as a site would, by its name, and then treat it as a download is treated."""
        if body.startswith(formats.GZIP_SIGNATURE):
            body = await self._unpack(body)
        if not request.ocr:
            formats.refuse_image("", body)
        url = f"file:///{quote(PurePosixPath(request.name).name)}"
        content_type = mimetypes.types_map.get(f".{media_types.extension(url)}", "")
        by_signature = formats.size_limit_by_signature(body[:_SNIFFED_BYTES])
        limits = by_signature, formats.size_limit_by_type(content_type) or by_signature
        limit = max(limits, key=self.size_limits.__getitem__)
        if len(body) > self.size_limits[limit]:
            raise _too_large(self.size_limits[limit], limit)
        return Resource(url, content_type, body)

    async def _unpack(self, gzipped: bytes) -> bytes:
        limit = self.size_limits["max_response_bytes"]
        try:
            return await asyncio.to_thread(content_encoding.decode, gzipped, "gzip", limit)
        except TooLarge as error:
            raise _too_large(limit, "max_response_bytes") from error
        except FetchFailed as error:
            message = "the gzip file is broken or cut short; look for another copy"
            raise ExtractFailed(message, reason="broken") from error


def _too_large(size: int, setting: formats.SizeLimit) -> TooLarge:
    return TooLarge(f"the file has more than {size:,} bytes; raise the {setting} setting to convert it")
