"""Everything that tells a worker what to do."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from streamart.model.fold import Model
from streamart.model.spec import Spec
from streamart.worker.topics import Topics


@dataclass(frozen=True)
class Pace:
    tally_seconds: float = 2
    lag_seconds: float = 5
    checkpoint_seconds: float = 30
    # A snapshot is taken when the journal since the last has grown by any of these three, but not more often.
    snapshot_seconds: float = 10
    snapshot_bytes: int = 4 * 2**20
    snapshot_records: int = 2000
    snapshot_folding_seconds: float = 2
    fingerprint_records: int = 256


@dataclass(frozen=True)
class Job:
    spec: Spec
    topics: Topics
    checkpoint_dir: Path | None = None
    seed: Callable[[], Model] | None = None  # loads a fresh copy of the model that a new group starts from
    frozen: bool = False
    enriched: bool = False
    raw_examples: bool = False
    reject_limit: int = 1000
    pace: Pace = field(default_factory=Pace)
    # Also the id of the model, if this worker is the one to start it.
    worker_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    clock: Callable[[], float] = time.monotonic
