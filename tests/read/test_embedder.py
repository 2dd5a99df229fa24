"""What a search gets when the model is missing, slow or broken. A stand-in runs the jobs."""

import asyncio
import time

import pytest

from webporter import params
from webporter.access import Budget, RequestAccess
from webporter.errors import ExtractFailed
from webporter.read import embedder as module
from webporter.read import service
from webporter.read.embedder import Embedder, embedding_files
from webporter.results import Hit
from webporter.workers.models.embedding_jobs import Candidate
from webporter.workers.models.files import ModelFiles, ModelStore
from webporter.workers.models.process import ModelProcess

from support import embeddings

FILLER = "Nothing of interest is said in this sentence. " * 6
PAGE = "".join(f"# Part {n}\n\n{'Retry it. ' * (2 if n else 1)}Note {n}. {FILLER}\n\n" for n in range(8))


async def prefers_the_first_part(self, job, session):
    return [float("Note 0" in candidate.text) for candidate in job.candidates]


async def hangs(self, job, session):
    await asyncio.Future()


async def fails(self, job, session):
    raise ExtractFailed("the model does not load")


async def answers_wrongly(self, job, session):
    return [1.0]


@pytest.fixture
def embedder(tmp_path):
    return Embedder(embeddings.damaged_model_in(tmp_path))


MODELS = {
    "works": (prefers_the_first_part, True),
    "hangs": (hangs, False),
    "fails": (fails, False),
    "answers-wrongly": (answers_wrongly, False),
}


@pytest.mark.parametrize(("run", "is_reranked"), MODELS.values(), ids=list(MODELS))
async def test_a_hit_has_passages_whatever_the_model_does(
    read, site, embedder, monkeypatch, run, is_reranked
):
    url = site.add("/", PAGE, "text/markdown")
    hit = Hit(title="", url=url, snippet="", published=None, engines=[], score=0)
    arguments = hit, params.Search(query="retry"), RequestAccess("test", Budget("reads"))
    by_words, _ = await read.service.add_passages(*arguments)
    assert "Note 0" not in "".join(by_words.passages)

    monkeypatch.setattr(ModelProcess, "run", run)
    monkeypatch.setattr(service, "CALL_SECONDS", 0.05 if run is hangs else 60)
    read.service.embedder = embedder
    found, _ = await read.service.add_passages(*arguments)
    assert "Note 0" in found.passages[0] if is_reranked else found == by_words


async def test_a_model_that_failed_is_left_alone_for_a_while(embedder, monkeypatch, caplog):
    monkeypatch.setattr(ModelProcess, "run", fails)
    assert await embedder.is_ready()
    assert await embedder.compare("a", [Candidate("b")], "test", time.monotonic() + 60) == [None]
    assert not await embedder.is_ready()
    assert "does not load" in caplog.text
    monkeypatch.setattr(module, "RETRY_SECONDS", 0)
    assert await embedder.is_ready()
    assert embedder.problem == "the model does not load"
    monkeypatch.setattr(ModelProcess, "run", prefers_the_first_part)
    await embedder.compare("a", [Candidate("b")], "test", time.monotonic() + 60)
    assert embedder.problem is None


async def test_no_search_waits_for_the_download_or_repeats_one_that_failed(tmp_path, monkeypatch, caplog):
    downloads, outcome = [], asyncio.Future()

    async def download(self, draft, progress):
        downloads.append(draft)
        return await outcome

    monkeypatch.setattr(ModelFiles, "_run_downloader", download)
    embedder = Embedder(embedding_files(ModelStore(tmp_path), "lab/model"))
    assert not await embedder.is_ready()
    outcome.set_result("no route")
    assert not await embedder.wait_until_ready()
    assert not await embedder.wait_until_ready()
    await embedder.close()
    assert len(downloads) == caplog.text.count("no route") == 1
