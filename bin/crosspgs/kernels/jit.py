"""How kernels are compiled, and where the machine code is kept between runs.

A kernel's annotations are its one signature. It is compiled, or loaded, when it is first called.
The cache is NUMBA_CACHE_DIR, or else ~/.cache/crosspgs/kernels. Where that cannot be written,
each process compiles what it lacks. A damaged file is compiled anew.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import llvmlite
import numba as nb
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import typeof_impl

Function = TypeVar("Function", bound=Callable[..., Any])

# Element type, then number of dimensions. All are C-contiguous and writable.
Bool1 = Annotated[np.ndarray, nb.boolean[::1]]
Byte1 = Annotated[np.ndarray, nb.uint8[::1]]
Byte2 = Annotated[np.ndarray, nb.uint8[:, ::1]]
Int1 = Annotated[np.ndarray, nb.int32[::1]]
Int2 = Annotated[np.ndarray, nb.int32[:, ::1]]
Long1 = Annotated[np.ndarray, nb.int64[::1]]
Word1 = Annotated[np.ndarray, nb.uint64[::1]]
Word2 = Annotated[np.ndarray, nb.uint64[:, ::1]]
Word3 = Annotated[np.ndarray, nb.uint64[:, :, ::1]]
HalfWord3 = Annotated[np.ndarray, nb.uint32[:, :, ::1]]
Float1 = Annotated[np.ndarray, nb.float32[::1]]
Float2 = Annotated[np.ndarray, nb.float32[:, ::1]]
Float3 = Annotated[np.ndarray, nb.float32[:, :, ::1]]
Float4 = Annotated[np.ndarray, nb.float32[:, :, :, ::1]]
Double1 = Annotated[np.ndarray, nb.float64[::1]]
Double2 = Annotated[np.ndarray, nb.float64[:, ::1]]
Double3 = Annotated[np.ndarray, nb.float64[:, :, ::1]]

_njit: Any = nb.njit  # its stubs lack some options
_SCALARS = {int: nb.int64, float: nb.float64, bool: nb.boolean}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)

    @cached_property
    def compiled(self) -> Any:
        hints = get_type_hints(self.function, include_extras=True)
        del hints["return"]
        signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
        dispatcher = _njit(nogil=True, **_OPTIONS)(self.function)
        dispatcher._cache = _Cache(self.function)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher


@typeof_impl.register(_Kernel)
def _for_other_kernels(called: _Kernel, _: Any) -> Any:
    return nb.typeof(called.compiled)


def kernel(function: Function) -> Function:
    """Mark a function that Python calls. It releases the GIL, so threads run side by side."""
    return cast(Function, _Kernel(function))


def part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call.

    Numba compiles it anew for each literal argument, so pass `np.int64(0)` rather than 0.
    """
    return _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def borrowing_part(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `part` that makes and returns no array, so that its views of arrays need not be counted.

    Counting references is atomic, and can cost more than the work of an inner loop.
    """
    return _njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


@cache
def _source_digest(file: Path) -> str:
    """Changes with the file and the kernel modules that it imports, which Numba would miss."""
    text = file.read_text(encoding="utf-8")
    for module in re.findall(r"^from crosspgs\.kernels\.([\w.]+) import", text, re.MULTILINE):
        if (imported := Path(__file__).parent / f"{module.replace('.', '/')}.py") != file:
            text += _source_digest(imported)
    return _digest(text.encode())


class _Cache(NullCache):
    """A file for each text of a kernel, CPU and set of versions, wherever the code stands.

    Numba's own cache would run damaged machine code, and starts the whole compiler to load any.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def path(self, signature: Any, context: Any) -> Path:
        source = _source_digest(Path(self.function.__code__.co_filename))
        versions = sys.version_info[:2], nb.__version__, llvmlite.__version__, np.__version__
        key = source, self.function.__module__, signature, versions, context.codegen().magic_tuple()
        folder = os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache/crosspgs/kernels"
        return Path(folder, f"{self.function.__name__}.{_digest(repr(key).encode())}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, RuntimeError):  # not there, or no home
            checksum, _, code = self.path(signature, context).read_bytes().partition(b"\n")
            if checksum == _digest(code).encode():
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, "it holds an address of this process"
        code = dumps(result._reduce())
        with suppress(OSError, RuntimeError):  # no home, or a read-only or full one
            path = self.path(signature, result.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{os.urandom(8).hex()}")  # runs may be side by side
            try:
                partial.write_bytes(_digest(code).encode() + b"\n" + code)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
