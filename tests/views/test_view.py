from hypothesis import given, settings
from hypothesis import strategies as st

from webporter.extract.convert import convert
from webporter.extract.document import Options, Source

from support.invariants import check_document, check_views

LINES = [
    *[
        "",
        "",
        "\r",
        "hay " * 20,
        "a needle",
        "重试。",
        "Underlined\n===",
        "---",
        "<a id='here'></a>",
        "\u200b",
    ],
    *["# One", "## 1.2 Two {#two}", "## One", "### `run(x)`", "###### -v, --verbose", "## ```", "# **"],
    *["```", "```py", "~~~", "> ```", "- ```", "- needle", "| a | b |\n| --- | --- |", "| needle | hay |"],
]
NAMES = ["one", "#two", "#here", "1.2", "run", "-v", "needle", "重试", "#", "(", " "]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(st.sampled_from(LINES), max_size=25).map("\n".join),
    st.integers(1, 200),
    st.sampled_from(NAMES) | st.text(max_size=5),
)
def test_the_views_of_any_markdown_keep_their_promises(text, max_chars, words):
    document = convert(Source("https://docs.example/", "text/markdown", text.encode()), Options())
    check_document(document)
    check_views(document, max_chars, words)
