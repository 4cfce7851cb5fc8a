"""Log lines on standard error, for a terminal or for a collector."""

import json
import logging
from datetime import UTC, datetime
from typing import Literal

from streamart.output.printable import printable

# kafka-python prints passwords when debugging, and a traceback for each retry. What matters of its
# failures reaches us as exceptions.
_SILENCED = ("kafka", "numba", "botocore")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:7} {record.getMessage()}"]
        if record.exc_info:
            lines += ["    " + line for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(printable, lines))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logs(level: str, format: Literal["text", "json"]) -> None:
    """`level` is streamart's own. Other libraries are heard from warnings up."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if format == "json" else _Text())
    ours = logging.getLogger("streamart")
    ours.setLevel(level.upper())
    logging.basicConfig(level=max(ours.level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
