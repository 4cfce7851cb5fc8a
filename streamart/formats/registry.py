"""The list of formats."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from streamart.formats.decoder import Decoder
    from streamart.formats.description import Format
    from streamart.formats.encoding import Encoding
    from streamart.formats.patterns import PatternReader

# Each module has a `FORMAT`. It is imported on demand, as it loads kernels that `--help` must not wait for.
_MODULES = {
    "vector": "vectors.vector",
    "packed": "vectors.packed",
    "text": "events.text.decoder",
    "json": "events.fields.decoder",
    "csv": "events.csv",
}
FORMAT_NAMES = tuple(_MODULES)

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[FORMAT_NAMES]


def format_named(name: str) -> "Format":
    described: Format = import_module(f"streamart.formats.{_MODULES[name]}").FORMAT
    return described


def decoder_for(encoding: "Encoding") -> "Decoder":
    return encoding.description.decoder(encoding)


def reader_for(encoding: "Encoding") -> "PatternReader | None":
    patterns = encoding.description.patterns
    return patterns(decoder_for(encoding)) if patterns else None
