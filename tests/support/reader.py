"""Builds the read service in the test's own process, as the daemon does."""

from webporter import validation
from webporter.browser.pool import BrowserPool
from webporter.config.settings import Settings
from webporter.daemon.app import make_read_service
from webporter.daemon.network import make_client, tls_context
from webporter.store.database import Database

from support.recordings import make_transcriber
from support.site import PUBLIC


async def make_reader(stack, dns, workers, folder, overrides):
    """Return the service and its settings. Services in one folder share a cache file."""
    usual = {"allow_networks": PUBLIC, "allow_ports": "*", "nameservers": dns.address, "browser": "none"}
    settings = validation.convert(Settings, usual | overrides)
    database = await Database.open(str(folder / "cache.sqlite3"), settings.cache_max_bytes)
    stack.push_async_callback(database.close)
    client = make_client(stack, settings, tls_context(settings), lambda: settings.searxng_url)
    browsers = BrowserPool(settings.browser, settings.user_agent)
    stack.push_async_callback(browsers.close)
    speech = make_transcriber()
    stack.push_async_callback(speech.model.close)
    return make_read_service(settings, client, database, workers, browsers, speech), settings
