"""However a stream is cut into pieces, the daemon finds the lines that `bytes.split` does."""

import asyncio
from itertools import pairwise
from unittest.mock import MagicMock

import pytest

from webporter.errors import InvalidRequest
from webporter.rpc.connection import LineStream

LIMIT = 24  # The longest line. With a small limit, many of the random lines are close to it.
TOO_LONG = "too long"
CUTS = {
    "whole": lambda chance, size: [],
    "byte-by-byte": lambda chance, size: range(size),
    "in-two": lambda chance, size: [chance.randint(0, size)],
    "anywhere": lambda chance, size: sorted(chance.randint(0, size) for _ in range(chance.randrange(12))),
}


def some_stream(chance):
    """Return random lines. The last may have no newline."""
    lengths = [0, 1, 5, LIMIT - 1, LIMIT, LIMIT + 1, 2 * LIMIT, 2 * LIMIT + 1, 5 * LIMIT]
    alphabets = [b'{}"a\\ \r\0\xc3\xa9\xff\x85', b" \t\r"]
    lines = (
        bytes(chance.choices(*chance.choices(alphabets, [4, 1]), k=chance.choice(lengths)))
        for _ in range(chance.randint(1, 6))
    )
    return b"\n".join(lines)


def expected(stream):
    lines = [TOO_LONG if len(line) > LIMIT else line for line in stream.split(b"\n")]
    return [line for line in lines if line.strip()]


async def received(pieces):
    reader = asyncio.StreamReader(LIMIT)
    stream, lines = LineStream(reader, MagicMock(), LIMIT), []

    async def feed():
        for piece in pieces:
            reader.feed_data(piece)
            await asyncio.sleep(0)
        reader.feed_eof()

    async with asyncio.TaskGroup() as group:
        group.create_task(feed())
        while True:
            try:
                if (line := await stream.receive()) is None:
                    return lines
                lines.append(line.removesuffix(b"\n"))
            except InvalidRequest:
                lines.append(TOO_LONG)


@pytest.mark.parametrize("cut", CUTS.values(), ids=list(CUTS))
async def test_each_line_comes_once_and_one_that_is_too_long_affects_no_other(chance, cut):
    for stream in (some_stream(chance) for _ in range(250)):
        pieces = [stream[start:end] for start, end in pairwise([0, *cut(chance, len(stream)), len(stream)])]
        assert await received(pieces) == expected(stream), pieces
