"""Keeps users' text from acting on a terminal or a log."""


def printable(text: str) -> str:
    """With line breaks, escape sequences and other control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
