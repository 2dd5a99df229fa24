import asyncio
import os
import resource
import select
import shutil
import socket

import pytest

from webporter import system
from webporter.daemon import reachability
from webporter.daemon.listener import identity


@pytest.fixture
def root(instance):
    """Holds `link/data/sock`, where `link` leads to `far/home`. The socket is bound, as the daemon's is."""
    root = instance.folder
    (root / "far/home/data").mkdir(parents=True)
    (root / "link").symlink_to("far/home")
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(f"{root}/link/data/sock")
        yield root


def watching(root, lost):
    path = f"{root}/link/data/sock"
    return reachability.watching({path: identity(path)}, lost.set)


def replace(root):
    (root / "other").touch()
    (root / "other").replace(root / "link/data/sock")


LOSSES = {
    "deleted": lambda root: (root / "link/data/sock").unlink(),
    "renamed": lambda root: (root / "link/data/sock").rename(root / "sock"),
    "replaced": replace,
    "folder-removed": lambda root: shutil.rmtree(root / "link/data"),
    "folder-renamed": lambda root: (root / "link/data").rename(root / "data"),
    "link-deleted": lambda root: (root / "link").unlink(),
    "folder-behind-the-link-renamed": lambda root: (root / "far").rename(root / "away"),
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=list(LOSSES))
async def test_a_loss_is_noticed_without_polling(root, lose, monkeypatch):
    monkeypatch.setattr(reachability, "_POLL_SECONDS", 3600)
    with watching(root, lost := asyncio.Event()):
        (root / "link/data/sock").chmod(0o600)
        await asyncio.sleep(0.01)
        assert not lost.is_set()
        lose(root)
        await asyncio.wait_for(lost.wait(), 30)


def test_the_files_beside_it_cause_no_event(root):
    watch = system.watch_for_removal([f"{root}/link/data/sock"])
    cache = root / "link/data/cache"
    cache.write_text("busy")
    cache.chmod(0o600)
    cache.rename(cache.with_suffix(".corrupt")).unlink()
    with os.fdopen(watch) as events:
        assert select.select([events], [], [], 0)[0] == []


async def test_when_the_system_gives_no_watch_it_polls(root, monkeypatch):
    def with_no_descriptor_left(files, watch_for_removal=system.watch_for_removal):
        os.close(watch_for_removal(files))  # For its imports.
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))  # EMFILE, as when the instances run out.
        try:
            watches.append(watch_for_removal(files))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    watches = []
    monkeypatch.setattr(system, "watch_for_removal", with_no_descriptor_left)
    monkeypatch.setattr(reachability, "_POLL_SECONDS", 0.01)
    with watching(root, lost := asyncio.Event()):
        await asyncio.sleep(0.03)
        (root / "link/data/sock").unlink()
        await asyncio.wait_for(lost.wait(), 30)
    assert watches == [None]
