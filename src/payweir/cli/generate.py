"""`payweir generate`: seeded synthetic payments."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from payweir import progress
from payweir.cli.reading import Output
from payweir.cli.terminal import AsJson, show_result
from payweir.errors import InputError

if TYPE_CHECKING:
    from payweir.worlds import World

app = typer.Typer(no_args_is_help=True, help="Write seeded synthetic payments, with fraud in them.")

_DAY_US = 86_400_000_000


def _panel(title: str) -> Callable[[str, str], Any]:
    """Options under one heading. Their defaults belong to the settings, so the help only quotes them."""
    return lambda metavar, text: typer.Option(metavar=metavar, help=text, rich_help_panel=title)


_size, _fraud, _labels, _honest = map(_panel, ("Size", "Fraud", "Labels", "Honest traffic"))

SideTables = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Also write the truth, accounts, merchants, graph and manifest here."),
]
WithHash = Annotated[bool, typer.Option("--hash", help="Print the content hash; --side-tables does too.")]


@app.command()
def retail(
    *,
    output: Output,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same payments.")] = 0,
    preset: Annotated[str | None, _size("NAME", "The paper's tiny, small, small_long or full.")] = None,
    payments: Annotated[int | None, _size("N", "Exactly this many rows; else about 200,000.")] = None,
    accounts: Annotated[int | None, _size("N", "Customers; else 20,000, or as --payments needs.")] = None,
    days: Annotated[int | None, _size("N", "The length of the timeline; else 30.")] = None,
    activity: Annotated[float | None, _size("R", "Payments per account and day; else 0.333.")] = None,
    start: Annotated[str | None, _size("DATE", "The first day; else 2025-01-01.")] = None,
    fraud_rate: Annotated[float | None, _fraud("R", "Fraud's share of the rows; else 0.005.")] = None,
    ring_share: Annotated[float | None, _fraud("R", "Rings' share of the fraud; else 0.375.")] = None,
    drift: Annotated[
        str | None,
        _fraud("SCHEDULE", "'switch', or phases like '0:card_testing;0.6:bust_out=2,mule_network'."),
    ] = None,
    detection_probability: Annotated[
        float | None, _labels("R", "The chance that a fraud event is ever reported; else 0.95.")
    ] = None,
    label_delay: Annotated[
        str | None, _labels("RANGE", "An event's wait for its report, like 10d; else 7d-30d.")
    ] = None,
    label_jitter: Annotated[
        str | None, _labels("DURATION", "The most that each payment waits on top; else 2d.")
    ] = None,
    friendly_delay_factor: Annotated[
        float | None, _labels("R", "How many times longer friendly fraud waits; else 1.5.")
    ] = None,
    noise: Annotated[float | None, _honest("R", "Scales behaviour that looks like fraud; else 0.4.")] = None,
    transfer_share: Annotated[float | None, _honest("R", "Transfers' share of it; else 0.05.")] = None,
    merchants_per_account: Annotated[float | None, _honest("R", "At least 20 in all; else 0.05.")] = None,
    paper: Annotated[bool, typer.Option("--paper", help="Keep the paper's give-aways.")] = False,
    side_tables: SideTables = None,
    with_hash: WithHash = False,
    as_json: AsJson = False,
) -> None:
    """Card payments and transfers of private customers, with eight kinds of fraud."""
    from payweir.worlds import RetailSettings, generate_retail

    if None not in (payments, accounts, activity):
        raise InputError("Give two of --payments, --accounts and --activity at most: they fix the third.")
    options: dict[str, Any] = {
        "seed": seed,
        "payments": payments,
        "accounts": accounts,
        "days": days,
        "activity": activity,
        "start": None if start is None else _date(start),
        "fraud_rate": fraud_rate,
        "ring_share": ring_share,
        "drift": drift,
        "detection_probability": detection_probability,
        "label_delay_days": None if label_delay is None else _delay_range(label_delay),
        "label_jitter_days": None if label_jitter is None else _days("--label-jitter", label_jitter),
        "friendly_delay_factor": friendly_delay_factor,
        "noise": noise,
        "transfer_share": transfer_share,
        "merchants_per_account": merchants_per_account,
        "paper": paper,
    }
    given = {name: value for name, value in options.items() if value is not None}
    settings = RetailSettings(**given) if preset is None else RetailSettings.from_preset(preset, **given)
    _write(lambda: generate_retail(settings), output, side_tables, with_hash=with_hash, as_json=as_json)


def _write(
    generate: Callable[[], "World"], output: Path, folder: Path | None, *, with_hash: bool, as_json: bool
) -> None:
    """Check the destinations, generate a world, write it, and say what was written."""
    from payweir.payments import check_output, write_table
    from payweir.worlds.export import check_side_folder, write_side_tables

    check_output(output)
    if folder is not None:
        check_side_folder(folder, output)
    world = generate()
    with progress.task(f"Writing {output}"):
        write_table(world.rows, output)

    counts = world.counts()
    facts: dict[str, object] = {"output": output, **counts}
    sentence = (
        f"Wrote {counts['payments']:,} payments to {output}: {counts['frauds']:,} fraudulent, "
        f"of which {counts['reported_frauds']:,} labelled."
    )
    if folder is not None:
        with progress.task("Writing side tables"):
            write_side_tables(world, folder, suffix=output.suffix)
        facts["side_tables"] = folder
        sentence += f" Side tables are in {folder}."
    if with_hash or folder is not None:
        facts["content_hash"] = world.content_hash
        sentence += f" Content hash: {world.content_hash[:16]}."
    show_result(sentence, facts, as_json=as_json)


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"--start {text!r} is not a date. Write it like 2025-01-31.") from None


def _days(option: str, text: str) -> float:
    from payweir.payments import parse_duration

    try:
        return parse_duration(text) / _DAY_US
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _delay_range(text: str) -> tuple[float, float]:
    shortest, dash, longest = text.partition("-")
    return _days("--label-delay", shortest), _days("--label-delay", longest if dash else shortest)
