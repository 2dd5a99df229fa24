"""Site search by meaning. These tests run the real model, in this process unless they start a daemon."""

import asyncio
import os
from importlib import import_module
from pathlib import Path

import pytest

from webporter.read.embedder import Embedder
from webporter.sites.semantic import SemanticIndex
from webporter.store.vectors import VectorStore
from webporter.workers.models.embedding_jobs import Embed
from webporter.workers.models.process import ModelProcess

from support import embeddings

pytestmark = embeddings.needs_model

PAGES = {
    "pets": "Kittens and puppies must see a veterinarian for their vaccinations.",
    "billing": "Invoices are sent on the first day of each month, and a doctor's note changes nothing.",
    "fonts": "The editor draws its text in a monospaced typeface.",
}
QUESTION = "take my cat to the doctor"


@pytest.fixture
def manual(manual):
    for name, text in PAGES.items():
        manual.page(f"{name}.html", f"<h2 id='own'>Notes</h2><p>{text}</p>")
    manual.front({f"{name}.html": "Notes" for name in PAGES})
    return manual


@pytest.fixture
def embedded(monkeypatch):
    """Runs the model's jobs in this process, and lists the texts that are embedded in the background."""
    texts = []

    async def run(self, job, session):
        texts.extend(job.texts if isinstance(job, Embed) else [])
        return job.run()

    import_module("webporter.workers.models.embedding").preload(embeddings.files_in(embeddings.MODEL).find())
    monkeypatch.setattr(ModelProcess, "run", run)
    return texts


async def with_model(sites):
    """Give the service a model, as a new daemon would, and wait until it has nothing more to embed."""
    sites.service.semantic = SemanticIndex(
        sites.service.store, Embedder(embeddings.files_in(embeddings.MODEL))
    )
    await sites.service.semantic.update()
    return sites


async def best_page(sites, url, question=QUESTION):
    return [Path(hit).name.partition(".")[0] for hit in await sites.urls(question, url)][:1]


async def test_vectors_find_a_passage_that_has_none_of_the_words(sites, manual, embedded):
    before = await sites.index(manual.url)
    assert (await best_page(sites, manual.url), before.embedded_pages) == (["billing"], None)
    [after] = await (await with_model(sites)).service.indexed()
    assert after.embedded_pages == after.pages == 4
    assert after.bytes - before.bytes == len(embedded) * (384 + 48)
    assert await best_page(sites, manual.url, "immunize my cat") == ["pets"]
    assert await best_page(sites, manual.url, "monospaced") == ["fonts"]
    assert await best_page(sites, manual.url, "zqxjv") == []
    await sites.remove(manual.url)
    assert await sites.database.rows("SELECT * FROM page_vectors") == []


async def test_only_what_has_changed_is_embedded_again(sites, manual, embedded, monkeypatch):
    await sites.index(manual.url)
    await with_model(sites)
    count = len(embedded)
    manual.page("fonts.html", "<h2>Notes</h2><p>Bake the bread for an hour.</p>")
    await sites.index(manual.url)
    await sites.service.semantic.update()
    [site] = await sites.service.indexed()
    assert sum("Bake" in text for text in embedded[count:]) == 1
    assert not any("Kittens" in text for text in embedded[count:])

    embedded.clear()
    monkeypatch.setattr("webporter.workers.models.embedding_jobs.REVISION", 0)
    assert (await sites.service.indexed())[0].embedded_pages == 0
    assert await (await with_model(sites)).service.indexed() == [site]
    assert len(embedded) == count


async def test_vectors_are_not_given_to_another_page_with_the_same_id(sites, manual):
    await sites.index(manual.url)
    vectors = VectorStore(sites.database)
    page, *others = await vectors.pending("model")
    await vectors.save(page._replace(snapshot="from before the cache was cleared"), "model", b"1", b"2")
    assert await vectors.pending("model") == [page, *others]


async def test_a_full_cache_stops_the_embedding(sites, manual, embedded):
    await sites.index(manual.url)
    sites.database.max_bytes = (await sites.database.stats())["bytes"]
    [site] = await (await with_model(sites)).service.indexed()
    assert (site.pages, site.embedded_pages) == (4, 0)


async def test_a_site_that_is_not_indexed_has_only_its_shortlist_embedded(sites, manual, embedded):
    manual.page("pets.html", f"<h2>Notes</h2><p>{PAGES['pets']} They fear the doctor. {'It is so. ' * 5}</p>")
    assert await best_page(sites, manual.url) == ["billing"]
    assert await best_page(await with_model(sites), manual.url) == ["pets"]
    assert not embedded


async def test_the_list_of_sites_says_why_nothing_is_embedded(instance, manual, tmp_path):
    instance.set(semantic_model=tmp_path / "absent")
    rpc = await instance.start()
    await rpc.call("site.index", url=manual.url)
    while not (await rpc.call("site.list"))["sites"][0]["embedding_problem"]:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    listed = await instance.run("site", "list")
    assert listed.stdout.split()[-1] == "0%"
    assert "the model absent has no folder" in listed.stderr


async def test_a_daemon_embeds_at_low_priority_and_loads_no_model_itself(instance, manual):
    instance.set(semantic_model=embeddings.MODEL)
    rpc = await instance.start()
    await rpc.call("site.index", url=manual.url)
    while (await rpc.call("site.list"))["sites"][0]["embedded_pages"] < 4:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    assert (await instance.run("site", "list")).stdout.split()[-1] == "100%"
    pid = (await rpc.call("status"))["pid"]
    libraries = await asyncio.to_thread(Path(f"/proc/{pid}/maps").read_text)
    assert not [name for name in ("numpy", "onnxruntime", "tokenizers") if name in libraries]
    children = await asyncio.to_thread(Path(f"/proc/{pid}/task/{pid}/children").read_text)
    assert max(os.getpriority(os.PRIO_PROCESS, int(child)) for child in children.split()) == 19
