"""Where a cluster is, and how to talk to it."""

import re
from dataclasses import dataclass, field

from streamart.errors import SettingsError

_SERVER = re.compile(r"(?:[A-Za-z_]+://)?((?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[\w:.%]+\])(?::(\d{1,5}))?)")


@dataclass(frozen=True)
class Connection:
    bootstrap_servers: str
    # The user's `-X name=value` options, as typed. They may hold secrets.
    options: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def servers(self) -> list[str]:
        """
        >>> Connection("kafka-1:9092, PLAINTEXT://kafka-2:9092").servers
        ['kafka-1:9092', 'kafka-2:9092']
        """
        servers = []
        for entry in self.bootstrap_servers.strip(", ").split(","):
            found = _SERVER.fullmatch(entry.strip())
            if not found or int(found[2] or 0) > 65535:
                raise SettingsError("--bootstrap-servers must be host:port, or several with commas between.")
            servers.append(found[1])
        return servers
