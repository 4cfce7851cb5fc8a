"""Models in files."""

from pathlib import Path

from streamart.cli.settings import Settings
from streamart.engine.archive import write_atomically
from streamart.errors import DamagedError, SettingsError
from streamart.formats.encoding import Encoding
from streamart.model.fold import Model
from streamart.model.rebase import as_baseline
from streamart.model.snapshot import dump_model, load_model
from streamart.model.spec import Spec
from streamart.worker.startup import require_same_encoder


def read_model(path: Path, settings: Settings) -> Model:
    try:
        return load_model(
            path.read_bytes(), Encoding(**settings.model_dump(include=set(Encoding.model_fields)))
        )
    except (OSError, DamagedError) as error:
        raise SettingsError(f"Cannot use {path} as a model: {getattr(error, 'strerror', error)}.") from error


def write_model(path: Path, model: Model) -> None:
    write_atomically(path, dump_model(model))


def spec_for(model: Model, settings: Settings) -> Spec:
    """The model's own settings, which those that the user gave must agree with."""
    spec = settings.spec(model.spec)
    if differences := spec.differences(model.spec):
        raise SettingsError(f"{'; '.join(differences)}. Leave such settings out: the model brings its own.")
    require_same_encoder(model)
    return spec


def baseline(path: Path, settings: Settings) -> Model:
    """A saved model to go on from. It may be given more or less room, but no other settings."""
    model = as_baseline(read_model(path, settings))
    room = settings.spec(model.spec).max_categories
    model.spec = spec_for(with_room(model, room), settings)
    return model


def with_room(model: Model, max_categories: int) -> Model:
    model.spec = model.spec.model_copy(update={"max_categories": max_categories})
    return model
