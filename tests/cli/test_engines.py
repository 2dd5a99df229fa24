from support.fake_searxng import FakeSearxng, reply


async def test_the_table_and_the_setting_come_from_a_real_daemon(instance, private_site):
    upstream = FakeSearxng(private_site)
    upstream.reply = lambda form: (
        reply(failed=["yandex"], reason="CAPTCHA")
        | {"results": [{"url": "https://docs.example/", "title": form["q"], "engines": ["brave"]}]}
    )
    instance.set(searxng_url=upstream.url)
    await instance.start()
    _, brave, yandex, *_, setting = (await instance.run("engines", "--check")).stdout.splitlines()
    assert brave.split()[:4] == ["brave", "default", "ok", "good"]
    assert {"yandex", "resting", "failed", "CAPTCHA"} <= set(yandex.split())
    assert setting == 'engines = ["brave"]'
    report = (await instance.run("engines", "--json")).json
    assert [(engine["asked"], engine["probe"]) for engine in report["engines"]] == [(3, None), (1, None)]


def test_an_empty_report_points_to_the_check(cli, fake_daemon):
    fake_daemon.answers["engines"] = {"backend": "container", "engines": [], "setting": None}
    run = cli("engines")
    assert (run.status, run.stdout, "--check" in run.stderr) == (0, "", True)
