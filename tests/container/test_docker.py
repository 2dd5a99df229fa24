import asyncio
import hashlib
import json

import docker
import pytest

from webporter.concurrency import no_progress
from webporter.container.docker import DockerClient, other_sockets
from webporter.errors import Unavailable

from support.site import article

IMAGE = "searxng.invalid/image"


@pytest.mark.parametrize("name", ["docker.sock", "podman/podman.sock"])
async def test_a_rootless_runtime_is_found_when_the_systems_is_missing(
    fake_docker, folder, monkeypatch, name
):
    (folder / "podman").mkdir()
    (folder / "docker.sock").touch()  # What a dead Docker leaves behind.
    (folder / "fake.sock").rename(folder / name)
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.setattr(docker, "from_env", lambda **_: docker.DockerClient(f"unix://{folder}/system.sock"))
    assert await asyncio.to_thread(DockerClient("test").image_id, IMAGE) == fake_docker.image


@pytest.mark.parametrize("choice", ["DOCKER_HOST", "DOCKER_CONTEXT"])
def test_a_chosen_runtime_is_never_swapped_for_another(folder, choice):
    (folder / "docker.sock").touch()
    assert other_sockets({"XDG_RUNTIME_DIR": str(folder)})
    assert not other_sockets({"XDG_RUNTIME_DIR": str(folder), choice: "chosen"})


@pytest.mark.parametrize("host", ["unix://{}/absent.sock", "tcp://127.0.0.1:port", "nonsense://{}"])
def test_a_useless_docker_host_is_unavailable(folder, monkeypatch, host):
    monkeypatch.setenv("DOCKER_HOST", host.format(folder))
    with pytest.raises(Unavailable, match="DOCKER_HOST"):
        DockerClient("test").find_running()


def test_a_damaged_context_is_unavailable(folder, monkeypatch):
    context = folder / "contexts/meta" / hashlib.sha256(b"mine").hexdigest()
    context.mkdir(parents=True)
    (context / "meta.json").write_text("{")
    (folder / "config.json").write_text("{}")
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    monkeypatch.setenv("DOCKER_CONTEXT", "mine")
    with pytest.raises(Unavailable):
        DockerClient("test").find_running()


async def test_the_proxies_in_dockers_own_config_stay_out_of_the_container(
    fake_docker, folder, make_supervisor
):
    proxies = {"default": {"httpsProxy": "http://me:hunter2@proxy.invalid"}}
    (folder / "config.json").write_text(json.dumps({"proxies": proxies}))
    await make_supervisor().ensure_running(no_progress)
    assert "hunter2" not in repr(fake_docker.container)


async def test_a_runtime_that_comes_back_is_used_again(fake_docker, folder):
    mine = DockerClient("test")
    await asyncio.to_thread(mine.image_id, IMAGE)
    await fake_docker.close()
    with pytest.raises(Unavailable):
        await asyncio.to_thread(mine.image_id, IMAGE)
    await fake_docker.listen(f"{folder}/fake.sock")
    assert await asyncio.to_thread(mine.image_id, IMAGE) == fake_docker.image


BROKEN_PULLS = {
    "error-in-the-stream": (json.dumps({"error": "no space left"}), "sha256:old", "no space left"),
    "error-in-detail": (json.dumps({"errorDetail": {"message": "no space"}}), "sha256:old", "no space"),
    "cut-inside-an-event": ('{"status": "Downl', "sha256:old", IMAGE),
    "ends-without-an-image": ('{"status": "Waiting"}', None, "pull"),
}


@pytest.mark.parametrize(("stream", "image", "cause"), BROKEN_PULLS.values(), ids=list(BROKEN_PULLS))
async def test_a_broken_pull_is_unavailable(fake_docker, stream, image, cause):
    fake_docker.pull_stream, fake_docker.pulled_image = stream.encode(), image
    with pytest.raises(Unavailable, match=cause):
        await asyncio.to_thread(DockerClient("test").pull, IMAGE, no_progress, "searxng_image")


async def test_without_docker_search_names_the_remedies_and_read_works(instance, site):
    instance.set(search_backend="container")
    rpc = await instance.rpc()
    search = await instance.run("search", "lease")
    assert (search.status, search.json["error"]["kind"]) == (3, "unavailable")
    assert all(remedy in search.stderr for remedy in ("Docker", "Podman", "searxng_url"))
    assert (await rpc.call("read", url=site.add("/", article())))["title"] == "Leases"
    status = await rpc.call("status")
    assert (status["docker_available"], status["leases"]) == (False, [])
