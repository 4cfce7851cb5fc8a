import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamart

KERNEL = """
from streamart.engine.helper import number
from streamart.engine.jit import kernel

@kernel
def answer():
    return number()
"""
HELPER = "from streamart.engine.jit import inlined\n\n@inlined\ndef number():\n    return {}\n"


def test_a_kernel_is_compiled_anew_when_a_helper_in_another_file_changes_and_only_then(tmp_path):
    package = shutil.copytree(
        Path(streamart.__file__).parent, tmp_path / "streamart", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "engine" / "sample.py").write_text(KERNEL)
    program = "from streamart.engine.sample import answer; print(answer(), len(answer.stats.cache_hits))"

    def run(number):
        (package / "engine" / "helper.py").write_text(HELPER.format(number))
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


@pytest.fixture
def read_only(tmp_path):
    """Runs a kernel where numba can write to neither the package nor a home. Gives its cache hits."""
    package = shutil.copytree(
        Path(streamart.__file__).parent, tmp_path / "streamart", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "engine" / "sample.py").write_text(KERNEL)
    (package / "engine" / "helper.py").write_text(HELPER.format(7))
    (package / "engine" / "__pycache__").touch()  # permissions would not stop root
    (tmp_path / "tmp").mkdir()
    program = (
        "from numba import config; from streamart.engine.sample import answer;"
        "assert (answer(), config.CACHE_DIR) == (7, ''); print(len(answer.stats.cache_hits))"
    )
    environment = {"HOME": os.devnull, "TMPDIR": str(tmp_path / "tmp")}
    return lambda: int(
        subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, env=environment)
    )


def test_a_read_only_install_with_no_home_has_a_private_cache(read_only, tmp_path):
    assert [read_only(), read_only()] == [0, 1]
    assert [folder.stat().st_mode & 0o777 for folder in (tmp_path / "tmp").iterdir()] == [0o700]


@pytest.mark.parametrize("flaw", ["open to others", "a link"])
def test_a_cache_that_others_may_have_written_is_not_used(read_only, tmp_path, flaw):
    folder = tmp_path / "tmp" / f"streamart-kernels-{os.geteuid()}"
    if flaw == "a link":
        (tmp_path / "elsewhere").mkdir(mode=0o700)
        folder.symlink_to(tmp_path / "elsewhere")
    else:
        folder.mkdir()
        folder.chmod(0o777)
    assert (read_only(), list(folder.iterdir())) == (0, [])
