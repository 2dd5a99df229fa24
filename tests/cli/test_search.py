import pytest

from webporter import loose, params
from webporter.errors import InvalidParams

HIT = {
    "url": "https://docs.example/",
    "title": "Café",
    "snippet": "word " * 100,
    "published": "2024-05-06T07:08",
}
FOUND = {
    "results": [HIT],
    "answers": [],
    "suggestions": [],
    "backend": "external",
    "cached": False,
    "warnings": [],
}


@pytest.fixture(autouse=True)
def found(fake_daemon):
    fake_daemon.answers["search"] = FOUND


def test_every_flag_reaches_the_daemon_as_a_valid_parameter(cli, fake_daemon):
    flags = (
        "--limit 3 --page 2 --category it --engine a --engine b --language de --time week --safe-search 0 "
        "--allow-domain a.example --block-domain b.example --fresh --session s"
    )
    cli("search", "two", "words", *flags.split())
    assert loose.build(params.Search, fake_daemon.calls["search"]) == params.Search(
        query="two words", limit=3, page=2, categories=("it",), engines=("a", "b"), language="de",
        time_range="week", safe_search=0, allowed_domains=("a.example",), blocked_domains=("b.example",),
        fresh=True, session="s", progress=True,
    )  # fmt: skip


def test_json_is_one_line_unless_pretty(cli):
    plain, pretty = cli("search", "q"), cli("search", "q", "--pretty")
    assert plain.json == pretty.json == FOUND
    assert plain.stdout.count("\n") == 1 < pretty.stdout.count("\n")


def test_text_is_a_numbered_list_with_snippets_cut_at_a_word(cli):
    title, url, date, snippet = map(str.strip, cli("search", "q", "--text").stdout.splitlines())
    assert (title, url, date) == ("1. Café", HIT["url"], "2024-05-06")
    assert snippet.endswith(" word…")
    assert 260 < len(snippet) <= 301


def test_finding_nothing_is_no_failure_and_hints_go_to_stderr(cli, fake_daemon):
    warning = {"kind": "engines_failed", "message": "brave failed"}
    fake_daemon.answers["search"] = FOUND | {"results": [], "suggestions": ["leases"], "warnings": [warning]}
    run = cli("search", "laeses", "--text")
    assert (run.status, run.stdout) == (0, "")
    assert "leases" in run.stderr
    assert "brave" in run.stderr


def test_other_words_are_not_advised_when_a_warning_explains(cli, fake_daemon):
    warning = {"kind": "all_filtered", "message": "the lists removed them"}
    fake_daemon.answers["search"] = FOUND | {"results": [], "warnings": [warning]}
    assert "other words" not in cli("search", "q", "--text").stderr


def test_a_refused_parameter_is_named_by_its_flag(cli, fake_daemon):
    fake_daemon.answers["search"] = InvalidParams("the parameter time_range is wrong", parameter="time_range")
    run = cli("search", "q", "--time", "hour")
    assert (run.status, run.json["error"]["message"]) == (2, "--time is wrong")
