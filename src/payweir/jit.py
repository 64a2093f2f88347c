"""Numba, set up once: kernels release the GIL, keep their types for mypy, and are cached on disk.

Compiled code never allocates, and divides by zero as NumPy does.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there are no reference counts to keep, which would cost more than the work itself.
_OPTIONS: dict[str, object] = {"error_model": "numpy", "_nrt": False}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba's cache watches only the function's own file. Its name is part of the cache's key,
    # so this makes an edit to a routine in a neighbouring file recompile it too.
    function.__qualname__ += "_" + sources_digest(Path(inspect.getfile(function)).parent)
    return cast(Function, numba.njit(function, cache=True, nogil=True, **_OPTIONS))


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(function, **_INNER))


def inline(function: Function) -> Function:
    """Compile a small routine into the loops that call it."""
    return cast(Function, numba.njit(function, forceinline=True, **_INNER))


@cache
def sources_digest(folder: Path) -> str:
    """Changes whenever a module in the folder does."""
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]
