import numpy as np
import pytest

from streamart.engine import archive
from streamart.engine.arrays import NO_LABEL
from streamart.engine.bits import pack
from streamart.engine.gate import GATE_RULES, Gate, dump_gate, load_gate
from tests.engine.samples import cuts, noisy
from tests.reference import gate_scores


@pytest.mark.parametrize("rule", GATE_RULES)
@pytest.mark.parametrize("width", [3, 64, 600])
def test_scores_agree_with_the_reference_however_the_stream_is_cut(rule, width):
    rng = np.random.default_rng(width)
    X, kinds = noisy(rng, 1500, width, kinds=30, density=0.3, noise=0.3)
    labels = np.where(rng.random(len(X)) < 0.5, kinds % 2, NO_LABEL).astype(np.int8)
    labels[:40] = labels[700:] = NO_LABEL
    bits, gate, parts = pack(X).words, Gate(width, rule), []
    for cut in cuts(rng, 700, 60):
        parts.append(gate.run(bits[:700][cut], labels[:700][cut]))
        gate = load_gate(*archive.loads(archive.dumps(*dump_gate(gate))))
    parts.append(gate.run(bits[700:], labels[700:]))  # long enough to be scored in slices
    scores, is_open = map(np.concatenate, zip(*parts, strict=True))
    assert (scores == gate_scores(X, labels, rule)).all()
    assert (is_open == (scores > 0) | (np.arange(len(X)) <= np.argmax(labels != NO_LABEL))).all()
    assert gate.labels_seen == (labels != NO_LABEL).sum()


def test_a_gate_whose_labels_changed_no_weight_is_closed():
    bits, gate = pack(np.ones((600, 5))).words, Gate(5, "perceptron")
    assert gate.run(bits[:2], np.zeros(2, np.int8))[1].tolist() == [True, False]
    assert not gate.run(bits, np.full(600, NO_LABEL, np.int8))[1].any()


def test_a_copy_learns_on_its_own():
    gate = Gate(3, "margin")
    twin = gate.copy()
    twin.run(pack([[1, 0, 1]]).words, np.ones(1, np.int8))
    assert (twin.weights.tolist(), twin.bias, twin.labels_seen) == ([1, 0, 1], 1, 1)
    assert (gate.weights.tolist(), gate.bias, gate.labels_seen) == ([0, 0, 0], 0, 0)
