"""Finds a model in the user's folder, or downloads it from the model hub into the data folder."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import urlsplit

from msgspec import Struct

from webporter.concurrency import Progress, SingleFlight
from webporter.errors import Unavailable
from webporter.net.certificates import TrustStore
from webporter.net.proxy import Proxy
from webporter.text import one_line
from webporter.workers.server_process import minimal_environment

DOWNLOAD_SECONDS = 1800

_DOWNLOADER = "webporter.workers.models.download"
_DEFAULT_HUB = "https://huggingface.co"
_PROGRESS_SECONDS = 2


class ModelStore(Struct, frozen=True):
    """The folder for downloaded models, and the settings that say how the hub is reached."""

    folder: Path
    proxy: Proxy | None = None
    ca_file: str = ""

    def environment(self, draft: Path) -> dict[str, str]:
        """Return the environment of a download into `draft`. This blocks."""
        (scratch := draft / ".cache").mkdir(parents=True, exist_ok=True)
        variables = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
        # Xet is a second HTTP client, which would not follow the variables below.
        variables |= {"HF_HOME": str(scratch), "HF_HUB_DISABLE_XET": "1"}
        if bundle := TrustStore.find(self.ca_file).write_bundle(str(scratch / "authorities.pem")):
            variables |= {"SSL_CERT_FILE": bundle, "REQUESTS_CA_BUNDLE": bundle}
        if self.proxy:
            variables |= dict.fromkeys(("http_proxy", "https_proxy"), self.proxy.secret_url)
            hub = urlsplit(variables.get("HF_ENDPOINT", _DEFAULT_HUB))
            if not self.proxy.is_used_for(host := hub.hostname or "", hub.port or 443):
                variables["no_proxy"] = host
        return variables | minimal_environment()


@dataclass
class ModelFiles:
    """One model's files. `name` is the value of `setting`: an absolute path, or a name on the hub.

    `required` are the files that it must have, and `optional` are those that it may have.
    """

    store: ModelStore
    setting: str
    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.is_from_hub = not self.name.startswith(("/", "~"))
        downloaded = self.store.folder / self.name.replace("/", "--")
        self.folder = downloaded if self.is_from_hub else Path(os.path.expanduser(self.name))
        # `doctor` also runs without the daemon, so the cause of a failed download is kept in a file.
        self._failure_file = downloaded.with_name(f"{downloaded.name}.failed")
        self._download: SingleFlight[None] = SingleFlight(outlives_callers=True)

    @property
    def label(self) -> str:
        """The model's name without the path of its folder, which callers need not see."""
        return self.name if self.is_from_hub else self.folder.name

    @property
    def is_downloading(self) -> bool:
        return self._download.is_running(self.name)

    def find(self) -> list[Path] | None:
        """Return the files, or None before the download. Raise if one is missing. This blocks."""
        if self.is_from_hub and not os.path.isdir(self.folder):
            return None
        self._check(self.folder)
        return list(filter(_has_content, map(self.folder.joinpath, (*self.required, *self.optional))))

    def last_failure(self) -> str:
        """Return why the last download failed, or an empty string. This blocks."""
        try:
            return self._failure_file.read_text("utf-8", "replace")
        except OSError:
            return ""

    async def get(self, progress: Progress) -> list[Path]:
        """Return the files. A download goes on if the caller gives up, so that a later call succeeds."""
        while (files := await asyncio.to_thread(self.find)) is None:
            await self._download.run(self.name, self._download_and_record, progress)
        return files

    async def close(self) -> None:
        self._download.abort(self.name, "the daemon is stopping; try again")
        await self._download.wait(self.name)

    def _check(self, folder: Path) -> None:
        if not os.path.isdir(folder):
            problem = f"the model {self.label} has no folder"
            raise Unavailable(f"{problem}; check the path in the {self.setting} setting")
        if missing := [name for name in self.required if not _has_content(folder / name)]:
            problem = f"the model {self.label} has no {', '.join(missing)}"
            if self.is_from_hub and folder == self.folder:  # It was complete when it was downloaded.
                raise Unavailable(f"{problem}; delete models/ in the data folder, to download it again")
            raise Unavailable(f"{problem}; name one that has, in the {self.setting} setting")

    async def _download_and_record(self, progress: Progress) -> None:
        try:
            await self._download_in_time(progress)
        except Unavailable as error:
            with suppress(OSError):  # The download may have failed because this folder cannot be written.
                await asyncio.to_thread(self._failure_file.write_text, error.message, "utf-8", "replace")
            raise
        await asyncio.to_thread(self._failure_file.unlink, missing_ok=True)

    async def _download_in_time(self, progress: Progress) -> None:
        draft = self.folder.with_name(f"{self.folder.name}.partial")
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                if not (cause := await self._run_downloader(draft, progress)):
                    await asyncio.to_thread(self._check, draft)
                    await asyncio.to_thread(draft.rename, self.folder)
                    return
        except OSError as error:  # TimeoutError is one.
            cause = str(error) or f"it took more than {DOWNLOAD_SECONDS} s"
        remedy = f"check its name, the network and the proxy, or give a folder in the {self.setting} setting"
        raise Unavailable(f"the model {self.name} could not be downloaded ({cause}); {remedy}")

    async def _run_downloader(self, draft: Path, progress: Progress) -> str:
        """Return the cause of a failure, or nothing."""
        progress(f"downloading the model {self.name}")
        environment = await asyncio.to_thread(self.store.environment, draft)
        command = [sys.executable, "-P", "-m", _DOWNLOADER, self.name, str(draft), *self.required]
        process = await asyncio.create_subprocess_exec(
            *command,
            *self.optional,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=environment,
            process_group=0,
        )
        assert process.stdout
        try:
            while process.returncode is None:
                try:
                    async with asyncio.timeout(_PROGRESS_SECONDS):
                        await process.wait()
                except TimeoutError:
                    size = await asyncio.to_thread(_size_of, draft)
                    progress(f"downloading the model {self.name}: {size / 1e6:.0f} MB so far")
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        cause = one_line((await process.stdout.read()).decode(errors="replace"))
        return (cause or f"status {process.returncode}") if process.returncode else ""


def _has_content(file: Path) -> bool:
    return os.path.isfile(file) and os.path.getsize(file) > 0


def _size_of(folder: Path) -> int:
    size = 0
    with suppress(OSError):  # The download renames its files.
        for file in folder.rglob("*"):
            size += file.stat().st_size
    return size
