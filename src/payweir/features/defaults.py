"""The default features: generic signs of fraud, for whichever columns a table has.

None of them grows with the length of history: counts fade, and gaps and ages are capped.
"""

from collections.abc import Collection, Iterator

from payweir.features.compiler import Schema
from payweir.features.plan import Kind
from payweir.features.syntax import quoted

_DESCRIPTORS = ("category", "channel", "country", "currency", "original_currency")
_HABIT = "~30d"
_LOG_AMOUNT = "log(abs(amount))"


def default_features(
    schema: Schema, *, entities: Collection[str] = (), report_delay: str = "7d"
) -> list[str]:
    """`entities` are further keys like `device`. `report_delay` is how long fraud usually takes to be reported."""
    payer, payee = ("payer", "payee")
    if "payer" not in schema and "payee" not in schema:
        payer, payee = "sender_bank", "receiver_bank"
    tools = [quoted(name) for name in ("device", *entities) if name in schema]
    parties = [name for name in (payer, payee) if name in schema]
    descriptors = [name for name in _DESCRIPTORS if name in schema]
    features = list(_payment(schema))
    for key in (*parties, *tools):
        features += _activity(key, schema, detailed=key in parties)
    for descriptor in descriptors:
        features += _kind_of_payment(descriptor)
    if payer in schema:
        features += _payer(payer, schema)
        for other in (*parties[1:], *tools):
            features += _link(payer, other)
        for descriptor in descriptors:
            features += _preference(payer, descriptor)
    if len(parties) == 2:
        features += _flow(payer, payee, schema)
    if "status" in schema:
        features += [f"count({key}, ~1d, among=declined)" for key in (*parties, *tools)]
    if "label_time" in schema:
        for key in (*parties, *tools):
            features += _known_fraud(key, report_delay)
    return list(dict.fromkeys(features))


def _money(expression: str, schema: Schema) -> str:
    """Money that a model may compare between payments: in usual amounts, where currencies may differ."""
    return (
        f"{expression} / exp(mean(all, {_HABIT}, of={_LOG_AMOUNT}))" if "currency" in schema else expression
    )


def _payment(schema: Schema) -> Iterator[str]:
    yield from (_money("amount", schema), "roundness(amount)", "hour")
    yield f"zscore(all, {_HABIT}, of={_LOG_AMOUNT})"
    if not {"payer", "payee", "sender_bank", "receiver_bank"} & set(schema):
        yield from ("count(all, ~10m) / count(all, ~1d)", "since_last(all)", "count(amount, ~1h)")
    for opened in ("payer_since", "payee_since"):
        if schema.get(opened) is Kind.TIME:
            yield f"least(now - {opened}, 365d) / 1d"
    if "country" in schema and "payer_country" in schema:
        yield "country != payer_country"
    if "completeness" in schema:
        yield "completeness"


def _activity(key: str, schema: Schema, *, detailed: bool) -> Iterator[str]:
    """How busy a key is, and how this amount compares with its others."""
    spans = ("~10m", "~1h", "~1d", "~7d") if detailed else ("~1h", "~1d")
    yield from (f"count({key}, {span})" for span in (*spans, _HABIT))
    yield f"count({key}, ~1d) / count({key}, {_HABIT})"
    yield from (f"least(since_last({key}), 30d)", f"least(age({key}), 14d)")
    yield from (_money(f"mean({key}, {_HABIT})", schema), f"amount / mean({key}, {_HABIT})")
    if detailed:
        yield from (_money(f"sum({key}, {span})", schema) for span in spans[1:])
        yield f"zscore({key}, {_HABIT}, of={_LOG_AMOUNT})"
        yield f"zscore({key}, {_HABIT})"
        yield f"amount / max({key}, {_HABIT})"
        yield f"amount / previous({key})"
        yield f"mean({key}, ~1d) / mean({key}, {_HABIT})"
        yield f"mean({key}, ~7d, of=roundness(amount))"


def _kind_of_payment(descriptor: str) -> Iterator[str]:
    yield f"count({descriptor}, ~7d) / count(all, ~7d)"
    if descriptor == "category":
        yield f"zscore(category, {_HABIT}, of={_LOG_AMOUNT})"


def _payer(payer: str, schema: Schema) -> Iterator[str]:
    """This payment against the payer's habits, allowing for what such payments usually cost."""
    peers = "category" if "category" in schema else "all"
    excess = f"zscore({peers}, {_HABIT}, of={_LOG_AMOUNT})"
    yield f"{excess} - mean({payer}, {_HABIT}, of={excess})"
    yield from (f"mean({payer}, {span}, of={excess})" for span in ("~1d", _HABIT))
    yield f"previous({payer}, of=least(since_last({payer}), 30d))"
    yield f"count({payer}, ~7d, where=amount > 3 * mean({payer}, {_HABIT}))"


def _link(payer: str, other: str) -> Iterator[str]:
    """How well the payer knows a payee or a device, and how many new links each has made lately."""
    pair = f"{payer}+{other}"
    yield from _preference(payer, other)
    yield from (f"least(age({pair}), 14d)", f"count({pair}, ~1d)")
    is_new = f"count({pair}) == 0"
    for key in (payer, other):
        yield from (f"count({key}, {span}, where={is_new})" for span in ("~1d", _HABIT))
    yield f"mean({other}, ~7d, of={is_new})"
    yield f"mean({other}, ~7d, of=least(amount / mean({payer}, {_HABIT}), 10))"


def _preference(payer: str, other: str) -> Iterator[str]:
    uses = f"count({payer}+{other}, {_HABIT}, among=approved)"
    yield from (uses, f"{uses} / count({payer}, {_HABIT})")


def _flow(payer: str, payee: str, schema: Schema) -> Iterator[str]:
    """Money that came in against money that goes out."""
    received = f"sum({payer} as {payee}, ~1d)"
    yield from (_money(received, schema), f"amount / previous({payer} as {payee})")
    yield f"least(since_last({payer} as {payee}), 30d)"
    yield f"count({payee} as {payer}, {_HABIT})"
    pair, ends = (
        f"count({payer}+{payee}, {_HABIT}, among=approved)",
        f"count({payer}, {_HABIT}) * count({payee}, {_HABIT})",
    )
    yield f"({pair} + 1) / ({ends} / count(all, {_HABIT}) + 1)"


def _known_fraud(key: str, delay: str) -> Iterator[str]:
    yield from (f"count({key}, {span}, among=frauds)" for span in ("~1d", "~7d", _HABIT))
    yield f"count({key}, ~7d, among=frauds) / (count({key}, ~7d) + 1)"
    yield f"count({key}, {_HABIT}, among=frauds) / (count({key}, {_HABIT}) + 1)"
    yield f"now - previous({key}, 60d, of=time, among=frauds)"
    yield f"now - first({key}, 45d, of=time, among=frauds)"
    # Payments old enough to have been reported by now, since the latest report: 0 while a streak lasts.
    matured = f"count({key}, among=attempts) - count({key}, {delay})"
    yield f"least({matured} - previous({key}, 60d, of={matured}, among=frauds), 20)"
