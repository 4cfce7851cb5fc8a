"""Kafka's four compression codecs, with a limit on what comes out."""

import struct
import zlib
from collections.abc import Callable, Iterator

import cramjam
import lz4.frame
import zstandard

from streamart.errors import DamagedError

_XERIAL_MAGIC = b"\x82SNAPPY\x00"
_XERIAL_HEADER_BYTES = 16
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_STEP = 256 * 1024


class TooLarge(Exception):
    """The data is well-formed so far, but past the limit."""


class Inflater:
    """For one thread at a time. Making a zstd context costs more than inflating a small batch."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._zstd_context = zstandard.ZstdDecompressor()
        self._codecs: dict[int, Callable[[memoryview], Iterator[bytes]]] = {
            1: self._gzip,
            2: self._snappy,
            3: self._lz4,
            4: self._zstd,
        }

    def inflate(self, codec: int, data: memoryview, out: bytearray) -> None:
        """Append to `out`. Stops within a step of the limit."""
        if codec not in self._codecs:
            raise DamagedError(f"compression codec {codec} is unknown")
        most = len(out) + self._limit
        try:
            for part in self._codecs[codec](data):
                if len(out) + len(part) > most:
                    raise TooLarge
                out += part
        # The lz4 package raises RuntimeError.
        except (
            zlib.error,
            struct.error,
            cramjam.DecompressionError,
            RuntimeError,
            zstandard.ZstdError,
        ) as error:
            raise DamagedError(f"it does not decompress ({error})") from error

    def _gzip(self, data: memoryview) -> Iterator[bytes]:
        rest = bytes(data)
        while rest:
            member = zlib.decompressobj(_GZIP_WINDOW)
            while not member.eof and (part := member.decompress(rest, _STEP)):
                rest = member.unconsumed_tail
                yield part
            rest = member.unused_data

    def _snappy(self, data: memoryview) -> Iterator[bytes]:
        """The Java client writes sized blocks behind a header; librdkafka writes one bare block."""
        if data[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
            yield self._snappy_block(data)
            return
        at = _XERIAL_HEADER_BYTES
        while at < len(data):
            (size,) = struct.unpack_from(">I", data, at)
            yield self._snappy_block(data[at + 4 : at + 4 + size])
            at += 4 + size

    def _snappy_block(self, block: memoryview) -> bytes:
        if cramjam.snappy.decompress_raw_len(block) > self._limit:
            raise TooLarge
        return bytes(cramjam.snappy.decompress_raw(block))

    def _lz4(self, data: memoryview) -> Iterator[bytes]:
        context = lz4.frame.create_decompression_context()
        while True:
            part, used, finished = lz4.frame.decompress_chunk(context, data, max_length=_STEP)
            data = data[used:]
            yield part
            if (finished and not data) or not (used or part):
                return

    def _zstd(self, data: memoryview) -> Iterator[bytes]:
        reader = self._zstd_context.stream_reader(data, read_across_frames=True)
        while part := reader.read(_STEP):
            yield part
