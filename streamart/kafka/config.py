"""Where a cluster is, and how to talk to it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Connection:
    bootstrap_servers: str
    # The user's `-X name=value` options, as typed. They may hold secrets.
    options: dict[str, str] = field(default_factory=dict, repr=False)
