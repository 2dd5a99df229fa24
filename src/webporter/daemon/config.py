"""Reads the settings from config.toml and the environment, and writes the commented template."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from webporter import loose
from webporter.daemon.settings import Settings
from webporter.errors import InvalidParams
from webporter.net import authorities

_PREFIX = "WEBPORTER_"


def load(file: str, variables: Mapping[str, str]) -> Settings:
    text = _read(file)
    try:
        from_file = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidParams(
            f"{file} is not valid TOML: {error}. Each line is `name = value`, with text in straight quotes; "
            "if it looks right, retype it, as pasting can bring a no-break space"
        ) from error
    overrides = {name.removeprefix(_PREFIX).lower(): value for name, value in variables.items()}
    try:
        settings = loose.build(Settings, from_file | overrides)
        if settings.search_backend == "external" and not settings.searxng_url:
            raise loose.Misfit("search_backend", "is external, which needs searxng_url; set that too")
        if settings.ca_file:
            folder = os.getcwd() if "ca_file" in overrides else os.path.dirname(file)
            ca_file = os.path.join(folder, os.path.expanduser(settings.ca_file))
            settings = msgspec.structs.replace(settings, ca_file=ca_file)
            _check_certificates(ca_file)
    except loose.Misfit as misfit:
        origin = (
            _PREFIX + misfit.name.upper() if misfit.name in overrides else _place(file, text, misfit.name)
        )
        raise InvalidParams(
            f"the setting {misfit.name} ({origin}) {misfit.problem}", setting=misfit.name
        ) from misfit
    return settings


def stamp(file: str) -> dict[str, object] | None:
    """Differs once a setting in the file has changed. Comments do not count."""
    try:
        return tomllib.loads(_read(file))
    except (InvalidParams, tomllib.TOMLDecodeError):
        return None


def template() -> str:
    lines = [
        "# webporter's settings, each at its default. After a change, run `webporter shutdown`.",
        f"# A variable such as {_PREFIX}READ_TIMEOUT overrides this file.",
    ]
    for field in msgspec.structs.fields(Settings):
        description = field.type.__metadata__[-1].description
        default = "" if field.default is None else field.default  # TOML has no null.
        lines += ["", f"# {description}", f"# {field.name} = {json.dumps(default)}"]
    return "\n".join(lines) + "\n"


def _read(file: str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise InvalidParams(f"{file} is not in UTF-8; save it in that encoding") from error
    except OSError as error:
        raise InvalidParams(
            f"cannot read {file}: {error.strerror}; fix its permissions or delete it"
        ) from error


def _place(file: str, text: str, name: str) -> str:
    assignment = re.search(rf"^[ \t\[\"']*{re.escape(name)}\b", text, re.MULTILINE)
    line = text.count("\n", 0, assignment.start()) + 1 if assignment else None
    return f"{file}, line {line}" if line else file


def _check_certificates(ca_file: str) -> None:
    if problem := authorities.why_unusable(ca_file):
        raise loose.Misfit("ca_file", f"must name a PEM file of certificates, and {ca_file} {problem}")
