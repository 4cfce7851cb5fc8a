"""Which decoder serves which `--format`."""

from importlib import import_module

from streamart.formats.decoder import Decoder
from streamart.model.spec import Encoding

# Imported on demand: each loads kernels that the others do not need.
_DECODERS = {
    "vector": ("vector", "VectorDecoder"),
    "packed": ("packed", "PackedDecoder"),
    "text": ("text.decoder", "TextDecoder"),
    "json": ("fields.decoder", "FieldsDecoder"),
    "csv": ("fields.decoder", "FieldsDecoder"),
}


def decoder_for(encoding: Encoding) -> Decoder:
    module, name = _DECODERS[encoding.format]
    decoder: Decoder = getattr(import_module(f"streamart.formats.{module}"), name)(encoding)
    return decoder
