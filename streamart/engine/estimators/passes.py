"""Learning a fixed data set by presenting it again and again."""

from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints, Words
from streamart.engine.rules.rule import NO_CATEGORY, Rule
from streamart.errors import SettingsError


class Pass(NamedTuple):
    number: int  # from 1
    categories: int  # at its end
    founded: int
    changed: int  # rows whose category differs from the pass before; in the first pass, all that got one


class Fit(NamedTuple):
    labels: Ints  # of the last pass
    converged: bool  # the last two passes gave the same assignments; otherwise the cap was reached
    passes: list[Pass]


def pass_numbers(max_passes: int) -> range:
    if not isinstance(max_passes, int | np.integer) or max_passes < 1:
        raise SettingsError(f"the cap on passes must be a whole number of at least 1, not {max_passes!r}")
    return range(1, max_passes + 1)


def fit_passes(rule: Rule, bits: Words, max_passes: int) -> Fit:
    """Teach `rule` all of `bits` until two passes in a row give the same assignments."""
    labels, passes = np.full(len(bits), NO_CATEGORY, np.int64), []
    for number in pass_numbers(max_passes):
        learned = rule.learn(bits, pass_number=number)
        changed = int((learned.category != labels).sum())
        labels = learned.category
        passes.append(Pass(number, len(rule), int(learned.novel.sum()), changed))
        if number > 1 and not changed:
            return Fit(labels, True, passes)
    return Fit(labels, False, passes)
