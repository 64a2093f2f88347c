"""The default features: generic signs of fraud, for whichever columns a table has.

None of them grows with the length of history: counts fade, and gaps and ages are capped.
"""

from collections.abc import Collection, Iterator

from payweir.errors import InputError
from payweir.features.compiler import Schema
from payweir.features.plan import Kind
from payweir.features.syntax import quoted
from payweir.payments import THREAT_ROLES

_OWN_HOUR = "hour", Kind.NUMBER  # such as the local hour, which then takes the place of the clock's
_DESCRIPTORS = ("category", "channel", "country", "currency", "original_currency")


def default_features(
    schema: Schema, *, entities: Collection[str] = (), report_delay: str = "7d", pairs_recur: bool = False
) -> list[str]:
    """The default expressions for a table.

    `entities` are further keys like `device`, and `report_delay` is how long fraud usually takes to be reported.
    `pairs_recur` says that the same payer pays the same payee often enough for the pair to have statistics.
    """
    if taken := [
        name for name in ("all", "now", "hour") if name in schema and (name, schema[name]) != _OWN_HOUR
    ]:
        raise InputError(
            f"The feature language has its own meaning for {taken[0]!r}. Give that column another name."
        )
    payer, payee = (end if end in schema else None for end in ends_of(schema))
    tools = [quoted(name) for name in ("device", *entities) if name in schema]
    keys = [key for key in (payer, payee, *tools) if key]
    descriptors = [name for name in _DESCRIPTORS if name in schema]
    peers = "category" if "category" in schema else "all"

    features = [*_payment(schema, peers), *(f"share({descriptor})" for descriptor in descriptors)]
    for key in keys:
        features += _activity(key, schema)
    if not keys:
        features += ["count(all, ~10m) / count(all, ~1d)", "since_last(all)", "count(amount, ~1h)"]
    if payer:
        features += _payer(payer, schema, peers)
        features += [f"preference({payer}, {descriptor})" for descriptor in descriptors]
        for tool in tools:
            features += _tool(tool, payer, schema, peers)
    if payee:
        features += _payee(payee, schema)
    if payer and payee:
        features += _pair(payer, payee, schema, peers)
        features += [f"affinity_at_size({payer}, {payee})", f"ring({payer}, {payee})"] * pairs_recur
    features += _context("sender_bank" if "sender_bank" in schema else payer or "all", schema)
    if "message_kind" in schema:
        features += _message(schema)
    if "status" in schema:
        features += [f"count({key}, ~1d, among=declined)" for key in keys]
    if "label_time" in schema:
        features += _known_fraud(payer, payee, tools, report_delay)
    return list(dict.fromkeys(features))


def stake_features(schema: Schema) -> dict[str, float]:
    """The default features that rise with the money at stake, and their weights in a ranking without labels."""
    payer, payee = ends_of(schema)
    stakes = {"size(all)": 1.0}
    if payee in schema:
        stakes[_money(f"usual({payee})", schema)] = 0.9
    if payer in schema:
        stakes |= {_money(f"usual({payer})", schema): 0.6, f"splurges({payer}, 5d)": 0.5}
        stakes[f"amount / ordinary({payer})"] = 0.3
    return stakes


def ends_of(columns: Collection[str]) -> tuple[str, str]:
    """The columns that stand for who pays and who is paid: the accounts, or failing those the banks."""
    return ("payer", "payee") if {"payer", "payee"} & set(columns) else ("sender_bank", "receiver_bank")


def _money(expression: str, schema: Schema) -> str:
    """Money that a model may compare between payments: in usual amounts, where currencies may differ."""
    return f"{expression} / exp(mean(all, ~30d, of=log(abs(amount))))" if "currency" in schema else expression


def _payment(schema: Schema, peers: str) -> Iterator[str]:
    yield from (_money("amount", schema), "roundness(amount)", "size(all)", f"size({peers})")
    yield from ("hour", "share(floor(hour))")
    for opened in ("payer_since", "payee_since"):
        if schema.get(opened) is Kind.TIME:
            yield f"youth({opened})"
            yield f"least(now - {opened}, 365d) / 1d"
    if "country" in schema and "payer_country" in schema:
        yield "country != payer_country"
    if "completeness" in schema:
        yield "completeness"


def _activity(key: str, schema: Schema) -> Iterator[str]:
    """How busy a key is, and how this amount compares with its others."""
    yield from (f"count({key}, ~1h)", f"count({key}, ~1d)", f"share({key})", f"trend({key})")
    yield from (f"least(since_last({key}), 30d)", f"tenure({key})")
    yield from (_money(f"usual({key})", schema), f"amount / usual({key})")


def _payer(payer: str, schema: Schema, peers: str) -> Iterator[str]:
    """This payment and the latest few, against the payer's habits."""
    yield from (f"count({payer}, ~10m)", f"count({payer}, ~7d)", f"habit({payer})")
    yield from (f"burst({payer}, 1h)", f"burst({payer}, 1d)")
    yield from (_money(f"sum({payer}, ~1d)", schema), f"outlay({payer})")
    yield from (f"size({payer})", f"amount / ordinary({payer})", f"amount / max({payer}, ~30d)")
    yield f"splurges({payer}, 5d)"
    for among in dict.fromkeys((peers, "all")):
        yield from (f"overspend({payer}, {among})", f"spree({payer}, {payer}, {among}, 1d)")
    yield f"spree({payer}, {payer}, {peers}, 3d)"
    if "category" in schema:
        yield from (f"count({payer}+category, ~1d)", f"oddness({payer}, category)")


def _payee(payee: str, schema: Schema) -> Iterator[str]:
    yield from (f"size({payee})", f"amount / max({payee}, ~30d)", f"rounding({payee})")
    yield _money(f"sum({payee}, ~7d)", schema)
    if "country" in schema:
        yield f"preference({payee}, country)"


def _links(payer: str, other: str, peers: str) -> Iterator[str]:
    """How well the payer knows a payee or a device, and who else has turned up there."""
    yield from (f"preference({payer}, {other})", f"least(age({payer}+{other}), 14d)")
    yield from (f"new_links({payer}, {other}, 1d)", f"new_links({other}, {payer}, 1d)")
    yield f"spree({other}, {payer}, {peers}, 7d)"


def _tool(tool: str, payer: str, schema: Schema, peers: str) -> Iterator[str]:
    yield from _links(payer, tool, peers)
    yield from (f"familiarity({payer}, {tool})", f"strange_uses({payer}, {tool})")
    yield from (f"count({payer}+{tool}, ~1d)", f"sharers({tool}, {payer})")
    if schema.get("payer_since") is Kind.TIME:
        yield from (f"{signal}({tool}, {payer}, payer_since)" for signal in ("young_links", "young_sharers"))


def _pair(payer: str, payee: str, schema: Schema, peers: str) -> Iterator[str]:
    yield from _links(payer, payee, peers)
    yield from (
        f"affinity({payer}, {payee})",
        f"mean({payee}, ~7d, of=count({payer}+{payee}, ~30d, among=approved) == 0)",
    )
    # Money that came in against money that goes out.
    yield _money(f"sum({payer} as {payee}, ~1d)", schema)
    yield from (f"amount / previous({payer} as {payee})", f"count({payee} as {payer}, ~30d)")


def _message(schema: Schema) -> Iterator[str]:
    """What only a bank message says. A known name with a new account is how an invoice is redirected."""
    if "altered" in schema:
        yield "altered"
    for key, other in (("payer", "purpose"), ("payer", "payee_bank"), ("payee_name", "payee")):
        if key in schema and other in schema:
            yield f"preference({key}, {other})"


def _context(bank: str, schema: Schema) -> Iterator[str]:
    """What the sending bank can afford, how its queue moves, and who is on a threat list."""
    if "available_liquidity" in schema:
        for outgoing in ("amount", f"sum({bank}, ~1h)", *{"queued_amount"} & schema.keys()):
            yield f"{outgoing} / greatest(available_liquidity, 1)"
        yield f"available_liquidity / mean({bank}, ~7d, of=available_liquidity)"
    if "queued_amount" in schema:
        yield f"queued_amount / usual({bank})"
    yield from (role for role in ("settlement_wait_s", *THREAT_ROLES) if role in schema)


def _known_fraud(payer: str | None, payee: str | None, tools: list[str], delay: str) -> Iterator[str]:
    for key in filter(None, (payer, payee, *tools)):
        yield from (f"count({key}, ~7d, among=frauds)", f"fraud_rate({key}, 30d)")
    if payee:
        yield from (f"fraud_rate({payee}, 7d)", f"clean_streak({payee}, {delay})", f"against_frauds({payee})")
        yield f"now - previous({payee}, 60d, of=time, among=frauds)"
        yield f"now - first({payee}, 45d, of=time, among=frauds)"
    if payer and payee:
        yield from (f"own_frauds({payee}, {payer})", f"ordinary_frauds({payee}, {payer})")
        yield f"exposure({payer}, {payee}, 7d)"
