"""The numbers in docs/limits.md are those of the source."""

import re
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from webporter import params
from webporter.config.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/limits.md"
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}

# For each row without a setting, where its numbers are: `module:CONSTANT`, or `Struct.field` in `params`.
SOURCES = {
    "A request line, including its id": "rpc.messages:LONGEST_LINE",
    "A request id that is a string": "rpc.messages:LONGEST_ID",
    "Nesting of JSON": "",
    "Requests in a batch": "rpc.messages:LONGEST_BATCH",
    "Total size of the answers to one request or batch": "rpc.connection:_LONGEST_BATCH_REPLY",
    "Requests running on one connection": "rpc.connection:MOST_RUNNING",
    "Unanswered requests on one connection": "rpc.server:MOST_PENDING",
    "Time that a client may leave a backlog of answers unread": "rpc.connection:_WRITE_SECONDS",
    "Connections": "rpc.server:MOST_CONNECTIONS",
    "Time for running requests to finish at shutdown": "rpc.server:DRAIN_SECONDS",
    "The socket's path": "system:LONGEST_SOCKET_PATH",
    "A URL": "Read.url",
    "A URL's host, before decoding": "net.urls:LONGEST_HOST",
    "`query` of a search, `find`, `section`": "Search.query=Read.find=Read.section",
    "The name of a session, engine or snapshot": "Params.session=Read.snapshot",
    "A list of engines, categories or domains": "Search.engines=Search.categories=Search.allowed_domains",
    "`limit`, `page` and `read` of a search": "Search.limit Search.page Search.read",
    "`max_chars`": "Read.max_chars=gateways.http.tools:_MOST_CHARS",
    "`urls` of `session.allow`": "AllowUrls.urls",
    "`variables` of `hello`": "Hello.variables",
    "`ttl` of a lease": "AcquireLease.ttl",
    "`tail` of the container's log": "Logs.tail",
    "Browsers, each with one page at a time": "browser.pool:MOST_BROWSERS",
    "Time until an idle browser ends": "browser.pool:IDLE_SECONDS",
    "Time for a browser to start": "browser.process:START_SECONDS",
    "Time for a browser to open a tab": "browser.tab:OPEN_SECONDS",
    "Time for a rendered page to finish": "read.rendering:SETTLE_SECONDS",
    "Requests of a rendered page, and those at once": (
        "browser.tab:MOST_REQUESTS read.page_network:MOST_AT_ONCE"
    ),
    "Bytes that a rendered page downloads": "read.page_network:MOST_BYTES",
    "Memory of each of the browser's processes": "browser.launcher:MEMORY_BYTES",
    "URLs known to have a rendered version": "read.rendering:_MOST_REMEMBERED_URLS",
    "A message from the browser": "browser.process:LONGEST_MESSAGE",
    "Resolving a name": "net.resolver:_TIMEOUT_SECONDS",
    "A pause that a site asks for": "net.throttle:_LONGEST_PAUSE",
    "Requests to a site's API for one page, apart from those that confirm a stored reply": (
        "read.sources.api:MOST_REQUESTS"
    ),
    "Time for which a spent quota is remembered, and the number of such quotas": (
        "net.quotas:LONGEST_WAIT net.quotas:MOST_QUOTAS"
    ),
    "Redirects and refreshes": "net.client:MOST_REDIRECTS",
    "An image's pixels, and the pages of a TIFF": ("extract.image:MOST_PIXELS extract.image:MOST_PAGES"),
    "The pixels of a page for OCR, and those of its longer side": (
        "extract.image:OCR_PIXELS extract.image:OCR_SIDE"
    ),
    "The longer side of an image for a model, and its size": (
        "extract.image:MODEL_SIDE extract.image:MODEL_BYTES"
    ),
    "Runs of tesseract at once": ("read.ocr:MOST_AT_ONCE"),
    "OCR's share of the time that a read has left": ("read.ocr:TIME_PERCENT"),
    "Files that are arriving or being converted, and their total size": (
        "read.convert:MOST_UPLOADS read.convert:MOST_UPLOADED_BYTES"
    ),
    "Time between the pieces of a file": ("read.convert:UPLOAD_IDLE_SECONDS"),
    "An Office file's parts, unpacked": "extract.office.archive:MAX_UNPACKED_BYTES",
    "Cells of an Excel file whose formats are applied in full": "extract.office.sheets:MOST_FORMATTED_CELLS",
    "Layers of compression, and concatenated streams in one layer": (
        "net.content_encoding:_MOST_LAYERS net.content_encoding:_MOST_MEMBERS"
    ),
    "Bytes of robots.txt that are parsed, and that are fetched": (
        "net.robots:_PARSED_BYTES net.robots:LARGEST_FILE"
    ),
    "Time that a page waits for one of the usual workers": "workers.pool:_SPARE_AFTER_SECONDS",
    "A worker's memory": "workers.server_process:MEMORY_LIMIT",
    "Nesting of HTML": "extract.html.parsing:MAX_DEPTH",
    "Size of one response header, and number of headers": (
        "net.transport:_LONGEST_HEADER net.transport:_MOST_HEADERS"
    ),
    "Nesting of YAML or of a feed": ("extract.data.parsing:MAX_DEPTH"),
    "Keys, values and ends of collections in a YAML file, and elements of a feed": (
        "extract.data.parsing:MAX_YAML_EVENTS extract.data.feed:MAX_ELEMENTS"
    ),
    "Values of an OpenAPI document in YAML, with those that aliases repeat": (
        "extract.data.parsing:MAX_YAML_VALUES"
    ),
    "Drawn lines that are read on a page of a PDF, and rules in each direction once they are joined": (
        "extract.pdf.rules:_MOST_STROKES extract.pdf.ruled_tables:_MOST_RULES"
    ),
    "A table in a PDF": "extract.pdf.ruled_tables:_MOST_CELLS extract.pdf.table_columns:MOST_COLUMNS",
    "An OpenAPI document with its references resolved, and the nesting of its schemas": (
        "extract.data.schemas:MAX_CHARACTERS extract.data.schemas:MAX_DEPTH"
    ),
    "Room for schemas and examples in one operation, and in all together": (
        "extract.data.openapi:SECTION_CHARACTERS extract.data.openapi:_ALL_SECTIONS_CHARACTERS"
    ),
    "An API console's prose, and the size of its page or script": (
        "extract.html.page:_MAX_CONSOLE_PROSE extract.data.consoles:_LARGEST_FILE"
    ),
    "Keys and items at the top of an outline of JSON or YAML": (
        "views.keys:MOST_KEYS views.keys:_MOST_ITEMS"
    ),
    "Depth at which a key is found by name, or labels a passage": ("views.keys:DEEPEST"),
    "One output of a notebook's cell": ("extract.data.notebook:_LONGEST_OUTPUT"),
    "The URL of a next page": ("read.download:_LONGEST_NEXT_URL"),
    "Headings and terms of a page": "extract.sections:MOST_SECTIONS",
    "Nesting of lists and block quotes": "extract.html.walk_blocks:MAX_NEST_DEPTH",
    "The part of a `find` query that is used": "ranking.bm25:_LONGEST_QUERY ranking.bm25:_MOST_TOKENS",
    "Characters that `find` returns, unless the request sets `max_chars`": ("views.table:FIND_CHARS"),
    "A code block that `find` returns whole": ("views.find:_LONGEST_WHOLE_CODE"),
    "Links that are listed from a text, and the text of each": (
        "views.link_syntax:_MOST_LINKS views.link_syntax:_LONGEST_TEXT"
    ),
    "Texts that are listed for one URL": ("views.links:_MOST_TEXTS"),
    "The part of `section` that is used, and the steps of a path": (
        "views.section:_LONGEST_NAME views.section:_MOST_STEPS"
    ),
    "Sections that a warning or an error suggests": ("views.section:_MOST_SUGGESTIONS"),
    "The level of a reply's heading": ("extract.threads:_DEEPEST_LEVEL"),
    "A post's author, date or score": ("extract.threads:_MAX_FIELD_LENGTH"),
    "A thread's tags or labels": ("extract.threads:_MAX_FACTS"),
    "Tabs in a row, and the label of each": (
        "extract.html.tabs:_MAX_TABS extract.html.tabs:_MAX_LABEL_LENGTH"
    ),
    "Rows of tabs on a page whose panels are not found": ("extract.html.walk:_MAX_UNPAIRED_TAB_LISTS"),
    "A code block's label, and an entry's badge": (
        "extract.html.code:_MAX_LABEL_LENGTH extract.html.references:_MAX_BADGE_LENGTH"
    ),
    "An icon's text for screen readers": ("extract.html.roles:_MAX_ICON_LABEL_LENGTH"),
    "Items of a list that get letters or Roman numerals": ("extract.html.walk_blocks:_MAX_LETTERED_NUMBER"),
    "A repeated fact, and the blocks of its item": (
        "extract.classifier.attachments:_MAX_FACT_LENGTH extract.classifier.attachments:_MAX_ITEM_BLOCKS"
    ),
    "A page that redirects by a script or a frame: its size, its text and the script": (
        "extract.html.page:_MAX_REDIRECT_BYTES extract.html.page:_MAX_REDIRECT_LENGTH "
        "extract.html.redirects:_MAX_SCRIPT_LENGTH"
    ),
    "Frames or redirects that a result names": ("extract.html.redirects:_MAX_DESTINATIONS"),
    "Waiting searches": "search.queue:MOST_WAITING",
    "SearXNG's reply": "search.backends.searxng:_LONGEST_REPLY",
    "Hits in a reply, and characters in a snippet": "search.replies:_MOST_HITS search.replies:_LONGEST_TEXT",
    "Time to read a hit, and size of its passages": "read.service:HIT_SECONDS read.service:_HIT_CHARACTERS",
    "Pulling the image": "container.supervisor:PULL_SECONDS",
    "Cached lists of an instance's engines, and their lifetime": (
        "search.backends.searxng:_MOST_CATALOGUES search.backends.searxng:_CATALOGUE_SECONDS"
    ),
    "Leases": "container.leases:_MOST_LEASES",
    "Total size in memory, if the cache file cannot be used": "store.database:_IN_MEMORY_BYTES",
    "The part of a page that `history` indexes": "store.fulltext:INDEXED_CHARACTERS",
    "The part of a `history` query that is used": (
        "ranking.keywords:_LONGEST_QUERY ranking.keywords:_MOST_WORDS"
    ),
    "Pages that `history` ranks for frequent words": "store.index:MOST_SCORED",
    "Named and opened sessions": "sessions.registry:MOST_NAMED sessions.registry:MOST_OPENED",
    "A named session's idle time": "sessions.registry:IDLE_SECONDS",
    "URLs from searches and reads": "sessions.session:MOST_DIGESTS",
    "URLs from `session.allow`": "sessions.session:MOST_DIGESTS",
    "Connections to a session's socket": "rpc.server:SANDBOX_CONNECTIONS",
    "A request line, and unanswered requests, on each such connection": (
        "rpc.server:SANDBOX_LINE rpc.server:SANDBOX_PENDING"
    ),
    "A request's body": "gateways.http.routes:LONGEST_BODY gateways.http.routes:_BODY_SECONDS",
    "All larger bodies of `/call` together, and the wait for room": (
        "gateways.http.routes:MOST_LARGE_BYTES gateways.http.routes:_BODY_SECONDS"
    ),
    "Characters from `pdf_read` or `office_read`": "hub.readers:MOST_CHARS",
    "A call of `ocr_read` or `form_extract`": "hub.ocr:OCR_SECONDS",
    "Pages that `form_extract` reads": "hub.ocr:MOST_FORM_PAGES",
    "Transcription's share of the time that a read has left": "read.transcriber:TIME_PERCENT",
    "Decoded sound that is held for one recording": "read.transcriber:DECODED_SECONDS",
    "Sound in one job": "workers.models.speech_jobs:WINDOW_SECONDS",
    "Its worker's address space": (
        "workers.models.process:BASE_MEMORY_LIMIT workers.models.process:COPIES_OF_MODEL"
    ),
    "Its worker's idle time": "workers.models.process:IDLE_SECONDS",
    "Its download": "workers.models.files:DOWNLOAD_SECONDS",
    "A call of `transcribe`": "hub.transcribe:SECONDS",
    "A program's `code`, and its `stdin`": "container.programs:LONGEST_INPUT",
    "A program's time": "hub.execute_code:USUAL_RUN_SECONDS hub.execute_code:LONGEST_RUN_SECONDS",
    "A program's memory, files in `/tmp`, cores and processes": (
        "container.programs:MEMORY_BYTES container.programs:SCRATCH_BYTES "
        "container.programs:CORES container.programs:MOST_PROCESSES"
    ),
    "A program's output: what is returned of each stream, and the total": (
        "container.programs:LONGEST_OUTPUT container.programs:FLOOD_BYTES"
    ),
    "Programs at once, and the wait for a turn": (
        "container.programs:MOST_CONTAINERS container.programs:QUEUE_SECONDS"
    ),
    "The pull of a program's image": "container.programs:PULL_SECONDS",
    "Calls in flight": "gateways.http.routes:MOST_CALLS",
    "Time to deliver outstanding answers after stdin closes": "client.mcp_bridge:LAST_ANSWERS_SECONDS",
    "`daemon.log`": "daemon.logs:FILE_BYTES",
    "A worker's reply": ("workers.messages:LARGEST_REPLY"),
    "Links that are listed for a page, and their total length": (
        "extract.html.links:MAX_LINKS extract.html.links:MAX_LIST_LENGTH"
    ),
    "A stored link's URL, and its text": (
        "extract.html.links:MAX_REFERENCE_LENGTH extract.html.links:MAX_TEXT_LENGTH"
    ),
    "The request of `doctor URL`": ("daemon.doctor:_LONGEST_PROBE_SECONDS"),
    "The container's connections to a local proxy": ("container.relay:_MOST_CONNECTIONS"),
    "Time for such a connection to open, and to stay idle": (
        "container.relay:_CONNECT_SECONDS container.relay:_IDLE_SECONDS"
    ),
    "Lines that wait to be written": ("daemon.logs:MOST_QUEUED"),
    "Time that a request is held while the installed files change": "daemon.upgrade:HOLD_SECONDS",
    "Time that the new files must stay unchanged, and the same if some are missing": (
        "daemon.upgrade:_QUIET_SECONDS daemon.upgrade:_QUIET_SECONDS_IF_LACKING"
    ),
    "One trial of the new build, and time after the last change in which trials are repeated": (
        "daemon.upgrade:PREFLIGHT_SECONDS daemon.upgrade:PATIENCE_SECONDS"
    ),
    "Times that a client sends one call again after a restart": "client.connection:MOST_RESTARTS",
    "Restarts of the resolver after failed lookups": "net.resolver:_RESTART_SECONDS",
    "Age of the list of this machine's addresses": "net.interfaces:_KEPT_SECONDS",
    "Those of an origin's slots that are kept for sessions with none": "net.throttle:_RESERVED_SLOTS",
    "Connections in use to all sites, and those kept for sessions with none": (
        "net.throttle:_MOST_CONNECTIONS net.throttle:_RESERVED_CONNECTIONS"
    ),
    "Bodies that are being downloaded or wait for a worker": "read.body_memory:MOST_BODIES",
    "Total size of the large ones among those bodies, and the size that counts as large": (
        "read.body_memory:MOST_LARGE_BYTES read.body_memory:SMALL_BYTES"
    ),
    "Cookies of one read, and the lengths of one cookie and of the `Cookie` header": (
        "net.cookies:_MOST_COOKIES net.cookies:_LONGEST_COOKIE net.cookies:_LONGEST_HEADER"
    ),
    "Missing intermediate certificates of a site, and the size and time of each download": (
        "net.intermediates:_MOST_MISSING net.intermediates:LARGEST_FILE net.intermediates:_FETCH_SECONDS"
    ),
    "Origins whose intermediate certificates are kept, and for how long": (
        "net.intermediates:_MOST_ORIGINS net.intermediates:_KEPT_SECONDS"
    ),
    "Resolving an external SearXNG's name for the guard, and the answer's lifetime": (
        "net.searxng_aliases:_LOOKUP_SECONDS net.searxng_aliases:_ADDRESSES_SECONDS"
    ),
    "Sites at SearXNG's address whose `/config` check is remembered, and for how long": (
        "net.searxng_aliases:_MOST_ENTRIES net.searxng_aliases:_ANSWER_SECONDS"
    ),
    "The body of such a `/config`": "net.searxng_aliases:_LARGEST_CONFIG",
    "The body of an error response, and the time to receive it": (
        "read.download:_ERROR_BODY_BYTES read.download:_ERROR_BODY_SECONDS"
    ),
    "The text of that body in the error": "read.download:_ERROR_TEXT_CHARACTERS",
    "Extra workers, beyond the usual one per core (two to four), and further ones for sessions with none": (
        "workers.pool:_SPARE_WORKERS workers.pool:_RESERVED_WORKERS"
    ),
    "Kinds of removed characters that `text_altered` names": "extract.plain_text:_MOST_CHARACTERS_NAMED",
    "Queries for one search, and engines in each query after the first": (
        "search.engines:MOST_QUERIES search.engines:_MOST_IN_RETRY"
    ),
    "Searches in which an engine alone may find nothing, and its first rest after that": (
        "search.health:_EMPTY_SEARCHES_FORGIVEN search.health:_EMPTY_REST"
    ),
    "An engine's rest, and its rest while SearXNG has suspended it for a block": (
        "search.health:_LONGEST_REST search.health:_SUSPENDED_REST"
    ),
    "Time to save the engines' health at shutdown": "search.health_file:_CLOSE_SECONDS",
    "Background retries of a container that could not be pulled or started": (
        "container.supervisor:_RETRY_START_SECONDS"
    ),
    "Copies in memory of recently read pages, and of their views": (
        "read.memory_cache:RECENT_BYTES read.service:_VIEW_CACHE_BYTES"
    ),
    "Pages last looked up in the file, which get a copy if they are read again": (
        "read.memory_cache:REMEMBERED_MISSES"
    ),
    "Lookups that share one query": "store.batching:_MOST_LOOKUPS_AT_ONCE",
    "Time for the quick lookup of a page in the file": "store.batching:LOOKUP_SECONDS",
    "Copies in memory of long texts, and their lifetime after the last use of any": (
        "read.memory_cache:LONG_BYTES read.memory_cache:LONG_SECONDS"
    ),
    "`no-store` pages in memory, and their lifetime after the last use of any": (
        "read.memory_cache:UNSTORED_BYTES read.memory_cache:UNSTORED_SECONDS"
    ),
    "Time that a search spends on new pages, and on checking its hits": (
        "sites:DISCOVERY_SECONDS sites:CHECK_SECONDS"
    ),
    "The part of a question that is used": "ranking.terms:_LONGEST_QUERY ranking.terms:_MOST_WORDS",
    "Known pages of a site, and the text that describes them": (
        "workers.site_jobs:MOST_URLS=IndexSite.max_pages sites.crawl:_MOST_HINT_CHARACTERS"
    ),
    "Folders in which versions and translations are looked for, and the names in each": (
        "sites.editions:_MOST_PARENTS sites.editions:_MOST_NAMES"
    ),
    "A published index, and the sitemaps that one lists": (
        "extract.site_indexes:LARGEST_FILE sites.discovery:_MOST_SITEMAPS"
    ),
    "The part of a page that is cut into passages": "views.standalone:_MOST_CHARACTERS",
    "`Crawl-delay`": "sites.fetcher:_LONGEST_DELAY",
    "One run of `site index`, and its failed pages in a row": (
        "sites:LONGEST_RUN_SECONDS sites.indexing:_MOST_FAILURES_IN_A_ROW"
    ),
    "Pages whose passages `history` ranks, their text, and the time for it": (
        "read.history:_RANKED_PAGES read.history:_RANKED_CHARACTERS read.history:RANKING_SECONDS"
    ),
    "Resolving the name of a page that was stored without its addresses": "net.client:_STORED_LOOKUP_SECONDS",
    "Pages whose last seen version is remembered": "sessions.session:MOST_LAST_SNAPSHOTS",
    "Characters in a result on a session's socket, and the most that `mcp_max_chars` allows": (
        "daemon.methods.agent:MOST_CHARS"
    ),
    "Its bytes, estimated tokens and lines": (
        "gateways.mcp.limits:HOST_BYTES gateways.mcp.limits:HOST_TOKENS gateways.mcp.limits:HOST_LINES"
    ),
    "Time that the embedding model may add to a search": "read.embedder:CALL_SECONDS",
    "The part of a passage or question that is embedded": "workers.models.embedding_jobs:MOST_TOKENS",
    "Stored vectors that one question scans": "store.vectors:_MOST_SCANNED",
    "Time to embed 32 passages in the background": "read.embedder:_BATCH_SECONDS",
    "The pause after the model or its download has failed": "read.embedder:RETRY_SECONDS",
    "Reports of a shortage of descriptors or memory": "net.shortage:_LOG_SECONDS",
    "Different failures of workers, and the length of each": (
        "workers.pool:_MOST_LOGGED_FAILURES workers.pool:_LOG_REPEAT_SECONDS "
        "workers.pool:_LONGEST_LOGGED_FAILURE"
    ),
}


def value(source):
    """`a=b` names two places that must agree."""
    if "=" in source:
        [agreed] = set(map(value, source.split("=")))
        return agreed
    if ":" in source:
        return resolve_name(f"webporter.{source}")
    struct, field = source.split(".")
    shapes = msgspec.json.schema(getattr(params, struct), schema_hook=lambda _: {"type": "string"})["$defs"]
    schema = shapes[struct]["properties"][field]
    [bound] = (n for option in schema.get("anyOf", [schema]) for key, n in option.items() if key[:3] == "max")
    return bound


def test_each_number_is_that_of_the_source():
    stated, actual = {}, {what: list(map(value, sources.split())) for what, sources in SOURCES.items()}
    for _, what, limit, settings in re.findall(
        r"(?m)^\| (\w+) \| (.*?) \| (.*?) \|(.*?)\|", PAGE.read_text()
    )[1:]:
        numbers = re.findall(r"(\d[\d,.]*) ?([KM]iB)?", limit)
        stated[what] = [float(digits.replace(",", "")) * UNITS[unit] for digits, unit in numbers]
        if names := re.findall(r"\w+", settings):
            actual[what] = [default for name in names if (default := getattr(Settings(), name))]
    assert stated == actual
