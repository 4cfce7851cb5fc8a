"""Who may see the live page, which shows users' events."""

import base64
import hmac
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from streamart.observe.web.server import Reply, plain

_HOW_TO_SET = "set STREAMART_PAGE_TOKEN or --page-token-file."
NO_TOKEN = f"Beyond loopback the live page needs a token: {_HOW_TO_SET}"
_FOREIGN_HOST = f"Open the live page as localhost or 127.0.0.1. To reach it by another name, {_HOW_TO_SET}"
_CHALLENGE = plain(
    HTTPStatus.UNAUTHORIZED,
    "Give the page's token as the password, with any user name, or as a bearer token.",
)._replace(headers=(("WWW-Authenticate", 'Basic realm="streamart", charset="UTF-8"'),))


@dataclass(frozen=True)
class Access:
    loopback: bool  # of the address listened on: a client's own says nothing behind a proxy
    token: str | None = field(repr=False)

    @property
    def closed(self) -> bool:
        return not self.loopback and not self.token

    def refusal(self, headers: Message) -> Reply | None:
        if self.token:
            given = _credential(str(headers.get("Authorization", "")))
            return None if hmac.compare_digest(given, self.token.encode()) else _CHALLENGE
        if self.closed:
            return plain(HTTPStatus.FORBIDDEN, NO_TOKEN)
        # Any web site can point a name of its own at 127.0.0.1, and a browser would then let it read us.
        return None if _is_local(str(headers.get("Host", ""))) else plain(HTTPStatus.FORBIDDEN, _FOREIGN_HOST)


def _credential(authorization: str) -> bytes:
    scheme, _, value = authorization.encode("latin-1", "replace").partition(b" ")
    try:
        if scheme.lower() == b"basic":
            return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
