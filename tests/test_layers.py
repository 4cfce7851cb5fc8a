import ast
from pathlib import Path

import pytest

import streamart

ROOT = Path(streamart.__file__).parent
LAYERS = "engine records formats model migration output inspection log store worker kafka observe demo cli"
HEIGHTS = {name: height for height, name in enumerate(LAYERS.split())}
MOST_MODULES = 13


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


def test_every_package_has_a_layer_and_no_folder_is_crowded():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(HEIGHTS)
    for init in ROOT.rglob("__init__.py"):
        assert len(list(init.parent.glob("*.py"))) - 1 <= MOST_MODULES, init.parent
