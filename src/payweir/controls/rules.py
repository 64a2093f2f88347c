"""Rules are features that are true or false, so the one engine computes them, in files and live alike."""

import math
from collections import defaultdict
from collections.abc import Sequence

from payweir.controls.document import Rule
from payweir.errors import ExpressionError
from payweir.features import Kind, Plan, Schema, compile_features
from payweir.features.kernels.program import Code
from payweir.features.syntax import Form, parse
from payweir.payments import NUMBER_ROLES, ROLES, TIME_ROLES

MOST_STEPS = 3000
"""Every payment pays for every step, at some tens of nanoseconds each."""

_CONDITIONS = {"<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "starts_with"}
_SPANS_READ = {Code.WINDOW: 1, Code.DISTINCT: 1, Code.PERIOD: 2}


def rule_schema(detector_columns: Schema) -> dict[str, Kind]:
    """What a live rule may name: any role, whether or not the detector learned from it, and `score`.

    The exception is `currency`. If history has none, naming one would part every sum from its past.
    """
    roles = {
        role: Kind.TIME if role in TIME_ROLES else Kind.NUMBER if role in NUMBER_ROLES else Kind.TEXT
        for role in ROLES
        if role != "currency"
    }
    return {**roles, **detector_columns, "score": Kind.NUMBER}


def compile_rules(rules: Sequence[Rule], schema: Schema) -> Plan:
    """One plan for all the rules, with an output for each different condition. An error names its rule."""
    for rule in rules:
        try:
            compile_features([rule.when], schema)
            tree = parse(rule.when)
            if tree.form not in (Form.OPERATOR, Form.CALL) or tree.word not in _CONDITIONS:
                raise tree.error("A rule is a condition. Compare this with something, as in amount > 500.")
        except ExpressionError as error:
            raise ExpressionError(f"Rule {rule.name!r}: {error}") from None
    plan = compile_features(sorted({rule.when for rule in rules}), schema)
    if len(plan.steps) > MOST_STEPS:
        raise ExpressionError(
            f"The rules take {len(plan.steps):,} steps for each payment, and the limit is {MOST_STEPS:,}. "
            "Remove some; rank and rolling take the most."
        )
    return plan


def plans_by_reach(rules: Sequence[Rule], schema: Schema) -> list[Plan]:
    """Up to three plans: for rules that need no history, that need windows, and that need all of it.

    So adding a rule of one kind never waits for the history that another kind needs.
    """
    compile_rules(rules, schema)
    kinds: dict[tuple[bool, bool], list[Rule]] = defaultdict(list)
    for rule in rules:
        reach = lookback_us(compile_features([rule.when], schema))
        kinds[reach > 0, reach == math.inf].append(rule)
    return [compile_rules(kinds[kind], schema) for kind in sorted(kinds)]


def lookback_us(plan: Plan) -> float:
    """How far back a payment can be and still change a value: infinite, unless there are only windows.

    >>> schema = {"payer": Kind.TEXT, "payee": Kind.TEXT, "amount": Kind.NUMBER}
    >>> nested = "sum(payer, 60s, where=count(payee, 5s) > 0) > 9"
    >>> [lookback_us(compile_features([when], schema)) for when in ("amount > 9", nested, "count(payer) > 9")]
    [0.0, 65000000.0, inf]
    """
    if plan.reads_reports:  # a report may be about a payment of any age
        return math.inf
    reach: dict[int, float] = defaultdict(float)
    for step in plan.steps:
        if step.code in _SPANS_READ:
            own = _SPANS_READ[step.code] * step.span
        else:
            own = math.inf if step.code >= Code.EVER else 0.0
        reach |= dict.fromkeys(step.outputs, own + max(reach[register] for register in step.inputs))
    return max(reach.values(), default=0.0)
