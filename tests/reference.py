"""The rules as they are defined: unpacked, one row at a time, every template compared. Slow on purpose."""

from fractions import Fraction

import numpy as np

# The unit of a damped weight. Each update rounds to the nearest whole number.
ONE = 1_396_755_360


class Reference:
    def __init__(self, vigilance):
        self.vigilance = Fraction(vigilance).limit_denominator(10**6)
        self.templates = []  # (category, weights), oldest first
        self.members = {}
        self.next_id = 0

    def passes(self, overlap, whole):
        return int(overlap) * self.vigilance.denominator >= int(whole) * self.vigilance.numerator

    def match(self, x):
        """The category, the match out of 10,000, and whether the row is settled."""
        x = np.asarray(x, np.int64)
        winner = self.search(x) if x.any() else None
        if winner is None:
            return -1, 0, not x.any()
        category, overlap, whole = winner
        return category, (20_000 * int(overlap) + int(whole)) // (2 * int(whole)), self.full(category)

    def learn(self, x, votes=True, pass_number=None):
        """The category, the match out of 10,000, and whether the row founded it."""
        x = np.asarray(x, np.int64)
        category, match, settled = self.match(x)
        if category < 0 and not settled:
            self.templates.append((self.next_id, x * self.unit))
            self.members[self.next_id] = [x]
            self.next_id += 1
            return self.next_id - 1, 10_000, True
        if votes and not settled:
            self.update(category, x, pass_number or len(self.members[category]))
            self.members[category].append(x)
        return category, match, False

    def retire(self, categories):
        self.templates = [(category, w) for category, w in self.templates if category not in categories]
        for category in categories:
            del self.members[category]

    def latest(self, category):
        return next(w for owner, w in reversed(self.templates) if owner == category)


class Stable(Reference):
    unit = 1

    def search(self, x):
        size = x.sum()
        for category, w in self.templates:
            overlap = x @ w
            if self.passes(overlap, size) and self.passes(overlap, w.sum()):
                return category, overlap, max(size, w.sum())
        return None

    def full(self, category):
        return len(self.members[category]) == 15

    def update(self, category, x, n):
        members = [*self.members[category], x]
        if len(members) in (3, 7, 15):
            majority = (2 * sum(members) > len(members)).astype(np.int64)
            if majority.any() and (majority != self.latest(category)).any():
                self.templates.append((category, majority))


class Classic(Reference):
    unit = 1

    def search(self, x):
        whole = x.sum() * self.unit
        passing = [(category, w) for category, w in self.templates if self.passes(x @ w, whole)]
        if not passing:
            return None
        category, w = max(passing, key=lambda t: Fraction(2 * int(x @ t[1]), self.unit + 2 * int(t[1].sum())))
        return category, x @ w, whole

    def full(self, category):
        return False

    def update(self, category, x, n):
        self.latest(category)[:] &= x


class Damped(Classic):
    unit = ONE

    def update(self, category, x, n):
        w = self.latest(category)
        w[:] = (n * w + x * w + (n + 1) // 2) // (n + 1)


REFERENCES = {"stable": Stable, "classic": Classic, "damped": Damped}


def sequential_ids(X, vigilance, learning):
    """The category of each 0/1 row on arrival; -1 for a row with no set bit."""
    reference = REFERENCES[learning](vigilance)
    return np.array([reference.learn(x)[0] for x in X], np.int64)


def stable_ids(X, vigilance):
    return sequential_ids(X, vigilance, "stable")


def gate_scores(X, labels, rule):
    """Each row's score just before its label (0, 1, or -1 for none) is learned. Adaline's are millionths."""
    X = np.asarray(X, np.int64)
    weights, bias, scores = np.zeros(X.shape[1], np.int64), 0, []
    for x, label in zip(X, map(int, labels), strict=True):
        score, size = bias + int(x @ weights), int(x.sum())
        scores.append(score)
        if label < 0:
            continue
        target = 2 * label - 1
        step = label - (score > 0)
        if rule == "margin" and abs(score) <= size / 4:
            step = target
        if rule == "adaline":
            step = int(Fraction(target * 1_000_000 - score, 2 * (size + 1)))
        weights += step * x
        bias += step
    return np.array(scores, np.int64)
