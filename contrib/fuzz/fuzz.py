"""Feeds our own parsers with inputs that atheris mutates towards new branches. Nothing opens a socket.

    python contrib/fuzz/fuzz.py [--seconds 30] [--findings FOLDER] [TARGET...]
    python contrib/fuzz/fuzz.py --replay FILE TARGET

A target stops at its first failure, and leaves that input among the findings. The exit status is then 1.
"""

import argparse
import hashlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[2] / "tests"))

import atheris
import mutation

with atheris.instrument_imports(include=["webporter"], enable_loader_override=False):
    import data
    import documents
    import hub
    import protocols
    import replies

TARGETS = data.TARGETS | documents.TARGETS | replies.TARGETS | hub.TARGETS | protocols.TARGETS
LONGEST_INPUT = 4096
SECONDS_AN_INPUT = 10


def fuzz(name: str, seconds: int, corpus: Path, findings: Path) -> None:
    """It never returns: libFuzzer ends the process."""
    check, seeds = TARGETS[name]
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def check_and_keep(body: bytes) -> None:
        # libFuzzer keeps an input that hangs. It would keep this one at exit, which a forked process skips.
        try:
            check(body)
        except Exception:
            (findings / f"{name}-crash-{hashlib.sha256(body).hexdigest()[:16]}").write_bytes(body)
            raise

    flags = {
        "max_total_time": seconds,
        "max_len": max(LONGEST_INPUT, *map(len, seeds)),
        "len_control": 100,  # A custom mutator would turn off the preference for short inputs.
        "timeout": SECONDS_AN_INPUT,
        "artifact_prefix": findings / f"{name}-",
        "verbosity": 0,
        "print_funcs": 0,
        "print_final_stats": 1,
    }
    arguments = [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, check_and_keep, custom_mutator=mutation.mutate)
    atheris.Fuzz()


def survives(name: str, seconds: int, findings: Path) -> bool:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as corpus:
        arguments = name, seconds, Path(corpus), findings
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=arguments)
        process.start()
        process.join()
    return process.exitcode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; default all")
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument("--findings", type=Path, default=Path(tempfile.gettempdir()), metavar="FOLDER")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run only this input")
    args = parser.parse_args()
    names = args.targets or list(TARGETS)
    if unknown := set(names) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    if args.seconds < 1:
        parser.error("--seconds must be at least 1")
    if args.replay:
        for name in names:
            check, _ = TARGETS[name]
            check(args.replay.read_bytes())
        return 0
    args.findings.mkdir(parents=True, exist_ok=True)
    failed = [name for name in names if not survives(name, args.seconds, args.findings)]
    print(f"failed: {', '.join(failed)}; the inputs are in {args.findings}" if failed else "nothing failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
