"""`streamart categories`: look at a model's categories, and edit them."""

import csv
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path

import msgspec
import numpy as np

from streamart.cli.listing import print_categories, state_of, when
from streamart.cli.reading import Source, accepted_batches
from streamart.cli.saved import locked, read_model, write_model
from streamart.cli.settings import Settings
from streamart.cli.terminal import complain, confirm, counted
from streamart.errors import SettingsError, StreamartError
from streamart.formats.registry import decoder_for
from streamart.inspection.catalog import Entry, by_count, entries
from streamart.inspection.health import health_notices
from streamart.model.fold import Model, Outcome, Refused
from streamart.model.journal import NO_SPACE, Edit, Record, Seed
from streamart.output.printable import printable
from streamart.worker.steps.batch import Sampler

MAX_SEED_EXAMPLES = 100
SHOWN_BEFORE_ASKING = 10
Append = Callable[[Record], Outcome]


def run(settings: Settings, args: Namespace) -> int:
    changing = args.action not in ("list", "show", "export")
    with _opened(settings, vars(args).get("model"), changing) as (model, append):
        match args.action:
            case "list":
                _list(model, args)
            case "show":
                _show(_entries(model, [_find(model, args.category)])[0], args.json)
            case "export":
                _export(_entries(model, model.categories.ids.tolist()), args.csv)
            case "seed":
                _seed(model, append, settings, args)
            case _:
                _edit(model, append, args)
    return 0


@contextmanager
def _opened(settings: Settings, file: str | None, changing: bool) -> Iterator[tuple[Model, Append]]:
    """Only the flag names a file: in the workers' settings, `model` is just where the group began."""
    if file is None:
        from streamart.cli.group import group_model  # a file should not wait for the Kafka client

        with group_model(settings) as follower:
            yield follower.model, follower.append
        return
    path = Path(file)

    def append(record: Record) -> Outcome:
        if path.suffix == ".checkpoint":
            raise StreamartError(
                "A checkpoint must mirror its journal: edit the group, or a copy of the file."
            )
        outcome = model.apply(model.position, record)
        if isinstance(record, Seed):
            model.space = NO_SPACE  # it has used ids that its group knows nothing of
        write_model(path, model)
        return outcome

    # Held through any question too, so that what the user agrees to is what happens.
    with locked(path) if changing else nullcontext():
        model = read_model(path, settings)
        yield model, append


def _entries(model: Model, ids: list[int]) -> list[Entry]:
    return entries(model, decoder_for(model.spec), np.array(ids, np.int64))


def _find(model: Model, reference: str) -> int:
    category = int(reference) if reference.isdecimal() else model.curation.named(reference)
    if category is None or category not in model.categories:
        retired = category is not None and category < model.rule.next_id
        raise StreamartError(f"There is no category {reference}{': it has retired' if retired else ''}.")
    return category


def _print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def _list(model: Model, args: Namespace) -> None:
    shown = _entries(model, by_count(model)[: None if args.search else args.top].tolist())
    if args.search:
        wanted = args.search.casefold()
        shown = [each for each in shown if wanted in f"{each.name or ''}\n{each.pattern}".casefold()][
            : args.top
        ]
    if args.json:
        health = [notice._asdict() for notice in health_notices(model)]
        _print_json({"model": model.id, "events": model.accepted, "health": health, "categories": shown})
    else:
        print_categories(model, shown)


def _show(entry: Entry, as_json: bool) -> None:
    if as_json:
        _print_json(entry)
        return
    facts = [
        ("category", str(entry.id)),
        ("name", entry.name),
        ("state", state_of(entry)),
        ("count", f"{entry.count:,}"),
        ("first seen", when(entry.first_seen)),
        ("last seen", when(entry.last_seen)),
        ("pattern", entry.pattern),
        *(("example", example) for example in entry.examples),
    ]
    print("\n".join(f"{title:<12}{printable(text)}" for title, text in facts if text))


def _export(everything: list[Entry], as_csv: bool) -> None:
    if not as_csv:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(everything))
        return
    names = [field.name for field in fields(Entry)]
    # Standard output on Windows would turn the rows' CRLF into CR CR LF.
    writer = csv.writer(sys.stdout, lineterminator="\n" if os.linesep == "\r\n" else "\r\n")
    writer.writerow(names)
    for entry in everything:
        cells = {name: getattr(entry, name) for name in names} | {"examples": " | ".join(entry.examples)}
        cells |= {"first_seen": when(entry.first_seen), "last_seen": when(entry.last_seen)}
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells.values()])


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)


def _ask(model: Model, consequence: str, ids: list[int], args: Namespace) -> None:
    for entry in _entries(model, ids[:SHOWN_BEFORE_ASKING]):
        complain(f"  {entry.id:>6}  {counted(entry.count, 'event'):>18}  {entry.name or entry.pattern}")
    events = int(model.categories.events[model.categories.find(np.array(ids))[0]].sum())
    confirm(f"{counted(len(ids), 'category')} with {counted(events, 'event')} so far {consequence}", args.yes)


def _edit(model: Model, append: Append, args: Namespace) -> None:
    ids = [_find(model, each) for each in ([args.category] if args.action == "name" else args.categories)]
    edit = Edit(args.action, sorted(set(ids)), _now())
    if args.action == "name":
        edit = msgspec.structs.replace(edit, name=args.name or None)
    elif args.action == "merge":
        into = _find(model, args.into) if args.into else ids.pop()
        if not ids:
            raise SettingsError("Name the category to merge into: `streamart categories merge 7 --into 3`.")
        edit = Edit("merge", sorted(set(ids)), edit.time, into=into)
    if reason := model.curation.refusal(edit, model.categories):
        raise StreamartError(f"Cannot {args.action}: {reason}.")
    affected = model.curation.with_merged(ids)
    if edit.into is not None:
        _ask(
            model,
            f"will answer as {model.curation.chain(edit.into)[-1]}; `unmerge` undoes it.",
            affected,
            args,
        )
    elif args.action == "retire":
        _ask(model, "will be forgotten for good; such events will then get new ids.", affected, args)
    _apply(append, edit, args.action)
    target = "" if edit.into is None else f" into {edit.into}"
    if args.json:
        _print_json({"action": args.action, "categories": edit.categories})
    else:
        print(f"Done: {args.action} {' '.join(map(str, edit.categories))}{target}")


def _seed(model: Model, append: Append, settings: Settings, args: Namespace) -> None:
    decoder = decoder_for(model.spec)
    sampler, bits, examples = Sampler(decoder, model.spec), [], []
    with Source(args.file, settings, model.spec) as source:
        for batch in accepted_batches(source, decoder):
            if source.records > MAX_SEED_EXAMPLES:
                raise StreamartError(f"A category is seeded from at most {MAX_SEED_EXAMPLES} examples.")
            bits.append(batch.bits)
            examples += [sampler(batch, row) for row in range(len(batch))]
    if source.status():
        raise StreamartError("Nothing was changed.")
    joined = np.concatenate(bits)
    hit = set(model.curation.resolve(model.rule.match(joined).category).tolist())
    if existing := sorted(
        each for each in hit if each in model.categories and each != model.curation.named(args.name)
    ):
        _ask(model, f"will become {args.name}, as the examples fall there.", existing, args)
    _apply(append, Seed(args.name, joined.tobytes(), examples, _now()), "seed")
    _show(_entries(model, [_find(model, args.name)])[0], args.json)


def _apply(append: Append, record: Record, action: str) -> None:
    if isinstance(outcome := append(record), Refused):
        raise StreamartError(f"Cannot {action}: {outcome.reason}.")


def _now() -> int:
    return int(time.time() * 1000)
