"""`--format packed`: a value is what `numpy.packbits` gives."""

import numpy as np

from streamart.engine.arrays import NO_LABEL, words_for
from streamart.formats.bit_lists import BitListing
from streamart.formats.columns import NULL, Records, Spans
from streamart.formats.copying import scatter
from streamart.formats.decoder import Events, Rejection
from streamart.formats.header_fields import ids_and_labels
from streamart.formats.screening import screen
from streamart.model.spec import Encoding


def packed_bytes(width: int) -> int:
    return (width + 7) // 8


class PackedDecoder(BitListing):
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._size = packed_bytes(encoding.width)

    def decode(self, records: Records) -> Events:
        values, width = records.values, self._encoding.width
        ids, labels, rejected = ids_and_labels(records, self._encoding)
        misfits = values.length != self._size
        if misfits.any():
            rejected |= {row: self._misfit(values, row) for row in np.flatnonzero(misfits).tolist()}
            rejected |= screen(values)
            values = Spans(values.data, values.start, np.where(misfits, NULL, values.length))

        bits = np.zeros((len(values), words_for(width)), np.uint64)
        rows = bits.view(np.uint8)
        scatter(rows.ravel(), np.arange(0, rows.size, rows.shape[1]), values)
        if width % 8:
            padded = np.flatnonzero(rows[:, self._size - 1] & (0xFF >> width % 8))
            beyond = Rejection("range", f"the last byte has a bit set beyond --width {width}")
            rejected |= dict.fromkeys(padded.tolist(), beyond)
        if rejected:
            bits[list(rejected)], labels[list(rejected)] = 0, NO_LABEL
        return Events(bits, labels, ids, rejected)

    def _misfit(self, values: Spans, row: int) -> Rejection:
        length = int(values.length[row])
        is_json = length > 1 and values.data[values.start[row]] in b"{["
        return Rejection(
            "width",
            f"the value has {length} bytes ({8 * length} bits), but --width {self._encoding.width} "
            f"takes {self._size}" + ("; for JSON, use --format vector" if is_json else ""),
        )

    def _set_bits(self, value: bytes) -> list[int]:
        bits: list[int] = np.unpackbits(np.frombuffer(value, np.uint8)).view(np.bool_).nonzero()[0].tolist()
        return bits
