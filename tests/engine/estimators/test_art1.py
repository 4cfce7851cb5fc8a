import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_clusterer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from streamart import ART1, Perceptron, pack
from streamart.engine.rules.registry import RULES
from streamart.errors import DamagedError, SettingsError
from tests.engine.samples import SEVEN, noisy
from tests.reference import REFERENCES, sequential_ids

X, _ = noisy(np.random.default_rng(0), 150, 70, kinds=8, density=0.3, noise=0.1)
each_rule = pytest.mark.parametrize("learning", RULES)


@pytest.mark.parametrize(
    ("learning", "labels"), [("classic", [2, 0, 0, 3, 3, 1, 2]), ("damped", [0, 0, 0, 1, 3, 1, 2])]
)
def test_the_seven_samples(learning, labels):
    art = ART1(6, 0.5, learning).fit(SEVEN)
    assert (art.labels_.tolist(), art.n_iter_, art.converged_) == (labels, 3, True)


@each_rule
@pytest.mark.parametrize("vigilance", [0.55, 0.6, 0.8, 0.9])
def test_the_seven_samples_converge_at_any_vigilance(learning, vigilance):
    art = ART1(6, vigilance, learning).fit(SEVEN)
    assert art.converged_
    assert art.labels_.min() >= 0


def test_stable_finds_fifty_noisy_prototypes():
    rng = np.random.default_rng(0)
    order, truth = rng.random((50, 1024)).argsort(), rng.integers(50, size=10_000)
    # Three of each prototype's 64 bits give way to three others.
    kept = rng.random((10_000, 64)).argsort()[:, 3:]
    events = np.zeros((10_000, 1024), bool)
    np.put_along_axis(
        events, order[truth[:, None], np.c_[kept, rng.integers(64, 1024, (10_000, 3))]], True, 1
    )
    art = ART1(1024, 0.8)
    ids = art.assign(events)
    assert adjusted_rand_score(truth, ids) >= 0.99
    assert art.n_categories_ <= 55
    assert (art.assign(events[::-1])[::-1] == ids).all()


def test_under_stable_no_repeat_changes_id_however_noisy_the_stream():
    events, _ = noisy(np.random.default_rng(0), 5000, 64, kinds=10, density=0.3, noise=0.2)
    art = ART1(vigilance=0.7)
    ids = art.assign(events)
    assert art.n_categories_ > 100
    assert (art.predict(events) == ids).all()


@each_rule
@pytest.mark.parametrize(
    "form", [pack, np.ndarray.tolist, np.float32, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]
)
def test_every_form_of_input_gives_the_ids_of_the_reference(learning, form):
    assert (ART1(70, 0.7, learning).assign(form(X)) == sequential_ids(X, 0.7, learning)).all()


@each_rule
def test_fit_starts_afresh_and_reports_each_pass(learning):
    art = ART1(vigilance=0.7, learning=learning).partial_fit(X[::-1]).fit(X)
    reference, before = REFERENCES[learning](0.7), np.full(len(X), -1)
    for number, line in enumerate(art.passes_, 1):
        ids, _, novel = np.array([reference.learn(x, pass_number=number) for x in X]).T
        assert line == (number, len(reference.members), novel.sum(), (ids != before).sum())
        before = ids
    assert (art.converged_, art.passes_[-1].changed, art.n_iter_) == (True, 0, len(art.passes_))
    assert (art.labels_ == before).all()


def test_fit_says_when_it_reached_the_cap():
    art = ART1(6, 0.5, "classic", max_iter=2).fit(SEVEN)
    assert (art.converged_, art.n_iter_) == (False, 2)


@each_rule
def test_predict_learns_nothing(learning):
    art = ART1(70, 0.7, learning)
    assert (art.predict(X) == -1).all()
    first = art.assign(X[:5])
    assert -1 in art.predict(X)
    assert (np.r_[first, art.assign(X[5:])] == sequential_ids(X, 0.7, learning)).all()


@each_rule
def test_a_loaded_or_copied_model_goes_on_as_the_original(learning, tmp_path):
    art = ART1(70, 0.7, learning, max_iter=7).partial_fit(X[:40])
    art.save(tmp_path / "model")
    loaded, copied = ART1.load(tmp_path / "model"), copy.deepcopy(art)
    assert loaded.get_params() == art.get_params()
    assert art.assign(X[40:]).tolist() == loaded.assign(X[40:]).tolist() == copied.assign(X[40:]).tolist()


def test_loading_names_what_is_wrong_with_a_file(tmp_path):
    Perceptron(2).save(tmp_path / "gate")
    with pytest.raises(SettingsError, match="holds no ART1"):
        ART1.load(tmp_path / "gate")
    (tmp_path / "notes").write_text("no model here")
    with pytest.raises(DamagedError, match=r"cannot load .*notes: .*not written by streamart"):
        ART1.load(tmp_path / "notes")


def test_what_was_learned_can_be_read():
    art = ART1(learning="classic", vigilance=0.5)
    assert not hasattr(art, "templates_")
    art.assign([[1, 1, 0], [0, 0, 1], [1, 0, 0]])
    assert (art.n_features_in_, art.n_categories_, art.categories_.tolist()) == (3, 2, [0, 1])
    assert art.templates_.tolist() == [[1, 0, 0], [0, 0, 1]]


def test_it_works_with_scikit_learn():
    art = ART1(vigilance=0.7).fit(X)
    twin = clone(art).set_params(learning="damped")
    assert repr(twin) == "ART1(vigilance=0.7, learning='damped')"
    assert is_clusterer(twin)
    assert not hasattr(twin, "labels_")
    pipeline = make_pipeline(OneHotEncoder(), twin)
    assert pipeline.fit_predict([["a", "x"], ["b", "y"], ["a", "x"]]).tolist() == [0, 1, 0]
    assert pipeline.predict([["b", "y"], ["b", "x"]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 0}, "width must be a whole number from 1"),
        ({"width": 0.8}, "width must be a whole number from 1"),
        ({"vigilance": 0}, "above 0 and at most 1"),
        ({"vigilance": float("nan")}, "above 0 and at most 1"),
        ({"vigilance": "0.8"}, "above 0 and at most 1"),
        ({"learning": "fast"}, "one of stable, classic, damped"),
        ({"max_iter": 0}, "at least 1"),
    ],
)
def test_bad_settings_say_what_was_expected(settings, message):
    with pytest.raises(SettingsError, match=message):
        ART1(**settings)
    with pytest.raises(SettingsError, match=message):
        ART1().set_params(**settings)


def test_a_changed_setting_is_not_silently_ignored():
    art = ART1().partial_fit(X).set_params(vigilance=0.5)
    with pytest.raises(SettingsError, match=r"vigilance is now 0\.5, but the model has learned with 0\.8"):
        art.assign(X)
    assert art.fit(X).predict(X).tolist() == ART1(vigilance=0.5).fit_predict(X).tolist()
    with pytest.raises(SettingsError, match="no parameter 'rho'"):
        art.set_params(rho=0.5)


@pytest.mark.parametrize("method", ["assign", "predict", "fit"])
def test_bad_rows_are_refused_before_anything_is_learned(method):
    art = ART1(3).partial_fit([[1, 1, 0]])
    with pytest.raises(ValueError, match="expected rows of 3 bits, got 4"):
        getattr(art, method)(pack([[1, 0, 0, 1]]))
    with pytest.raises(ValueError, match="expected only 0 and 1, got 2 in row 1"):
        getattr(art, method)([[0, 0, 1], [0, 2, 0]])
    assert art.templates_.tolist() == [[1, 1, 0]]
