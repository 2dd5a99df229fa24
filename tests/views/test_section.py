import pytest

from webporter.errors import InvalidParams
from webporter.extract.document import TERM_LEVEL, Document, Section
from webporter.views import section

TITLES = {
    "guide": ("The Guide", 1),
    "term-schedule": ("Schedule", TERM_LEVEL),
    "schedule": ("Schedule", 2),
    "locks": ("13.3. Explicit Locking", 2),
    "appendix": ("Appendix B. Time Zones", 2),
    "run": ("Call run first", 2),
    "größe": ("Größe", 2),
    "user-content-faq": ("Questions & Answers", 2),
    "retry-limits": ("Retry limits", 2),
    "retry-delays": ("Retry delays", 2),
    "c": ("C", 2),
    "cpp": ("C++", 2),
    "chinese": ("配置重试间隔", 2),
    "asyncio.gather": ("awaitable asyncio.gather(*aws, return_exceptions=False)", TERM_LEVEL),
    "asyncio.Timeout": ("class asyncio.Timeout(when)", TERM_LEVEL),
    "asyncio.timeout": ("asyncio.timeout(delay)", TERM_LEVEL),
    "asyncio.Task.cancel": ("cancel(msg=None)", TERM_LEVEL),
    "asyncio.Future.cancel": ("cancel()", TERM_LEVEL),
    "fs-read": ("fs.readFile(path[, options], callback)", 3),
    "force": ("--force", TERM_LEVEL),
    "lease": ("--force-with-lease=<ref>", TERM_LEVEL),
    "version": ("-V, --version", TERM_LEVEL),
    "verbose": ("-v, --verbose", TERM_LEVEL),
    "config": ("-c <name>=<value>", TERM_LEVEL),
    "verify": ("--[no-]verify", TERM_LEVEL),
}
PAGE = Document(
    "html",
    "",
    "x" * len(TITLES),
    tuple(Section(*entry, n, n + 1, (anchor,)) for n, (anchor, entry) in enumerate(TITLES.items())),
)

FRAGMENTS = {
    "exact": ("locks", "locks"),
    "percent-encoded": ("gr%C3%B6%C3%9Fe", "größe"),
    "prefix-in-the-page": ("faq", "user-content-faq"),
    "prefix-in-the-link": ("user-content-locks", "locks"),
    "text-directive": ("locks:~:text=row", "locks"),
    "text-directive-alone": (":~:text=locks", None),
    "part-of-an-anchor": ("lock", None),
    "title": ("The Guide", None),
    "empty": ("", None),
}


@pytest.mark.parametrize(("fragment", "anchor"), FRAGMENTS.values(), ids=list(FRAGMENTS))
def test_a_fragment_matches_only_a_real_anchor(fragment, anchor):
    found = section.by_anchor(PAGE, fragment)
    assert (found and found.anchors[0]) == anchor


NAMES = {
    "anchor": ("#term-schedule", "term-schedule"),
    "bare-anchor": ("locks", "locks"),
    "heading-before-term": ("Schedule", "schedule"),
    "case-and-spacing": ("  the   GUIDE ", "guide"),
    "markdown": ("## Call `run` first", "run"),
    "without-its-number": ("explicit locking", "locks"),
    "number-alone": ("13.3", "locks"),
    "appendix": ("time zones", "appendix"),
    "punctuation": ("questions answers", "user-content-faq"),
    "punctuation-that-matters": ("c++", "cpp"),
    "part": ("delays", "retry-delays"),
    "start-of-a-word": ("explicit lock", "locks"),
    "part-in-chinese": ("重试", "chinese"),
    "api-name": ("asyncio.gather()", "asyncio.gather"),
    "short-api-name": ("gather", "asyncio.gather"),
    "case-tells-class-from-function": ("Timeout", "asyncio.Timeout"),
    "member": ("Task.cancel", "asyncio.Task.cancel"),
    "signature-as-heading": ("readFile", "fs-read"),
    "option": ("--force", "force"),
    "one-spelling-of-an-option": ("-v", "verbose"),
    "option-before-a-like-heading": ("-c", "config"),
    "negated-option": ("--no-verify", "verify"),
    "option-with-a-value": ("--force-with-lease", "lease"),
}


@pytest.mark.parametrize(("name", "anchor"), NAMES.values(), ids=list(NAMES))
def test_a_section_is_found_as_people_name_it(name, anchor):
    assert section.named(PAGE, name).anchors == (anchor,)


REFUSALS = {
    "misspelt": ("explict loking", ["Explicit Locking"], "The Guide"),
    "ambiguous": ("retry", ["Retry limits", "Retry delays"], "The Guide"),
    "member-of-two-classes": ("cancel", ["#asyncio.Task.cancel", "#asyncio.Future.cancel"], "The Guide"),
    "nothing-near": ("billing", ["The Guide", "Schedule"], "gather"),
    "only-marks": ("#", ["The Guide"], "gather"),
}


@pytest.mark.parametrize(("name", "offered", "not_offered"), REFUSALS.values(), ids=list(REFUSALS))
def test_an_unknown_section_is_refused_with_the_near_ones(name, offered, not_offered):
    with pytest.raises(InvalidParams) as caught:
        section.named(PAGE, name)
    assert caught.value.details["parameter"] == "section"
    assert all(title in caught.value.message for title in offered)
    assert not_offered not in caught.value.message


def test_a_page_without_sections_refuses_any():
    with pytest.raises(InvalidParams) as caught:
        section.named(Document("raw", "", "text"), "text")
    assert caught.value.details["parameter"] == "section"
