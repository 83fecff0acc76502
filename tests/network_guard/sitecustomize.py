"""Loaded by every Python that the tests start: refuse and note connections that leave loopback."""

import os
import sys

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}


def refuse_outside(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in LOOPBACK:
        with open(os.environ["OUTSIDE_CONNECTIONS_LOG"], "a", encoding="utf-8") as log:
            print(host, file=log)
        raise OSError(f"The tests allow no connection to {host}.")


if os.environ.get("OUTSIDE_CONNECTIONS_LOG"):
    sys.addaudithook(refuse_outside)
