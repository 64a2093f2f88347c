"""Numba, set up once: kernels release the GIL, keep their types for mypy, and are cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Division by zero gives inf or NaN, as in NumPy."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
