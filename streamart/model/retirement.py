"""Which categories make room when a model is full."""

import numpy as np

from streamart.engine.arrays import Ints
from streamart.model.categories import Categories
from streamart.model.curation import Curation

# With fewer events than this a category is young.
ESTABLISHED_EVENTS = 15
YOUNG_SHARE_OF_ROOM = 5


def surplus(categories: Categories, curation: Curation, room: int) -> Ints:
    """The longest idle, young ones first while they hold over a fifth of the room.

    So a flood of noise evicts noise, and yet a full model has room for newcomers to grow.
    """
    excess = len(categories) - room
    young = np.maximum(categories.events, categories.taught) < ESTABLISHED_EVENTS
    # Someone cared enough to name, mute or merge into these, so they are not noise.
    young[categories.find(np.array([*curation.tags, *curation.merged.values()], np.int64))[0]] = False
    free = np.ones(len(categories), bool)
    free[categories.find(np.array(curation.protected(), np.int64))[0]] = False

    idlest = np.argsort(categories.touched, kind="stable")
    idlest = idlest[free[idlest]]
    idlest_young = idlest[young[idlest]]
    first = idlest_young[: max(0, min(excess, len(idlest_young) - room // YOUNG_SHARE_OF_ROOM))]
    free[first] = False
    then = idlest[free[idlest]][: excess - len(first)]
    return categories.ids.take(np.concatenate([first, then]))
