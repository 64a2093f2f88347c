"""A metric with nothing to count is None, and is shown as "undefined": never as 0 or 1."""


def ratio(part: float, whole: float) -> float | None:
    """
    >>> ratio(1, 4), ratio(0, 0)
    (0.25, None)
    """
    return float(part / whole) if whole else None


def shown(value: float | None, form: str = ".3f") -> str:
    """
    >>> shown(0.25), shown(0.25, ".0%"), shown(None)
    ('0.250', '25%', 'undefined')
    """
    return "undefined" if value is None else format(value, form)
