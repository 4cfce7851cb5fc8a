import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from streamart import Perceptron, pack
from streamart.engine.gate import GATE_RULES
from tests.engine.samples import noisy
from tests.reference import gate_scores

PAIRS = [[0, 0], [0, 1], [1, 0], [1, 1]]
X, kinds = noisy(np.random.default_rng(0), 200, 70, kinds=8, density=0.3)
y = kinds % 2
each_rule = pytest.mark.parametrize("rule", GATE_RULES)


@each_rule
@pytest.mark.parametrize("truth", [[0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0]], ids=["and", "or", "nand"])
def test_a_separable_function_is_learned(rule, truth):
    model = Perceptron(2, rule).fit(PAIRS, truth)
    assert (model.predict(PAIRS).tolist(), model.converged_, model.stop_reason_) == (truth, True, "no errors")


@each_rule
def test_xor_is_reported_as_not_converged(rule):
    model = Perceptron(2, rule).fit(PAIRS, [0, 1, 1, 0])
    assert (model.converged_, model.stop_reason_) == (False, "no weight change")


def test_fit_says_when_it_reached_the_cap():
    model = Perceptron(max_iter=1).fit(PAIRS, [False, False, False, True])
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (False, "max_iter", 1)


@each_rule
def test_partial_fit_goes_on_across_save_and_load(rule, tmp_path):
    Perceptron(rule=rule).partial_fit(X[:90], y[:90]).save(tmp_path / "model")
    model = Perceptron.load(tmp_path / "model").partial_fit(pack(X[90:]), y[90:])
    expected = gate_scores(np.r_[X, X], np.r_[y, [-1] * len(X)], rule)[len(X) :]
    assert (model.decision_function(X) == expected / (1e6 if rule == "adaline" else 1)).all()
    assert np.allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(X))


def test_it_works_with_scikit_learn():
    search = GridSearchCV(Perceptron(), {"rule": GATE_RULES}, cv=2, scoring="roc_auc").fit(X, y)
    assert search.best_score_ > 0.95
    assert search.best_estimator_.score(X, y) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 1], "one label for each of 4 rows"),
        ([0, 1, -1, 1], "labels of 0 and 1, got -1 in row 2"),
        ([0, np.nan, 1, 1], "labels of 0 and 1, got NaN in row 1"),
        (["no", "no", "no", "yes"], "labels of 0 and 1, got 'no'"),
    ],
)
def test_bad_labels_say_what_was_expected(labels, message):
    with pytest.raises(ValueError, match=message):
        Perceptron().fit(PAIRS, labels)


def test_an_unknown_rule_and_another_width_are_refused():
    with pytest.raises(ValueError, match="one of perceptron, margin, adaline"):
        Perceptron(rule="hinge")
    with pytest.raises(ValueError, match="expected rows of 70 bits, got 2"):
        Perceptron().fit(X, y).predict(PAIRS)
