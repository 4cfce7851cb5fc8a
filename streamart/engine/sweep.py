"""Tries several vigilances on one data set, and picks among them."""

import math
from typing import NamedTuple

import numpy as np

from streamart.engine.agreement import Agreement, agreement
from streamart.engine.arrays import Ints, Words
from streamart.engine.rules import make_rule

# Scores, or logarithms of category counts, that lie this close together count as the same.
SAME_SCORE = 0.005
SAME_COUNT = 0.1


class Trial(NamedTuple):
    vigilance: float
    categories: int
    singletons: int
    largest_share: float
    singleton_share: float  # of the events
    agreement: Agreement | None


def sweep(bits: Words, truth: Ints | None, learning: str, width: int, vigilances: list[float]) -> list[Trial]:
    """One pass each, as in a stream."""
    trials = []
    for vigilance in vigilances:
        categories = make_rule(learning, width, vigilance).learn(bits).category
        sizes = np.bincount(categories[categories >= 0])
        singletons = int((sizes == 1).sum())
        shares = float(sizes.max(initial=0)) / len(bits), singletons / len(bits)
        scores = None if truth is None else agreement(categories, truth)
        trials.append(Trial(vigilance, len(sizes), singletons, *shares, scores))
    return trials


def recommend(trials: list[Trial], default: float) -> tuple[Trial, str]:
    """A trial, and the reason for it. Among equals, the one nearest the format's default wins."""

    def nearest(equals: list[Trial]) -> Trial:
        return min(equals, key=lambda trial: abs(trial.vigilance - default))

    if scores := {trial: sum(trial.agreement) for trial in trials if trial.agreement}:
        best = [trial for trial, score in scores.items() if score >= max(scores.values()) - SAME_SCORE]
        return nearest(best), "it agrees best with the true groups"

    sane = [trial for trial in trials if trial.largest_share < 0.99 and trial.singleton_share < 0.5]
    if not sane:
        return nearest(trials), "no vigilance finds groups here, so check the format's settings first"
    plateaus = [
        [other for other in sane[start:] if abs(math.log(other.categories / trial.categories)) <= SAME_COUNT]
        for start, trial in enumerate(sane)
        if trial.categories
    ]
    widest = max(plateaus, key=lambda plateau: (len(plateau), plateau[0].vigilance), default=[])
    if len(widest) < 2:
        return nearest(sane), "the count never levels off, so this is the nearest usable to the default"
    return nearest(
        widest
    ), f"the count of categories is level from {widest[0].vigilance:g} to {widest[-1].vigilance:g}"
