"""The gateway's two bearer tokens. The caller's may search and read; the operator's may also vouch."""

import hmac
import re
from dataclasses import dataclass, field

from webporter.client.paths import Paths
from webporter.client.private_files import read_secret
from webporter.errors import InvalidParams, Unavailable

_OFF = "off"


@dataclass(frozen=True, slots=True)
class Token:
    value: str = field(repr=False)
    source: str  # The file or the setting that holds it, for messages.

    def matches(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(errors="replace"), self.value.encode())


@dataclass(frozen=True, slots=True)
class Tokens:
    caller: Token | None  # None lets anyone search and read.
    operator: Token

    @classmethod
    def load(cls, caller_setting: str, operator_setting: str, paths: Paths) -> "Tokens":
        """Take each token from its setting or else its file. Raise if a caller could act as operator."""
        if operator_setting.lower() == _OFF:
            raise InvalidParams(
                "http_operator_token cannot be off, as any caller could then vouch for its own URLs; "
                "unset it, and one is generated"
            )
        operator = _load_token("http_operator_token", operator_setting, paths.http_operator_token)
        if caller_setting.lower() == _OFF:
            return cls(None, operator)
        caller = _load_token("http_token", caller_setting, paths.http_token)
        if caller.matches(operator.value):
            raise InvalidParams(
                f"the tokens in {caller.source} and {operator.source} are the same, so any caller could "
                "vouch for its own URLs; change one"
            )
        return cls(caller, operator)


def _load_token(name: str, setting: str, file: str) -> Token:
    if setting:
        return Token(setting, f"the setting {name}")
    try:
        value = read_secret(file).removeprefix("\ufeff")
    except OSError as error:
        message = f"cannot keep a token in {file}: {error.strerror}; allow that, or set {name}"
        raise Unavailable(message) from error
    if not re.fullmatch(r"[!-~]+", value):
        raise InvalidParams(f"{file} must hold one word of ASCII; delete it, and a new token is generated")
    return Token(value, file)
