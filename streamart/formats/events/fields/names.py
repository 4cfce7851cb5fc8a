"""What a field's name says about its values."""

import re
from enum import IntEnum
from unicodedata import normalize


class Role(IntEnum):
    SKIP = 0  # ids, times, secrets, and what the settings leave out
    PLAIN = 1  # the name says nothing
    CONTEXT = 2  # who and where: seen by the gate, too light to split a category
    NAME = 3  # context if it reads as a proper name, else plain
    KIND = 4  # what happened
    CODE = 5  # what happened, even as a number
    MESSAGE = 6
    TEXT = 7  # --text-field


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Anywhere in a name. These also hide whatever is nested under the field.
_SECRETS = _set("""
    password passwords passwd pwd pass passphrase passcode secret secrets token apikey authorization cookie
    cookies credential credentials jwt bearer otp pin ssn iban cvv cvc
""")
# The rest go by a name's last word.
_UNIQUE = _set("""
    id ids uuid guid uid gid pid ppid tid sid oid ulid arn nonce key hash checksum digest etag sha signature
    traceparent tracestate seq sequence serial lineno unnamed
    timestamp ts date datetime dt at epoch created updated modified expires birthday dob
    ip ips addr address mac email emails mail phone mobile street zip zipcode postcode
""")
_CONTEXT = _set("""
    user users username login account customer owner author actor sender recipient from to by
    firstname lastname fullname surname nickname session trace span ref reference
    host hostname node pod container instance device machine server client peer thread worker port sport dport
    region zone az datacenter dc country city location contact locale language lang timezone tz currency
    agent useragent ua browser referer referrer file filename card auth
""")
_KINDS = _set("event action operation op verb command cmd error err exception reason outcome success ok")
_CODES = _set(
    "status statuscode errno rc severity levelname levelno loglevel type kind opcode protocol proto"
)
_MESSAGES = _set("message msg")

# These mean something else after most other words: uv_index, response_time, zip_code, battery_level.
_UNIQUE_ALONE = _set("time index idx row offset")
_CODES_ALONE = _set("code level lvl priority state result response error exit http")
_BEFORE_CODE = _KINDS | _CODES | _CODES_ALONE | _set("log alert return ret resp res reply grpc rpc sql")
_BEFORE_PROPER_NAME = _CONTEXT | _set("first last full given family middle display nick")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_STEMS = _BEFORE_CODE | _BEFORE_PROPER_NAME | _MESSAGES
_STEMS |= _set("line request req order transaction txn correlation job task process access src dst")
_GLUED = re.compile(f"({'|'.join(sorted(_STEMS))})(id|ip|name|code|time|date|type|key|token|level|status)")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_ID_AS_KEY = re.compile(r"\d{5}|\w@\w|^\d+[-:]\d+[-:]\d|^(?=.*\d)[0-9a-f-]{12,}$", re.IGNORECASE)


def folded(key: str) -> str:
    """One spelling for `userId`, `user_id` and `User ID`."""
    return _NOT_A_LETTER.sub("", normalize("NFKC", key)).casefold() or key


def is_id(key: str) -> bool:
    """Whether a key is data, as in a map from user ids or addresses to values."""
    return _ID_AS_KEY.search(key) is not None


def words_of(key: str) -> list[str]:
    """
    >>> [words_of(key) for key in ("HTTPStatusCode", "Src IP", "REQUESTID")]
    [['http', 'status', 'code'], ['src', 'ip'], ['request', 'id']]
    """
    words: list[str] = []
    for word in map(str.lower, _WORD.findall(key)):
        glued = _GLUED.fullmatch(word)
        words += glued.groups() if glued else [word]
    return words


def is_secret(words: list[str]) -> bool:
    return not _SECRETS.isdisjoint(words) or words[-1:] == ["address"]


def role_of(words: list[str], outer: str) -> Role:
    """`outer` is the last word of the enclosing field's name, if there is one."""
    if not words:
        return Role.PLAIN
    before, last = [outer, *words][-2:]
    alone = len(words) == 1
    if last in _UNIQUE or words[0] == "unnamed" or (alone and last in _UNIQUE_ALONE):
        return Role.SKIP
    if last in _CONTEXT or (last in ("name", "code", "number") and before in _BEFORE_PROPER_NAME):
        return Role.CONTEXT
    if last in _CODES or (last in _CODES_ALONE and (alone or before in _BEFORE_CODE)):
        return Role.CODE
    if last in _KINDS or (last == "name" and before in _KINDS | _CODES | _CODES_ALONE):
        return Role.KIND
    if last in _MESSAGES or (alone and last == "log"):
        return Role.MESSAGE
    return Role.NAME if last == "name" else Role.PLAIN
