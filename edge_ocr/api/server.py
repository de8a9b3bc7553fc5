"""Serves an app beside the main thread."""

import logging
import socket
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from edge_ocr.errors import EdgeOcrError

log = logging.getLogger(__name__)

_IP_FREEBIND = 15
# With those in the backlog, well within the 1,024 files that a process may usually have open.
MOST_CONNECTIONS, _BACKLOG = 256, 128


class _BoundedListener(socket.socket):
    """Connections that are never closed must not use up the files that the database and cameras need.

    uvicorn's own limit only answers 503, keeps silent connections, and counts none in its TLS handshake.
    """

    def __init__(self, family: socket.AddressFamily) -> None:
        # asyncio turns off Nagle's algorithm, and so a 40 ms stall in a reply, only if the protocol is named.
        super().__init__(family, proto=socket.IPPROTO_TCP)
        self._clients: dict[socket.socket, str] = {}
        self._has_warned = False

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        self._clients = {other: host for other, host in self._clients.items() if other.fileno() != -1}
        if len(self._clients) >= MOST_CONNECTIONS:
            self._make_room()
        self._clients[connection] = address[0]
        return connection, address

    def _make_room(self) -> None:
        """The client with the most connections loses its oldest, so that it cannot lock others out."""
        ((busiest, count),) = Counter(self._clients.values()).most_common(1)
        oldest = next(connection for connection, host in self._clients.items() if host == busiest)
        del self._clients[oldest]
        with suppress(OSError):
            oldest.shutdown(socket.SHUT_RDWR)  # Its owner, asyncio, then closes it.
        if not self._has_warned:
            self._has_warned = True
            log.warning("%s holds %d connections; its oldest are closed to make room", busiest, count)


def listen(host: str, port: int, beside: socket.socket | None = None) -> socket.socket:
    """`beside` is our own listener on the same port, which keeps its address if `host` is a wildcard."""
    listener = _BoundedListener(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if beside:
            for sharer in (beside, listener):
                sharer.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            if sys.platform == "linux":
                # After a power cut the unit may be up before its switch, and so before its own address.
                listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise EdgeOcrError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    return listener


@contextmanager
def serving_on(app: ASGIApp, listener: socket.socket, tls: tuple[Path, Path] | None = None) -> Iterator[str]:
    """Gives the app's URL. `tls` is a certificate and its key."""
    certificate, key = tls or (None, None)
    config = uvicorn.Config(
        app,
        log_level="error",
        loop="asyncio",  # uvloop would accept connections behind the listener's back.
        backlog=_BACKLOG,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        # Given none, OpenSSL would wait at the terminal for an encrypted key's passphrase.
        ssl_keyfile_password="none",
    )
    with listener:
        try:
            config.load()
        except OSError as error:
            raise EdgeOcrError(f"cannot use {certificate} and {key} for TLS: {error}") from error
        host, port, *_ = listener.getsockname()
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(app: ASGIApp, host: str, port: int) -> Iterator[str]:
    """For this machine only: `host` is a loopback address. Port 0 takes any free one."""
    # Checking the Host header keeps out a web page whose name has been pointed at 127.0.0.1.
    with serving_on(TrustedHostMiddleware(app, ["localhost", host]), listen(host, port)) as url:
        yield url
