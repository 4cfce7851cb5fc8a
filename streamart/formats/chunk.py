"""A piece of an input file."""

from typing import NamedTuple

from streamart.engine.arrays import Ints
from streamart.formats.columns import Records
from streamart.formats.decoder import Rejection


class Chunk(NamedTuple):
    records: Records  # `offset` is the record's number from 0: bad records count, blank lines do not
    lines: Ints  # where each record starts, from 1
    rejected: dict[int, Rejection]  # rows that could not be read; their value is null
    bytes_read: int  # of the whole stream so far
