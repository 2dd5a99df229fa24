"""Each method's result, defined once. The OpenRPC document and the Python clients derive from them."""

from datetime import UTC, datetime
from enum import StrEnum, auto
from functools import lru_cache
from typing import Annotated, Any, Literal, Required, TypedDict

from msgspec import UNSET, Meta, Struct, UnsetType


def _known(*values: str) -> Meta:
    """List a field's values in its schema. They are not enforced, since a newer daemon may add some."""
    return Meta(extra_json_schema={"enum": sorted(values)})


class WarningKind(StrEnum):
    """Every kind of warning. Its value is its name in lower case; docs/protocol.md says what each means."""

    # From a search.
    ENGINES_FAILED = auto()
    NO_ENGINE_ASKED = auto()
    ALL_FILTERED = auto()
    ALL_OFF_TOPIC = auto()
    NARROWED_FROM_CACHE = auto()
    MAYBE_BLOCKED = auto()
    QUERY_CHANGED = auto()
    EMBEDDED_FALLBACK = auto()
    NO_SAFE_SEARCH = auto()
    PARTIAL_SITE = auto()
    STALE_HITS = auto()
    # From a read.
    UNVOUCHED_URL = auto()
    EMPTY_PAGE = auto()
    HIDDEN_CONTENT = auto()
    UNFINISHED_PAGE = auto()
    INCOMPLETE_RENDER = auto()
    MARKDOWN_ONLY = auto()
    NARROWED = auto()
    UNKNOWN_FRAGMENT = auto()
    AMBIGUOUS_SECTION = auto()
    NO_MATCH = auto()
    OCR_TEXT = auto()
    SCANNED_PAGES = auto()
    TRANSCRIPT = auto()
    PARTIAL_TRANSCRIPT = auto()
    BROKEN_PAGES = auto()
    TRACKED_CHANGES = auto()
    UNFORMATTED_CELLS = auto()
    REFETCHED = auto()
    TEXT_ALTERED = auto()
    SOURCE_FAILED = auto()
    LEFT_OUT = auto()
    UNPARSED = auto()
    UNRESOLVED_REFERENCES = auto()
    NEXT_PAGE = auto()
    # From both.
    NOT_CACHED = auto()


class Notice(Struct, frozen=True):
    """An entry of a result's `warnings`."""

    kind: Annotated[str, _known(*(kind.value for kind in WarningKind))]
    message: str


class Image(Struct, frozen=True):
    """A picture for a model. In JSON, `data` is base64."""

    media_type: str
    data: bytes


class Page(Struct, kw_only=True):
    """The result of `read` and `convert`."""

    url: str
    final_url: str
    redirects: list[str]
    status: int
    content_type: str
    engine: str
    title: str
    author: str | None
    published: str | None
    language: str | None
    pages: int | None
    content: str
    offset: int
    next_offset: int | None
    characters: int
    total_characters: int
    truncated: bool
    bytes: int
    snapshot: str
    fetched_at: str
    cached: bool
    cache_state: Annotated[str, _known("hit", "revalidated", "miss")]
    warnings: list[Notice]
    rendered: bool = False
    image: Image | None = None


class OpenUpload(Struct, frozen=True):
    upload: str


class Hit(Struct, frozen=True, kw_only=True):
    url: str
    title: str
    snippet: str
    published: str | None
    engines: list[str]
    score: float
    relevance: float | None = None
    # A hit that was read has one of these two.
    passages: list[str] | UnsetType = UNSET
    error: dict[str, Any] | UnsetType = UNSET
    # One from a site or from the history has all of these.
    snapshot: str | UnsetType = UNSET
    offset: int | UnsetType = UNSET
    fetched_at: str | UnsetType = UNSET


class Found(Struct, kw_only=True):
    """The result of `search` and `history`."""

    query: str
    results: list[Hit]
    answers: list[str]
    suggestions: list[str]
    backend: str
    cached: bool = False
    warnings: list[Notice]


class IndexedSite(Struct, frozen=True, kw_only=True):
    url: str
    pages: int
    known_pages: int
    embedded_pages: int | None = None  # It is None without an embedding model.
    embedding_problem: str | None = None  # Why the model has failed, if it has.
    bytes: int
    indexed_at: str
    finished: bool


class SiteList(Struct, frozen=True):
    sites: list[IndexedSite]


class PageFailure(Struct, frozen=True):
    url: str
    kind: str
    message: str


class IndexReport(IndexedSite, frozen=True, kw_only=True):
    """The result of `site.index`. `failures` has only the first of the pages that `failed` counts."""

    removed: int
    failed: int
    failures: list[PageFailure]
    warnings: list[Notice]


class RemovedSite(Struct, frozen=True):
    url: str
    pages: int


class Probe(Struct, frozen=True):
    """How an engine did in a check."""

    verdict: Annotated[str, _known("good", "off_topic", "empty", "failed", "skipped")]
    relevance: float | None


class EngineHealth(Struct, frozen=True, kw_only=True):
    name: str
    instance: str
    role: str
    state: Annotated[str, _known("ok", "failing", "resting", "untried")]
    asked: int
    failed: int
    reason: str | None
    rest_seconds: int
    latency_ms: int | None
    relevance: float | None
    probe: Probe | None = None


class EngineReport(Struct, kw_only=True):
    backend: str
    engines: list[EngineHealth]
    setting: str | None


class OpenedSession(Struct, frozen=True):
    id: str
    socket: str


class AllowedUrls(Struct, frozen=True):
    id: str
    allowed: int
    created: bool = False


class SessionState(Struct, frozen=True, kw_only=True):
    id: str
    kind: Annotated[str, _known("connection", "named", "opened")]
    policy: Annotated[str, _known("strict", "warn", "off")]
    searches: int
    max_searches: int
    reads: int
    max_reads: int
    vouched: int
    allowed_domains: list[str]
    blocked_domains: list[str]
    socket: str | None
    idle: int


class SessionList(Struct, frozen=True):
    sessions: list[SessionState]


class CacheStats(TypedDict):
    pages: int
    snapshots: int
    searches: int
    bytes: int
    max_bytes: int
    problem: str | None


class ClearedCache(Struct, frozen=True):
    """How many entries `cache.clear` removed."""

    snapshots: int
    searches: int


class Lease(Struct, frozen=True):
    id: str


class HeldLease(Struct, frozen=True):
    holder: str
    kind: str
    age: float


class ReadyBackend(Struct, frozen=True):
    backend: str
    url: str | None


class StopOutcome(Struct, frozen=True):
    """Whether the container was stopped, and the leases that the stop still waits for."""

    stopped: bool
    leases: list[HeldLease]


class ContainerLog(Struct, frozen=True):
    logs: str


class ImageUpdate(Struct, frozen=True):
    image: str
    id: str | None
    updated: bool


class QueueStatus(TypedDict):
    running: int
    waiting: int


class CacheStatus(TypedDict, total=False):
    """The same as CacheStats, or only `problem` if the cache cannot be read."""

    pages: int
    snapshots: int
    searches: int
    bytes: int
    max_bytes: int
    problem: Required[str | None]


class Counters(TypedDict):
    reads: int
    cached_reads: int
    searches: int
    cached_searches: int


class Status(Struct, frozen=True):
    pid: int
    version: str
    uptime: int
    runtime_dir: str
    backend: str
    searxng_running: bool
    url: str | None
    docker_available: bool | None
    leases: list[HeldLease]
    queue: QueueStatus
    cache: CacheStatus
    counters: Counters


# The most seconds that each slow method can take.
Deadlines = TypedDict(
    "Deadlines",
    {
        "read": float,
        "convert": float,
        "search": float,
        "site.index": float,
        "hub.call": float,
        "engines": float,
        "lease.acquire": float,
        "backend.up": float,
        "backend.update": float,
    },
)


class HelloReply(Struct, frozen=True):
    version: str
    pid: int
    differing: list[str]
    config_changed: bool
    problem: str | None
    deadlines: Deadlines


class StoppingDaemon(Struct, frozen=True):
    pid: int
    runtime_dir: str


class OpenRpcDocument(TypedDict):
    openrpc: str
    info: dict[str, str]
    methods: list[dict[str, Any]]
    components: dict[str, Any]


class Finding(Struct, frozen=True):
    """The outcome of one check of `doctor`. The message of a warning or an error includes its remedy."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str


class Diagnosis(Struct, frozen=True):
    """The result of `doctor`. A client compares its own environment with the last two fields."""

    findings: list[Finding]
    proxy: str | None
    certificate_variables: dict[str, str]


@lru_cache(512)  # Every cached read needs one.
def timestamp(seconds: float) -> str:
    """Return a moment as results state it, in ISO 8601 and UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
