"""Signs that a model's settings do not suit its events."""

from typing import NamedTuple

import numpy as np

from streamart.model.categories import NEVER
from streamart.model.fold import Model

# Below these, a model is too new to judge.
MIN_EVENTS = 1000
MIN_CATEGORIES = 20
DEAD_AFTER_MS = 7 * 24 * 3600 * 1000


class Finding(NamedTuple):
    problem: str
    advice: str


PROBLEMS = ("one_takes_all", "mostly_singletons", "mostly_dead")


def findings(model: Model) -> list[Finding]:
    categories, spec = model.categories, model.spec
    counts = categories.events
    if model.accepted < MIN_EVENTS or not counts.any():
        return []
    found = []
    if (share := counts.max() / counts.sum()) >= 0.99:
        advice = f"One category holds {share:.0%} of the events: raise --vigilance above {spec.vigilance}."
        found.append(Finding("one_takes_all", advice))
    if len(categories) < MIN_CATEGORIES:
        return found
    if (share := np.mean(np.maximum(counts, categories.taught) <= 1)) > 0.9:
        culprit = {"text": ", or --mask what varies", "json": ", or name what varies in --ignore-fields"}
        advice = (
            f"{share:.0%} of the categories hold a single event: "
            f"lower --vigilance below {spec.vigilance}{culprit.get(spec.family, '')}."
        )
        found.append(Finding("mostly_singletons", advice))
    # Measured against the stream's own time, so that a saved model does not die on the shelf.
    seen = categories.last_seen
    dead = (seen != NEVER) & (seen < seen.max() - DEAD_AFTER_MS)
    if (share := np.mean(dead)) > 0.5:
        advice = (
            f"{share:.0%} of the categories have had no event for a week: "
            f"lower --max-categories from {spec.max_categories:,}, or retire them."
        )
        found.append(Finding("mostly_dead", advice))
    return found
