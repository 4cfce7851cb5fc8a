"""Signs that a model's settings do not suit its events."""

from typing import NamedTuple

import numpy as np

from streamart.model.categories import NEVER
from streamart.model.fold import Model

# Below these, a model is too new to judge.
MIN_EVENTS = 1000
MIN_CATEGORIES = 20
DEAD_AFTER_MS = 7 * 24 * 3600 * 1000


class Notice(NamedTuple):
    problem: str
    advice: str


PROBLEMS = ("one_takes_all", "mostly_singletons", "mostly_dead")


def health_notices(model: Model) -> list[Notice]:
    categories, spec = model.categories, model.spec
    counts = categories.events
    if model.accepted < MIN_EVENTS or not counts.any():
        return []
    found = []
    if (share := counts.max() / counts.sum()) >= 0.99:
        advice = f"One category holds {share:.0%} of the events: raise --vigilance above {spec.vigilance}."
        found.append(Notice("one_takes_all", advice))
    if len(categories) < MIN_CATEGORIES:
        return found
    if (share := np.mean(np.maximum(counts, categories.taught) <= 1)) > 0.9:
        remedies = filter(
            None, [f"lower --vigilance below {spec.vigilance}", spec.description.against_splits]
        )
        advice = f"{share:.0%} of the categories hold a single event: {', or '.join(remedies)}."
        found.append(Notice("mostly_singletons", advice))
    # Measured against the stream's own time, so that a saved model does not die on the shelf.
    seen = categories.last_seen
    dead = (seen != NEVER) & (seen < seen.max() - DEAD_AFTER_MS)
    if (share := np.mean(dead)) > 0.5:
        advice = (
            f"{share:.0%} of the categories have had no event for a week: "
            f"lower --max-categories from {spec.max_categories:,}, or retire them."
        )
        found.append(Notice("mostly_dead", advice))
    return found
