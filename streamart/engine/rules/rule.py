"""What every ART1 learning rule offers."""

from typing import Any, ClassVar, NamedTuple, Protocol

from numpy.typing import NDArray

from streamart.engine.arrays import Flags, Ints, Words

NO_CATEGORY = -1
# A match is an integer out of MATCH_SCALE, so that every CPU agrees on it.
MATCH_SCALE = 10_000


class Matches(NamedTuple):
    category: Ints
    match: Ints  # 0 without a category
    settled: Flags  # learning this input would change nothing, now or later


class Learned(NamedTuple):
    category: Ints
    match: Ints  # MATCH_SCALE for a founder
    novel: Flags


class Rule(Protocol):
    """A set of categories and the way it learns. Results do not depend on how input is cut into calls."""

    name: ClassVar[str]
    width: int
    vigilance: float
    next_id: int  # may be raised, to skip ids that were handed out elsewhere

    def __len__(self) -> int:
        """The number of categories that have not retired."""

    def match(self, bits: Words) -> Matches:
        """Answer without learning. An input with no set bit is settled."""

    def learn(self, bits: Words, votes: Flags | None = None, pass_number: int = 0) -> Learned:
        """Answer and learn in order. A row that does not vote changes no category, but may found one.

        The damped rule slows down with `pass_number`, or without one with a category's member count.
        """

    def ids(self) -> Ints:
        """The categories that have not retired, ascending."""

    def retire(self, categories: Ints) -> None:
        """Forget these categories and free their room. Their ids are not used again."""

    def templates(self, categories: Ints) -> Words:
        """The latest template of each category."""

    def ranking(self, bits: Words, limit: int) -> tuple[Ints, Ints, Words]:
        """For one row, the categories that match best, passing or not: ids, matches, nearest templates."""

    def state(self) -> dict[str, NDArray[Any]]:
        """All that was learned. Equal histories give equal bytes, across a `restore` too."""

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        """Take over a `state`, on a rule that has learned nothing."""
