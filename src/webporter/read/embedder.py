"""The daemon's side of the embedding model, which compares texts by their meaning.

The model only improves a ranking. So no search waits for its download, and none fails with it.
"""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from webporter.concurrency import BackgroundTasks, no_progress
from webporter.errors import Error
from webporter.workers.messages import Job
from webporter.workers.models import background_embedding_jobs, embedding_jobs
from webporter.workers.models.embedding_jobs import Candidate, Compare, Embed, Embeddings
from webporter.workers.models.files import ModelFiles, ModelStore
from webporter.workers.models.process import ModelProcess

log = logging.getLogger(__name__)

T = TypeVar("T")

CALL_SECONDS = 4  # The longest that the model may delay a search.
RETRY_SECONDS = 600  # After a failure, the model is left alone for this long.
_SPARE_SECONDS = 1  # A job stops this early, since one that is late loses all of its work, and its worker.
_BATCH_SIZE = 32
_BATCH_SECONDS = 600  # At the lowest priority, a busy machine gives the worker very little time.


def embedding_files(store: ModelStore, name: str) -> ModelFiles:
    return ModelFiles(store, "semantic_model", name, embedding_jobs.FILES)


class Embedder:
    """Has one worker for searches, and one of the lowest priority for work that nobody waits for."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._foreground = ModelProcess(embedding_jobs.__name__, files)
        self._background = ModelProcess(background_embedding_jobs.__name__, files)
        self._tasks = BackgroundTasks()
        self._preparing = asyncio.Lock()
        self._failed_at = -math.inf
        self.problem: str | None = None  # Why the model failed last, unless it has worked since.

    async def version(self) -> str | None:
        """Return what tells this model's vectors from another's, or None if its files are not here."""
        with suppress(Error, OSError):
            return await asyncio.to_thread(self._read_version)
        return None

    async def is_ready(self) -> bool:
        """Return whether the model can be used now. If it has to be downloaded, that starts."""
        if self._is_resting or self._files.is_downloading:
            return False
        if not (version := await self.version()):
            self._tasks.start(self.wait_until_ready())
        return bool(version)

    async def wait_until_ready(self) -> bool:
        """Download the model if need be, and return whether it can be used."""
        async with self._preparing:
            try:
                if not self._is_resting:
                    await self._files.get(no_progress)
            except Error as error:
                self._fail(error.message)
        return not self._is_resting

    async def run(self, job: Job[T], session: str, deadline: float) -> T | None:
        """Return a job's result, or None if it failed or was late. Ask `is_ready` first."""
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                return await self._run_in(self._foreground, job, session)
        except TimeoutError:
            log.debug("the embedding model was too slow for a search")
        except Error as error:
            self._fail(error.message)
        return None

    async def compare(
        self, query: str, candidates: list[Candidate], session: str, deadline: float
    ) -> list[float | None]:
        """Return each candidate's similarity to the query, or None. The first ones are embedded first."""
        job = Compare(query, candidates, deadline - _SPARE_SECONDS)
        found = await self.run(job, session, deadline) if candidates else None
        return found if found and len(found) == len(candidates) else [None] * len(candidates)

    async def embed_slowly(self, texts: Sequence[str]) -> Embeddings | None:
        """Embed texts at the lowest priority. Return None if the model fails."""
        parts = []
        try:
            for start in range(0, len(texts), _BATCH_SIZE):
                job = Embed([*texts[start : start + _BATCH_SIZE]])
                async with asyncio.timeout(_BATCH_SECONDS):
                    parts.append(await self._run_in(self._background, job, ""))
        except TimeoutError:
            log.info("the machine is too busy to embed a site; the next site search tries again")
            return None
        except Error as error:
            self._fail(error.message)
            return None
        return Embeddings(b"".join(part.vectors for part in parts), b"".join(part.signs for part in parts))

    async def close(self) -> None:
        await self._tasks.close()
        await self._foreground.close()
        await self._background.close()

    async def _run_in(self, process: ModelProcess, job: Job[T], session: str) -> T:
        result = await process.run(job, session)
        self.problem = None
        return result

    @property
    def _is_resting(self) -> bool:
        return time.monotonic() - self._failed_at < RETRY_SECONDS

    def _fail(self, cause: str) -> None:
        if not self._is_resting:
            log.warning("searches do without the embedding model for %d s: %s", RETRY_SECONDS, cause)
            self._failed_at, self.problem = time.monotonic(), cause

    def _read_version(self) -> str | None:
        if not (paths := self._files.find()):
            return None
        stats = [path.stat() for path in paths]
        return " ".join([str(embedding_jobs.REVISION), *(f"{s.st_size}@{s.st_mtime:.0f}" for s in stats)])
