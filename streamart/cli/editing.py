"""A model that a command may change: a group's, or one in a file."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Protocol

import numpy as np

from streamart.cli.saved import locked, read_model, replace_model
from streamart.cli.settings import Settings
from streamart.cli.terminal import complain, confirm, counted
from streamart.errors import StreamartError
from streamart.formats.registry import decoder_for
from streamart.inspection.catalog import Entry, entries
from streamart.log.clock import now_ms
from streamart.migration.plan import Plan, is_outdated
from streamart.model.answers import Refused
from streamart.model.fold import Model, Outcome
from streamart.model.journal import NO_SPACE, Record

SHOWN_BEFORE_ASKING = 10


class Editable(Protocol):
    model: Model

    def append(self, record: Record) -> Outcome: ...

    def migrate(self, plan: Plan) -> None: ...


class _File:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.model = read_model(path, settings)
        self.changed = self.migrated = False

    def append(self, record: Record) -> Outcome:
        next_id, self.changed = self.model.rule.next_id, True
        outcome = self.model.apply(self.model.position, record)
        if self.model.rule.next_id != next_id:
            self.model.space = NO_SPACE  # it has used ids that its group knows nothing of
        return outcome

    def migrate(self, plan: Plan) -> None:
        self.migrated = True
        plan.carry_out(self.append, now_ms())


@contextmanager
def opened(settings: Settings, args: Namespace, changing: bool) -> Iterator[Editable]:
    """Only the flag names a file: in the workers' settings, `model` is just where the group began."""
    if (name := vars(args).get("model")) is None:
        from streamart.cli.group import group_model  # a file should not wait for the Kafka client

        with group_model(settings) as follower:
            yield follower
        return
    path = Path(name)
    if changing and path.suffix == ".checkpoint":
        raise StreamartError("A checkpoint must mirror its journal: edit the group, or a copy of the file.")
    # Held through any question too, so that what the user agrees to is what happens.
    with locked(path) if changing else nullcontext():
        file = _File(path, settings)
        yield file
        if file.changed:
            replace_model(path, file.model, settings, file.migrated)


def require_current(model: Model, action: str) -> None:
    """What this release reads into bits or patterns means nothing to the workers of another."""
    if is_outdated(model):
        raise StreamartError(
            f"Cannot {action}: the group's model is from an earlier release. "
            "Upgrade its workers first, or use their release for this command."
        )


def described(model: Model, ids: list[int]) -> list[Entry]:
    return entries(model, decoder_for(model.spec), np.array(ids, np.int64))


def find(model: Model, reference: str) -> int:
    category = (
        int(reference) if reference.isascii() and reference.isdecimal() else model.curation.named(reference)
    )
    if category is None or category not in model.categories:
        retired = category is not None and category < model.rule.next_id
        raise StreamartError(f"There is no category {reference}{': it has retired' if retired else ''}.")
    return category


def ask(model: Model, consequence: str, ids: list[int], args: Namespace) -> None:
    for entry in described(model, ids[:SHOWN_BEFORE_ASKING]):
        complain(f"  {entry.id:>6}  {counted(entry.count, 'event'):>18}  {entry.name or entry.pattern}")
    events = int(model.categories.events[model.categories.find(np.array(ids))[0]].sum())
    confirm(f"{counted(len(ids), 'category')} with {counted(events, 'event')} so far {consequence}", args.yes)


def apply(target: Editable, record: Record, action: str) -> None:
    if isinstance(outcome := target.append(record), Refused):
        raise StreamartError(f"Cannot {action}: {outcome.reason}.")
