"""ART1 as an estimator."""

from typing import Any, Self

from streamart.engine.arrays import Bytes, Ints
from streamart.engine.bits import Packed, unpack
from streamart.engine.estimators.estimator import Estimator, FilePath, read_archive
from streamart.engine.estimators.passes import fit_passes, pass_numbers
from streamart.engine.rules.registry import check_settings, dump_rule, load_rule, make_rule
from streamart.engine.rules.rule import Rule


class ART1(Estimator):
    """Sorts rows of bits into categories as they arrive, and founds one when none fits.

    `X` is a 2-D array of zeros and ones, a SciPy sparse matrix, or `pack(X)`. Ids count up from 0, and -1
    means no category.

    Args:
        width: Bits in a row. By default, that of the first rows learned.
        vigilance: The share of bits that a row and a template must have in common, above 0 and at most 1.
        learning: "stable", under which a row keeps its id for ever, "classic" or "damped".
        max_iter: The most passes that `fit` makes.

    >>> art = ART1(vigilance=0.6)
    >>> art.assign([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]])
    array([0, 1, 0])
    >>> art.predict([[0, 0, 0, 0, 1, 1], [1, 0, 0, 0, 0, 1]])
    array([ 1, -1])
    """

    def __init__(
        self, width: int | None = None, vigilance: float = 0.8, learning: str = "stable", max_iter: int = 100
    ) -> None:
        check_settings(learning, 1 if width is None else width, vigilance)
        pass_numbers(max_iter)
        self.width = width
        self.vigilance = vigilance
        self.learning = learning
        self.max_iter = max_iter
        self._rule: Rule | None = None

    def assign(self, X: Any) -> Ints:
        """Learn the rows in order, on top of what is known, and return each one's category."""
        self._rule, rows = self._rule_for(X)
        return self._rule.learn(rows.words).category

    def predict(self, X: Any) -> Ints:
        """Each row's category, or -1 if none fits. Learns nothing."""
        rule, rows = self._rule_for(X)
        return rule.match(rows.words).category

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """`assign`, with the categories left in `labels_`."""
        self.labels_ = self.assign(X)
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, and present `X` until two passes in a row agree or `max_iter` is reached.

        Sets `labels_`, `converged_`, `n_iter_`, and `passes_`, which has a line for each pass.

        >>> art = ART1(vigilance=0.7, learning="classic").fit([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1]])
        >>> art.labels_, art.converged_, art.n_iter_
        (array([2, 0, 1]), True, 3)
        """
        rows = self._rows(X)
        rule = make_rule(self.learning, rows.width, self.vigilance)
        self.labels_, self.converged_, self.passes_ = fit_passes(rule, rows.words, self.max_iter)
        self.n_iter_ = len(self.passes_)
        self._rule = rule
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        return self.fit(X).labels_

    @property
    def n_features_in_(self) -> int:
        return self._learned().width

    @property
    def n_categories_(self) -> int:
        return len(self._learned())

    @property
    def categories_(self) -> Ints:
        """The ids in use, ascending. They have gaps only in a model from a worker."""
        return self._learned().ids()

    @property
    def templates_(self) -> Bytes:
        """The latest template of each of `categories_`, as zeros and ones."""
        rule = self._learned()
        return unpack(Packed(rule.templates(rule.ids()), rule.width))

    def save(self, path: FilePath) -> None:
        """Write the model atomically. Once loaded, it goes on exactly as this one would."""
        rule = self._rule
        if rule is None:
            rule = make_rule(self.learning, self._given_width(), self.vigilance)
        self._write(path, *dump_rule(rule))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what `save` wrote, or the categories in a model file from the command line."""
        meta, arrays = read_archive(path)
        rule = load_rule(meta, arrays)
        art = cls(rule.width, rule.vigilance, rule.name, **meta.get("params", {}))
        art._rule = rule
        return art

    def __sklearn_is_fitted__(self) -> bool:
        return self._rule is not None

    def __sklearn_tags__(self) -> Any:
        return self._tags("clusterer")

    def _learned(self) -> Rule:
        if self._rule is None:
            raise self._not_learned()
        return self._rule

    def _rule_for(self, X: Any) -> tuple[Rule, Packed]:
        if (rule := self._rule) is None:
            rows = self._rows(X)
            return make_rule(self.learning, rows.width, self.vigilance), rows
        self._check_unchanged(width=rule.width, vigilance=rule.vigilance, learning=rule.name)
        return rule, self._rows(X, rule.width)
