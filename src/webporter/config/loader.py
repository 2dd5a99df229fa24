"""Loads the settings from config.toml and the environment, and writes the template of that file."""

import json
import os
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from webporter import validation
from webporter.client.paths import Paths, setting_variables
from webporter.config import site_headers
from webporter.config.settings import Settings
from webporter.errors import InvalidParams
from webporter.net import certificates
from webporter.validation import FieldError

_PREFIX = "WEBPORTER_"
_CA_FILE_VARIABLE = "WEBPORTER_CA_FILE"


def load(file: str, variables: Mapping[str, str]) -> Settings:
    """Return the settings in `file`, overridden by `variables`. An error says where a bad one was set."""
    text = _read(file)
    overrides = {_setting_name(name): value for name, value in variables.items()}
    try:
        values = _parse(file, text) | overrides
        if tables := values.get("site_headers"):
            values["site_headers"] = site_headers.parse(tables, Settings.__struct_fields__)
        if values.get("hub_tools") == []:  # Any other empty value stands for the default.
            values["hub_tools"] = "none"
        settings = validation.convert(Settings, values)
        if settings.search_backend == "external" and not settings.searxng_url:
            raise FieldError("search_backend", "is external, which needs searxng_url; set that too")
        if settings.ca_file:
            folder = os.getcwd() if "ca_file" in overrides else os.path.dirname(file)
            ca_file = os.path.join(folder, os.path.expanduser(settings.ca_file))
            settings = msgspec.structs.replace(settings, ca_file=ca_file)
            if problem := certificates.why_unusable(ca_file):
                raise FieldError("ca_file", f"must name a PEM file of certificates, and {ca_file} {problem}")
    except FieldError as error:
        variable = next((name for name in variables if _setting_name(name) == error.name), None)
        origin = variable or _locate(file, text, error.name)
        raise InvalidParams(
            f"the setting {error.name} ({origin}) {error.problem}", setting=error.name
        ) from error
    return settings


def _values_in_file(file: str) -> dict[str, object] | None:
    """Return what the file sets, or None if it is invalid. Editing a comment does not change the result."""
    try:
        return _parse(file, _read(file))
    except InvalidParams:
        return None


def template() -> str:
    """Return a config.toml that describes every setting, with its default commented out."""
    lines = [
        "# webporter's settings, each at its default. After a change, run `webporter shutdown`.",
        f"# A variable such as {_PREFIX}READ_TIMEOUT overrides this file.",
    ]
    defaults = Settings()
    for field in msgspec.structs.fields(Settings):
        description = field.type.__metadata__[-1].description
        if (default := getattr(defaults, field.name)) is None:
            default = ""  # TOML has no null.
        lines += ["", f"# {description}", f"# {field.name} = {json.dumps(default)}"]
    return "\n".join(lines) + "\n"


def _read(file: str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidParams(f"{file}, line {line}, is not in UTF-8; save it in that encoding") from error
    except OSError as error:
        raise InvalidParams(
            f"cannot read {file}: {error.strerror}; fix its permissions or delete it"
        ) from error


def _parse(file: str, text: str) -> dict[str, object]:
    if not text:
        return {}
    import tomllib  # Most users have no file, and this import would slow their daemon's start.

    try:
        table = tomllib.loads(text + "\n")  # Without the newline, an error at the end has no line number.
    except (ValueError, RecursionError) as error:
        raise InvalidParams(
            f"{file} is not valid TOML: {error}. {_syntax_advice(text, str(error))}"
        ) from error
    assignments: dict[str, object] = {}
    for key, value in table.items():
        name = _setting_name(key)
        if isinstance(value, dict) and name != "site_headers":
            raise InvalidParams(
                f"{_locate(file, text, name)}, makes {key!r} a section, but only site_headers has sections; "
                "write each setting as a plain `name = value`, without a [heading]"
            )
        if name in assignments:
            raise InvalidParams(
                f"{_locate(file, text, name)}, sets {name} a second time; keep one", setting=name
            )
        assignments[name] = value
    return assignments


def _setting_name(key: str) -> str:
    """Return the setting that `key` names. It may be spelled like a flag or an environment variable."""
    return key.upper().removeprefix(_PREFIX).lower().replace("-", "_")


def _syntax_advice(text: str, syntax_error: str) -> str:
    """Say how to fix a TOML syntax error, without quoting the line, which may hold a password."""
    if "\0" in text:
        return "It seems to be in UTF-16; save it in UTF-8"
    if syntax_error.startswith("Cannot overwrite"):
        return "That line sets a setting a second time; keep one"
    place = re.search(r"at line (\d+), column (\d+)", syntax_error)
    rest = (text + "\n").split("\n")[int(place[1]) - 1][int(place[2]) - 1 :] if place else ""
    if not rest[:1].isascii():
        stray = unicodedata.name(rest[0], "character").lower()
        return f"Retype the {stray} there (U+{ord(rest[0]):04X}) as a straight quote or other plain character"
    return 'Each line is `name = value`, and a value is a number, true, false, "text" or ["a", "list"]'


def _locate(file: str, text: str, name: str) -> str:
    """Return the file's name, with the number of the last line that sets `name`."""
    keys = (re.match(r"""[\s\["']*([^=.\]"']*)""", line) for line in text.split("\n"))
    lines = [number for number, key in enumerate(keys, 1) if key and _setting_name(key[1].strip()) == name]
    return f"{file}, line {lines[-1]}" if lines else file


class Startup(msgspec.Struct, frozen=True):
    """The settings that the daemon started with, and where they came from, to notice later changes."""

    paths: Paths
    settings: Settings
    variables: Mapping[str, str]
    file_values: Mapping[str, object] | None

    @classmethod
    def read(cls, paths: Paths) -> "Startup":
        # Make the certificates' paths absolute before the daemon changes its working folder.
        os.environ.update(certificates.variables())
        variables = setting_variables()
        return cls(paths, load(paths.config, variables), variables, _values_in_file(paths.config))

    def protect_secrets(self) -> bool:
        """Make config.toml private if it holds a secret and others may read it. Return whether it did."""
        values = self.file_values or {}
        has_password = any("@" in str(values.get(name, "")) for name in ("proxy", "searxng_url"))
        has_token = any(values.get(name, "off") != "off" for name in ("http_token", "http_operator_token"))
        has_secret = has_password or has_token or values.get("site_headers")
        with suppress(OSError):  # If the file is not ours to change, `doctor` reports it.
            if has_secret and os.stat(self.paths.config).st_mode & 0o077:
                os.chmod(self.paths.config, 0o600)
                return True
        return False

    def differing_variables(self, variables: Mapping[str, str]) -> list[str]:
        """Return the names of the variables whose values differ from the daemon's."""
        return sorted({name for name, _ in self.variables.items() ^ variables.items()})

    def restart_problem(self, variables: Mapping[str, str]) -> str | None:
        """Return why a new daemon would not start, with these variables and the file as it is now."""
        # A relative path cannot be checked, because it starts at the client's working folder.
        if not os.path.isabs(variables.get(_CA_FILE_VARIABLE, "/")):
            variables = {**variables, _CA_FILE_VARIABLE: ""}
        try:
            load(self.paths.config, variables)
        except InvalidParams as error:
            return error.message
        return None

    def config_changed(self) -> bool:
        return _values_in_file(self.paths.config) != self.file_values
