"""Brings a worker's model up, and refuses one that does not belong with the group or the settings."""

import logging
from collections.abc import Iterable

from streamart.errors import Interrupted, SettingsError, StreamartError
from streamart.model.fold import Model
from streamart.model.journal import Amendment
from streamart.model.spec import ENCODER_VERSIONS, Spec
from streamart.worker.follower import Follower, follow
from streamart.worker.job import Job
from streamart.worker.log import Committed
from streamart.worker.observer import Observer
from streamart.worker.recovery import ModelLost, Store
from streamart.worker.stamp import NO_MODEL, Stamp, furthest, stamps_of

logger = logging.getLogger(__name__)


def require_same_model(
    stamps: list[Stamp], model_id: str | None, journal_name: str, journal_end: int
) -> None:
    """Going on with another model, or a shorter journal, would hand out old ids for new things."""
    for stamp in stamps:
        if stamp.model not in (NO_MODEL, model_id):
            holds = f"holds model {model_id}" if model_id else "is empty"
            raise ModelLost(f"The group's offsets belong to model {stamp.model}, but {journal_name} {holds}")
        if stamp.position > journal_end:
            raise ModelLost(
                f"{journal_name} ends at offset {journal_end}, but the group has used it up to "
                f"{stamp.position}, so the journal has lost records"
            )


def require_same_spec(spec: Spec, model: Model) -> None:
    if differences := spec.differences(model.spec):
        raise SettingsError(
            f"{'; '.join(differences)}. Use the model's settings, another --group-id, "
            "or `streamart model reset` to start a new model."
        )
    require_same_encoder(model)


def require_same_encoder(model: Model) -> None:
    spec = model.spec
    if model.encoder_version != ENCODER_VERSIONS[spec.format]:
        raise StreamartError(
            f"The model was made with version {model.encoder_version} of the {spec.format} encoder, and this "
            f"release has version {ENCODER_VERSIONS[spec.format]}: use the release that made it."
        )


def start(store: Store, offsets: Iterable[Committed], job: Job, observer: Observer) -> Follower:
    """The group's `offsets` are read before the journal, so that none is ahead of it by mere timing."""
    stamps, spec, seed = stamps_of(offsets), job.spec, job.seed
    follower = follow(store, observer)
    if follower is None:
        require_same_model(stamps, None, store.journal.name, 0)
        if job.frozen and seed is None:
            raise SettingsError("--frozen needs a baseline, and this group has no model: give --model FILE.")
        numbering = furthest((stamp.numbering for stamp in stamps), job.worker_id)
        store.found(job.worker_id, spec, numbering, seed() if seed else None)
        follower = follow(store, observer)
        if follower is None:
            raise Interrupted("the new journal cannot be read yet")
    model = follower.model
    require_same_model(stamps, model.id, store.journal.name, model.position)
    if seed is not None and model.seed != seed().seed:
        raise SettingsError(
            "The group already has a model, which did not start from this --model file. Drop --model, "
            "use another --group-id, or replace the model with `streamart model restore FILE`."
        )
    if model.amendable and spec.differences(model.spec):
        logger.info("The model has only ever rejected events, so it takes this worker's settings")
        follower.append(Amendment(spec.model_dump(mode="json"), ENCODER_VERSIONS[spec.format]))
    require_same_spec(spec, follower.model)
    return follower
