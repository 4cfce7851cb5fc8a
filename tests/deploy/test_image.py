import os
import platform
import re
import stat
import subprocess

import pytest

from tests.deploy.image import instructions
from tests.deploy.tools import run

# Python imports this as it starts.
ANOTHER_CPU = """
import llvmlite.binding as llvm
llvm.get_host_cpu_name = lambda: "generic"
llvm.get_host_cpu_features = llvm.targets.FeatureMap
"""
SHOW_POPCOUNT = """
import numba
from streamart.engine.intrinsics import popcount
count = numba.njit("int64(uint64)")(lambda word: popcount(word))
print(count.inspect_asm(count.signatures[0]))
"""
EVENTS = {
    "text": "disk 1 is full\nuser ann left\n",
    "json": '{"id": "a", "level": "info"}\n',
    "vector": '{"indices": [1, 2], "label": 1}\n',
}


def streamart(image, tmp, *arguments, startup="", events="", **variables):
    environment = image.environment(tmp, PYTHONPATH=str(tmp), NUMBA_DEBUG_CACHE="1", **variables)
    (tmp / "sitecustomize.py").write_text(startup)
    return run(*image.entrypoint, *arguments, env=environment, cwd=image.workdir, input=events)


@pytest.mark.parametrize("format", EVENTS)
def test_nothing_is_compiled_on_another_cpu_or_after_file_times_change(image, tmp_path, format):
    for source in image.root.glob("opt/streamart/lib/*/site-packages/streamart/engine/bits.py"):
        times = source.stat()
        os.utime(source, (int(times.st_atime), int(times.st_mtime)))
    said = streamart(
        image, tmp_path, "categorize", "--format", format, startup=ANOTHER_CPU, events=EVENTS[format]
    )
    assert '"category":0' in said.replace(" ", "")
    assert "data loaded" in said
    # Kernels that only read files are not a worker's, and may be compiled.
    assert not re.findall(r"data saved to '.*/(?:engine|model)_\w+/(.*)'", said)


def test_the_kernels_count_bits_in_hardware(image, tmp_path):
    assembly = streamart(image, tmp_path, "--version", startup=ANOTHER_CPU + SHOW_POPCOUNT)
    assert re.search(r"^\s+popcntq\s" if platform.machine() == "x86_64" else r"^\s+cnt\b", assembly, re.M)


def test_kernels_can_be_compiled_for_the_host(image, tmp_path):
    show = "import numba; print(numba.config.CPU_NAME, numba.config.CPU_FEATURES)"
    assert streamart(image, tmp_path, "--version", startup=show, NUMBA_CPU_NAME="host").startswith(
        "None None"
    )


def test_a_tmp_that_cannot_be_written_is_named(image, tmp_path):
    environment = image.environment(tmp_path, TMPDIR=str(tmp_path / "missing"))
    done = subprocess.run([*image.entrypoint, "--version"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "missing must be writable" in done.stderr


def test_a_user_who_is_not_root_can_read_everything(image):
    assert int(dict(instructions())["USER"].split(":")[0]) > 0
    assert not [path for path, about in image.files().items() if not about.st_mode & stat.S_IROTH]
