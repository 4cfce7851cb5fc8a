"""Copies of the model on a worker's own disk. They only save time: Kafka holds everything."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from streamart.engine.archive import write_atomically
from streamart.errors import DamagedError, NewerFormatError
from streamart.model.fold import Model
from streamart.model.snapshot import dump_model, load_model
from streamart.store.observer import StoreObserver

KEEP = 3
ABANDONED_SECONDS = 3600
logger = logging.getLogger(__name__)


class Checkpoints:
    def __init__(self, folder: Path, group: str, observer: StoreObserver) -> None:
        self._folder, self._observer = folder, observer
        self._group = quote(group, safe="")
        self._written: tuple[str, int] | None = None
        self._size = 0

    def _paths(self, model_id: str | None) -> list[Path]:
        """The latest first."""
        found = self._folder.glob(f"{self._group}+{model_id or '*'}+*.checkpoint")
        return sorted(found, key=lambda path: path.name.rpartition("+")[2], reverse=True)

    def models(self, model_id: str | None) -> Iterator[Model]:
        for path in self._paths(model_id):
            try:
                yield load_model(path.read_bytes())
            except (OSError, DamagedError, NewerFormatError) as error:
                logger.warning("Passing over checkpoint %s: %s", path, error)
                self._observer.failed("checkpoint_read")

    def write(self, model: Model) -> None:
        """A disk that is full or read-only costs a warning and a slower start, never the worker."""
        began = time.perf_counter()
        try:
            if self._written != (model.id, model.position):
                data = dump_model(model)
                self._folder.mkdir(parents=True, exist_ok=True)
                write_atomically(
                    self._folder / f"{self._group}+{model.id}+{model.position:020}.checkpoint", data
                )
                # Another model's files stay: after the loss of a journal they may be its only backup.
                self._remove(self._paths(model.id)[KEEP:])
                self._remove(self._abandoned())
                self._written, self._size = (model.id, model.position), len(data)
        except OSError as error:
            logger.warning("Cannot write a checkpoint in %s: %s", self._folder, error)
            self._observer.failed("checkpoint_write")
        else:
            self._observer.checkpointed(self._size, time.perf_counter() - began)

    def _abandoned(self) -> list[Path]:
        """What a kill left half written. A recent one may be another worker's."""
        found = self._folder.glob(f".{self._group}+*.tmp")
        return [path for path in found if time.time() - path.stat().st_mtime > ABANDONED_SECONDS]

    def discard(self, model_id: str) -> None:
        self._remove(self._paths(model_id))

    @staticmethod
    def _remove(paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)  # workers may share the folder
