"""A way for reports to reach the runner from an executor that offers none.

A message is one line: an HMAC, a space, and JSON. The key travels only inside the executor's own tasks. Nothing is
parsed before its HMAC is checked, and nothing is ever unpickled.
"""

import hmac
import os
import socket
import socketserver
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from leadline.running.messages import Message, Response, Send, dumps, loads

MAX_MESSAGE_BYTES = 1 << 20
CONNECT_TIMEOUT = 30.0  # seconds for a connection, or for a caller to send its line
LOOPBACK = "127.0.0.1"


class ReportClient(NamedTuple):
    """The worker's end."""

    host: str
    port: int
    key: bytes

    def send(self, message: Message) -> Response:
        line = _seal(self.key, message)
        if len(line) > MAX_MESSAGE_BYTES:
            return Response(
                "invalid value", f"A report or note of {len(line):,} bytes is over the limit of 1 MiB. Send less."
            )
        host = LOOPBACK if self.host == socket.gethostname() else self.host
        with (
            socket.create_connection((host, self.port), CONNECT_TIMEOUT) as connection,
            connection.makefile("rb") as stream,
        ):
            connection.sendall(line)
            connection.settimeout(None)  # the runner may be busy
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            key = self.key + line  # so that the answer is valid for this message alone
            return Response(*_unseal(key, stream.readline(MAX_MESSAGE_BYTES)))

    def is_wanted(self) -> bool:
        return True


class ReportServer:
    """The runner's end. A thread calls it directly. Pickled, it starts to listen and becomes a `ReportClient`."""

    def __init__(self, answer: Send, *, local: bool) -> None:
        self.send = answer
        self._local = local
        self._key = os.urandom(32)
        self._lock = threading.Lock()
        self._server: _Server | None = None
        self._closed = False

    def is_wanted(self) -> bool:
        return not self._closed

    def __reduce__(self) -> tuple[type[ReportClient], tuple[Any, ...]]:
        with self._lock:
            if self._server is None and not self._closed:
                self._server = _Server(LOOPBACK if self._local else "", self._key, self.send)
                threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
            port = self._server.server_address[1] if self._server else 0
            return ReportClient, (socket.gethostname(), port, self._key)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._server:
                self._server.shutdown()
                self._server.server_close()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, host: str, key: bytes, answer: Send) -> None:
        super().__init__((host, 0), socketserver.BaseRequestHandler)
        self._key = key
        self._answer = answer

    def finish_request(self, request: Any, client_address: object) -> None:
        request.settimeout(CONNECT_TIMEOUT)
        with suppress(OSError), request.makefile("rb") as stream:  # a stranger is hung up on
            line = stream.readline(MAX_MESSAGE_BYTES)
            request.sendall(_seal(self._key + line, self._answer(Message(*_unseal(self._key, line)))))


def _seal(key: bytes, message: object) -> bytes:
    body = dumps(message).encode() + b"\n"
    return _signature(key, body) + b" " + body


def _unseal(key: bytes, line: bytes) -> Any:
    signature, _, body = line.partition(b" ")
    if not hmac.compare_digest(signature, _signature(key, body)):
        raise ConnectionError("the message was not signed with this run's key")
    return loads(body)


def _signature(key: bytes, body: bytes) -> bytes:
    return hmac.digest(key, body, "sha256").hex().encode()
