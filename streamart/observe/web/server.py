"""A small HTTP server whose clients can hold only so many threads, bytes and seconds."""

import errno
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from ipaddress import ip_address
from socketserver import ThreadingTCPServer
from threading import BoundedSemaphore, Lock
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from streamart.errors import StreamartError

MAX_CONNECTIONS = 32
MAX_CONNECTION_SECONDS = 10.0
MAX_REQUEST_BYTES = 32_768
_ON_EVERY_REPLY = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
}
logger = logging.getLogger(__name__)


class Request(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Message


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str
    headers: tuple[tuple[str, str], ...] = ()


def plain(status: HTTPStatus, sentence: str) -> Reply:
    return Reply(status, f"{sentence}\n".encode(), "text/plain; charset=utf-8")


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, answer: Callable[[Request], Reply]) -> None:
        self.answer = answer
        self._deadlines: dict[socket.socket, float] = {}  # the oldest first
        self._lock = Lock()
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
            self.address_family, address = found[0][0], str(found[0][4][0])
            super().__init__((address, port), _Handler)
        except (OSError, UnicodeError) as error:
            raise StreamartError(_cannot_listen(host, port, error)) from error
        self.address = ip_address(address)

    @property
    def url(self) -> str:
        """One that works on this machine."""
        address = self.address
        if address.version == 6:
            return f"http://[{'::1' if address.is_unspecified else address}]:{self.server_address[1]}"
        return f"http://{'127.0.0.1' if address.is_unspecified else address}:{self.server_address[1]}"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        # The oldest makes room. Refusing the newest would let idle clients lock a health probe out.
        with self._lock:
            if len(self._deadlines) >= MAX_CONNECTIONS:
                self._hang_up(next(iter(self._deadlines)))
            self._deadlines[request] = time.monotonic() + MAX_CONNECTION_SECONDS
        return True

    def service_actions(self) -> None:
        with self._lock:
            for connection in [each for each, due in self._deadlines.items() if due < time.monotonic()]:
                self._hang_up(connection)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._deadlines.pop(request, None)
        super().shutdown_request(request)

    def _hang_up(self, connection: socket.socket) -> None:
        del self._deadlines[connection]
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def _cannot_listen(host: str, port: int, error: OSError | UnicodeError) -> str:
    if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        return f"Port {port} on {host} is in use: choose another with --metrics-port, or 0 for any free one."
    reason = error.strerror if isinstance(error, OSError) else "not a host name"
    return f"Cannot listen on port {port} of {host} ({reason}): check --metrics-host and --metrics-port."


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def handle(self) -> None:
        """One request a connection. No path takes a body, so none is read."""
        with suppress(OSError):
            head = bytearray()
            while line := self.rfile.readline(MAX_REQUEST_BYTES + 1 - len(head)):
                head += line
                if len(head) > MAX_REQUEST_BYTES:
                    self.wfile.write(b"HTTP/1.0 431 Request Header Fields Too Large\r\n\r\n")
                    return
                if line in (b"\r\n", b"\n"):
                    self.rfile.close()
                    self.rfile = BytesIO(head)
                    self.handle_one_request()
                    return

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        try:
            reply = self.server.answer(Request(path, dict(parse_qsl(query)), self.headers))
        except Exception:
            logger.exception("Could not answer an HTTP request")
            reply = plain(HTTPStatus.INTERNAL_SERVER_ERROR, "This request failed. The worker's log says why.")
        self.send_response_only(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
        for name, value in (*headers.items(), *_ON_EVERY_REPLY.items(), *reply.headers):
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: someone may have put the token in an address."""


MAX_WAITING = 16
MAX_REST_SECONDS = 0.25
_BUSY = plain(HTTPStatus.SERVICE_UNAVAILABLE, "Too many requests are waiting: try again in a moment.")


class RateLimiter:
    """One request at a time, each followed by a rest as long as its work."""

    def __init__(self) -> None:
        self._queue = BoundedSemaphore(MAX_WAITING)
        self._turn = Lock()
        self._rested = 0.0

    def admit(self, work: Callable[[], Reply]) -> Reply:
        if not self._queue.acquire(blocking=False):
            return _BUSY
        try:
            return self._take_turn(work) if self._turn.acquire(timeout=MAX_CONNECTION_SECONDS / 2) else _BUSY
        finally:
            self._queue.release()

    def _take_turn(self, work: Callable[[], Reply]) -> Reply:
        time.sleep(max(0, self._rested - time.monotonic()))
        began = time.thread_time()
        try:
            return work()
        finally:
            self._rested = time.monotonic() + min(time.thread_time() - began, MAX_REST_SECONDS)
            self._turn.release()
