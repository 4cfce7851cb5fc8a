"""Finds where the message starts, behind the time, host, level, thread and logger of a raw line.

A field that is left in the message does harm only if it varies, while a word that is taken for a field
can merge two messages. So the header grows only up to an anchor: a clock, a level, a process id, a
bracketed field or a source.
"""

from streamart.engine.jit import kernel
from streamart.formats.text import tokens as t

_MAX_HEADER_TOKENS = 48
_MAX_LOOSE_WORDS = 4
_SEPARATORS = t.COLON | t.DASH | t.CLOSE | t.COLUMN
_SHORTEST_DATE = 6
_SHORTEST_DATE_AND_TIME = 17


@kernel
def mark_header(tokens: t.Tokens, count: int) -> int:
    """Give the header's tokens their roles, and return their number."""
    end = loose = 0  # `loose` counts the words since `end`
    stamped = False
    level = source = host = -1
    for row in range(min(count, _MAX_HEADER_TOKENS)):
        token, previous = tokens[row], tokens[max(row - 1, 0)]
        traits = token.traits
        if token.before & t.NEWLINE and row or (traits & t.QUOTED and not traits & t.OPAQUE):
            break
        if traits & t.CLOCK and not token.before & t.EQUALS and (loose == 0 or _is_dated(token, previous)):
            end, loose, stamped = row + 1, 0, True
            host = row + 1 if level < 0 and token.depth == 0 and _host_follows(tokens, row, count) else host
        elif row == host:
            end = row + 1
        elif level < 0 and _is_level(token, stamped, loose) and (source < 0 or loose == 0 or token.depth):
            end, loose, level = row + 1, 0, row
            if token.end - token.start == 1 and tokens[row + 1].after & (t.COLON | t.PAREN):
                source = host = row + 1  # logcat's tag
        elif token.depth and not traits & t.QUOTED:
            if token.spaced == 0 and loose and level >= 0:
                break
            if loose == 0 and (stamped or level >= 0) and (row == end or token.spaced == 0 or source < 0):
                end = row + 1
            elif stamped and level < 0 and _is_process_id(token):
                end, loose, source = row + 1, 0, end
        elif traits & (t.OPAQUE | t.LITERAL):
            stamped |= loose == 0 and traits & t.NUMBER != 0 and token.end - token.start >= _SHORTEST_DATE
            closes = token.after & _SEPARATORS or (row == end and (traits & t.LITERAL or token.spaced))
            if stamped and loose == 0 and closes and not traits & t.QUOTED:
                end = row + 1
        elif (stamped or level >= 0) and source < 0 and _is_source(token, previous, loose):
            end, loose, source = row + 1, 0, row
        elif token.after & t.EQUALS or token.before & t.EQUALS:
            if level >= 0 or traits & (t.LEVEL_KEY | t.MESSAGE_KEY):
                break
            loose = max(loose, 1)
        else:
            loose += 1
            user = token.before & t.DASH and token.after & t.SQUARE  # in an access log
            if (traits & t.PROSE and not user) or loose > (_MAX_LOOSE_WORDS if level < 0 else 1):
                break

    end = min(end, count)
    for row in range(end):
        tokens[row].role = t.CONTEXT if row == level or row == source else t.HEADER  # noqa: SIM109
    return end


@kernel
def _is_dated(clock: t.Token, previous: t.Token) -> bool:
    return bool(previous.traits & t.NUMBER or clock.end - clock.start >= _SHORTEST_DATE_AND_TIME)


@kernel
def _host_follows(tokens: t.Tokens, clock: int, count: int) -> bool:
    """Whether this clock is followed by a host, as in syslog."""
    if clock + 2 >= count:
        return False
    host, tag = tokens[clock + 1], tokens[clock + 2]
    if host.before != t.SPACE or host.after != t.SPACE or host.traits & (t.LEVEL | t.LITERAL | t.GRAMMAR):
        return False
    if host.traits & t.CAPITAL and host.traits & t.KNOWN:
        return False
    if clock >= 2 and tokens[clock - 2].traits & t.MONTH:
        return True
    if clock == 2 and tokens[0].before & t.ANGLE:  # RFC 5424 starts with <priority>version
        return True
    dated = tokens[clock].end - tokens[clock].start >= _SHORTEST_DATE_AND_TIME
    return bool(dated and tag.touches & (t.COLON | t.SQUARE) and not (host.traits | tag.traits) & t.PROSE)


@kernel
def _is_level(token: t.Token, stamped: bool, loose: int) -> bool:
    traits = token.traits
    if (token.before | token.after) & t.EQUALS and not token.after & t.SPACE or token.before & t.EQUALS:
        return False
    if not traits & (t.LEVEL | t.ALSO_LEVEL):
        letter = token.end - token.start == 1 and traits & t.UPPER and token.depth == 0
        return bool(letter and stamped and loose == 0 and not traits & t.GRAMMAR and token.touches == t.SPACE)
    if token.depth:
        return bool(token.before & (t.OPEN | t.COLON) and token.after & t.CLOSE and (stamped or loose == 0))
    if not traits & t.LOWER:
        return stamped or loose == 0
    # "error reading file" starts with a word of the message.
    return bool(
        loose == 0 and stamped and (token.after != t.SPACE or traits & (t.PROSE | t.LEVEL) == t.LEVEL)
    )


@kernel
def _is_process_id(token: t.Token) -> bool:
    """As in sshd[812]."""
    glued = token.before & t.SQUARE and not token.before & t.SPACE
    return bool(glued and token.traits & t.NUMBER and token.touches & t.CLOSE)


@kernel
def _is_source(token: t.Token, previous: t.Token, loose: int) -> bool:
    """A dotted logger, or a field with the same separator on both sides."""
    if token.touches & (t.PAREN | t.EQUALS):
        return False
    if token.traits & t.DOT and token.after & (_SEPARATORS | t.SQUARE):
        return loose == 0 or (loose == 1 and not previous.traits & t.CAPITAL and token.after & t.DASH != 0)
    return bool(
        loose == 0 and token.before & token.after & (t.COLUMN | t.DASH) and not token.traits & t.PROSE
    )
