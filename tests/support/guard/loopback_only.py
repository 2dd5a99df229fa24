"""Refuses, and records, any connection or DNS query of this process that would leave loopback."""

import os
import sys
from importlib.machinery import PathFinder
from ipaddress import ip_address
from urllib.parse import urlsplit

RECORD_VARIABLE = "LOOPBACK_ONLY_RECORD"


class LeftLoopback(RuntimeError):
    pass


def install():
    sys.addaudithook(_audit)
    # These open their sockets in native code, where no audit event fires.
    for name, guard in {"pycares": _guard_cares, "ddgs.http_client": _guard_ddgs}.items():
        if name in sys.modules:
            guard(sys.modules[name])
        else:
            sys.meta_path.insert(0, _WatchFor(name, guard))


def is_loopback(host):
    try:
        address = ip_address(host)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _refuse(what):
    # The code under test may swallow the exception, or run in another process. The record fails the test.
    with open(os.environ[RECORD_VARIABLE], "a") as record:
        print(what, file=record)
    raise LeftLoopback(what)


def _audit(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if isinstance(args[1], tuple) and not is_loopback(args[1][0]):
            _refuse(f"{event} {args[1]}")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        if args[0] is not None and not is_loopback(args[0]):
            _refuse(f"{event} {args[0]}")
    elif event in ("socket.gethostbyaddr", "socket.getnameinfo"):
        _refuse(f"{event} {args[0]}")


class _WatchFor:
    """Guards a module once it is imported. Importing it early would slow clients."""

    def __init__(self, name, guard):
        self._name, self._guard = name, guard

    def find_spec(self, name, path, target=None):
        if name != self._name or (spec := PathFinder.find_spec(name, path)) is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_guard(module):
            execute(module)
            self._guard(module)

        spec.loader.exec_module = execute_and_guard
        return spec


def _guard_ddgs(module):
    """Every request of ddgs passes here. A redirect or a variable's proxy would take it elsewhere."""
    request, make_client = module.HttpClient.request, module.primp.Client

    def guarded_request(client, method, url, **options):
        if not is_loopback(urlsplit(client.client.proxy or url).hostname):
            _refuse(f"ddgs {method} {url}")
        return request(client, method, url, **options)

    def plain_client(**options):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
        return make_client(**options | {"follow_redirects": False})

    module.HttpClient.request, module.primp.Client = guarded_request, plain_client


def _guard_cares(pycares):
    for method in ("getaddrinfo", "gethostbyaddr", "getnameinfo", "query", "search"):
        setattr(pycares.Channel, method, _guarded(getattr(pycares.Channel, method)))


def _guarded(method):
    def ask(channel, name, *args, **kwargs):
        if not getattr(channel, "asks_loopback", None):
            # A server is written with its port. The system's own may forward, even on loopback.
            hosts_and_ports = [server.rpartition(":") for server in channel.servers]
            if not all(is_loopback(host.strip("[]")) and port != "53" for host, _, port in hosts_and_ports):
                _refuse(f"DNS query for {name} to {channel.servers}")
            channel.asks_loopback = True
        return method(channel, name, *args, **kwargs)

    return ask
