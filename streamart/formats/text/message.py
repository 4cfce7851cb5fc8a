"""Tells the wording of a message from its variables."""

import numpy as np

from streamart.engine.jit import lean_inlined
from streamart.formats.text import tokens as t
from streamart.formats.text.vocabulary import hash_of_short

_NO_VALUE = t.UNSPACED
_LONGEST_NAME = 7
_LONGEST_ACRONYM = 14
_TO = hash_of_short("to")
_COMPOUND = t.JOINER | t.UNDERSCORE
_FIXED = t.KNOWN | t.CODE
_GLUED_COLON = t.INK | t.COLON
_SEPARATORS = t.COMMA | t.SEMICOLON


@lean_inlined
def mark_message(tokens: t.Tokens, first: int, count: int) -> None:
    """Give the tokens from `first` on their roles."""
    floor = _NO_VALUE  # the depth of the key or the quotation whose value is being read
    words = free_words = known = unsure = keys = 0
    titled = secret = keyed = False
    # The closing row has no traits, so it can stand for the tokens before the first.
    previous = earlier = tokens[count]
    previous.role = t.HEADER
    for row in range(first, count):
        token = tokens[np.uint64(row)]
        traits, role, is_key = token.traits, t.VARIABLE, _is_key(token)
        if floor != _NO_VALUE and _ends_value(token, is_key, floor, secret):
            floor = _NO_VALUE
        is_value = keyed and _is_value(token, is_key, previous)
        is_title = is_value and previous.traits & t.MESSAGE_KEY != 0
        titled |= is_title
        keyed = False

        if floor != _NO_VALUE:
            pass
        elif is_value and not is_title:
            floor, secret = _key_depth(previous), previous.traits & t.SECRET != 0
            role = _value_role(token, previous)
        elif is_key:
            keyed, role = True, t.VARIABLE if traits & t.OPAQUE else t.KEY
            keys += 1
        elif (
            token.before & t.QUOTE
            and traits & t.QUOTED
            and not is_title
            and not _speaks(token, words, row == first)
        ):
            floor, secret = token.depth - 1, False
        else:
            role = _role(token, previous, earlier, tokens[np.uint64(row + 1)], words == 0 or is_title)
            free_words += role == t.WORD and not titled
            known += role == t.WORD and traits & _FIXED != 0
            unsure += role == t.UNSURE and not (previous.role == t.UNSURE and traits & t.CAPITAL)
        token.role = role
        words += role >= t.WORD
        earlier, previous = previous, token

    if unsure or titled:
        opening = tokens[first]
        english = opening.traits & t.STATE != 0 and opening.end - opening.start >= _LONGEST_NAME  # Unpacking
        known += english + (0 if titled else keys)
        # Where few words are known, the line is in another language or a jargon, and the rest are words too.
        unsure_role = t.WORD if known <= 1 or unsure > known else t.NAME
        if known < 3 and opening.role == t.UNSURE:
            opening.role = t.WORD  # "fsck completed in"
        key_role = t.HINT if titled and known and not free_words else t.KEY
        for row in range(first, count):
            token = tokens[np.uint64(row)]
            role = token.role
            token.role = unsure_role if role == t.UNSURE else key_role if role == t.KEY else role


@lean_inlined
def _is_quoted_alone(token: t.Token) -> bool:
    return bool(token.before & t.QUOTE and token.touches & t.QUOTE)


@lean_inlined
def _is_key(token: t.Token) -> bool:
    """As in key=value, key = value or {"key": value}."""
    if not token.after & (t.EQUALS | t.UNQUOTE):
        return False
    if _is_quoted_alone(token):
        return bool(token.after & (t.COLON | t.EQUALS) and token.before & (t.SQUARE | t.COMMA))
    return bool(token.after & t.EQUALS and token.touches & (t.EQUALS | t.SPACE))


@lean_inlined
def _key_depth(key: t.Token) -> int:
    depth: int = key.depth - _is_quoted_alone(key)
    return depth


@lean_inlined
def _is_value(token: t.Token, is_key: bool, key: t.Token) -> bool:
    """Whether the token behind a key belongs to it. It does not if the value is empty."""
    if (_key_depth(token) if is_key else token.depth) > _key_depth(key):
        return True
    if token.before & t.SPACE:
        return not is_key and not token.before & (_SEPARATORS | t.NEWLINE | t.CLOSE)
    return not (is_key and token.before & _SEPARATORS)


@lean_inlined
def _ends_value(token: t.Token, is_key: bool, floor: int, secret: bool) -> bool:
    if token.spaced <= floor:
        surname = token.traits & (t.CAPITAL | t.LOWER | t.OPAQUE | _FIXED) == t.CAPITAL | t.LOWER
        return bool(is_key or not surname or token.before != t.SPACE or token.touches & t.COLON)
    if is_key:
        return bool(_key_depth(token) <= floor and (token.before & _SEPARATORS or not secret))
    return bool(token.traits & t.WIDE and token.depth <= floor and not secret)


@lean_inlined
def _value_role(value: t.Token, key: t.Token) -> int:
    """A value is a variable, but status=failed must not hide among status=ok."""
    if key.traits & t.LEVEL_KEY:
        return t.HINT if value.traits & (t.LEVEL | t.ALSO_LEVEL) else t.VARIABLE
    alone = value.depth == _key_depth(key) or _is_quoted_alone(value)
    return t.WORD if value.traits & t.FAILURE and alone and not key.traits & t.SECRET else t.VARIABLE


@lean_inlined
def _speaks(token: t.Token, words: int, first: bool) -> bool:
    """Whether the quotation that this token opens is the message itself, as in klog and access logs."""
    if token.touches & t.QUOTE:
        return bool(first and token.traits & t.STATE)
    return bool(first or (words == 0 and token.traits & _FIXED))


@lean_inlined
def _role(token: t.Token, previous: t.Token, earlier: t.Token, following: t.Token, opens: bool) -> int:
    """The role of a token in running text. `opens` says that no word came before it."""
    traits = token.traits
    if traits & t.OPAQUE or _is_literal(token, previous, following):
        return t.VARIABLE
    if traits & t.DOT:
        call = token.touches & t.PAREN
        frame = call and previous.traits & t.LEAD  # at a.b.C.run(C.java:7)
        code = traits & t.CODE or call or (opens and traits & t.STATE)
        return t.WORD if code and not frame and not previous.traits & (t.PERSON | t.SECRET) else t.VARIABLE
    if (previous.traits | earlier.traits) & t.SECRET and _is_secret(token, previous, earlier):
        return t.VARIABLE
    if earlier.traits & t.MODAL and previous.hash == _TO:
        return t.WORD
    if previous.traits & (t.KIND | t.LEAD) and _is_announced(token, previous, earlier, following):
        return t.NAME
    if token.after != t.SPACE and not (opens and traits & _FIXED) and _is_item(token, previous):
        return t.HINT if traits & t.UNIT and token.end - token.start == 1 else t.NAME  # file(s)
    if traits & _FIXED or token.touches & t.PAREN:
        return t.WORD
    return _unknown_role(token, previous, following, opens)


@lean_inlined
def _is_literal(token: t.Token, previous: t.Token, following: t.Token) -> bool:
    """A value without a digit: a month, a unit, @name, or part of an address such as fe80::ab or pkg1:all."""
    traits, before = token.traits, token.before
    if traits & t.LITERAL and (traits & t.CAPITAL or not traits & t.GRAMMAR):
        return True
    if (traits & t.UNIT and previous.traits & t.DIGIT) or before & (t.SIGIL | t.QUOTE) == t.SIGIL:
        return True
    if before == _GLUED_COLON:
        suffix = previous.role in (t.VARIABLE, t.NAME, t.UNSURE) and _ends_phrase(token, following)
        wordy = traits & (t.STATE | t.CAPITAL | t.CODE | t.WIDE) or token.after == _GLUED_COLON
        return bool(not traits & t.NOT_HEX or (suffix and not wordy))
    return bool(token.after == _GLUED_COLON and not traits & t.NOT_HEX and not traits & t.STATE)


@lean_inlined
def _ends_phrase(token: t.Token, following: t.Token) -> bool:
    """Whether no plain noun follows, with which this token would form a compound."""
    return bool(token.after != t.SPACE or following.traits & (t.KNOWN | t.PROSE) != t.KNOWN)


@lean_inlined
def _is_secret(token: t.Token, previous: t.Token, earlier: t.Token) -> bool:
    """As in password: X, --token X or Bearer X; or its owner, as in password for X."""
    if token.traits & (t.GRAMMAR | t.FAILURE) or token.before & _SEPARATORS:
        return False
    if not previous.traits & t.SECRET:
        owner = previous.traits & t.LEAD and not token.traits & t.STATE
        return bool(owner or (previous.traits & t.GRAMMAR and not token.traits & t.KNOWN))
    scheme = previous.role == t.VARIABLE and previous.before & t.COLON  # Authorization: Bearer X
    flagged = token.before & t.COLON or previous.before & t.DASH or scheme
    return bool(flagged or not token.traits & t.KNOWN)


@lean_inlined
def _is_announced(token: t.Token, previous: t.Token, earlier: t.Token, following: t.Token) -> bool:
    """Whether the word before says that this one is a name, even if it is in the vocabulary."""
    traits = token.traits
    if traits & t.PROSE or token.before & ~(t.SPACE | _GLUED_COLON):
        return False
    last = _ends_phrase(token, following)
    if not previous.traits & t.KIND:
        return bool(traits & t.USUAL_NAME and last)
    labelled = token.before & t.COLON and (last or following.touches & t.COLON)
    if previous.traits & t.PERSON:
        predicate = earlier.role == t.HEADER and token.after & t.END  # "Benutzer angemeldet"
        if labelled or earlier.traits & t.LEAD or not (traits & t.KNOWN or predicate):
            return True
    return bool((traits & (t.PLURAL | t.USUAL_NAME) and last) or (labelled and not traits & t.CODE))


@lean_inlined
def _is_item(token: t.Token, previous: t.Token) -> bool:
    """Whether the token stands alone in brackets, or in a list."""
    before, after, traits = token.before, token.after, token.traits
    if not after & (t.COMMA | t.CLOSE | t.END | t.ANGLE) or token.touches & (t.PAREN | t.COLON):
        return False
    if traits & (t.PROSE | t.WIDE):
        return False
    if before & t.OPEN:
        return bool(before & t.SQUARE or not before & t.SPACE or after & t.COMMA)
    if before & t.COLON:
        return bool(previous.traits & t.PLURAL or after & t.COMMA)
    if before & t.COMMA:
        listed = previous.role < t.HINT and (previous.before & (t.COMMA | t.COLON) or token.depth)
        return bool(listed or after & t.COMMA)
    return bool(before & after & t.ANGLE)


@lean_inlined
def _unknown_role(token: t.Token, previous: t.Token, following: t.Token, opens: bool) -> int:
    traits = token.traits
    if not traits & (t.LOWER | t.UPPER):
        return t.WORD  # the vocabulary says nothing about other scripts
    if following.traits & t.DEED and token.after == t.SPACE:
        return t.NAME
    if opens and not (traits & t.JOINER and token.after == t.SPACE):
        subject = token.after == t.SPACE and following.traits & t.PROSE and not following.traits & t.FAILURE
        return t.UNSURE if subject and traits & t.LOWER and not traits & t.UNDERSCORE else t.WORD
    if token.after == _GLUED_COLON:
        return t.NAME  # host:80, package:amd64
    if traits & _COMPOUND:
        label = traits & t.UNDERSCORE and token.touches & t.COLON and token.after & t.SPACE
        return t.WORD if label else t.NAME
    if previous.traits & (t.LEAD | t.KIND):
        return t.UNSURE
    length = token.end - token.start
    if not traits & t.LOWER and 1 < length <= _LONGEST_ACRONYM:
        return t.WORD
    verb = previous.traits & t.MODAL and previous.traits & t.GRAMMAR
    long = length > _LONGEST_NAME and not traits & t.UPPER and not previous.traits & t.STATE
    return t.WORD if token.before == t.SPACE and (verb or long) else t.UNSURE
