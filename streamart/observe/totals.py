"""A copy of the model's counts, so that the work on them is done without its lock."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Flags, Ints
from streamart.model.curation import Curation
from streamart.worker.observer import SharedModel


@dataclass(frozen=True, slots=True)
class Totals:
    time: float
    next_id: int
    ids: Ints
    events: Ints
    curation: Curation

    @classmethod
    def take(cls, shared: SharedModel, time: float) -> "Totals":
        with shared.lock:
            model = shared.model
            ids, events = model.categories.ids.copy(), model.categories.events.copy()
            return cls(time, model.rule.next_id, ids, events, copy_of(model.curation))

    def among(self, categories: Iterable[int]) -> Flags:
        return np.isin(self.ids, np.fromiter(categories, np.int64))

    def aligned(self, ids: Ints, values: NDArray[Any]) -> NDArray[Any]:
        return values_for(self.ids, ids, values)


def copy_of(curation: Curation) -> Curation:
    return Curation(dict(curation.tags), list(curation.pinned), dict(curation.merged))


def curated(curation: Curation) -> dict[str, list[int]]:
    """The categories in each state that an edit can put them in."""
    return {
        "named": [category for category, tag in curation.tags.items() if tag.name is not None],
        "muted": [category for category, tag in curation.tags.items() if tag.muted],
        "pinned": curation.pinned,
        "merged": list(curation.merged),
    }


def values_for(wanted: Ints, ids: Ints, values: NDArray[Any]) -> NDArray[Any]:
    """The value of each wanted id, or zero if it is not among the sorted `ids`."""
    if not len(ids):
        return np.zeros(len(wanted), values.dtype)
    rows = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return np.where(ids[rows] == wanted, values[rows], 0)
