"""The three interbank attacks, over traffic between a few banks."""

import polars as pl
import pytest
from scipy.stats import ks_2samp

from payweir.worlds import InterbankSettings, Phase, Traffic, draw_attacks, generate_interbank


@pytest.fixture(scope="module")
def honest():
    rows = generate_interbank(InterbankSettings(payments=20_000, days=2, paper=True)).payments
    return rows.filter(label=0)


def attack(honest, name):
    return draw_attacks(Traffic(honest), 2_000, phases=[Phase(0, {name: 1})])


@pytest.mark.parametrize("name", ["message_injection", "credential_transfer", "coordinated_ring"])
def test_they_keep_the_traffics_hours_and_never_pay_themselves(honest, name):
    rows = attack(honest, name)
    assert rows["time"].dt.hour().is_between(7, 16).mean() > 0.995
    assert ks_2samp(rows["time"].dt.epoch(), honest["time"].dt.epoch(), method="asymp").statistic < 0.2
    assert (rows["payer"] != rows["payee"]).all()


def test_injected_messages_are_large_and_go_to_old_and_new_accounts(honest):
    rows = attack(honest, "message_injection")
    assert rows["amount"].median() > honest["amount"].quantile(0.9)
    assert 0.3 < rows["payee"].is_in(honest["payee"].implode()).mean() < 0.6
    assert rows.group_by("event").agg(pl.n_unique("payer"))["payer"].max() == 1


def test_stolen_credentials_send_round_sums_with_few_details(honest):
    rows = attack(honest, "credential_transfer")
    assert (rows["amount"].cast(pl.Int64).cast(pl.String).str.strip_chars("0").str.len_bytes() == 1).all()
    assert rows["completeness"].median() < honest["completeness"].quantile(0.02)


def test_a_ring_is_a_cycle_of_quiet_accounts(honest):
    rows = attack(honest, "coordinated_ring")
    rings = [set(ring.select("payer", "payee").rows()) for _, ring in rows.group_by("event")]
    assert all(len(dict(hops)) == len(hops) <= 7 for hops in rings)
    assert sum(set(dict(hops)) == set(dict(hops).values()) for hops in rings) > 0.8 * len(rings)
    busiest = honest["payer"].mode()[0]
    assert (rows["payer"] == busiest).mean() < 0.5 * (honest["payer"] == busiest).mean()
