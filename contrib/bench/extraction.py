"""Compares the CPU time that webporter and trafilatura take to turn the same pages into Markdown.

    python contrib/bench/extraction.py WCXB_FOLDER

It needs trafilatura beside webporter. The two take turns of a few pages, so that a busy machine slows both.
"""

import argparse
import gc
import gzip
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in a worker.

import trafilatura

from webporter.errors import Error
from webporter.extract.convert import convert
from webporter.extract.document import Options, Source

TURN = 20


def ours(body: bytes) -> None:
    with suppress(Error):
        convert(Source("https://example.com/", "text/html; charset=utf-8", body), Options())


def theirs(body: bytes) -> None:
    trafilatura.extract(body.decode(errors="replace"), output_format="markdown")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path, help="the folder with html/*.html.gz")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    args = parser.parse_args()
    files = sorted(args.corpus.glob("html/*.html.gz"))[:: args.every]
    if not files:
        parser.error(f"{args.corpus} holds no html/*.html.gz")
    gc.freeze()  # As in a worker, and for both.
    gc.set_threshold(100_000)
    seconds: Counter[str] = Counter()
    for start in range(0, len(files), TURN):
        bodies = [gzip.decompress(file.read_bytes()) for file in files[start : start + TURN]]
        for name, extract in {"webporter": ours, "trafilatura": theirs}.items():
            started = time.process_time()
            for body in bodies:
                extract(body)
            seconds[name] += time.process_time() - started
    for name, total in seconds.items():
        print(f"{name:12}{total / len(files) * 1000:6.1f} ms a page")
    ratio = seconds["webporter"] / seconds["trafilatura"]
    print(f"ratio {ratio:.3f} on {len(files)} pages, against trafilatura {trafilatura.__version__}")


if __name__ == "__main__":
    main()
