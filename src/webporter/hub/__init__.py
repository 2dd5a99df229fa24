"""The tools of the Hirara hub beyond searching and fetching, which the HTTP gateway serves.

`table` lists the tools, `tool` says what one is, and `service` runs a call in the daemon. Outside this
package, only `gateways.http.hub` and `daemon.hub` import it. The daemon loads it when a tool is
first listed or called.
"""
