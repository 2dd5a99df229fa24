"""A real DNS server on loopback."""

from socketserver import ThreadingUDPServer

from dnslib import AAAA, QTYPE, RCODE, RR, A
from dnslib.server import DNSLogger, DNSServer


class _Server(ThreadingUDPServer):
    """dnslib's own server sets SO_REUSEADDR, so Linux may give two tests the same port."""

    daemon_threads = True


class Dns:
    """`names` holds a list of addresses for each successive A query; the last list repeats."""

    def __init__(self):
        self.names = {}
        self.asked = []
        self.ttl = 0
        self._server = DNSServer(self, "127.0.0.1", 0, logger=DNSLogger(logf=lambda _: None), server=_Server)
        self._server.server.serve_forever = lambda serve=self._server.server.serve_forever: serve(0.01)
        self.address = "{}:{}".format(*self._server.server.server_address)
        self._server.start_thread()

    def add(self, name, *addresses):
        self.names[name] = [list(addresses)]

    def resolve(self, request, handler):
        name, reply = str(request.q.qname).lower().rstrip("."), request.reply()
        self.asked.append(name)
        if (rounds := self.names.get(name)) is None:
            reply.header.rcode = RCODE.NXDOMAIN
            return reply
        kind = request.q.qtype
        for address in rounds.pop(0) if kind == QTYPE.A and len(rounds) > 1 else rounds[0]:
            if (":" in address) == (kind == QTYPE.AAAA):
                record = AAAA(address) if kind == QTYPE.AAAA else A(address)
                reply.add_answer(RR(request.q.qname, kind, rdata=record, ttl=self.ttl))
        return reply

    def close(self):
        self._server.stop()
        self._server.server.server_close()
