"""Where a manual's structure overrules the model, whatever the model makes of it."""

import numpy as np
import pytest

from webporter.extract.choice import lexicon
from webporter.extract.choice.model import SHIPPED, Model
from webporter.extract.convert import extracted
from webporter.extract.document import Options
from webporter.extract.html.page import Page

from support.pages import OPENING, URL

MODEL = Model.load(SHIPPED)
# Long enough that the rules for small pages stay out of it.
BODY = "<h2>Usage</h2><pre>spool --all</pre>" + "".join(f"<p>{n}. {OPENING}</p>" for n in range(40))


def chosen(markup, doubted=(), mode="balanced"):
    """The content by a model that likes every block but those with the `doubted` texts."""
    page = Page(f"<title>spool(1)</title>{markup}".encode(), URL)
    blocks = page.layout(skips_menus=mode == "balanced").blocks

    class Biased:
        def judge(self, features):
            chances = np.array([0.1 if block.text in doubted else 0.9 for block in blocks], np.float32)
            evidence = lexicon.weigh(features, MODEL.lexicon)
            return chances, evidence._replace(by_box=np.zeros_like(evidence.by_box))

    return extracted(page, Options(mode=mode), Biased()).content


SUMMARY = "spool - run queued tasks"
TITLE = '<div class="top"><h1>The spool manual</h1>{}</div>'
LABELS = [f"Label {number}" for number in range(8)]
OPENINGS = {
    "name-section": (
        TITLE.format(f"<h2>NAME</h2><p>{SUMMARY}</p>"),
        f"# The spool manual\n\n## NAME\n\n{SUMMARY}\n\n",
    ),
    "title-of-lower-rank": (
        f'<div class="name"><h2>spool</h2><p>{SUMMARY}</p></div>',
        f"## spool\n\n{SUMMARY}\n\n",
    ),
    "not-what-precedes-the-title": (
        '<div class="banner">Label 0</div>' + TITLE.format(f"<p>{SUMMARY}</p>"),
        f"# The spool manual\n\n{SUMMARY}\n\n",
    ),
    "not-links": (TITLE.format('<p><a href="/edit">Label 0</a></p>'), "# The spool manual\n\n"),
    "not-under-another-heading": (f'<div class="ad"><h2>Label 0</h2><p>{SUMMARY}</p></div>', ""),
    "not-far-from-the-text": (
        TITLE.format("".join(f"<p>{label}</p>" for label in LABELS)),
        "# The spool manual\n\n",
    ),
}


@pytest.mark.parametrize(("markup", "expected"), OPENINGS.values(), ids=list(OPENINGS))
def test_a_manual_opens_with_its_name_and_summary(markup, expected):
    content = chosen(markup + BODY, doubted=["The spool manual", "NAME", "spool", SUMMARY, *LABELS])
    assert content.partition("## Usage")[0] == expected
