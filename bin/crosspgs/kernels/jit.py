"""How kernels are compiled, and where the machine code is kept between runs.

A kernel's annotations are its one signature. It is compiled, or loaded, when it is first called.
The cache is NUMBA_CACHE_DIR, or else ~/.cache/crosspgs/kernels. Where that cannot be written,
each process compiles what it lacks.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, cast, get_type_hints

import numba as nb
import numpy as np
from numba.core.caching import _CacheLocator
from numba.core.registry import cpu_target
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
        try:
            return _njit(signature, nogil=True, cache=True, **_OPTIONS)(self.function)
        except (OSError, RuntimeError):  # no home, or a read-only or full one
            return _njit(signature, nogil=True, **_OPTIONS)(self.function)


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


@cache
def _source_digest(file: Path) -> str:
    """Changes with the file and the kernel modules that it imports, which Numba would miss."""
    text = file.read_text(encoding="utf-8")
    for module in re.findall(r"^from crosspgs\.kernels\.([\w.]+) import", text, re.MULTILINE):
        if (imported := Path(__file__).parent / f"{module.replace('.', '/')}.py") != file:
            text += _source_digest(imported)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class PortableLocator(_CacheLocator):
    """Gives each text of a kernel, CPU and version of Numba a folder, wherever the code stands.

    So runs side by side can only write the same thing to a file, and Numba renames it into place.
    """

    def __init__(self, function: Any, file: str) -> None:
        self._py_file = file
        self.line = function.__code__.co_firstlineno
        target = nb.__version__, cpu_target.target_context.codegen().magic_tuple()
        machine = hashlib.sha256(repr(target).encode()).hexdigest()[:12]
        root = os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache/crosspgs/kernels"
        self.folder = Path(root, machine, self.get_source_stamp())

    def get_cache_path(self) -> str:
        return str(self.folder)

    def get_source_stamp(self) -> str:
        return _source_digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return str(self.line)

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self | None:
        return cls(function, file) if Path(file).parent == Path(__file__).parent else None


# Through the environment, since Numba reloads its settings from there.
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = (
    f"{__name__}.PortableLocator,UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator"
)
nb.core.config.reload_config()
