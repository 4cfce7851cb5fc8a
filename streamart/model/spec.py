"""The settings that shape a model. They are fixed by its genesis record."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from streamart.formats.encoding import Encoding, flag
from streamart.formats.registry import FORMAT_NAMES, format_named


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
        name = given.get("format", cls.model_fields["format"].default)
        if "vigilance" in given or name not in FORMAT_NAMES:
            return given
        return {"vigilance": format_named(name).vigilance, **given}

    def differences(self, model: Self) -> list[str]:
        """In words, each setting that keeps this spec from being used with `model`."""
        names = [name for name in Spec.model_fields if getattr(self, name) != getattr(model, name)]
        return [
            f"{flag(name)} is {getattr(self, name)!r} here but {getattr(model, name)!r} in the model"
            for name in names
            if name != "format" or self.description.family != model.description.family
        ]
