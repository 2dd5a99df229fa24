from webporter.concurrency import no_progress


async def test_a_container_left_running_is_known_as_soon_as_the_supervisor_is_open(make_supervisor, folder):
    url = await make_supervisor().ensure_running(no_progress)
    (folder / "endpoint.json").unlink()
    await (successor := make_supervisor()).open()
    assert url in successor.endpoint.urls


async def test_it_is_known_even_if_docker_does_not_answer(make_supervisor, folder):
    url = await make_supervisor().ensure_running(no_progress)
    hidden = (folder / "fake.sock").rename(folder / "hidden.sock")
    await (successor := make_supervisor()).open()
    hidden.rename(folder / "fake.sock")
    assert (successor.running, url in successor.endpoint.urls) == (None, True)


async def test_after_a_clean_stop_the_next_daemon_does_not_ask_docker(make_supervisor, fake_docker):
    await (first := make_supervisor()).ensure_running(no_progress)
    await first.close()
    await (successor := make_supervisor()).open()
    assert (successor.endpoint.urls, fake_docker.calls[-1]) == ([], "stop")
