"""Reads the file that a command was given, and reports its bad lines."""

import io
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

from streamart.cli.settings import Settings
from streamart.cli.terminal import complain, counted
from streamart.errors import SettingsError, StreamartError
from streamart.formats.decoder import Decoder, Rejection
from streamart.formats.encoding import MAX_WIDTH, flag
from streamart.formats.files.chunk import Chunk
from streamart.formats.registry import FORMAT_NAMES, format_named
from streamart.formats.stopping import Stopped, is_stoppable, stoppable
from streamart.model.spec import Spec
from streamart.records.columns import Spans
from streamart.worker.steps.batch import Batch

_NAME_FIELDS = {"fields", "text_field", "must_match", "id_field", "label_field"}
_BYTES_TO_LOOK_AT = 2**18
_CHUNKS_TO_LOOK_AT = 10
_FIRST_BAD_LINES = 20
_PROGRESS_FROM_BYTES = 4 * 2**20
# `timeout` and `uv run` can deliver one signal twice.
_SAME_SIGNAL_SECONDS = 1.0


class Stop:
    """While it is entered, Ctrl-C and SIGTERM end the input, and the work in hand is finished.

    A later signal interrupts wherever the command is, for one that is stuck on its output.
    """

    def __init__(self) -> None:
        self.status = 0  # after a signal, what a shell gives for it
        self._asked_at = 0.0
        self._handlers = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) != signal.SIG_IGN:
                    self._handlers.callback(signal.signal, number, signal.signal(number, self._on_signal))
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        self._handlers.close()
        return isinstance(error, Stopped)

    def _on_signal(self, number: int, frame: object) -> None:
        if not self.status:
            self.status, self._asked_at = 128 + number, time.monotonic()
            if is_stoppable.get():
                raise Stopped
        elif time.monotonic() - self._asked_at > _SAME_SIGNAL_SECONDS:
            raise Stopped if is_stoppable.get() else KeyboardInterrupt


class _StoppableStream(io.BufferedIOBase):
    def __init__(self, stream: BinaryIO, stop: Stop) -> None:
        self._read: Any = getattr(stream, "read1", stream.read)
        self._stop = stop

    def read1(self, size: int = -1) -> bytes:
        with stoppable():
            if self._stop.status:
                raise Stopped
            return cast(bytes, self._read(size))


class Source:
    """Iterates over a file's chunks, with a progress bar on a terminal."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        spec: Spec | None = None,
        progress: bool = True,
        stop: Stop | None = None,
    ) -> None:
        """Without a `spec`, that of the settings is used, at the width of the file's first dense vector."""
        self.name = "<stdin>" if name == "-" else name
        self._stack = ExitStack()
        self._stop = stop or Stop()
        with stoppable():  # a named pipe opens only when it has a writer
            self._stream = sys.stdin.buffer if name == "-" else self._stack.enter_context(_open(name))
        self._progress = progress and sys.stderr.isatty()
        self.spec = spec or settings.spec()
        self._chunks = self._read_until_stopped(self.spec)
        self.records = self.bad = 0
        width_of = self.spec.description.width_of
        if spec is None and width_of and not settings.was_given("width"):
            self._take_width_from_file(width_of)

    def _read_until_stopped(self, spec: Spec) -> Iterator[Chunk]:
        stream = cast(BinaryIO, _StoppableStream(self._stream, self._stop))
        with suppress(Stopped):
            for chunk in spec.description.read_file(stream, spec):
                yield chunk
                if self._stop.status:
                    return

    def _take_width_from_file(self, width_of: Callable[[Spans], int | None]) -> None:
        """Looks past unreadable lines, such as a header, but waits for nothing that could be answered."""
        seen = []
        for chunk in islice(self._chunks, _CHUNKS_TO_LOOK_AT):
            seen.append(chunk)
            if len(chunk.rejected) < len(chunk.records):
                if (width := width_of(chunk.records.values)) and width <= MAX_WIDTH:
                    self.spec = self.spec.model_copy(update={"width": width})
                break
        self._chunks = chain(seen, self._chunks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Chunk]:
        size = os.fstat(self._stream.fileno()).st_size
        if not self._progress or 0 < size < _PROGRESS_FROM_BYTES:
            yield from self._chunks
            return
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        columns = (*Progress.get_default_columns(), DownloadColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Reading", total=size or None)
            for chunk in self._chunks:
                yield chunk
                bar.update(task, completed=chunk.bytes_read)

    def report(self, chunk: Chunk, rejected: dict[int, Rejection]) -> None:
        """Tell of the chunk's bad rows: those that the reader refused, and these."""
        rejected = rejected | chunk.rejected
        if not self.records and self.spec.format == "json":
            self._warn_of_absent_fields(chunk)
        self.records += len(chunk.records)
        self.bad += len(rejected)
        # While nothing at all can be read, the cause is a setting, and more lines would only hide the hint.
        room = max(0, _FIRST_BAD_LINES - self.bad + len(rejected)) if self.bad == self.records else None
        for row in sorted(rejected)[:room]:
            complain(f"{self.name}: line {chunk.lines[row]}: {rejected[row].message}")

    def _warn_of_absent_fields(self, chunk: Chunk) -> None:
        """JSON has no header to check a name against, so a typo would pass unseen."""
        text = _letters(chunk.records.values.data[:_BYTES_TO_LOOK_AT].tobytes().decode(errors="replace"))
        for setting, names in self.spec.model_dump(include=_NAME_FIELDS, exclude_defaults=True).items():
            for name in [names] if isinstance(names, str) else names:
                if _letters(name.rpartition(".")[2]) not in text:
                    complain(
                        f"{self.name}: {flag(setting)} names {name}, which the first records do not have."
                    )

    def status(self) -> int:
        if not self.bad:
            return 0
        hint = ""
        if self.bad == self.records:
            ending = Path(self.name).suffix.lower()
            suited = (name for name in FORMAT_NAMES if ending in format_named(name).file_endings)
            likely = next(suited, self.spec.format)
            hint = f" It was read as --format {self.spec.format}"
            hint += "." if likely == self.spec.format else f": try --format {likely}."
        complain(f"{self.name}: {self.bad:,} of {counted(self.records, 'record')} could not be used.{hint}")
        return 1


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _open(name: str) -> BinaryIO:
    try:
        return Path(name).open("rb")
    except OSError as error:
        raise SettingsError(f"Cannot read {name}: {error.strerror}.") from error


def accepted_batches(source: Source, decoder: Decoder) -> Iterator[Batch]:
    """The file's good records, decoded. The bad ones are reported on the way."""
    for chunk in source:
        events = decoder.decode(chunk.records)
        source.report(chunk, events.rejected)
        if len(batch := Batch.of(chunk.records, events, []).without(events.rejected)):
            yield batch
    if source.bad == source.records:
        source.status()
        raise StreamartError(f"{source.name} has no usable record.")
