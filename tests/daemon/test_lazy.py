import asyncio
import sys
from types import SimpleNamespace

import pytest

from webporter.daemon.lazy import Lazy


async def test_a_part_is_built_once_and_a_failure_is_not_kept(monkeypatch):
    async def start(outcomes):
        return [1 / outcomes.pop()]

    monkeypatch.setitem(sys.modules, "a_part", SimpleNamespace(start=start))
    lazy = Lazy("a_part", [2, 1, 0])
    with pytest.raises(ZeroDivisionError):
        await lazy.get()
    assert [*await asyncio.gather(lazy.get(), lazy.get()), await lazy.get()] == [[1]] * 3
