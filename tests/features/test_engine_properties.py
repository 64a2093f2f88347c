"""What must hold for every table: right values, no sight of the future, one answer however it is driven."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_features import SECOND, Aggregate, Graph, column
from numpy.testing import assert_allclose, assert_array_equal

from payweir import compute_features
from payweir.features import Live, State, compile_features, default_features, schema_of, sweep
from payweir.payments import read_payments

TIME = pl.Datetime("us", "UTC")
TEXT = dict.fromkeys(("payer", "payee", "device", "currency", "status"), pl.String)
SCHEMA = {"time": TIME, "amount": pl.Float64, **TEXT, "label": pl.Int8, "label_time": TIME}
ACCOUNTS = st.sampled_from(["a", "b", "an account with a long name", "an account with a long namé", None])


@st.composite
def payment(draw, start):
    time = (start + draw(st.integers(0, 40))) * SECOND
    delay = draw(st.none() | st.integers(0, 15))
    return {
        "time": time,
        "amount": draw(st.sampled_from([0.1, 5.0, 5.0, 19.99, 250.0, -7.5])),
        "payer": draw(ACCOUNTS),
        "payee": draw(ACCOUNTS),
        "device": draw(st.sampled_from(["a", "d", "e", None])),
        "currency": draw(st.sampled_from(["EUR", "EUR", "EUR", "JPY", None])),
        "status": draw(st.sampled_from(["approved", "approved", "declined", "blocked"])),
        "label": int(delay is not None),
        "label_time": None if delay is None else time + delay * SECOND,
    }


# The earlier start is before 1970, where times are negative.
PAYMENTS = st.sampled_from([-100, 1_772_442_000]).flatmap(lambda start: st.lists(payment(start), min_size=8))
FADING = ["count", "sum", "mean", "std", "zscore", "max", "distinct", "rank"]
AMONG = st.sampled_from([None, None, "attempts", "approved", "declined", "frauds"])
ABOVE = st.sampled_from([None, None, 1])


@st.composite
def aggregate(draw):
    function = draw(st.sampled_from([*FADING, "min", "first", "previous", "age", "since_last", "rolling"]))
    seconds = None if function == "rolling" else draw(st.sampled_from([None, 5, 12, 60]))
    key, filed_under = draw(
        st.sampled_from([
            (("payer",), None),
            (("payee", "payer"), None),
            (("payer",), ("payee",)),
            (("payer", "payee"), ("payee", "payer")),
        ])
    )  # fmt: skip
    fading = seconds is not None and function in FADING and draw(st.booleans())
    return Aggregate(
        function,
        key,
        seconds,
        fading=fading,
        completed=not fading and draw(st.booleans()),
        filed_under=filed_under,
        among=draw(AMONG),
        above=draw(ABOVE),
    )


@st.composite
def graph(draw):
    function = draw(st.sampled_from(["degree", "centrality", "component", "pagerank", "fraud_hops", "cycle"]))
    links = ("payer", "payee", "device")[: 2 if function == "cycle" else draw(st.integers(2, 3))]
    end = "payee" if function == "cycle" else draw(st.sampled_from(links))
    every, seconds = draw(st.sampled_from([7, 20])), draw(st.sampled_from([None, 12]))
    return Graph(function, end, links, every, seconds, among=draw(AMONG), above=draw(ABOVE))


AGGREGATES = st.builds(
    list.__add__, st.lists(aggregate(), min_size=10, max_size=25), st.lists(graph(), min_size=1, max_size=2)
)


def frame(payments):
    return pl.DataFrame(payments, schema=SCHEMA)


def in_time_order(payments):
    return sorted(payments, key=lambda payment: payment["time"])


def with_defaults(aggregates, payments):
    schema = schema_of(read_payments(frame(payments)))
    return compile_features([*map(str, aggregates), *default_features(schema, report_delay="5s")], schema)


def swept(state, payments, block_rows=None):
    blocks = sweep(state, frame(payments), block_rows=block_rows)
    return [row for block in blocks for row in block.values[:, block.places].T]


@settings(max_examples=200)
@given(PAYMENTS, AGGREGATES)
def test_values_are_those_of_the_naive_reference(payments, aggregates):
    features = compute_features(frame(payments), list(map(str, aggregates)))
    for each in aggregates:
        wanted = np.array(column(each, payments), float)
        assert_allclose(features[str(each)], wanted, rtol=1e-7, atol=1e-9, err_msg=str(each))


@given(PAYMENTS, PAYMENTS, AGGREGATES, st.data())
def test_later_payments_and_labels_change_nothing_earlier(payments, others, aggregates, data):
    payments, plan = in_time_order(payments), with_defaults(aggregates, payments)
    cut = data.draw(st.integers(1, len(payments)))
    now = payments[cut - 1]["time"]
    as_known_then = [
        each | {"label": 0, "label_time": None} if (each["label_time"] or now) > now else each
        for each in payments[:cut]
    ]
    # Nor may a payment's own outcome reach its features.
    as_known_then[-1] = as_known_then[-1] | {"label": 1, "label_time": now, "status": "blocked"}
    another_future = [each | {"time": now, "label": 1, "label_time": now} for each in others]
    whole = swept(State(plan), payments)[:cut]
    assert_array_equal(swept(State(plan), as_known_then), whole)
    assert_array_equal(swept(State(plan), as_known_then + another_future)[:cut], whole)


@given(PAYMENTS, AGGREGATES, st.data())
def test_live_any_chunking_and_a_restart_agree_with_the_whole_file_bit_for_bit(payments, aggregates, data):
    payments, plan = in_time_order(payments), with_defaults(aggregates, payments)
    whole = swept(State(plan), payments)
    live = Live(State(plan))
    assert_array_equal([live.advance(each).copy() for each in payments], whole)
    assert_array_equal(swept(State(plan), payments, data.draw(st.integers(2, 9))), whole)

    first, second = sorted(data.draw(st.tuples(*[st.integers(0, len(payments))] * 2)))
    state = State(plan)
    mixed = swept(state, payments[:first])
    live = Live(State.restore(plan, state.snapshot()))
    mixed += [live.advance(each).copy() for each in payments[first:second]]
    mixed += swept(State.restore(plan, live.state.snapshot()), payments[second:])
    assert_array_equal(mixed, whole)


@given(PAYMENTS, AGGREGATES)
def test_renaming_ids_changes_nothing(payments, aggregates):
    plan, ids = with_defaults(aggregates, payments), ("payer", "payee", "device")
    renamed = [each | {name: each[name] and each[name][::-1] * 3 for name in ids} for each in payments]
    assert_array_equal(swept(State(plan), renamed), swept(State(plan), payments))


@given(PAYMENTS)
def test_a_late_payment_takes_the_time_of_the_clock(payments):
    plan = with_defaults([Aggregate("count", ("payer",), 5)], payments)
    clocks = np.maximum.accumulate([each["time"] for each in payments])
    on_time = [each | {"time": int(clock)} for each, clock in zip(payments, clocks, strict=True)]
    live, state = Live(State(plan)), State(plan)
    assert_array_equal([live.advance(each).copy() for each in payments], swept(State(plan), on_time))
    assert_array_equal([swept(state, [each])[0] for each in payments], swept(State(plan), on_time))
