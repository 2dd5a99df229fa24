from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webporter.errors import InvalidParams
from webporter.views import paging
from webporter.views.paging import piece_end

CODE = "```py\na = 1\n\nb = 2\n\nc = 3\n```"
BITS = ["\n", "\n\n", "\r\n", " ", "word", "。", "```", "```py\n", "~~~\n", "# Title\n", "| a | b |\n", "> "]

# The piece should end at ‸, when it may reach as far as ¦.
CUTS = {
    "paragraph": "One two three four.\n\n‸Five\nsix ¦seven",
    "windows-paragraph": "One two three four.\r\n\r\n‸Five\r\nsix ¦seven",
    "line": "One two three\n‸four fi¦ve",
    "word": "One two ‸thr¦ee",
    "early-paragraph-is-too-costly": "A\n\nOne two three four ‸fi¦ve",
    "chinese-sentence": "重试很重要。‸抖动¦也是",
    "minified-json": '{"a":1,‸"b¦":2}',
    "unbroken": "abcdef‸¦ghi",
    "before-a-long-row": "| a |\n‸| one two three four | fi¦ve |",
    "before-code": "Run all of this:\n\n‸```py\na = 1\n\nb = 2\n\n¦c = 3\n```\n\nDone.",
    "after-code": f"{CODE}\n‸- ne¦xt item",
    "inside-code-that-no-piece-holds": "Run:\n\n```py\na = 1\n\nb = 2\n\n‸c ¦= 3\n" + "d = 4\n" * 9 + "```",
    "before-headings": "One two three four.\n\n‸## Next\n\n### Part\n\nFi¦ve six",
    "before-the-heading-of-code": "One two three.\n\n‸## Next\n\n```\na\n\nb¦\n```\n\nDone.",
    "heading-alone": "## A long title\n\n‸Fi¦ve six",
}


@pytest.mark.parametrize("marked", CUTS.values(), ids=list(CUTS))
def test_a_piece_ends_at_the_best_boundary(marked):
    text = marked.replace("‸", "").replace("¦", "")
    assert piece_end(text, 0, marked.replace("‸", "").index("¦")) == marked.index("‸")


@settings(max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(BITS), max_size=40).map("".join), st.integers(1, 30))
def test_a_first_piece_depends_only_on_the_beginning(text, largest):
    with patch.multiple(paging, BEGINNING_CHARS=largest, _SCAN_DISTANCE=largest):
        beginning = text[: paging.beginning_end(text)]
        for size in range(1, largest + 1):
            assert paging.piece(beginning, 0, size) == paging.piece(text, 0, size)
    assert len(beginning) <= 2 * largest or text[:largest].isspace()


def pieces(text, size, start=0, end=None):
    while start < (len(text) if end is None else end):
        cut = piece_end(text, start, size, end)
        assert start < cut <= start + size
        yield text[start:cut]
        start = cut


@pytest.mark.parametrize("code", [CODE, CODE.replace("py", "")], ids=["with-language", "bare"])
@pytest.mark.parametrize("size", [173, 1000, 30_011])
def test_code_stays_whole_deep_in_a_long_document(code, size):
    text = f"Some words.\n\n{code}\n\n" * 1500
    assert sum(piece.count(code) for piece in pieces(text, size)) == 1500


def test_a_piece_that_starts_inside_code_does_not_take_its_end_for_a_start():
    text = f"{CODE}\n\nSome words.\n\n{CODE}"
    assert piece_end(text, text.index("b = 2"), 46) == text.rindex("```py")


@pytest.mark.parametrize(("offset", "end"), [(11, None), (6, 5)])
def test_an_offset_past_the_end_is_refused(offset, end):
    with pytest.raises(InvalidParams) as caught:
        piece_end("0123456789", offset, 3, end)
    assert caught.value.details["parameter"] == "offset"


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text() | st.lists(st.sampled_from(BITS), min_size=10).map("".join), st.integers(1, 60), st.data())
def test_pieces_join_exactly(text, size, data):
    assert "".join(pieces(text, size)) == text
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    assert "".join(pieces(text, size, start, end)) == text[start:end]
