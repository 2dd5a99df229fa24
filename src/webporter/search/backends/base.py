"""What every backend offers, which backend a search uses, and in which order its instances are tried."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from typing import NamedTuple, Protocol, TypedDict

from webporter.concurrency import Progress
from webporter.container.leases import Leases
from webporter.container.supervisor import Supervisor
from webporter.errors import EnginesBlocked, Error, InvalidParams, SearchFailed, Unavailable
from webporter.net.proxy import Proxy
from webporter.results import Notice, StopOutcome, WarningKind
from webporter.search.engines import Catalogue
from webporter.search.replies import Reply

_BRIEF_PAUSE_SECONDS = 10

Route = Callable[[str], Proxy | None]  # Returns the proxy for a URL, if it needs one.


class Throttled(SearchFailed):
    """The instance wants no request for `seconds`. If it named no time, `is_guess` is set."""

    def __init__(self, message: str, seconds: float, *, is_guess: bool = False) -> None:
        super().__init__(message, status=429)
        self.seconds = seconds
        self.is_guess = is_guess


class Instance(Protocol):
    """One SearXNG, or the library that takes its place."""

    name: str  # Its engines' health is kept under this name, which must survive a container's restart.
    detects_blocks: bool  # Whether it can always tell an engine that blocks us from one that finds nothing.

    @property
    def is_cooling_down(self) -> bool:
        """Whether it has failed lately, and so should be tried last."""

    async def catalogue(self) -> Catalogue: ...

    async def search(self, form: Mapping[str, str]) -> Reply: ...


class BackendStatus(TypedDict):
    """The backend's fields of the result of `status`."""

    backend: str
    searxng_running: bool
    url: str | None
    docker_available: bool | None


class SearchBackend(Protocol):
    """Where searches go. Starting and stopping a container is left to its supervisor."""

    name: str
    leases: Leases

    @property
    def supervisor(self) -> Supervisor | None:
        """The supervisor of its container, if it has one."""

    def urls(self) -> Sequence[str]:
        """Return every URL at which SearXNG is now expected to answer, without credentials."""

    async def status(self) -> BackendStatus: ...

    def connect(self, session: str, progress: Progress) -> AbstractAsyncContextManager[Sequence[Instance]]:
        """Hold a lease for the session, and yield the instances once they can be asked."""


class Connection(NamedTuple):
    """The instances that one search may ask, their backend's name, and a warning if that is a stand-in."""

    backend: str
    instances: Sequence[Instance]
    warnings: Sequence[Notice] = ()


class BackendSelector:
    """Chooses the configured backend, or the fallback, if there is one, while the container cannot run.

    It chooses on each use, so the daemon starts without waiting for Docker and notices when Docker appears.
    """

    def __init__(self, configured: SearchBackend, fallback: SearchBackend | None = None) -> None:
        self.configured = configured
        self.fallback = fallback
        self.current = configured

    @property
    def name(self) -> str:
        """The name of the backend that searches go to, as far as is known."""
        supervisor = self.current.supervisor
        if self.fallback and supervisor and supervisor.obstacle:
            return self.fallback.name
        return self.current.name

    async def choose(self) -> SearchBackend:
        """Return the backend to hold leases on: the fallback only if Docker does not answer."""
        if self.fallback and not self.current.leases:
            supervisor = self.configured.supervisor
            is_running = bool(supervisor and supervisor.running)  # Then there is no need to ask Docker.
            self._switch(is_running or (await self.configured.status())["docker_available"])
        return self.current

    @asynccontextmanager
    async def connect(self, session: str, progress: Progress) -> AsyncIterator[Connection]:
        """Connect for a search. Use the fallback also while the image is pulled, or if it does not start."""
        backend = await self.choose()
        async with AsyncExitStack() as stack:

            async def connect_to(chosen: SearchBackend, *warnings: Notice) -> Connection:
                instances = await stack.enter_async_context(chosen.connect(session, progress))
                return Connection(chosen.name, instances, warnings)

            supervisor, connection = backend.supervisor, None
            if not (self.fallback and supervisor):
                yield await connect_to(backend)
                return
            if await supervisor.prepare():
                try:
                    connection = await connect_to(backend)
                except Unavailable:
                    if not supervisor.obstacle:  # The operator stopped it while it started.
                        raise
            message = f"the embedded backend answered in place of the container: {supervisor.obstacle}"
            warning = Notice(WarningKind.EMBEDDED_FALLBACK, message)
            yield connection or await connect_to(self.fallback, warning)

    async def status(self) -> BackendStatus:
        """Return the status of the configured backend, under the name of the one in use."""
        status = await self.configured.status()
        self._switch(status["docker_available"])
        status["backend"] = self.name
        return status

    async def stop(self, force: bool, owner: object = None) -> StopOutcome:
        """Stop the container as `Supervisor.stop` does, if the backend in use has one."""
        supervisor = (await self.choose()).supervisor
        return await supervisor.stop(force, owner) if supervisor else StopOutcome(stopped=False, leases=[])

    def require_supervisor(self) -> Supervisor:
        """Return the container's supervisor. Raise Unavailable if the settings allow no container."""
        if self.configured.supervisor:
            return self.configured.supervisor
        if urls := self.configured.urls():
            message = f"there is no container: searches go to {urls[0]}. Unset searxng_url to have one"
            raise Unavailable(message)
        raise Unavailable(
            "there is no container: searches use the embedded backend. To have one, run Docker or Podman, "
            "with the search_backend setting at auto"
        )

    def _switch(self, has_docker: bool | None) -> None:
        if self.fallback and not self.current.leases:  # A lease is valid only with the backend that gave it.
            self.current = self.configured if has_docker else self.fallback


class Failover:
    """Tries instances in order until one succeeds:

    for instance in (failover := Failover(instances, progress)):
        with failover.attempt(instance):
            return await instance.search(form)
    raise failover.error()
    """

    def __init__(self, instances: Sequence[Instance], progress: Progress) -> None:
        self._instances = instances
        self._progress = progress
        self._failures: dict[str, Error] = {}

    def __iter__(self) -> Iterator[Instance]:
        return iter(sorted(self._instances, key=lambda instance: instance.is_cooling_down))

    @contextmanager
    def attempt(self, instance: Instance) -> Iterator[None]:
        """Record and suppress a failure in the block, if another instance might do better."""
        if self._failures:
            self._progress(f"trying the next instance, {instance.name}")
        try:
            yield
        except (SearchFailed, EnginesBlocked, InvalidParams) as error:  # The next may have the named engine.
            if len(self._instances) == 1:
                raise
            self._failures[instance.name] = error

    def error(self) -> Error:
        """Return one error that names the failure of each instance."""
        errors = self._failures.values()
        message = "every instance failed:" + "".join(f"\n{name}: {e}" for name, e in self._failures.items())
        if throttled := [error for error in errors if isinstance(error, Throttled)]:
            soonest = min(throttled, key=lambda error: error.seconds)
            # A pause stops all searches. Make a long one only if no instance can serve them meanwhile.
            if len(throttled) == len(errors) or soonest.seconds <= _BRIEF_PAUSE_SECONDS:
                return Throttled(message, soonest.seconds, is_guess=soonest.is_guess)
            return SearchFailed(message)
        # The parameters are at fault only if every instance says so.
        first = min(errors, key=lambda error: isinstance(error, InvalidParams))
        return type(first)(message, **first.details)
