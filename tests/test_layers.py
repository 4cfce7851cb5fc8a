import ast
from pathlib import Path

import pytest

import streamart

ROOT = Path(streamart.__file__).parent
HEIGHTS = {"engine": 0, "model": 1, "formats": 2, "worker": 3, "kafka": 4, "observe": 5, "demo": 6, "cli": 6}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("package", HEIGHTS)
def test_imports_point_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        for top, *rest in imports(path):
            assert top != "kafka" or package == "kafka", f"{path} imports kafka-python"
            if top == "streamart" and rest[0] != "errors":
                assert HEIGHTS[rest[0]] <= HEIGHTS[package], f"{path} imports {rest[0]}"
