"""Every command with its flags. A flag's `dest` is the name of the parameter that it sets."""

from argparse import ArgumentParser

# The client in a sandbox replaces these two, and leaves out most commands.
PROGRAM = "webporter"
ABOUT = "Web search and reading for coding agents. The first call starts the daemon."


class Command:
    """`handler` is a function under `cli`, imported only when its command runs."""

    def __init__(self, handler: str, summary: str, *examples: str) -> None:
        self.handler = handler
        self.summary = summary
        self.examples = examples


COMMANDS = {
    "search": Command(
        "search:run",
        "Search the web, and print the results as JSON",
        'search "asyncio TaskGroup cancellation"',
        'search "wal checkpoint" --allow-domain sqlite.org --limit 3 --text',
        'search "sqlite wal checkpoint starvation" --read 3 --text',
        "search -- -Wextra unused parameter",
    ),
    "read": Command(
        "read:run",
        "Read a URL as Markdown",
        "read https://docs.python.org/3/library/asyncio-task.html",
        "read https://docs.python.org/3/library/asyncio-task.html --section asyncio.gather",
        'read https://www.sqlite.org/wal.html --find "checkpoint starvation" --max-chars 2000',
        "read docs.python.org/3/whatsnew/ --links --max-chars 5000 --json",
    ),
    "history": Command(
        "search:history", "Search the pages already read, offline", 'history "checkpoint starvation" --text'
    ),
    "session": Command(
        "session:run",
        "Bound what an agent may search and read",
        "session open --max-reads 50 --allow-domain python.org",
        "session allow ID https://docs.python.org/3/",
        "session list",
        "session close ID",
    ),
    "mcp": Command("mcp:run", "Serve web_search and web_read to an MCP host, on stdio", "mcp"),
    "http": Command("http:run", "Serve search and read over HTTP, on loopback", "http --port 8000"),
    "status": Command("status:run", "Show the daemon, SearXNG and the cache", "status --json"),
    "doctor": Command("doctor:run", "Find what would keep search or read from working", "doctor"),
    "engines": Command("engines:run", "Show the search engines' health", "engines", "engines --check"),
    "init": Command("instance:init", "Write the settings files that are missing", "init", "init --show-path"),
    "up": Command("backend:up", "Start SearXNG, and keep it running until `stop`", "up"),
    "stop": Command("backend:stop", "Stop SearXNG once no client needs it", "stop", "stop --force"),
    "update": Command("backend:update", "Pull the newest SearXNG image", "update"),
    "logs": Command("backend:logs", "Print the end of SearXNG's log", "logs --tail 20"),
    "cache": Command("instance:cache", "Count or empty the cache", "cache stats", "cache clear"),
    "daemon": Command("instance:daemon", "Run the daemon in the foreground", "daemon"),
    "shutdown": Command("instance:shutdown", "End the daemon, and wait for it", "shutdown"),
    "service": Command("service:run", "Install or remove the systemd user units", "service install"),
}

# A manual's options are sections too, so the value of one of these may start with a dash.
TAKING_ANY_VALUE = ("--section", "--find")

_MODES = {
    "precision": "keep only what is surely content",
    "recall": "keep all that may be content",
    "full": "keep all visible text",
}


def add_flags(command: str, parser: ArgumentParser) -> None:
    match command:
        case "search":
            _add_query_flags(parser)
            _add_search_flags(parser)
        case "history":
            _add_query_flags(parser)
        case "read":
            _add_read_flags(parser)
        case "session":
            _add_session_flags(parser)
        case "http":
            _add_http_flags(parser)
        case _:
            _add_upkeep_flags(command, parser)


def _add_upkeep_flags(command: str, parser: ArgumentParser) -> None:
    add = parser.add_argument
    match command:
        case "status":
            add("--json", action="store_true", help="print JSON")
        case "doctor":
            add("url", metavar="URL", nargs="?", help="also request this as `read` would")
            add("--json", action="store_true", help="print JSON")
        case "engines":
            add("--check", action="store_true", help="probe the engines, and suggest an `engines` setting")
            add("--json", action="store_true", help="print JSON")
        case "init":
            add("--force-templates", action="store_true", help="restore SearXNG's settings.yml")
            add("--show-path", action="store_true", help="print only the data folder")
        case "stop":
            add("--force", action="store_true", help="stop now, even if other clients hold leases")
        case "logs":
            add("--tail", metavar="N", help="how many lines (default 100)")
        case "cache":
            add("action", choices=["stats", "clear"])
            add("--json", action="store_true", help="print JSON")
        case "service":
            add("action", choices=["install", "uninstall"])


def _add_http_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", metavar="N", default="8000", help="on 127.0.0.1; 0 is any (default 8000)")
    add(
        "--trust-session-argument",
        action="store_true",
        help="let session_id among /call's arguments choose the session; only if no model can write it",
    )


def _add_session_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["open", "allow", "list", "close"])
    add("id", nargs="?", metavar="ID", help="the session, for allow and close")
    add("urls", nargs="*", metavar="URL", help="what allow vouches for")
    add("--policy", metavar="P", help="for a URL that nothing vouched for: strict (default), warn or off")
    add("--max-searches", metavar="N", help="the searches that it may send out; 0 is unlimited")
    add("--max-reads", metavar="N", help="the pages that it may fetch; 0 is unlimited")
    _add_list(parser, "--allow-domain", "allowed_domains", "D", "find and read only under this domain")
    _add_list(parser, "--block-domain", "blocked_domains", "D", "find and read nothing under this domain")
    add("--json", action="store_true", help="print JSON")


def _add_list(parser: ArgumentParser, flag: str, dest: str, metavar: str, about: str) -> None:
    parser.add_argument(flag, dest=dest, metavar=metavar, action="append", help=f"{about}; may be repeated")


def _add_query_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="+", metavar="QUERY", help="what to search for; put -- before a leading dash")
    add("--limit", metavar="N", help="the most results, from 1 to 50 (default 8)")
    add("--pretty", action="store_true", help="indent the JSON")
    add("--text", action="store_true", help="print a numbered list instead of JSON")
    add("--json", action="store_true", help="print JSON, which is the default")


def _add_search_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--page", metavar="N", help="which page of the engines' results (default 1)")
    _add_list(
        parser, "--category", "categories", "C", "ask a SearXNG category instead of the default engines"
    )
    _add_list(parser, "--engine", "engines", "E", "ask this engine, not with --category")
    add("--language", metavar="L", help="a code such as en or pt-BR")
    add("--time", dest="time_range", metavar="SPAN", help="only the last day, week, month or year")
    add("--safe-search", metavar="N", help="0 is off, 1 moderate, 2 strict")
    _add_list(parser, "--allow-domain", "allowed_domains", "D", "keep only results under this domain")
    _add_list(parser, "--block-domain", "blocked_domains", "D", "drop results under this domain")
    add("--read", metavar="N", help="read the first N hits, up to 10, and add the passages that match")
    add("--fresh", action="store_true", help="ask the engines even if the cache has an answer")


def _add_read_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="an http or https URL; without a scheme, https")
    add("--max-chars", metavar="N", help="the most characters to print (default 20000)")
    add("--offset", metavar="N", help="continue a page that was cut")
    add("--snapshot", metavar="ID", help="read the stored version that an earlier result named")
    add("--links", action="store_true", help="keep the links' URLs")
    add("--no-tables", dest="tables", action="store_false", help="leave tables out")
    modes = parser.add_mutually_exclusive_group()
    for mode, about in _MODES.items():
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=about)
    add_view = parser.add_mutually_exclusive_group().add_argument
    add_view("--outline", action="store_true", help="list the headings, with offsets and sizes")
    add_view("--section", metavar="S", help="only this section: a heading, an API name or #anchor")
    add_view("--find", metavar="TEXT", help="only the passages that best match")
    add("--fresh", action="store_true", help="fetch the page even if the cache has it")
    add("--json", action="store_true", help="print the whole result as JSON")
    add("--text", action="store_true", help="print Markdown, which is the default")
    add("--quote", action="store_true", help="mark the page as untrusted, with a notice and delimiters")
