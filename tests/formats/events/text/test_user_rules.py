import pytest

from streamart.errors import SettingsError
from streamart.formats.encoding import Encoding
from streamart.formats.events.text.user_rules import MAX_MATCHED_BYTES, UserRules
from tests.formats.events.text.support import categories, example


def test_a_mask_makes_variables():
    lines = ["Queue memory is full", "Queue disk is full", b"Queue \xff is full", None]
    assert categories(lines)[:2] == [0, 1]
    assert categories(lines, mask=(r"(?<=Queue )\S+",)) == [0, 0, 0, -1]
    assert example(lines[0], mask=(r"(?<=Queue )\S+",)) == "Queue <*> is full"


def test_a_line_pattern_picks_the_message_and_spares_other_lines():
    lines = ["front desk >> Door open", "back office >> Door open", "Door open", "front desk >> "]
    assert categories(lines) == [0, 1, 2, 3]
    assert categories(lines, line_pattern=r">> (?P<message>.*)") == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"mask": ("(",)}, "--mask '\\(' is not a regular expression"),
        ({"mask": ("a{99999999999}",)}, "is not a regular expression"),
        ({"mask": (r"\d*",)}, "matches empty text"),
        ({"line_pattern": "["}, "--line-pattern '\\[' is not a regular expression"),
        ({"line_pattern": "(.*)"}, "needs a group named message"),
    ],
)
def test_a_bad_expression_is_a_settings_error(settings, complaint):
    with pytest.raises(SettingsError, match=complaint):
        UserRules(Encoding(format="text", **settings))


def test_expressions_see_only_the_start_of_a_huge_line():
    selection = UserRules(Encoding(format="text", mask=(r"\w+@\w+", "a", r"\*")))
    assert len(selection.apply(b"a" * 2**20)) == MAX_MATCHED_BYTES
