"""The limit of --must-match.

Records that differ in such a field get unrelated bits, which overlap only by chance. So the vigilance must be
above any overlap that chance will bring.
"""

from math import comb

from streamart.errors import SettingsError
from streamart.formats.fields.weights import FIELD_BITS, SALTED_BITS
from streamart.model.spec import Encoding, Spec

_ODDS = 10**7
_FEWEST_BITS = FIELD_BITS - 4  # a few fall on the same place


def check_separation(encoding: Encoding) -> None:
    if not encoding.must_match or not isinstance(encoding, Spec):
        return
    width = encoding.width
    sizes = (max(1, min(_FEWEST_BITS, width // 16)), min(SALTED_BITS, (width + 1) // 2))
    chance = max(_chance_overlap(size, width) / size for size in sizes)
    if encoding.vigilance <= chance:
        raise SettingsError(
            f"--must-match cannot keep events apart at vigilance {encoding.vigilance:g} and width {width}, "
            f"where unrelated events match by up to {chance:.2f}; raise --vigilance or --width"
        )


def _chance_overlap(size: int, width: int) -> int:
    """The most bits that two random sets of `size` share, but for one time in _ODDS."""
    ways, rare = 0, comb(width, size) // _ODDS
    for shared in range(size, 0, -1):
        ways += comb(size, shared) * comb(width - size, size - shared)
        if ways > rare:
            return shared
    return 0
