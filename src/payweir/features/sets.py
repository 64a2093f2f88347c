"""Asking for a whole set of named features, as `@retail`."""

import logging
from collections.abc import Iterable

from payweir.errors import ExpressionError
from payweir.features.compiler import compile_features
from payweir.features.named import SETS
from payweir.features.scope import Schema
from payweir.features.syntax import reason_of

log = logging.getLogger(__name__)


def feature_set(name: str) -> dict[str, str]:
    """A set's features in order, each with the expression that it stands for.

    >>> feature_set("retail")["acc_cnt_1h"]
    'count(payer, 1h)'
    """
    if (members := SETS.get(name.removeprefix("@"))) is None:
        raise ExpressionError(f"There is no such set of features. Choose from: @{', @'.join(SETS)}.")
    return dict(members)


def expand_sets(expressions: Iterable[str], schema: Schema | None = None) -> list[str]:
    """Replace each `@set` by its features; given a schema, by those that its columns allow."""
    return [
        name
        for expression in expressions
        for name in (_members(expression, schema) if expression.startswith("@") else [expression])
    ]


def _members(name: str, schema: Schema | None) -> list[str]:
    members = list(feature_set(name))
    if schema is None:
        return members
    allowed: list[str] = []
    left_out: dict[str, list[str]] = {}
    for member in members:
        try:
            compile_features([member], schema)
            allowed.append(member)
        except ExpressionError as error:
            left_out.setdefault(reason_of(error), []).append(member)
    if not allowed:
        raise ExpressionError(f"None of {name} can be computed. {next(iter(left_out))}")
    for reason, names in left_out.items():
        log.warning(f"Left out of {name}: {', '.join(names)}. {reason}")
    return allowed
