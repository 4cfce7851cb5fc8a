"""The topics of one group of workers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    group: str
    inputs: tuple[str, ...]
    output: str
    feedback: str | None = None
    gated: str | None = None

    @property
    def subscribed(self) -> tuple[str, ...]:
        return (*self.inputs, self.feedback) if self.feedback else self.inputs

    @property
    def journal(self) -> str:
        return f"{self.group}-journal"

    @property
    def snapshots(self) -> str:
        return f"{self.group}-snapshots"

    @property
    def dead_letters(self) -> str:
        return f"{self.group}-dead-letters"

    @property
    def category_events(self) -> str:
        return f"{self.group}-categories"
