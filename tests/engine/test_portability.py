"""Kernels compiled for a CPU with no vector or popcount instructions give the same bytes."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from streamart.engine.bits import pack
from streamart.engine.gate import GATE_RULES, Gate
from streamart.engine.rules.registry import RULES, make_rule
from tests.engine.samples import noisy


def digest():
    X, kinds = noisy(np.random.default_rng(0), 3000, 600, kinds=600, noise=0.1)
    bits, arrays = pack(X).words, []
    for name in RULES:
        rule = make_rule(name, 600, 0.8)
        arrays += [*rule.learn(bits), *rule.match(bits), *rule.state().values()]
    for name in GATE_RULES:
        gate = Gate(600, name)
        arrays += [*gate.run(bits, kinds % 3 - 1), *gate.run(bits, np.full(len(X), -1)), gate.weights]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@pytest.mark.slow
def test_a_generic_cpu_agrees_with_this_one():
    generic = subprocess.run(
        [sys.executable, "-c", "from tests.engine.test_portability import digest; print(digest())"],
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert generic.stdout.strip() == digest(), generic.stderr
