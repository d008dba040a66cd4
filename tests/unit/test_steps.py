"""What steps ask for, and the files in which they pass objects on."""

from dataclasses import dataclass

import numpy as np
import pytest

from crosspgs import store
from crosspgs.gwas.files import GwasPart
from crosspgs.settings import typed


def test_settings_are_typed_and_never_defaulted():
    @dataclass
    class Settings:
        traits: list[str]
        seed: int = 1

    given = {"traits": "a, b,a", "seed": 2, "other": 3}
    assert typed(Settings, given) == Settings(["a", "b"], 2)
    with pytest.raises(KeyError, match="seed"):
        typed(Settings, {"traits": None})


@pytest.fixture
def stored(tmp_path):
    arrays = [np.arange(3, dtype=np.int8), np.arange(6.0).reshape(2, 3).T, np.arange(9)[::2]]
    arrays.append(np.empty((0, 2)))
    store.save(tmp_path / "part", GwasPart(2, 0, dict(enumerate(arrays))))
    return tmp_path / "part", arrays


def test_arrays_come_back_as_they_were_and_aligned(stored):
    path, arrays = stored
    loaded = store.load(path, GwasPart, fold=2).by_trait
    for found, expected in zip(loaded.values(), arrays, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    assert loaded[1].ctypes.data % store.ALIGNMENT == 0


def test_a_change_to_a_loaded_array_does_not_reach_the_file(stored):
    path, _ = stored
    store.load(path, GwasPart).by_trait[0][:] = 9
    assert store.load(path, GwasPart).by_trait[0].tolist() == [0, 1, 2]


def test_another_type_or_fold_is_refused(stored):
    path, _ = stored
    with pytest.raises(TypeError, match="holds a GwasPart, not a dict"):
        store.load(path, dict)
    with pytest.raises(ValueError, match="has fold 2, where 1 was expected"):
        store.load(path, GwasPart, fold=1)
