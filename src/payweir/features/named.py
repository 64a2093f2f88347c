"""Features with names of their own, in sets. A name stands for its expression, which may use other names.

Saved detectors and rules hold these names, so a definition's meaning never changes.
"""

from collections.abc import Mapping

from payweir.payments import MERCHANT_PREFIX


def _code(column: str) -> str:
    """Number a column's values from 1 as they first appear. Null is 0."""
    next_code = f"distinct(all, {column}, among=attempts) + 1"
    known = f"first({column}, of={next_code}, among=attempts)"
    return f"coalesce(if({column} == {column}, coalesce({known}, {next_code}), 0), 0)"


_PARTS = {
    "to_merchant": f'coalesce(starts_with(payee, "{MERCHANT_PREFIX}"), 0)',
    "to_account": f'coalesce(not starts_with(payee, "{MERCHANT_PREFIX}"), 0)',
    "hours_open": "coalesce(age(floor(now / 1d), among=attempts), 0) / 1h",
}
_TURN = "6.283185307179586"
_ACCOUNTS_AND_DEVICES = "links=payer+device+if(to_account, payee)"

_RETAIL_TABULAR = {
    "log_amount": "log(1 + amount)",
    "mcc": _code("category"),
    "channel_code": _code("channel"),
    "is_foreign": "coalesce(country != payer_country, 0)",
    "is_round": "amount % 50 == 0",
    "hour_sin": f"sin({_TURN} * (floor(now / 1m) % 1440) / 1440)",
    "hour_cos": f"cos({_TURN} * (floor(now / 1m) % 1440) / 1440)",
    "segment_code": _code("segment"),
    "account_age_days": "(now - payer_since) / 1d",
    "merchant_age_days": "if(to_merchant, (now - payee_since) / 1d, -1)",
    "acc_hist_cnt": "count(payer)",
    "acc_cnt_1h": "count(payer, 1h)",
    "acc_cnt_24h": "count(payer, 24h)",
    "acc_cnt_7d": "count(payer, 7d)",
    "acc_sum_24h": "sum(payer, 24h)",
    "acc_mean_amt_30d": "mean(payer, 30d)",
    "amt_ratio_30d": "amount / acc_mean_amt_30d",
    "log_secs_since_last": "coalesce(log(1 + since_last(payer)), -1)",
    "acc_same_merchant_24h": "if(to_merchant, count(payer+payee, 24h), 0)",
    "device_missing": "coalesce(device != device, 1)",
    "device_new_for_account": "coalesce(count(payer+device) == 0, 0)",
    "acc_n_devices_past": "distinct(payer, device)",
    "acc_fanin_24h": "count(payer as payee, 24h)",
    "acc_known_fraud_cnt": "count(payer, among=frauds)",
}

_RETAIL_GRAPH = {
    "dev_n_accounts_past": "coalesce(distinct(device, payer), 0)",
    "dev_known_fraud_cnt": "coalesce(count(device, among=frauds), 0)",
    "cp_age_days": "if(to_account, (now - payee_since) / 1d, -1)",
    "cp_n_senders_past": "if(to_account, distinct(payee, payer), 0)",
    "cp_fanin_24h": "if(to_account, count(payee, 24h), 0)",
    "cp_known_fraud_cnt": "if(to_account, count(payee, among=frauds) + count(payee as payer, among=frauds), 0)",
    "merch_n_accounts_past": "if(to_merchant, distinct(payee, payer), 0)",
    "merch_cnt_24h": "if(to_merchant, count(payee, 24h), 0)",
    "merch_known_fraud_cnt": "if(to_merchant, count(payee, among=frauds), 0)",
    "acc_component_size": f"component(payer, {_ACCOUNTS_AND_DEVICES})",
    "acc_pagerank": f"coalesce(pagerank(payer, {_ACCOUNTS_AND_DEVICES}), 1)",
}

_INTERBANK = {
    "amount": "amount",
    "log_amount": _RETAIL_TABULAR["log_amount"],
    "sender_velocity": "count(payer, 1d)",
    "sender_avg_value": "mean(payer)",
    "value_deviation": "zscore(payer)",
    "counterparty_deviation": "1 - count(payer+payee) / count(payer)",
    "temporal_anomaly": "abs(hours_open - 4) / 4",
    "hours_open_sin": f"sin({_TURN} * hours_open / 10)",
    "hours_open_cos": f"cos({_TURN} * hours_open / 10)",
    "iso_completeness": "completeness",
    "value_percentile": "rank(all)",
    "receiver_centrality": "centrality(payee, 1d, every=1h)",
    "sender_centrality": "centrality(payer, 1d, every=1h)",
    "centrality_ratio": "sender_centrality / (receiver_centrality + 1e-6)",
    "is_round_amount": "amount % 1e6 < 1000",
    "unusual_currency": "count(payer+currency) < coalesce(max(payer, of=count(payer+currency) + 1), 0)",
    "payment_type_enc": _code("category"),
    "sender_seq": "count(payer, among=attempts)",
    "time_since_last": "coalesce(since_last(payer), 0) / 1h",
    "rolling_avg": "rolling(payer, 10)",
    "value_to_rolling": "amount / (rolling_avg + 1)",
    "coordination_score": "(count(payee, 6m) + 1) / 10",
}

_FLOW = {
    "received_24h": "sum(payer as payee, 24h, among=approved)",
    "secs_since_received": "since_last(payer as payee, 24h, among=approved)",
    "share_of_last_received": "amount / previous(payer as payee, 24h)",
    "share_passed_on_24h": "(amount + sum(payer, 24h, among=approved)) / received_24h",
    "passed_straight_on": "coalesce(share_of_last_received >= 0.8 and share_of_last_received <= 1, 0)",
    "payer_fan_in": "distinct(payer as payee, payer, 24h)",
    "payer_fan_out": "distinct(payer, payee, 24h)",
    "payee_fan_in": "distinct(payee, payer, 24h)",
    "payee_fan_out": "distinct(payee as payer, payee, 24h)",
    "paid_back_7d": "count(payer+payee as payee+payer, 7d, among=approved)",
    "cycle_length": "cycle(payer, payee, 7d)",
    "payer_fraud_hops": "fraud_hops(payer, 30d, links=payer+if(to_account, payee))",
    "payee_fraud_hops": "fraud_hops(payee, 30d, links=payer+if(to_account, payee))",
}

SETS: dict[str, Mapping[str, str]] = {
    "retail": _RETAIL_TABULAR | _RETAIL_GRAPH,
    "retail_tabular": _RETAIL_TABULAR,
    "retail_graph": _RETAIL_GRAPH,
    "interbank": _INTERBANK,
    "flow": _FLOW,
}

DEFINITIONS = _PARTS | {
    name: expression
    for members in SETS.values()
    for name, expression in members.items()
    if name != expression
}
