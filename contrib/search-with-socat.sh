#!/bin/sh
# One search with no client at all. Give it the socket of a running daemon, or of a session.
echo '{"jsonrpc":"2.0","id":1,"method":"search","params":{"query":"sqlite wal checkpoint"}}' | socat -t 60 - UNIX-CONNECT:"${1:?give the path of the socket}"
