"""`webporter engines`."""

from argparse import Namespace
from typing import Any

from webporter.cli import calls, output


def run(args: Namespace) -> None:
    report = calls.call(args, "engines", "check")
    if args.json:
        output.data(report)
        return
    engines = report["engines"]
    several = len({engine["instance"] for engine in engines}) > 1
    if engines:
        output.table([_row(engine, several, args.check) for engine in engines])
    else:
        output.note("no engine has been asked yet; `webporter engines --check` tries them")
    if report["setting"]:
        print("\nTo use those that passed, put this in config.toml:")
        output.line(report["setting"])
    elif args.check:
        output.note("no web engine passed, so there is no setting to suggest; check the network, or wait")


def _row(engine: dict[str, Any], with_instance: bool, with_probe: bool) -> dict[str, str]:
    probe = engine["probe"] or {"verdict": "-", "relevance": None}
    relevance = (probe if with_probe else engine)["relevance"]
    return {
        "ENGINE": engine["name"],
        **({"INSTANCE": engine["instance"]} if with_instance else {}),
        "ROLE": engine["role"],
        "STATE": engine["state"] + (f" {engine['rest_seconds']} s" if engine["rest_seconds"] else ""),
        **({"CHECK": probe["verdict"]} if with_probe else {}),
        "FAILED": "{failed} of {asked}".format_map(engine),
        "LATENCY": "-" if engine["latency_ms"] is None else f"{engine['latency_ms']} ms",
        "RELEVANCE": "-" if relevance is None else f"{relevance:.2f}",
        "LAST FAILURE": engine["reason"] or "-",
    }
