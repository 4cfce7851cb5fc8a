import numpy as np
import pytest
from scipy import sparse

from streamart.engine.bits import Packed, pack, set_bits, unpack


@pytest.mark.parametrize("width", [1, 7, 64, 65, 1000])
def test_packing_follows_numpy_and_is_undone_by_unpack(width):
    X = np.random.default_rng(width).integers(2, size=(600, width))
    packed = pack(X)
    assert (packed.words.view(np.uint8)[:, : (width + 7) // 8] == np.packbits(X, axis=1)).all()
    assert (unpack(packed) == X).all()
    assert (pack(sparse.csc_array(X)).words == packed.words).all()
    assert set_bits(packed.words[0]).tolist() == np.flatnonzero(X[0]).tolist()
    assert (unpack(packed[::2]) == X[::2]).all()
    assert (unpack(packed[3]) == X[3:4]).all()


def test_packed_rows_can_be_iterated_and_no_rows_are_fine():
    assert [unpack(row).tolist() for row in pack([[1, 0], [0, 1]])] == [[[1, 0]], [[0, 1]]]
    assert pack(np.zeros((0, 9))).shape == (0, 9)


def test_a_stored_zero_in_a_sparse_matrix_sets_no_bit():
    matrix = sparse.csr_array(([1, 0], ([0, 0], [0, 2])), shape=(1, 3))
    assert unpack(pack(matrix)).tolist() == [[1, 0, 0]]
    assert matrix.nnz == 2


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 0, 1], r"expected a 2-D array .* got shape \(3,\); pass one sample as \[x\]"),
        (np.zeros((2, 2, 2)), "expected a 2-D array"),
        ([[]], "expected a 2-D array"),
        (None, "expected a 2-D array"),
        ([[1, 0], [1]], "expected rows of equal length"),
        ([[1, 0], [0, -1]], "expected only 0 and 1, got -1 in row 1, column 1"),
        ([[0.5, 0]], r"got 0\.5 in row 0, column 0"),
        ([[1, np.nan]], "got NaN in row 0, column 1"),
        ([[1, None]], "got None in row 0, column 1"),
        ([["1", "0"]], "got '1' in row 0"),
        (np.packbits([[1, 1, 0]], axis=1), "got 192"),
        (np.r_[np.zeros((700, 1000)), np.full((1, 1000), 256)], r"got 256\.0 in row 700"),
        (sparse.csr_array([[0, 0], [0, np.nan]]), "got NaN in row 1, column 1"),
        (sparse.coo_array(([1, 1], ([0, 0], [1, 1]))), "got 2 in row 0, column 1"),
    ],
)
def test_bad_input_says_what_was_expected(X, message):
    with pytest.raises(ValueError, match=message):
        pack(X)


def test_words_that_do_not_fit_the_width_are_refused():
    with pytest.raises(ValueError, match=r"shape \(rows, 2\) for 100 bits"):
        Packed(np.zeros((1, 1), np.uint64), 100)
    with pytest.raises(ValueError, match="no set bit beyond the first 3"):
        Packed(pack([[0, 0, 0, 1]]).words, 3)
