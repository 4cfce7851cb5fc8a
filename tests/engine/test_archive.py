import numpy as np
import pytest

from streamart.engine import archive
from streamart.errors import DamagedError, NewerFormatError

ARRAYS = {
    "flags": np.array([True, False, True]),
    "columns": np.arange(12, dtype=np.uint64).reshape(3, 4).T,
    "empty": np.zeros((0, 5), np.int32),
    "scalar": np.array(1.5),
}
DATA = archive.dumps({"name": "é", "size": [1, None]}, ARRAYS)


def test_what_is_stored_comes_back_writable():
    meta, arrays = archive.loads(DATA)
    assert meta == {"name": "é", "size": [1, None]}
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.carray


def test_the_bytes_depend_on_neither_byte_order_nor_key_order():
    little, big = np.arange(3, dtype="<i8"), np.arange(3, dtype=">i8")
    assert archive.dumps({}, {"a": little, "b": little}) == archive.dumps({}, {"b": big, "a": big})


def test_any_cut_or_flipped_bit_is_noticed():
    for at in range(len(DATA)):
        for damaged in (DATA[:at], DATA[:at] + bytes([DATA[at] ^ 2]) + DATA[at + 1 :]):
            with pytest.raises(DamagedError):
                archive.loads(damaged)


def test_a_later_format_is_told_from_damage(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "VERSION", archive.VERSION + 1)
        data = archive.dumps({}, {})
    with pytest.raises(NewerFormatError, match="upgrade streamart"):
        archive.loads(data)


def test_objects_are_not_stored():
    with pytest.raises(TypeError, match="only numbers"):
        archive.dumps({}, {"a": np.array([{}])})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    archive.write_atomically(path, b"old")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left on device: .*/model'"):
        archive.write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
