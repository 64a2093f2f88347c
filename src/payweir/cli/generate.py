"""`payweir generate`: seeded synthetic payments."""

from typing import Annotated

import typer

from payweir.cli import world_options as shared
from payweir.cli.reading import Output
from payweir.cli.terminal import AsJson
from payweir.cli.world_messages import Messages
from payweir.cli.world_options import fraud, given, honest, labels, size, write_world
from payweir.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Write seeded synthetic payments, with fraud in them.")


@app.command()
def retail(
    context: typer.Context,
    *,
    output: Output,
    seed: shared.Seed = 0,
    preset: Annotated[str | None, size("NAME", "The paper's tiny, small, small_long or full.")] = None,
    payments: Annotated[int | None, size("N", "Exactly this many rows; else about 200,000.")] = None,
    accounts: Annotated[int | None, size("N", "Customers; else 20,000, or as --payments needs.")] = None,
    days: Annotated[int | None, size("N", "The length of the timeline; else 30.")] = None,
    activity: Annotated[float | None, size("R", "Payments per account and day; else 0.333.")] = None,
    start: Annotated[str | None, shared.start_or("2025-01-01")] = None,
    fraud_rate: Annotated[float | None, shared.fraud_rate_or("0.005")] = None,
    ring_share: Annotated[float | None, fraud("R", "Rings' share of the fraud; else 0.375.")] = None,
    drift: Annotated[
        str | None,
        fraud("SCHEDULE", "'switch', or phases like '0:card_testing;0.6:bust_out=2,mule_network'."),
    ] = None,
    detection_probability: shared.Detection = None,
    label_delay: Annotated[str | None, shared.delay_or("7d-30d")] = None,
    label_jitter: Annotated[str | None, shared.jitter_or("2d")] = None,
    friendly_delay_factor: Annotated[
        float | None, labels("R", "How many times longer friendly fraud waits; else 1.5.")
    ] = None,
    noise: Annotated[float | None, honest("R", "Scales behaviour that looks like fraud; else 0.4.")] = None,
    transfer_share: Annotated[float | None, honest("R", "Transfers' share of it; else 0.05.")] = None,
    merchants_per_account: Annotated[float | None, honest("R", "At least 20 in all; else 0.05.")] = None,
    paper: shared.Paper = False,
    side_tables: shared.SideTables = None,
    with_hash: shared.WithHash = False,
    as_json: AsJson = False,
) -> None:
    """Card payments and transfers of private customers, with eight kinds of fraud."""
    from payweir.worlds import RetailSettings, generate_retail

    if None not in (payments, accounts, activity):
        raise InputError("Give two of --payments, --accounts and --activity at most: they fix the third.")
    options = given(context)
    settings = RetailSettings(**options) if preset is None else RetailSettings.from_preset(preset, **options)
    write_world(lambda: generate_retail(settings), output, side_tables, with_hash=with_hash, as_json=as_json)


@app.command()
def interbank(
    context: typer.Context,
    *,
    output: Output,
    messages: Messages = None,
    seed: shared.Seed = 0,
    payments: Annotated[int | None, size("N", "Exactly this many rows; else 500,000 a day.")] = None,
    days: Annotated[int | None, size("N", "Operating days, Monday to Friday; else 1.")] = None,
    start: Annotated[str | None, shared.start_or("2025-01-06")] = None,
    fraud_rate: Annotated[float | None, shared.fraud_rate_or("0.0013")] = None,
    detection_probability: shared.Detection = None,
    label_delay: Annotated[str | None, shared.delay_or("30m-4h")] = None,
    label_jitter: Annotated[str | None, shared.jitter_or("10m")] = None,
    paper: shared.Paper = False,
    side_tables: shared.SideTables = None,
    with_hash: shared.WithHash = False,
    as_json: AsJson = False,
) -> None:
    """High-value payments between fifty banks, with three kinds of attack."""
    from payweir.worlds import InterbankSettings, generate_interbank

    settings = InterbankSettings(**given(context))
    write_world(
        lambda: generate_interbank(settings),
        output,
        side_tables,
        with_hash=with_hash,
        as_json=as_json,
        messages=messages,
    )


@app.command()
def transfers(
    context: typer.Context,
    *,
    output: Output,
    seed: shared.Seed = 0,
    payments: Annotated[int | None, size("N", "Exactly this many rows; else 5,000,000.")] = None,
    days: Annotated[int | None, size("N", "The length of the timeline; else 181.")] = None,
    start: Annotated[str | None, shared.start_or("2025-01-01")] = None,
    fraud_rate: Annotated[float | None, shared.fraud_rate_or("0.000088")] = None,
    detection_probability: shared.Detection = None,
    label_delay: Annotated[str | None, shared.delay_or("1d-14d")] = None,
    label_jitter: Annotated[str | None, shared.jitter_or("2d")] = None,
    side_tables: shared.SideTables = None,
    with_hash: shared.WithHash = False,
    as_json: AsJson = False,
) -> None:
    """Salaries, bills, shopping and friends' transfers, with very rare fraud. Any size fits in memory."""
    from payweir.worlds import TransferSettings, generate_transfers

    settings = TransferSettings(**given(context))
    write_world(
        lambda: generate_transfers(settings), output, side_tables, with_hash=with_hash, as_json=as_json
    )
