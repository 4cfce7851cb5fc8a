"""`streamart categorize`: a file's assignments, with no broker."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from streamart.cli.listing import print_categories
from streamart.cli.reading import Source
from streamart.cli.saved import baseline, read_model, write_model
from streamart.cli.settings import Settings
from streamart.errors import SettingsError
from streamart.inspection.catalog import by_count, entries
from streamart.model.fold import Model
from streamart.output.assignments import Assignments, as_json
from streamart.worker.offline import Offline


def answers(source: Source, offline: Offline) -> Iterator[Assignments]:
    for chunk in source:
        assignments, rejected = offline.answer(chunk.records)
        source.report(chunk, rejected)
        yield assignments


def _add_counts(model: Model, earlier: Model) -> None:
    """The summary is of this file alone, but a saved model counts all that it has seen."""
    rows, live = model.categories.find(earlier.categories.ids)
    model.categories.events[rows] += earlier.categories.events[live]
    model.accepted += earlier.accepted


def run(settings: Settings, args: Namespace) -> int:
    initial = baseline(settings.model, settings) if settings.model else None
    if settings.frozen and initial is None:
        raise SettingsError("--frozen needs a baseline: give --model FILE, as saved by `streamart fit`.")
    args.summary |= args.top is not None
    # Assignments that scroll by on the terminal show progress well enough, and would tear a bar.
    progress = args.summary or not sys.stdout.isatty()
    with Source(args.file, settings, initial.spec if initial else None, progress) as source:
        offline = Offline(source.spec, initial, settings.frozen, settings.raw_examples)
        try:
            for assignments in answers(source, offline):
                if not args.summary:
                    sys.stdout.buffer.write(as_json(assignments, newline=True).data.data)
                    sys.stdout.buffer.flush()
        except KeyboardInterrupt:
            # It is how `tail -f app.log | streamart categorize --summary` ends.
            if not args.summary or args.save:
                raise
    model = offline.finish()
    if args.summary:
        print_categories(model, entries(model, offline.decoder, by_count(model)[: args.top]))
    if args.save:
        if settings.model:
            _add_counts(model, read_model(settings.model, settings))
        write_model(args.save, model)
    return source.status()
