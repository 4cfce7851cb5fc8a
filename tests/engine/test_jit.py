import shutil
import subprocess
import sys
from pathlib import Path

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
