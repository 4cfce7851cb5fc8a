"""The gate as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import NO_LABEL, Ints, Labels
from streamart.engine.bits import Packed, first_non_binary, shown
from streamart.engine.estimators.estimator import Estimator, FilePath, read_archive
from streamart.engine.estimators.passes import pass_numbers
from streamart.engine.gate import Gate, dump_gate, load_gate


class Perceptron(Estimator):
    """Predicts 1 for a row of bits when the bias plus the weights of its set bits is above 0.

    `X` is a 2-D array of zeros and ones, a SciPy sparse matrix, or `pack(X)`. Labels are 0 and 1, or
    False and True. All weights start at 0.

    Args:
        width: Bits in a row. By default, that of the first rows learned.
        rule: "perceptron" learns from mistakes, "margin" also from near misses, "adaline" from every label.
        max_iter: The most passes that `fit` makes.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron().fit(X, [0, 0, 0, 1]).predict(X)
    array([0, 0, 0, 1])
    >>> xor = Perceptron().fit(X, [0, 1, 1, 0])
    >>> xor.converged_, xor.stop_reason_
    (False, 'no weight change')
    """

    def __init__(self, width: int | None = None, rule: str = "perceptron", max_iter: int = 1000) -> None:
        Gate(1 if width is None else width, rule)  # checks the settings
        pass_numbers(max_iter)
        self.width = width
        self.rule = rule
        self.max_iter = max_iter
        self._gate: Gate | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and make passes over `X`. Sets `n_iter_`, `converged_` and `stop_reason_`.

        The reason is "no errors", which alone counts as converged, "no weight change" or "max_iter".
        """
        rows = self._rows(X)
        gate, labels, reason = Gate(rows.width, self.rule), _labels(y, len(rows)), "max_iter"
        for number in pass_numbers(self.max_iter):
            self.n_iter_, before = number, gate.copy()
            gate.run(rows.words, labels)
            if np.array_equal(_scores(gate, rows) > 0, labels):
                reason = "no errors"
                break
            if gate.bias == before.bias and np.array_equal(gate.weights, before.weights):
                reason = "no weight change"
                break
        self._gate, self.stop_reason_, self.converged_ = gate, reason, reason == "no errors"
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn each label once, in order, on top of what is known. The classes are always 0 and 1."""
        gate, rows = self._gate_for(X)
        gate.run(rows.words, _labels(y, len(rows)))
        self._gate = gate
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Each row's score."""
        gate, rows = self._gate_for(X)
        return _scores(gate, rows) / gate.scale

    def predict(self, X: Any) -> Ints:
        return (self.decision_function(X) > 0).astype(np.int64)

    def score(self, X: Any, y: Any) -> float:
        """The share of rows predicted rightly."""
        predicted = self.predict(X)
        return float(np.mean(predicted == _labels(y, len(predicted))))

    @property
    def classes_(self) -> Ints:
        return np.array([0, 1], np.int64)

    @property
    def n_features_in_(self) -> int:
        return self._learned().width

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The weights, in shape (1, width) as for scikit-learn's linear classifiers."""
        gate = self._learned()
        return gate.weights[None] / gate.scale

    @property
    def intercept_(self) -> NDArray[np.float64]:
        gate = self._learned()
        return np.array([gate.bias / gate.scale])

    def save(self, path: FilePath) -> None:
        """Write the model atomically. Once loaded, it goes on exactly as this one would."""
        self._write(path, *dump_gate(self._gate or Gate(self._given_width(), self.rule)))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what `save` wrote, or the gate in a model file from the command line."""
        meta, arrays = read_archive(path)
        gate = load_gate(meta, arrays)
        model = cls(gate.width, gate.rule, **meta.get("params", {}))
        model._gate = gate
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return self._gate is not None

    def __sklearn_tags__(self) -> Any:
        return self._tags("classifier")

    def _learned(self) -> Gate:
        if self._gate is None:
            raise self._not_learned()
        return self._gate

    def _gate_for(self, X: Any) -> tuple[Gate, Packed]:
        if (gate := self._gate) is None:
            rows = self._rows(X)
            return Gate(rows.width, self.rule), rows
        self._check_unchanged(width=gate.width, rule=gate.rule)
        return gate, self._rows(X, gate.width)


def _scores(gate: Gate, rows: Packed) -> Ints:
    return gate.run(rows.words, np.full(len(rows), NO_LABEL, np.int8))[0]


def _labels(y: Any, rows: int) -> Labels:
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise ValueError(f"expected one label for each of {rows} rows, got shape {labels.shape}")
    if (wrong := first_non_binary(labels)) is not None:
        raise ValueError(f"expected labels of 0 and 1, got {shown(labels.item(wrong))} in row {wrong}")
    return labels.astype(np.int8)
