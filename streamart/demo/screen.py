"""The demo's summary in the terminal."""

import time

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from streamart.formats.decoder import Decoder
from streamart.inspection.catalog import Entry, by_count, entries
from streamart.worker.observer import SharedModel

NEW_FOR_MS = 4000


def summary(shared: SharedModel | None, decoder: Decoder, footer: str, rows: int) -> RenderableType:
    if shared is None:
        return Text("Starting the worker. The first run compiles its kernels, which takes a moment.")
    with shared.lock:
        model = shared.model
        events, total, labels = model.accepted, len(model.categories), model.gate.labels_seen
        newest = entries(model, decoder, model.categories.ids[::-1][: rows // 3])
        busiest = entries(model, decoder, by_count(model)[: rows - len(newest)])
    headline = Text(
        f"{events:,} events in {total} categories; the gate has learned from {labels:,} labels", "bold"
    )
    return Group(headline, _table("busiest", busiest), _table("newest", newest), Text(f"\n{footer}", "dim"))


def _table(title: str, shown: list[Entry]) -> Table:
    table = Table(box=None, expand=True, padding=(0, 1), caption_justify="left", title=" ")
    table.add_column("id", justify="right", width=4)
    table.add_column("events", justify="right", width=9)
    table.add_column(title, no_wrap=True, ratio=1)
    now = time.time() * 1000
    for entry in shown:
        is_new = entry.first_seen is not None and now - entry.first_seen < NEW_FOR_MS
        table.add_row(
            str(entry.id), f"{entry.count:,}", Text(entry.pattern), style="green" if is_new else None
        )
    return table
