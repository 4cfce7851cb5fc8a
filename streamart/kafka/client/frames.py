"""Fetch responses, taken off the socket in place of kafka-python's own reader."""

import socket
import ssl
import struct
from collections.abc import Callable
from contextlib import suppress

from kafka import errors

from streamart.kafka.codec.batches import MAX_BATCH_BYTES

# A fetch's first batch comes whole whatever its size. The rest is for the partitions' own fields.
MAX_RESPONSE_BYTES = MAX_BATCH_BYTES + 2**20
_TLS_RECORD_BYTES = 2**15
_MAX_LOW_WATER = 2**19  # or a slow link would look like a silent one


class Frame:
    """What the protocol's parser reads from."""

    def __init__(self, view: memoryview) -> None:
        self._view, self._at = view, 0

    def seek(self, at: int) -> None:
        self._at = at

    def read(self, size: int | None = None) -> bytes | memoryview:
        if size is None:
            return self._view[self._at :]
        self._at += size
        return bytes(self._view[self._at - size : self._at])


class FrameReader:
    """Receives straight into one buffer. The library reads 4 KiB at a time and copies all of it six times.

    Only one request is in flight, and its response is decoded before the buffer is used again.
    """

    def __init__(self, link: socket.socket, limit: int, count: Callable[[int], None]) -> None:
        self._link, self._limit, self._count = link, limit, count
        self._buffer = memoryview(bytearray(2**16))
        self._filled = self._size = 0
        self._low_water = 1

    def __call__(self) -> tuple[list[Frame], Exception | None]:
        try:
            while received := self._link.recv_into(self._buffer[self._filled :]):
                self._filled += received
                self._count(received)
                if self._filled < 4:
                    continue
                self._size = size = 4 + struct.unpack_from(">I", self._buffer)[0]
                if size > self._limit:
                    return [], errors.InvalidReceiveError(size)
                if self._filled >= size:
                    self._filled = 0
                    self._wake_at(1)
                    return [Frame(self._buffer[4:size])], None
                if size > len(self._buffer):
                    self._grow(size)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            # TLS may already hold part of what is missing.
            self._wake_at(self._size - self._filled - _TLS_RECORD_BYTES if self._filled >= 4 else 1)
            return [], None
        except OSError as error:
            return [], errors.KafkaConnectionError(error)
        return [], errors.KafkaConnectionError("socket disconnected")

    def _wake_at(self, waiting: int) -> None:
        """Each turn of the library's event loop costs as much as receiving half a megabyte."""
        if waiting > 1 or self._low_water > 1:
            with suppress(OSError):  # not every system has the option
                # A mark near the buffer's size might never be reached.
                most = self._link.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 4
                self._low_water = max(min(waiting, most, _MAX_LOW_WATER), 1)
                self._link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, self._low_water)

    def _grow(self, size: int) -> None:
        grown = memoryview(bytearray(size + size // 4))
        grown[: self._filled] = self._buffer[: self._filled]
        self._buffer = grown
