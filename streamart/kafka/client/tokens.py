"""Tokens for SASL/OAUTHBEARER: given by the user, or fetched with OAuth 2's client credentials grant."""

import base64
import time
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from http.client import HTTPException
from threading import Lock
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode, urlsplit
from urllib.request import Request, urlopen

import msgspec
from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamart.errors import Interrupted, SettingsError, StreamartError

_FETCH_SECONDS = 5
_MAX_ANSWER_BYTES = 2**20
# Well before kafka-python logs in again, which it does at 85% of what is left of a token's life.
_SHARE_OF_LIFE_USED = 0.5
_LOCAL = {("http", host) for host in ("localhost", "127.0.0.1", "::1")}
_MAY_HEAL = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class _Answer(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class ClientCredentials:
    """Calling it gives a token. No message here quotes a secret or the endpoint's answer."""

    def __init__(self, url: str, client_id: str, secret: str, scope: str) -> None:
        parts = urlsplit(url)
        if (parts.scheme != "https" and (parts.scheme, parts.hostname) not in _LOCAL) or parts.username:
            raise SettingsError(
                "sasl_oauthbearer_token_endpoint_url must be an https address with no user in it."
            )
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._request = Request(url, urlencode(form).encode())
        login = base64.b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()
        self._request.add_unredirected_header("Authorization", f"Basic {login}")
        self._lock = Lock()
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def __call__(self) -> str:
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    answer = self._fetch()
                except Interrupted:
                    if now >= self._expires_at:
                        raise
                    self._renew_at = min(now + 2 * _FETCH_SECONDS, self._expires_at)
                else:
                    self._token, self._expires_at = answer.access_token, now + answer.expires_in
                    self._renew_at = now + answer.expires_in * _SHARE_OF_LIFE_USED
            return self._token

    def _fetch(self) -> _Answer:
        endpoint = f"The token endpoint at {self._request.host}"
        try:
            with urlopen(self._request, timeout=_FETCH_SECONDS) as response:
                return msgspec.json.decode(response.read(_MAX_ANSWER_BYTES), type=_Answer, strict=False)
        except HTTPError as error:
            if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR or error.code in _MAY_HEAL:
                raise Interrupted(f"{endpoint} answers with status {error.code}.") from None
            raise StreamartError(
                f"{endpoint} refuses with status {error.code}; "
                "check its address, and the client id, secret and scope."
            ) from None
        except (OSError, HTTPException) as error:
            raise Interrupted(f"{endpoint} cannot be reached: {getattr(error, 'reason', error)}.") from None
        except msgspec.DecodeError:
            raise StreamartError(f"{endpoint} gave no access_token; check its address.") from None


# A worker has many clients, and they share one token.
client_credentials = cache(ClientCredentials)


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """kafka-python asks at each login, also at those that renew a connection's session."""

    def __init__(self, token: Callable[[], str], extensions: dict[str, str]) -> None:
        token()  # a failure here keeps its cause, which the library would drop
        self._token, self._extensions = token, extensions

    def token(self) -> str:
        try:
            return self._token()
        except Interrupted as error:
            raise errors.KafkaConnectionError(str(error)) from None
        except StreamartError as error:
            raise errors.SaslAuthenticationFailedError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._extensions
