"""The single values of pandas and NumPy, known by their types' names so that neither need be imported."""

from typing import Any

_FIRST_YEAR, _LAST_YEAR = 1, 9999


def is_missing(value: Any) -> bool:
    """Tell whether a value is pandas' NA or NaT, or NumPy's NaT."""
    name = type(value).__name__
    return name in ("NAType", "NaTType") or (name == "datetime64" and bool(value != value))


def unwrapped(value: Any) -> object:
    """Return NumPy's time as a datetime, if one can hold it, and any other value as it is."""
    if type(value).__name__ != "datetime64":
        return value
    year = 1970 + int(value.astype("datetime64[Y]").astype("int64"))
    return value.astype("datetime64[us]").item() if _FIRST_YEAR <= year <= _LAST_YEAR else value
