"""The one container for all that is stored: a JSON header and named arrays, compressed and checksummed.

    magic (8 bytes) | format version (u32) | CRC-32 of version and body (u32) | body
    body = zstd( header length (u64) | header | each array's bytes, in the header's order )

Numbers are little-endian. Later versions keep the first three fields, so that damage is never taken
for a newer format.
"""

import json
import os
import secrets
import struct
import zlib
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import zstandard
from numpy.typing import NDArray

from streamart.errors import DamagedError, NewerFormatError

Meta: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]

MAGIC = b"STRMART\n"
VERSION = 1
_PREFIX = struct.Struct("<8sII")


def dumps(meta: Meta, arrays: Arrays) -> bytes:
    stored = {name: np.asarray(a, a.dtype.newbyteorder("<"), order="C") for name, a in sorted(arrays.items())}
    for name, array in stored.items():
        if array.dtype.kind not in "biuf":
            raise TypeError(f"only numbers can be stored, but {name} holds {array.dtype}")
    layout = [(name, array.dtype.str, array.shape) for name, array in stored.items()]
    header = json.dumps({"meta": meta, "arrays": layout}, sort_keys=True).encode()
    parts = [len(header).to_bytes(8, "little"), header, *(array.tobytes() for array in stored.values())]
    body = zstandard.compress(b"".join(parts), level=1)
    return _PREFIX.pack(MAGIC, VERSION, _checksum(VERSION, body)) + body


def loads(data: bytes) -> tuple[Meta, Arrays]:
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise DamagedError("the data was not written by streamart")
    if len(data) < _PREFIX.size:
        raise DamagedError("the data is cut short")
    _, version, checksum = _PREFIX.unpack_from(data)
    body = data[_PREFIX.size :]
    if checksum != _checksum(version, body):
        raise DamagedError("the data is cut short or damaged: its checksum does not match")
    if version > VERSION:
        raise NewerFormatError(
            f"the data is in format {version}, but this release reads up to {VERSION}; upgrade streamart"
        )
    try:
        return _parse(zstandard.decompress(body))
    except (zstandard.ZstdError, ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"the data is malformed: {error}") from error


def section(arrays: Arrays, name: str) -> Arrays:
    """The arrays stored as `name.key`, by key."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """After a crash at any point, `path` holds either all of `data` or what it held before."""
    target = Path(path)
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":
        directory = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


def _checksum(version: int, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(version.to_bytes(4, "little")))


def _parse(payload: bytes) -> tuple[Meta, Arrays]:
    position = 8 + int.from_bytes(payload[:8], "little")
    header = json.loads(payload[8:position])
    arrays = {}
    for name, dtype, shape in header["arrays"]:
        array = np.frombuffer(payload, dtype, int(np.prod(shape)), position)
        arrays[name] = array.astype(array.dtype.newbyteorder("=")).reshape(shape)
        position += array.nbytes
    return header["meta"], arrays
