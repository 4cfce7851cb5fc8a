import doctest
from pathlib import Path


def test_the_examples_in_the_manual_run():
    result = doctest.testfile(
        str(Path(__file__).parents[3] / "docs/reference/library.md"), module_relative=False
    )
    assert result.attempted
    assert not result.failed
