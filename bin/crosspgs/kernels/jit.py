"""How kernels are compiled, and where the machine code is kept.

A kernel's annotations are its one signature, so importing its module compiles it or loads it
from the cache. With NUMBA_CACHE_DIR unset nothing is written anywhere.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_type_hints

import numba as nb
import numpy as np
from numba.core.caching import _CacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])

# Element type, then number of dimensions. All are C-contiguous and writable.
Bool1 = Annotated[np.ndarray, nb.boolean[::1]]
Int1 = Annotated[np.ndarray, nb.int32[::1]]
Int2 = Annotated[np.ndarray, nb.int32[:, ::1]]
Long1 = Annotated[np.ndarray, nb.int64[::1]]
Word1 = Annotated[np.ndarray, nb.uint64[::1]]
Word2 = Annotated[np.ndarray, nb.uint64[:, ::1]]
Word3 = Annotated[np.ndarray, nb.uint64[:, :, ::1]]
HalfWord3 = Annotated[np.ndarray, nb.uint32[:, :, ::1]]
Float2 = Annotated[np.ndarray, nb.float32[:, ::1]]
Float3 = Annotated[np.ndarray, nb.float32[:, :, ::1]]
Float4 = Annotated[np.ndarray, nb.float32[:, :, :, ::1]]
Double1 = Annotated[np.ndarray, nb.float64[::1]]
Double2 = Annotated[np.ndarray, nb.float64[:, ::1]]
Double3 = Annotated[np.ndarray, nb.float64[:, :, ::1]]

_njit: Any = nb.njit  # its stubs lack some options
_SCALARS = {int: nb.int64, float: nb.float64, bool: nb.boolean}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads run side by side."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
    cached = bool(os.environ.get("NUMBA_CACHE_DIR"))
    return _njit(signature, nogil=True, cache=cached, **_OPTIONS)(function)


def part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call.

    Numba compiles it anew for each literal argument, so pass `np.int64(0)` rather than 0.
    """
    return _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@cache
def _source_digest(file: Path) -> str:
    """Changes with the file and the kernel modules that it imports, which Numba would miss."""
    text = file.read_text(encoding="utf-8")
    imported = re.findall(r"^from crosspgs\.kernels\.(\w+) import", text, re.MULTILINE)
    text += "".join(_source_digest(file.with_name(f"{name}.py")) for name in imported)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class PortableLocator(_CacheLocator):
    """Keys the cache on the kernels' text, not their path, which differs between cloud tasks.

    Numba adds the CPU's features to the key, so a node of another kind compiles its own.
    """

    folders_in_use: ClassVar[set[Path]] = set()

    def __init__(self, function: Any, file: str) -> None:
        self._py_file = file
        self.line = function.__code__.co_firstlineno
        self.folder = Path(os.environ["NUMBA_CACHE_DIR"], self.get_source_stamp())
        self.folders_in_use.add(self.folder)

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
