"""Downloads with the hub's real library, from a stand-in for the hub on loopback."""

import asyncio
import re

import pytest
from aiohttp import web
from msgspec.structs import replace

from webporter.config.settings import Settings
from webporter.errors import Unavailable
from webporter.net.proxy import Bypass, Proxy
from webporter.workers.models import files
from webporter.workers.models.files import ModelFiles, ModelStore

from support import recordings

FILES = {"weights": b"1234", "notes": b"56", "unwanted": b"7"}
COMMIT = "a" * 40


@pytest.fixture
async def hub(aiohttp_server, monkeypatch):
    """Serves every model but lab/none. It answers only while `is_open` is set."""

    async def answer(request):
        hub.requests.append(request)
        await hub.is_open.wait()
        name = request.path.rpartition("/")[2]
        if "lab/none" in request.path:
            return web.Response(status=404, headers={"X-Error-Code": "RepoNotFound"})
        if "/tree/" in request.path:
            return web.json_response(
                [{"type": "file", "path": name, "size": len(FILES[name]), "oid": name} for name in FILES]
            )
        return web.Response(body=FILES[name], headers={"ETag": name, "X-Repo-Commit": COMMIT})

    application = web.Application()
    application.router.add_route("*", "/{path:.*}", answer)
    hub = await aiohttp_server(application)
    hub.requests, hub.is_open = [], asyncio.Event()
    monkeypatch.setenv("HF_ENDPOINT", str(hub.make_url("")))
    yield hub
    hub.is_open.set()


def files_of(name, folder, proxy=None):
    return ModelFiles(ModelStore(folder, proxy), "some_model", name, ["weights"], ["notes", "absent"])


@recordings.needs_extra
async def test_a_download_outlives_its_caller_and_happens_once(hub, tmp_path):
    files, begun = files_of("lab/small", tmp_path), asyncio.Event()
    impatient = asyncio.create_task(files.get(lambda message: begun.set()))
    await begun.wait()
    impatient.cancel()
    await asyncio.wait([impatient])
    assert files.is_downloading
    assert files.find() is None
    hub.is_open.set()
    assert [path.read_bytes() for path in await files.get(print)] == [b"1234", b"56"]
    assert not (files.folder / "unwanted").exists()
    hub.requests.clear()
    assert len(await files_of("lab/small", tmp_path).get(print)) == 2
    assert not hub.requests


@recordings.needs_extra
async def test_the_default_embedding_model_is_downloaded_at_one_commit(hub, tmp_path):
    hub.is_open.set()
    await files_of(Settings().semantic_model, tmp_path).get(print)
    [revision] = {found for one in hub.requests for found in re.findall(r"/(?:tree|resolve)/(\w+)", one.path)}
    assert len(revision) == len(COMMIT)


@recordings.needs_extra
async def test_a_download_goes_through_the_proxy_and_names_its_failure(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")  # The stand-in is the proxy here.
    hub.is_open.set()
    with pytest.raises(Unavailable, match=r"lab/none could not be downloaded \(.*404.*some_model setting"):
        await files_of("lab/none", tmp_path, Proxy.parse(f"me:secret@127.0.0.1:{hub.port}")).get(print)
    assert "Proxy-Authorization" in hub.requests[0].headers


@recordings.needs_extra
async def test_a_failure_names_the_hub_without_its_password(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://me:secret@127.0.0.1:{hub.port}")
    hub.is_open.set()
    with pytest.raises(Unavailable, match=f"http://127.0.0.1:{hub.port}/") as failure:
        await files_of("lab/none", tmp_path).get(print)
    assert "secret" not in failure.value.message


@recordings.needs_extra
async def test_a_download_has_a_deadline(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "DOWNLOAD_SECONDS", 0.1)
    with pytest.raises(Unavailable, match=r"more than 0\.1 s"):
        await files_of("lab/small", tmp_path).get(print)


@recordings.needs_extra
async def test_a_failure_is_remembered_until_a_download_succeeds(hub, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "DOWNLOAD_SECONDS", 0.1)
        with pytest.raises(Unavailable) as failure:
            await files_of("lab/small", tmp_path).get(print)
    assert files_of("lab/small", tmp_path).last_failure() == failure.value.message
    assert not files_of("lab/other", tmp_path).last_failure()
    hub.is_open.set()
    await files_of("lab/small", tmp_path).get(print)
    assert not files_of("lab/small", tmp_path).last_failure()


def test_a_download_has_no_telemetry_and_only_the_settings_proxy(tmp_path, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "0")
    monkeypatch.setenv("HF_ENDPOINT", "https://mirror.corp.example")
    store = ModelStore(tmp_path)
    assert store.environment(tmp_path)["HF_HUB_DISABLE_TELEMETRY"] == "1"
    assert "https_proxy" not in store.environment(tmp_path)
    store = replace(store, proxy=Proxy.parse("127.0.0.1:2", Bypass.parse_all(".corp.example")))
    assert store.environment(tmp_path)["no_proxy"] == "mirror.corp.example"


async def test_a_missing_folder_is_not_taken_for_an_incomplete_model(tmp_path):
    with pytest.raises(Unavailable, match=r"absent has no folder.*some_model"):
        await files_of(str(tmp_path / "absent"), tmp_path).get(print)


async def test_a_download_that_has_lost_a_file_is_to_be_repeated(tmp_path):
    (files := files_of("lab/small", tmp_path)).folder.mkdir()
    with pytest.raises(Unavailable, match=r"has no weights; delete models/"):
        await files.get(print)


async def test_a_folder_is_used_as_it_is(tmp_path):
    files = files_of(str(tmp_path), tmp_path / "unused")
    with pytest.raises(Unavailable, match=r"has no weights.*some_model"):
        await files.get(print)
    (tmp_path / "weights").write_bytes(b"1")
    assert await files.get(print) == [tmp_path / "weights"]
