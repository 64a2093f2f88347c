"""Graphs with room for long paths; the property tests cover the edge cases on tiny ones."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from naive_features import SECOND, Graph, column
from numpy.testing import assert_allclose, assert_array_equal

from payweir import compute_features
from payweir.features import Kind, Live, State, compile_features, sweep

SCHEMA = {"time": Kind.TIME, "amount": Kind.NUMBER, "payer": Kind.TEXT, "payee": Kind.TEXT}
HOUR = 3600
ALL = ["degree(payee)", "component(payer)", "pagerank(payer)", "cycle(payer, payee)"]


def transfers(rows, *, accounts, days):
    rng = np.random.default_rng(0)
    time = pl.Series(np.sort(rng.integers(days * 24, size=rows)) * HOUR * SECOND).cast(
        pl.Datetime("us", "UTC")
    )
    ends = {name: rng.integers(accounts, size=rows).astype(str) for name in ("payer", "payee", "device")}
    label = (rng.random(rows) < 0.02).astype(np.int8)
    return pl.DataFrame(
        {"time": time, "amount": 5.0, **ends, "status": "approved", "label": label}
    ).with_columns(label_time=pl.when(pl.col("label") == 1).then(pl.col("time") + pl.duration(hours=12)))


def as_records(payments):
    return payments.with_columns(pl.col("time", "label_time").to_physical()).to_dicts()


@pytest.mark.parametrize(
    ("graph", "values"),
    [
        (Graph("cycle", "payee"), {0, 1, 2, 3, 4, 5}),
        (Graph("cycle", "payee", every=6 * HOUR, seconds=72 * HOUR), {0, 2, 3, 4, 5}),
        (Graph("fraud_hops", "payee", seconds=24 * HOUR), {0, 1, 2, 3, 4, 5, None}),
        (Graph("component", "payer", seconds=12 * HOUR), {1, 2, 3}),
        (Graph("degree", "device", ("payer", "payee", "device")), {0, 1, 5}),
        (Graph("centrality", "payee"), {0}),
        (Graph("pagerank", "payer", ("payer", "payee", "device"), seconds=48 * HOUR), {None}),
    ],
    ids=str,
)
def test_measures_are_those_of_the_naive_reference(graph, values):
    payments = transfers(400, accounts=70, days=6)
    wanted = column(graph, as_records(payments))
    assert values <= set(wanted)
    assert_allclose(compute_features(payments, str(graph))[str(graph)], np.array(wanted, float), rtol=1e-12)


def test_a_ring_is_seen_from_the_next_day_on():
    payments = pl.DataFrame({
        "time": ["2026-03-02 09:00", "2026-03-02 10:00", "2026-03-02 23:59", "2026-03-03 00:00"],
        "amount": 5, "payer": ["a", "b", "c", "c"], "payee": ["b", "c", "a", "a"],
    })  # fmt: skip
    features = compute_features(payments, ["cycle(payer, payee)", "cycle(payer, payee, every=1h)", *ALL[:3]])
    assert features.drop("id").rows()[2:] == [(0, 3, 0, 1, None), (3, 3, 2, 3, pytest.approx(1))]


def test_growing_tables_threads_and_a_restart_in_mid_day_leave_values_as_they_are():
    payments, plan = transfers(9000, accounts=4000, days=5), compile_features(ALL, SCHEMA)
    records, live = as_records(payments), Live(State(plan))
    values = [live.advance(each).copy() for each in records[:6000]]
    live = Live(State.restore(plan, live.state.snapshot()))
    values += [live.advance(each).copy() for each in records[6000:]]
    assert_array_equal(values, compute_features(payments, ALL).drop("id").to_numpy())


def test_questions_share_one_graph_whose_memory_follows_edges_and_not_payments():
    def state_after(rows):
        state = State(compile_features(ALL, SCHEMA))
        list(sweep(state, transfers(rows, accounts=20, days=3), block_rows=1000))
        return state

    small, large = state_after(5000), state_after(50_000)
    assert len(large.graphs) == 1
    assert large.nbytes == small.nbytes


def test_a_snapshot_whose_edge_has_no_node_is_refused():
    state = State(compile_features(ALL, SCHEMA))
    list(sweep(state, transfers(50, accounts=5, days=1)))
    snapshot = state.snapshot()
    snapshot["2.0"][-2] = 99
    with pytest.raises(ValueError, match="outside itself"):
        State.restore(state.plan, snapshot)


def test_a_plan_without_a_graph_does_not_load_the_graph_library():
    script = (
        "import sys; from payweir.features import Kind, State, compile_features;"
        "State(compile_features(['count(amount)'], {'amount': Kind.NUMBER}));"
        "sys.exit('scipy.sparse' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
