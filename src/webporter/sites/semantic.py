"""Site search by meaning: embeds the indexed sites in the background, and ranks with their vectors."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from webporter.concurrency import BackgroundTasks
from webporter.ranking import semantic
from webporter.ranking.passages import MOST_PASSAGES, Question, Ranked
from webporter.read.embedder import CALL_SECONDS, Embedder
from webporter.store.database import CacheFailed
from webporter.store.sites import Site, SiteStore
from webporter.store.vectors import PendingPage, VectorStore
from webporter.workers.models.embedding_jobs import Candidate, FindNearest

log = logging.getLogger(__name__)

_NEAREST = 100


class SemanticIndex:
    """Embeds the pages of indexed sites. Each is stored when it is done, so a new daemon can continue."""

    def __init__(self, sites: SiteStore, embedder: Embedder) -> None:
        self._sites, self._embedder = sites, embedder
        self._vectors = VectorStore(sites.database)
        self._tasks = BackgroundTasks()
        self._task: asyncio.Task[None] | None = None
        self._may_have_work = False

    @property
    def problem(self) -> str | None:
        """Why nothing is being embedded, if the model has failed."""
        return self._embedder.problem

    def update(self) -> asyncio.Task[None]:
        """Start to embed the pages that have no vectors, unless that is under way. Return the task."""
        self._may_have_work = True
        if not self._task or self._task.done():
            self._task = self._tasks.start(self._run())
        return self._task

    async def prepare(self) -> None:
        """Start the model's download, if it needs one."""
        await self._embedder.is_ready()

    async def embedded_pages(self, folder: str) -> int:
        """Return how many pages of an indexed site have vectors."""
        model = await self._embedder.version()
        return await self._vectors.embedded_pages(folder, model) if model else 0

    async def ranking(
        self, question: Question, site: Site, folder: str, session: str
    ) -> "SemanticRanking | None":
        """Find the passages under a folder that are nearest to a question. Return None without the model."""
        if not (await self._embedder.is_ready() and (model := await self._embedder.version())):
            return None
        deadline, nearest = time.monotonic() + CALL_SECONDS, []
        if signs := await self._vectors.signs(site, folder, model):
            found = await self._embedder.run(FindNearest(question.text, signs, _NEAREST), session, deadline)
            if found is None:
                return None
            # A worker is not trusted to name only this site's passages.
            nearest = [page * MOST_PASSAGES + at % MOST_PASSAGES for page, at in found if page in signs]
        return SemanticRanking(self._embedder, self._vectors, model, question, nearest, session, deadline)

    async def close(self) -> None:
        await self._tasks.close()

    async def _run(self) -> None:
        try:
            while self._may_have_work:
                self._may_have_work = False
                await self._embed_pending()
        except CacheFailed as error:
            log.warning("the indexed sites are embedded only in part: %s", error)

    async def _embed_pending(self) -> None:
        while pages := await self._vectors.pending(model := await self._embedder.version() or ""):
            if not await self._embedder.wait_until_ready():
                return
            for page in pages if model else ():  # Without a version, the model has only now been downloaded.
                if not await self._embed(page, model):
                    return

    async def _embed(self, page: PendingPage, model: str) -> bool:
        """Embed a page, and return whether to go on with the next."""
        if not await self._sites.has_room():
            return False
        texts = [semantic.text_of(title, text) for title, text in await self._vectors.texts(page)]
        if (embeddings := await self._embedder.embed_slowly(texts)) is None:
            return False
        await self._vectors.save(page, model, embeddings.signs, embeddings.vectors)
        return True


@dataclass
class SemanticRanking:
    """The model's part in one search. A passage that has no stored vector is embedded while there is time."""

    embedder: Embedder
    vectors: VectorStore
    model: str
    question: Question
    nearest: list[int]  # The ids of passages to rank, whether or not they have the question's words.
    session: str
    deadline: float

    def __post_init__(self) -> None:
        self._similarities: dict[str, float | None] = {}  # By text. A search may rank several times.

    async def rerank(self, ranked: Sequence[Ranked]) -> list[Ranked]:
        texts = {entry.id: semantic.text_of(entry.passage.title, entry.passage.text) for entry in ranked}
        new = {text: key for key, text in texts.items() if text not in self._similarities}
        stored = await self.vectors.vectors(new.values(), self.model)
        candidates = [Candidate(text, stored.get(key, b"")) for text, key in new.items()]
        found = await self.embedder.compare(self.question.text, candidates, self.session, self.deadline)
        self._similarities.update(zip(new, found, strict=True))
        return semantic.rerank(self.question, ranked, [self._similarities[texts[e.id]] for e in ranked])
