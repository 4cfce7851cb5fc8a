"""The settings that shape a model. They are fixed by its genesis record."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FormatName = Literal["vector", "packed", "text", "json", "csv"]

MAX_WIDTH = 65_536
DEFAULT_VIGILANCE: dict[str, float] = {"vector": 0.8, "packed": 0.8, "text": 0.9, "json": 0.8, "csv": 0.8}
# Raise a version whenever the same bytes would give other bits.
ENCODER_VERSIONS: dict[str, int] = {"vector": 1, "packed": 1, "text": 1, "json": 1, "csv": 1}
# Formats of one family give the same bits for the same event, so they can share a model.
_FAMILY = {"packed": "vector", "csv": "json"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Encoding(BaseModel):
    """How a record's bytes become bits."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: FormatName = Field("vector", description="what a record's value holds")
    width: int = Field(1024, ge=1, le=MAX_WIDTH, description="bits in a vector")
    mask: tuple[str, ...] = Field((), description="text: a regular expression whose matches are variables")
    line_pattern: str | None = Field(
        None, description="text: a regular expression whose group 'message' is the part to categorize"
    )
    fields: tuple[str, ...] = Field((), description="json, csv: use only these fields (dotted paths)")
    ignore_fields: tuple[str, ...] = Field((), description="json, csv: leave these fields out")
    text_field: str | None = Field(None, description="json, csv: the field that holds a message")
    must_match: tuple[str, ...] = Field((), description="json, csv: events that differ here never mix")
    id_field: str = Field("id", description="json, csv: the field copied to an assignment's id")
    label_field: str = Field("label", description="json, csv: the field that trains the gate")
    positive: tuple[str, ...] = Field((), description="a label value that means 1; all others mean 0")
    negative: tuple[str, ...] = Field((), description="a label value that means 0; all others mean 1")

    @property
    def family(self) -> str:
        return _FAMILY.get(self.format, self.format)


class Spec(Encoding):
    """An encoding, and how its bits are learned."""

    vigilance: float = Field(
        0.8, gt=0, le=1, description="how closely an event must match; each format has its own default"
    )
    learning: Literal["stable", "classic", "damped"] = Field("stable", description="the ART1 rule")
    gate_rule: Literal["perceptron", "margin", "adaline"] = Field("margin", description="the gate's rule")
    max_categories: int = Field(100_000, ge=1, description="beyond this many, idle categories retire")

    @model_validator(mode="before")
    @classmethod
    def _default_vigilance(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"vigilance": DEFAULT_VIGILANCE.get(str(given.get("format", "vector")), 0.8), **given}

    def differences(self, model: Self) -> list[str]:
        """In words, each setting that keeps this spec from being used with `model`."""
        names = [name for name in Spec.model_fields if getattr(self, name) != getattr(model, name)]
        return [
            f"{flag(name)} is {getattr(self, name)!r} here but {getattr(model, name)!r} in the model"
            for name in names
            if name != "format" or self.family != model.family
        ]
