"""The browser's line in `doctor`, for which it renders a page that is built in."""

import asyncio

from webporter.browser.pool import BrowserPool
from webporter.browser.process import START_SECONDS, BrowserProcess
from webporter.browser.tab import OnePage, open_tab
from webporter.errors import Error
from webporter.results import Finding

_SECONDS = START_SECONDS + 10
_PAGE = "<body><script>document.body.textContent = `${6 * 7} scripts ran`</script>"


async def check_browser(setting: str, user_agent: str) -> Finding:
    if setting == "none":
        return Finding("browser", "ok", "none, as the setting says; pages that need JavaScript are not read")
    browsers = BrowserPool(setting, user_agent)
    try:
        async with asyncio.timeout(_SECONDS):
            browser, html = await browsers.run(_render, "doctor", _SECONDS)
        problem = None if b"42 scripts ran" in html else "it ran no script; try another browser"
    except Error as error:
        problem = error.message
    except TimeoutError:
        problem = f"the browser rendered nothing in {_SECONDS} s; try another"
    finally:
        await browsers.close()
    if problem:
        return Finding("browser", "warning", f"pages that need JavaScript cannot be read: {problem}")
    working = f"{browsers.find()} ({browser.version}) renders, with its own sandbox and no network"
    if browser.hides_files:
        return Finding("browser", "ok", f"{working}, and cannot see your files")
    remedy = "to hide your files from it too, install bubblewrap and allow it user namespaces"
    return Finding("browser", "warning", f"{working}; {remedy}")


async def _render(browser: BrowserProcess) -> tuple[BrowserProcess, bytes]:
    async with open_tab(browser, OnePage(_PAGE)) as tab:
        return browser, (await tab.render(OnePage.URL, seconds=5, most_bytes=10_000)).html
