"""The codes of invented banks."""

import polars as pl

_COUNTRIES = ("US", "GB", "DE", "FR", "JP", "CH", "NL", "ES", "IT", "CA")


def bics(count: int) -> pl.Enum:
    """Up to 260 valid BICs that no live bank can have: a 0 in the eighth place marks a test address.

    >>> bics(12).categories[[0, 1, 11]].to_list()
    ['TESTUSA0XXX', 'TESTGBA0XXX', 'TESTGBB0XXX']
    """
    places = (divmod(number, len(_COUNTRIES)) for number in range(count))
    return pl.Enum([f"TEST{_COUNTRIES[country]}{chr(ord('A') + town)}0XXX" for town, country in places])
