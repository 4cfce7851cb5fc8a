"""The ART1 rules by name, and their section of an archive."""

from fractions import Fraction
from typing import Any

import numpy as np

from streamart.engine.archive import Arrays, Meta, section
from streamart.engine.arrays import Flags, Ints, Words, words_for
from streamart.engine.bits import sizes_of
from streamart.engine.rule import MATCH_SCALE, Learned, Matches, Rule
from streamart.errors import SettingsError

_ONE = 1_396_755_360


class _Plain:
    def __init__(self, name: str, width: int, vigilance: float) -> None:
        self.name, self.width, self.vigilance, self.next_id = name, width, vigilance, 0
        self._ratio = Fraction(vigilance).limit_denominator(10**6)
        self._words = np.zeros((0, words_for(width)), np.uint64)
        self._owners = np.zeros(0, np.int64)
        self._members: dict[int, int] = {}
        self._cells: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._members)

    def _scores(self, x: Words) -> tuple[Any, Any, Any]:
        overlap, sizes, size = sizes_of(self._words & x), sizes_of(self._words), int(sizes_of(x[None])[0])
        if self.name == "stable":
            return overlap, np.maximum(sizes, size), -np.arange(len(sizes))
        if self.name == "classic":
            return overlap, np.full(len(sizes), size), overlap / (0.5 + sizes)
        cells = np.array(list(self._cells.values()), np.int64).reshape(len(sizes), 64 * len(x))
        overlap = cells @ np.unpackbits(x.view(np.uint8))
        return overlap, np.full(len(sizes), size * _ONE), overlap / (_ONE // 2 + cells.sum(axis=1))

    def _find(self, x: Words) -> tuple[int, int]:
        overlap, whole, choice = self._scores(x)
        passing = np.flatnonzero(overlap * self._ratio.denominator >= whole * self._ratio.numerator)
        if not x.any() or not len(passing):
            return -1, 0
        best = passing[choice[passing].argmax()]
        return best, (2 * MATCH_SCALE * overlap[best] + whole[best]) // (2 * whole[best])

    def match(self, bits: Words) -> Matches:
        out = Matches(np.full(len(bits), -1), np.zeros(len(bits), np.int64), ~bits.any(axis=1))
        for row, x in enumerate(bits):
            best, out.match[row] = self._find(x)
            if best >= 0:
                out.category[row] = self._owners[best]
                out.settled[row] = self.name == "stable" and self._members[self._owners[best]] == 15
        return out

    def _append(self, x: Words, owner: int) -> None:
        self._words, self._owners = np.vstack([self._words, x]), np.append(self._owners, owner)

    def learn(self, bits: Words, votes: Flags | None = None) -> Learned:
        out = Learned(np.full(len(bits), -1), np.zeros(len(bits), np.int64), np.zeros(len(bits), bool))
        for row in np.flatnonzero(bits.any(axis=1)):
            x = bits[row]
            cells = np.unpackbits(x.view(np.uint8)).astype(np.int64)
            best, out.match[row] = self._find(x)
            if best < 0:
                self._append(x, self.next_id)
                self._members[self.next_id] = 1
                self._cells[self.next_id] = cells * (_ONE if self.name == "damped" else 1)
                out.category[row], out.match[row], out.novel[row] = self.next_id, MATCH_SCALE, True
                self.next_id += 1
                continue
            out.category[row] = owner = int(self._owners[best])
            count = self._members[owner]
            if (votes is not None and not votes[row]) or (self.name == "stable" and count == 15):
                continue
            self._members[owner] += 1
            if self.name == "classic":
                self._words[best] &= x
            elif self.name == "damped":
                self._cells[owner] = self._cells[owner] * (count + cells) // (count + 1)
            else:
                self._cells[owner] += cells
                majority = np.packbits(2 * self._cells[owner] > count + 1).view(np.uint64)
                last = self.templates(np.array([owner]))
                if count + 1 in (3, 7, 15) and majority.any() and (majority != last).any():
                    self._append(majority, owner)
        return out

    def retire(self, categories: Ints) -> None:
        keep = ~np.isin(self._owners, categories)
        self._words, self._owners = self._words[keep], self._owners[keep]
        for category in categories.tolist():
            del self._members[category], self._cells[category]

    def templates(self, categories: Ints) -> Words:
        return self._words[[np.flatnonzero(self._owners == category)[-1] for category in categories]]

    def ranking(self, bits: Words, limit: int) -> tuple[Ints, Ints, Words]:
        overlap, whole, _ = self._scores(bits.reshape(-1))
        match = (2 * MATCH_SCALE * overlap + whole) // np.maximum(2 * whole, 1)
        order = np.argsort(-match, kind="stable")
        order = order[np.sort(np.unique(self._owners[order], return_index=True)[1])][:limit]
        return self._owners[order], match[order], self._words[order]

    def state(self) -> Arrays:
        cells = np.array(list(self._cells.values()), np.int64).reshape(len(self), 64 * words_for(self.width))
        return {
            "next_id": np.array([self.next_id]),
            "words": self._words.copy(),
            "owners": self._owners.copy(),
            "ids": np.array(list(self._members), np.int64),
            "members": np.array(list(self._members.values()), np.int64),
            "cells": cells,
        }

    def restore(self, state: Arrays) -> None:
        self.next_id = int(state["next_id"][0])
        self._words, self._owners = state["words"].copy(), state["owners"].copy()
        self._members = dict(zip(state["ids"].tolist(), state["members"].tolist(), strict=True))
        self._cells = dict(zip(self._members, state["cells"].copy(), strict=True))


def make_rule(name: str, width: int, vigilance: float) -> Rule:
    rule: Any = _Plain(name, width, vigilance)
    return rule  # type: ignore[no-any-return]


def dump_rule(rule: Rule) -> tuple[Meta, Arrays]:
    meta = {"art": {"learning": rule.name, "width": rule.width, "vigilance": rule.vigilance}}
    return meta, {f"art.{key}": array for key, array in rule.state().items()}


def load_rule(meta: Meta, arrays: Arrays) -> Rule:
    if "art" not in meta:
        raise SettingsError("this file holds no ART1 model")
    rule = make_rule(meta["art"]["learning"], meta["art"]["width"], meta["art"]["vigilance"])
    rule.restore(section(arrays, "art"))
    return rule
