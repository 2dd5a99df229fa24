"""Parses the command line. Only the command that was named gets a parser, since each costs start-up time."""

from __future__ import annotations

import argparse

from webporter import __version__
from webporter.cli import commands
from webporter.cli.commands import COMMANDS, TAKING_ANY_VALUE, add_flags
from webporter.errors import Error, InvalidParams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import NoReturn


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: Iterable[str]) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:\n" + "\n".join(f"  {commands.PROGRAM} {example}" for example in examples),
            # Given a width, argparse does not import shutil to measure the terminal.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
            allow_abbrev=False,  # Or a new flag could break a script that abbreviates an old one.
        )
        self.add_argument("--version", action="version", version=f"webporter {__version__}")
        self.add_argument("--verbose", action="store_true", help="say on stderr how the call went")
        self.add_argument(
            "--session", metavar="ID", type=_name, help="the caller's name (default: after this folder)"
        )

    def error(self, message: str) -> NoReturn:
        raise InvalidParams(f"{message}; see `{self.prog} --help`")

    def flag_for(self, parameter: object) -> str | None:
        flags = (
            flag for action in self._actions if action.dest == parameter for flag in action.option_strings
        )
        return next(flags, None)


class CommandLine:
    def __init__(self, words: list[str]) -> None:
        self._words = _with_values_joined(words)
        self._command = _take_command(self._words)
        self._parser = _command_parser(self._command) if self._command in COMMANDS else _overview_parser()
        self.wants_json = self._command in ("search", "history") or "--json" in words

    def parse(self) -> argparse.Namespace:
        if self._command not in COMMANDS:
            _, rest = self._parser.parse_known_args(self._words)  # --help and --version end here.
            if rest and rest[0].startswith("-") and (meant := [word for word in rest if word in COMMANDS]):
                self._parser.error(f"put {rest[0]} after the command {meant[0]}")
            problem = f"there is no command {self._command!r}" if self._command else "a command is needed"
            self._parser.error(f"{problem}: choose from {', '.join(COMMANDS)}")
        args, rest = self._parser.parse_known_args(self._words)
        # Flags may stand between the words of a query.
        return self._parser.parse_intermixed_args(self._words) if rest else args

    def name_the_flag(self, error: Error) -> None:
        """The daemon checks the values, and knows them by their parameters' names."""
        parameter = error.details.get("parameter")
        if flag := self._parser.flag_for(parameter):
            error.message = error.message.replace(f"the parameter {parameter}", flag, 1)


def _name(typed: str) -> str:
    """An unset variable must not put the caller into a session without bounds."""
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is blank; give a session's id, or leave the flag out")
    return typed


def _with_values_joined(words: list[str]) -> list[str]:
    """argparse takes `-v` for a value only in `--section=-v`. After `--`, no word is a flag."""
    joined: list[str] = []
    for word in words:
        is_value = joined and joined[-1] in TAKING_ANY_VALUE and "--" not in joined
        joined.append(f"{joined.pop()}={word}" if is_value else word)
    return joined


def _take_command(words: list[str]) -> str:
    for place, word in enumerate(words):
        if not word.startswith("-") and words[place - 1 : place] != ["--session"]:
            return words.pop(place)
    return ""


def _command_parser(name: str) -> _Parser:
    command = COMMANDS[name]
    parser = _Parser(f"{commands.PROGRAM} {name}", f"{command.summary}.", command.examples)
    parser.set_defaults(handler=command.handler)
    add_flags(name, parser)
    return parser


def _overview_parser() -> _Parser:
    listing = "\n".join(f"  {name:10}{command.summary}" for name, command in COMMANDS.items())
    examples = [COMMANDS["search"].examples[0], COMMANDS["read"].examples[0], "read --help"]
    parser = _Parser(commands.PROGRAM, f"{commands.ABOUT}\n\n{listing}", examples)
    parser.usage = "%(prog)s [--verbose] [--session ID] COMMAND ..."
    return parser
