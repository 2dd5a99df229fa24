"""The only module that talks to Docker or Podman. Its calls block, and raise Unavailable if they fail."""

import hashlib
import io
import math
import os
import re
import tarfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, replace
from http import HTTPStatus
from typing import Any

import docker
import urllib3
from docker.errors import APIError, DockerException, NotFound, StreamParseError
from docker.types import LogConfig, Mount

from webporter.concurrency import Progress
from webporter.container import programs
from webporter.container.programs import Outcome, Program
from webporter.container.spec import CONFIG_FOLDER, ContainerSpec, NoRuntime, RunningContainer
from webporter.errors import Unavailable
from webporter.text import one_line, visible

INSTANCE_LABEL = "webporter.instance"
PROGRAM_LABEL = "webporter.program"  # Its value is the instance too.
_EXPIRY_LABEL = "webporter.expires"
_FINGERPRINT_LABEL = "webporter.fingerprint"
_SECRET_VARIABLE = "SEARXNG_SECRET"
_PORT = 8080
_USER = 977  # The image's own user and group, which its entrypoint does not switch to.
_FILE_MODE = 0o600  # settings.yml may hold the proxy's password.
_CALL_SECONDS = 30
_STOP_SECONDS = 5
_PROGRAM_USER, _TIMER_USER = "65534:65534", "65533:65533"
_KILLED = 137  # The exit code after SIGKILL.


def other_sockets(environment: Mapping[str, str]) -> list[str]:
    """Return the sockets of rootless Docker and Podman, unless the user has chosen a container runtime."""
    if environment.get("DOCKER_HOST") or environment.get("DOCKER_CONTEXT"):
        return []
    runtime = environment.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    paths = [f"{runtime}/docker.sock", f"{runtime}/podman/podman.sock", "/run/podman/podman.sock"]
    return [f"unix://{path}" for path in paths if os.path.exists(path)]


class DockerClient:
    """Manages the containers that carry this webporter instance's labels, and touches no other."""

    def __init__(self, instance: str) -> None:
        self._instance = instance
        self._client: docker.APIClient | None = None

    def image_id(self, image: str) -> str | None:
        with self._api(f"look at {image}") as api, suppress(NotFound):
            return str(api.inspect_image(image)["Id"])
        return None

    def pull(self, image: str, progress: Progress, setting: str) -> None:
        """Pull the image. The SDK's `images.pull` is not used, as it discards progress and errors."""
        progress(f"pulling {image}")
        layers: dict[str, tuple[int, int]] = {}
        reported = 0.0
        with self._api(f"pull {image}", f"check the network and the {setting} setting") as api:
            for event in api.pull(image, stream=True, decode=True):
                # The API has deprecated the second field, but old versions send only that one.
                if failure := (event.get("errorDetail") or {}).get("message") or event.get("error"):
                    raise DockerException(failure)
                if event.get("status") == "Downloading" and (sizes := event.get("progressDetail")):
                    layers[event["id"]] = sizes.get("current", 0), sizes.get("total", 0)
                if layers and time.monotonic() - reported > 2:
                    reported = time.monotonic()
                    done, total = (sum(column) / 1e6 for column in zip(*layers.values(), strict=True))
                    progress(f"pulling {image}: {done:.0f} of {total:.0f} MB")
            api.inspect_image(image)  # The stream may also end early without reporting an error.

    def find_running(self) -> RunningContainer | None:
        with self._api("look for the container") as api:
            return _as_running(self._inspect(api))

    def start(self, spec: ContainerSpec) -> RunningContainer | None:
        """Adopt, restart or recreate the container to match `spec`. Return None if it exits at once."""
        with self._api("start the container", "if a port is taken, set searxng_port to 0") as api:
            image = api.inspect_image(spec.image)
            # The image counts by its id, not its name.
            identity = (image["Id"], _FILE_MODE, *astuple(replace(spec, image="")))
            fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()
            found = self._inspect(api)
            if found and found["Config"]["Labels"].get(_FINGERPRINT_LABEL) != fingerprint:
                api.remove_container(found["Id"], v=True, force=True)
                found = None
            if running := _as_running(found):
                return running
            container = found["Id"] if found else self._create(api, spec, image, fingerprint)
            # Unlike a mount, a copy needs no path on Docker's host and no matching file owner.
            api.put_archive(container, CONFIG_FOLDER, _tar(spec.files))
            api.start(container)
            return _as_running(api.inspect_container(container))

    def stop(self) -> bool:
        """Stop the container, and return whether it was running."""
        with self._api("stop the container") as api:
            found = self._inspect(api)
            if found is None or not found["State"]["Running"]:
                return False
            api.stop(found["Id"], timeout=_STOP_SECONDS)
            return True

    def wait(self, running: RunningContainer) -> None:
        """Return when the container has ended."""
        with self._api("watch the container") as api, suppress(NotFound):
            api.wait(running.id)

    def logs(self, tail: int) -> str | None:
        """Return the end of the log with secrets and passwords masked, or None if there is no container."""
        with self._api("read the container's log") as api:
            if (found := self._inspect(api)) is None:
                return None
            text = visible(api.logs(found["Id"], tail=tail).decode(errors="replace"))
        for variable in found["Config"]["Env"]:  # The secret's file may have changed since the start.
            name, _, value = variable.partition("=")
            if name == _SECRET_VARIABLE:
                text = text.replace(value, "[secret]")
        return re.sub(r"(?<=://)[^\s/@]+@", "[secret]@", text)

    def run_program(self, program: Program, stop: threading.Event) -> Outcome:
        """Run a program in a new container, until it ends, its time is up or `stop` is set."""
        with (
            self._api("run the program", "check the code_images setting") as api,
            ThreadPoolExecutor(1) as thread,
        ):
            created_at, container = int(time.time()), self._create_for_program(api, program)
            try:
                api.start(container)
                process = api.exec_create(
                    container, program.command, user=_PROGRAM_USER, environment=program.variables
                )["Id"]
                started = time.monotonic()
                output = thread.submit(_read_output, api.exec_start(process, stream=True, demux=True), stop)
                timed_out = not stop.wait(program.seconds)
                duration = round(time.monotonic() - started, 3)
                exit_code = None if timed_out else _exit_code(api, process)
                oom_killed = exit_code == _KILLED and _ran_out_of_memory(api, container, created_at)
            finally:
                _remove(api, container)  # This also ends the output.
            stdout, stderr, truncated = output.result()
        return Outcome(stdout, stderr, exit_code, timed_out, oom_killed, duration, truncated)

    def remove_expired_programs(self) -> None:
        """Remove the containers that could not end by themselves, as a daemon died before it started them."""
        with self._api("look for old containers") as api:
            for found in api.containers(all=True, filters={"label": f"{PROGRAM_LABEL}={self._instance}"}):
                if int(found["Labels"][_EXPIRY_LABEL]) < time.time():
                    _remove(api, found["Id"])

    def _create_for_program(self, api: docker.APIClient, program: Program) -> str:
        """Create a container that ends by itself, even if the daemon is killed.

        Its first process only sleeps, and Docker removes the container when that ends. The program runs
        beside it as another user, and so cannot stop or trace it.
        """
        lifetime = math.ceil(program.seconds) + programs.SPARE_SECONDS
        # Docker would make a volume of unlimited size for each that the image declares, so they are covered.
        covered = dict.fromkeys(api.inspect_image(program.image)["Config"].get("Volumes") or (), "ro")
        created = api.create_container(
            program.image,
            entrypoint=["sleep", str(lifetime)],
            labels={PROGRAM_LABEL: self._instance, _EXPIRY_LABEL: str(int(time.time()) + lifetime)},
            user=_TIMER_USER,
            working_dir="/tmp",
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=api.create_host_config(
                auto_remove=True,
                init=False,
                network_mode="none",
                read_only=True,
                tmpfs=covered | {"/tmp": f"size={programs.SCRATCH_BYTES},mode=1777"},
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=programs.MEMORY_BYTES,
                memswap_limit=programs.MEMORY_BYTES,  # It counts memory and swap together.
                nano_cpus=programs.CORES * 10**9,
                pids_limit=programs.MOST_PROCESSES,
                log_config=LogConfig(type="none"),
            ),
        )
        for warning in created.get("Warnings") or ():
            if "discarded" in warning:  # Docker drops a limit that the kernel lacks, and only warns.
                _remove(api, created["Id"])
                raise Unavailable(f"Docker cannot limit a program ({warning}); check `docker info`")
        return str(created["Id"])

    def _inspect(self, api: docker.APIClient) -> dict[str, Any] | None:
        for container in api.containers(all=True, filters={"label": f"{INSTANCE_LABEL}={self._instance}"}):
            with suppress(NotFound):
                return dict(api.inspect_container(container["Id"]))
        return None

    def _create(
        self, api: docker.APIClient, spec: ContainerSpec, image: Mapping[str, Any], fingerprint: str
    ) -> str:
        created = api.create_container(
            spec.image,
            name=f"webporter-searxng-{self._instance}",
            labels={INSTANCE_LABEL: self._instance, _FINGERPRINT_LABEL: fingerprint},
            user=f"{_USER}:{_USER}",
            # By default the server binds to ::, and crashes on a host without IPv6.
            environment={
                _SECRET_VARIABLE: spec.secret,
                "FORCE_OWNERSHIP": "false",
                "GRANIAN_HOST": "0.0.0.0",
                **spec.variables,
            },
            entrypoint=_with_sidecar(spec.sidecar, image["Config"]) if spec.sidecar else None,
            ports=[_PORT],
            use_config_proxy=False,  # Or the SDK adds the proxies of Docker's own config, with passwords.
            host_config=api.create_host_config(
                port_bindings={_PORT: ("127.0.0.1", spec.port or None)},
                mounts=[Mount(inner, outer, "bind", read_only=True) for outer, inner in spec.mounts.items()],
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                log_config=LogConfig(type="json-file", config={"max-size": "5m"}),
            ),
        )
        return str(created["Id"])

    @contextmanager
    def _api(self, purpose: str, remedy: str = "run `webporter doctor`") -> Iterator[docker.APIClient]:
        """Yield the SDK's client, and turn its exceptions into Unavailable."""
        api = self._client = self._client or _connect()
        try:
            yield api
        except (DockerException, StreamParseError, urllib3.exceptions.HTTPError) as error:
            cause = (isinstance(error, APIError) and error.explanation) or error
            raise Unavailable(f"Docker could not {purpose}: {one_line(str(cause))}; {remedy}") from error
        except OSError as error:  # The SDK's HTTP library raises this when the connection fails.
            self._client = None
            raise _no_runtime(error) from error


def _connect() -> docker.APIClient:
    try:
        return docker.from_env(timeout=_CALL_SECONDS).api
    except Exception as error:  # For a damaged context, the SDK raises a plain Exception.
        for url in other_sockets(os.environ):
            with suppress(DockerException):
                return docker.APIClient(url, timeout=_CALL_SECONDS)
        raise _no_runtime(error) from error


def _no_runtime(error: Exception) -> Unavailable:
    problem = (
        "this user may not open Docker's socket. Join the docker group, run rootless Docker or Podman"
        if "Permission denied" in str(error)
        else "no container runtime answers. Start Docker or Podman's socket, point DOCKER_HOST at one"
    )
    return NoRuntime(problem)


def _read_output(
    pieces: Iterable[tuple[bytes | None, bytes | None]], done: threading.Event
) -> tuple[str, str, bool]:
    """Return the start of stdout and of stderr, and whether there was more. Set `done` at their end."""
    streams, total = (bytearray(), bytearray()), 0
    try:
        for pair in pieces:
            for stream, piece in zip(streams, pair, strict=True):
                stream += (piece or b"")[: programs.LONGEST_OUTPUT - len(stream)]
                total += len(piece or b"")
            if total > programs.FLOOD_BYTES:
                done.set()
    finally:
        done.set()
    stdout, stderr = (stream.decode(errors="replace") for stream in streams)
    return stdout, stderr, total > sum(map(len, streams))


def _exit_code(api: docker.APIClient, process: str) -> int | None:
    """Return None if the process is still running."""
    try:
        state = api.exec_inspect(process)
    except NotFound:  # The kernel ended the whole container.
        return _KILLED
    return None if state["Running"] else int(state["ExitCode"])


def _ran_out_of_memory(api: docker.APIClient, container: str, since: int) -> bool:
    """Ask the events, because Docker 20 notes this in a container's state only for its first process."""
    until = int(time.time()) + 1  # The event can come a moment after the exit.
    with closing(api.events(since, until, {"container": container, "event": "oom"})) as events:
        return any(events)


def _remove(api: docker.APIClient, container: str) -> None:
    try:
        api.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):  # It is going by itself.
            raise


def _as_running(container: Mapping[str, Any] | None) -> RunningContainer | None:
    if container is None or not container["State"]["Running"]:
        return None
    network = container["NetworkSettings"]
    published = (network.get("Ports") or {}).get(f"{_PORT}/tcp")
    if not published:
        return None
    addresses = (attached.get("IPAddress") for attached in (network.get("Networks") or {}).values())
    inner_urls = tuple(f"http://{address}:{_PORT}" for address in addresses if address)
    return RunningContainer(container["Id"], f"http://127.0.0.1:{published[0]['HostPort']}", inner_urls)


def _with_sidecar(command: str, image: Mapping[str, Any]) -> list[str]:
    """Return an entrypoint that also runs `command`. The server stays process 1, to get the stop signal."""
    program = [*(image.get("Entrypoint") or ()), *(image.get("Cmd") or ())]
    return ["/bin/sh", "-c", f'{command} & exec "$@"', "sh", *program]


def _tar(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), _FILE_MODE
            entry.uid = entry.gid = _USER
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()
