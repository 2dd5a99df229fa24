"""The tool that turns speech into text, with the same model as `read`."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from webporter import params
from webporter.errors import Unavailable
from webporter.hub.tool import Call, Json, Services, Tool
from webporter.read.transcriber import INSTALL_ADVICE
from webporter.workers.models import speech_jobs
from webporter.workers.models.speech_jobs import Hints, Task

SECONDS = 100  # The hirara client waits for 120.

FileName = Annotated[params.Phrase | None, Meta(description="Not needed; the bytes tell the format")]


class Transcribe(Struct, frozen=True):
    filename: FileName = None
    language: Annotated[
        params.Language | None, Meta(description="The spoken language; unset, it is detected")
    ] = None
    task: Annotated[Task, Meta(description="translate gives the text in English")] = "transcribe"
    timestamps: Annotated[bool, Meta(description="Also return the segments, with their times")] = True
    prompt: Annotated[params.Phrase | None, Meta(description="Text that shows how names are spelled")] = None
    audio_from: Annotated[params.AudioTime, Meta(description="Go on at an earlier next_audio_from")] = 0


async def _check(services: Services) -> None:
    if not speech_jobs.is_installed():
        raise Unavailable(f"transcribe needs a speech model; {INSTALL_ADVICE}")


async def _transcribe(request: Transcribe, call: Call) -> Json:
    language = (request.language or "auto").lower().replace("_", "-").partition("-")[0]
    hints = Hints(None if language in ("auto", "all") else language, request.task, request.prompt)
    transcript = await call.services.transcriber.transcribe(
        call.file, hints, call.session, call.deadline, request.audio_from, call.progress
    )
    return {
        "text": " ".join(segment.text for segment in transcript.segments),
        "language": transcript.language,
        "language_probability": transcript.language_probability,
        "duration": transcript.duration,
        "segments": msgspec.to_builtins(transcript.segments) if request.timestamps else [],
        "model": call.services.transcriber.model.files.label,
        "backend": "faster-whisper",
        "task": request.task,
        "truncated": not transcript.is_complete,
        "next_audio_from": None if transcript.is_complete else transcript.end,
    }


TRANSCRIBE = Tool(
    "Turn the speech in a recording into text. If a long one is truncated, call again with audio_from.",
    Transcribe,
    _transcribe,
    defaults={
        **dict.fromkeys(["text", "language", "language_probability", "duration", "model", "backend", "task"]),
        "segments": [],
        "truncated": False,
        "next_audio_from": None,
    },
    file_prefix="audio",
    check=_check,
    seconds=SECONDS,
)
