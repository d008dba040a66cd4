"""Compiled kernels are kept between processes, and nothing about the cache can end a run."""

from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen

from crosspgs.kernels import jit

SOURCE = """
from crosspgs.kernels.jit import Long1
def add(values: Long1) -> int:
    return values[0] + {}
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def call(folder, term=1):
    """As a new process would: the kernel's answer for 40, and whether it had to be compiled."""
    folder.mkdir(exist_ok=True)
    (path := folder / "kernel.py").write_text(SOURCE.format(term))
    jit._source_digest.cache_clear()
    exec(compile(path.read_text(), path, "exec"), module := {"__name__": __name__})
    add = jit.kernel(module["add"])
    return add(np.array([40])), bool(add.compiled.stats.cache_misses)


def test_a_kernel_is_compiled_once_for_each_text_and_cpu(cache, tmp_path, monkeypatch):
    assert call(tmp_path / "one") == (41, True)
    assert call(tmp_path / "another checkout") == (41, False)
    assert call(tmp_path / "one", term=2) == (42, True)
    triple, _, features = jit.nb.core.registry.cpu_target.target_context.codegen().magic_tuple()
    with monkeypatch.context() as node:
        node.setattr(JITCPUCodegen, "magic_tuple", lambda _: (triple, "another", features))
        assert call(tmp_path / "one") == (41, True)
    assert call(tmp_path / "one") == (41, False)
    assert len(list(cache.iterdir())) == 3


def test_a_damaged_file_is_replaced(cache, tmp_path):
    call(tmp_path)
    (path,) = cache.iterdir()
    whole = path.read_bytes()
    code = whole.index(b"\x7fELF") + 100 if b"\x7fELF" in whole else 1000
    for damaged in (b"", whole[:-9], whole[:code] + bytes([whole[code] ^ 1]) + whole[code + 1 :]):
        path.write_bytes(damaged)
        assert call(tmp_path) == (41, True)
        assert call(tmp_path) == (41, False)


def test_a_cache_that_cannot_be_written_is_done_without(cache, tmp_path):
    cache.write_text("a file in the folder's place, which stops root too")
    assert [call(tmp_path), call(tmp_path)] == [(41, True)] * 2


def test_a_user_without_a_home_needs_no_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setattr("os.path.expanduser", str)  # as it answers when there is none
    with pytest.raises(RuntimeError):
        Path.home()
    assert call(tmp_path) == (41, True)
