"""Runs the system's tesseract in a confined process of its own, since a worker cannot start a program."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

from webporter.errors import ExtractFailed, UnsupportedType
from webporter.extract.ocr.scans import Bitmap
from webporter.workers.server_process import MEMORY_LIMIT, minimal_environment

INSTALL_ADVICE = "install tesseract, such as with `apt install tesseract-ocr`"

_LAUNCHER = "webporter.workers.launcher"
_SYSTEM_LIBRARIES = ("/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64")
_BESIDE_PROGRAM = ("lib", "lib64", "share/tessdata", "share/tesseract", "share/tesseract-ocr")
_MISSING_LANGUAGE = re.compile(r"Failed loading language '(?!osd')(\w+)'")


def is_installed() -> bool:
    return shutil.which("tesseract") is not None


async def recognize(bitmap: Bitmap, languages: Sequence[str], by_rows: bool = False) -> str:
    """Return a page's words and their positions, as TSV. `languages` are tesseract's codes, such as eng.

    It finds the page's columns, and which way up it is. With `by_rows` it does neither.
    """
    # We write the header, because tesseract takes any input that is no image for a list of files to open.
    image = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + bitmap.pixels
    options = ["--psm", "4" if by_rows else "1", "-l", "+".join(languages), "-c", "tessedit_create_tsv=1"]
    return await _run(["stdin", "stdout", *options], image)


async def installed_languages() -> list[str]:
    _, *names = (await _run(["--list-langs"], b"")).splitlines()
    return [name for name in names if name != "osd"]  # That one only finds a page's orientation.


def missing_language_advice(language: str) -> str:
    package = f"tesseract-ocr-{language.replace('_', '-')}"
    return f"tesseract lacks the language {language}; install it, such as with `apt install {package}`"


async def _run(arguments: list[str], stdin: bytes) -> str:
    """Return what tesseract prints. Cancelling the call kills it."""
    command, environment = await asyncio.to_thread(_confined_command)
    try:
        process = await asyncio.create_subprocess_exec(
            *command, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, process_group=0
        )
    except OSError as error:
        raise ExtractFailed(f"tesseract could not start: {error}; try again") from error
    try:
        text, log = (output.decode(errors="replace") for output in await process.communicate(stdin))
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if missing := _MISSING_LANGUAGE.search(log):  # It goes on without that language, if it has another.
        raise UnsupportedType(missing_language_advice(missing[1]))
    if process.returncode:
        cause = log.strip().rpartition("\n")[2][:200] or f"status {process.returncode}"
        raise ExtractFailed(f"tesseract failed ({cause}); check that it runs by itself")
    return text


def _confined_command() -> tuple[list[str], dict[str, str]]:
    """Return the command and the environment that start tesseract, able to read only its own files."""
    if not (found := shutil.which("tesseract")):
        raise UnsupportedType(f"OCR needs a program that is missing; {INSTALL_ADVICE}")
    program = Path(found).resolve()
    data = {name: os.environ[name] for name in ("TESSDATA_PREFIX",) if name in os.environ}
    beside = [str(program.parent.parent / folder) for folder in _BESIDE_PROGRAM]
    readable = os.pathsep.join([str(program), *_SYSTEM_LIBRARIES, *beside, *data.values()])
    command = [sys.executable, "-P", "-m", _LAUNCHER, str(MEMORY_LIMIT), readable, str(program)]
    # Its threads cost more time than they save, and pages are read side by side anyway.
    return command, minimal_environment() | data | {"OMP_THREAD_LIMIT": "1"}
