"""A field's place in a record, and what the settings and its name make of it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from streamart.errors import SettingsError
from streamart.formats.decoder import WILDCARD
from streamart.formats.encoding import Encoding, flag
from streamart.formats.events.fields import names
from streamart.formats.events.fields.names import Role

MAX_NAME_CHARS = 256
_MOST_DOTS = 15
# A path as the kernels see it.
RULE = np.dtype(
    [
        ("hash_seed", "u8"),
        ("depth", "u2"),
        ("role", "u1"),
        ("chosen", "?"),
        ("must_match", "?"),
        ("listed", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, slots=True, eq=False)
class Path:
    name: str = ""  # dotted, as the record spells it
    folded: str = ""  # as settings are compared with it
    hash_seed: int = 0
    depth: int = 0
    role: Role = Role.SKIP
    chosen: bool = False  # named by --fields itself
    must_match: bool = False
    listed: bool = False  # within a list, so a record may hold it many times
    selected: bool = False  # it or a field around it is named by --fields
    excluded: bool = False  # by --ignore-fields, or as the id or the label
    secret: bool = False
    shown: bool = False  # examples may quote its values
    word: str = ""

    def rule(self) -> tuple[int, int, int, bool, bool, bool]:
        return self.hash_seed, self.depth, self.role, self.chosen, self.must_match, self.listed


def fold_path(dotted: str) -> str:
    return ".".join(map(names.folded, dotted.split(".")))


class Paths:
    """Makes each path from its parent. `{"a": {"b": 1}}` and `{"a.b": 1}` have the same one."""

    def __init__(self, encoding: Encoding) -> None:
        self.id, self.label = fold_path(encoding.id_field), fold_path(encoding.label_field)
        self._fields = set(map(fold_path, encoding.fields))
        self._ignored = set(map(fold_path, encoding.ignore_fields))
        self._must_match = set(map(fold_path, encoding.must_match))
        self._text = encoding.text_field and fold_path(encoding.text_field)
        for setting, named in (("must_match", self._must_match), ("text_field", {self._text})):
            if self.id in named or self.label in named:
                raise SettingsError(
                    f"{flag(setting)} names the id or the label, which never reach the bits; "
                    "give --id-field or --label-field another field"
                )
        self.root = Path(selected=not self._fields)
        self.child = lru_cache(maxsize=8192)(self._child)

    def _child(self, parent: Path, step: str | int | None) -> Path:
        """A step is a key, the position of a number in a list, or None for any other item of a list."""
        if step is None:
            return replace(parent, listed=True)
        if isinstance(step, int):
            if parent.role not in (Role.PLAIN, Role.NAME):
                return replace(parent, listed=True)
            return replace(parent, name=f"{parent.name}[{step}]", hash_seed=_hash_seed(parent, f"[{step}]"))
        if names.is_id(step) and not self._is_named(_joined(parent.folded, fold_path(step))):
            # The map is as good as a list. Its keys are hidden, but --must-match still tells them apart.
            item = self._field(parent, step if parent.must_match else WILDCARD)
            return replace(item, name=_joined(parent.name, WILDCARD), listed=True)
        for key in step.split(".", _MOST_DOTS):
            parent = self._field(parent, key)
        return parent

    def _is_named(self, folded: str) -> bool:
        alone = (self.id, self.label, self._text)
        return any(folded in named for named in (alone, self._fields, self._ignored, self._must_match))

    def _field(self, parent: Path, key: str) -> Path:
        folded = _joined(parent.folded, names.folded(key))
        words = names.words_of(key)
        role = names.role_of(words, parent.word)
        chosen = folded in self._fields
        selected = parent.selected or chosen
        reserved = folded in (self.id, self.label)
        must_match = not reserved and (parent.must_match or folded in self._must_match)
        excluded = parent.excluded or reserved or folded in self._ignored
        secret = parent.secret or names.is_secret(words)
        private = secret or role in (Role.SKIP, Role.CONTEXT)
        if folded == self._text:
            role = Role.TEXT
        elif must_match:
            role = Role.CODE
        elif excluded or not selected:
            role = Role.SKIP
        elif chosen and private:
            role = Role.CODE
        elif secret:
            role = Role.SKIP
        elif self._text and role == Role.MESSAGE:
            role = Role.PLAIN
        return Path(
            name=_joined(parent.name, key),
            folded=folded,
            hash_seed=_hash_seed(parent, names.folded(key)),
            depth=min(parent.depth + 1, MAX_NAME_CHARS),
            role=role,
            chosen=chosen,
            must_match=must_match,
            listed=parent.listed,
            selected=selected,
            excluded=excluded,
            secret=secret,
            shown=not private,
            word=words[-1] if words else "",
        )


def _joined(outer: str, key: str) -> str:
    return (f"{outer}.{key}" if outer else key)[:MAX_NAME_CHARS]


def _hash_seed(parent: Path, key: str) -> int:
    return int.from_bytes(blake2b(parent.hash_seed.to_bytes(8) + key.encode(), digest_size=8).digest())
