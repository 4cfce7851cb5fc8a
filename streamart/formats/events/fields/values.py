"""One record's values in words, for examples and explanations."""

from typing import NamedTuple

import numpy as np

from streamart.formats.decoder import WILDCARD
from streamart.formats.events.fields import nodes, parts, shapes
from streamart.formats.events.fields.flat_records import FlatRecords
from streamart.formats.events.fields.names import Role
from streamart.formats.events.fields.paths import Path
from streamart.formats.events.fields.rendering import masked_pieces

_MAX_TEXT_BYTES = 80


class Value(NamedTuple):
    row: int
    path: Path
    part: int
    number: float
    data: bytes  # as the record has it

    def order(self) -> tuple[int, str]:
        """Puts x2 before x10."""
        return len(self.path.name), self.path.name

    def is_open_message(self) -> bool:
        return self.part == parts.MESSAGE and (self.path.shown or self.path.role == Role.TEXT)

    def text(self) -> str:
        """For someone who holds the record anyway."""
        if self.path.secret or self.part == parts.VARIABLE:
            return WILDCARD
        return self.data[:_MAX_TEXT_BYTES].decode(errors="ignore")

    def masked(self) -> str:
        """For anyone. The settings can make an id count, but that does not make it safe to show."""
        if not self.path.shown or self.part in (parts.VARIABLE, parts.AMOUNT):
            return WILDCARD
        if self.part == parts.NUMBER:
            return f"~{float(f'{self.number:.2g}'):g}" if self.number else "0"
        data = np.frombuffer(bytearray(self.data.strip(b" \t\r\n")[: shapes.MAX_READ_BYTES]), np.uint8)
        if self.path.role == Role.NAME and shapes.is_proper_name(data, 0, len(data)):
            return WILDCARD
        if shapes.survey(data, 0, len(data))[1]:
            return masked_pieces(data.tobytes())
        coded = self.path.role == Role.CODE and len(data) <= parts.LONGEST_CODE
        hidden = shapes.is_variable(data, 0, len(data), parts.LONGEST_CODE if coded else shapes.MOST_DIGITS)
        return WILDCARD if hidden else data.tobytes().decode(errors="ignore")


def values_of(flat: FlatRecords) -> list[Value]:
    values = []
    for row, (start, size, number, _, index, kind, part) in enumerate(flat.nodes.tolist()):
        if kind == nodes.STRING:
            data = flat.data[start : start + size].tobytes()
        elif kind in (nodes.FALSE, nodes.TRUE):
            data = b"true" if kind == nodes.TRUE else b"false"
        elif kind in (nodes.INTEGER, nodes.FLOAT):
            data = b"%.15g" % number
        else:
            continue
        values.append(Value(row, flat.paths[index], part, number, data))
    return values
