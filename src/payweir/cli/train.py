"""`payweir train`: from labelled payments to a detector."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from payweir import progress
from payweir.cli.reading import Files, ReadOptions, with_read_options
from payweir.cli.terminal import AsJson, counted, show_result

if TYPE_CHECKING:
    from payweir.detector import Detector

Folder = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The detector's folder.")]
ModelName = Annotated[str, typer.Option("--model", metavar="NAME", help="The kind of model.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same scores.")]
ReviewCost = Annotated[
    float | None,
    typer.Option(
        metavar="MONEY", help="What one review costs; else 0.2 median payments.", rich_help_panel="Policy"
    ),
]
FraudCost = Annotated[
    float | None,
    typer.Option(
        metavar="MONEY",
        help="What a missed fraud costs beyond its amount; else 0.75 median payments.",
        rich_help_panel="Policy",
    ),
]
AlertsPerDay = Annotated[
    float | None,
    typer.Option(metavar="N", help="Hold by this budget, not by costs.", rich_help_panel="Policy"),
]
Tiers = Annotated[
    bool,
    typer.Option("--tiers", help="Hold from a score of 0.50, and block from 0.85.", rich_help_panel="Policy"),
]
Report = Annotated[bool, typer.Option(help="Write report.html, and search for leaks.")]


@with_read_options
def train(
    files: Files,
    output: Folder,
    options: ReadOptions,
    model: ModelName = "blend",
    seed: Seed = 0,
    review_cost: ReviewCost = None,
    fraud_cost: FraudCost = None,
    alerts_per_day: AlertsPerDay = None,
    tiers: Tiers = False,
    report: Report = True,
    as_json: AsJson = False,
) -> None:
    """Train a detector on labelled payments."""
    import msgspec

    import payweir.detector
    from payweir.detector.folder import REPORT

    payweir.detector.check_target(output)
    detector = payweir.detector.train(
        files,
        model=model,
        seed=seed,
        review_cost=review_cost,
        fraud_cost=fraud_cost,
        alerts_per_day=alerts_per_day,
        tiers=tiers,
        report=report,
        **options,
    )
    with progress.task("Saving"):
        detector.save(output)
    settings = detector.settings
    facts = {"output": output, "model": settings.model, "features": len(settings.inputs.features)}
    facts |= msgspec.to_builtins(settings.summary) | {"policy": msgspec.to_builtins(settings.policy)}
    page = output / REPORT if report else None
    saved = f"Saved to {output}." + (f" Read the report: {page}" if page else "")
    show_result(f"{describe(detector)}\n{saved}", facts | {"report": page}, as_json=as_json)


def describe(detector: "Detector") -> str:
    """What a detector learned from, how it did, and what it will do."""
    summary, policy = detector.settings.summary, detector.settings.policy
    held_out = summary.held_out
    if len(policy.costs) == 1:
        ((currency, costs),) = policy.costs.items()
        hold = f"where score x (amount + {costs.fraud:,.2f}) exceeds {costs.review:,.2f} {currency}".strip()
    elif policy.costs:
        hold = "where the expected loss exceeds the cost of a review in that currency"
    else:
        hold = f"from a score of {policy.hold_from:.3g}"
    block = "never, since no score was reliable enough"
    if policy.block_from is not None:
        block = f"from a score of {policy.block_from:.3g}: about {held_out.blocks_per_day:,.1f} a day"
    return (
        f"Trained on {counted(summary.payments, 'payment')} from {summary.start:%F} to {summary.end:%F}, with "
        f"{counted(summary.frauds, 'fraud')} and {counted(len(detector.settings.inputs.features), 'feature')}.\n"
        f"Held out from {held_out.start:%F %R}, with {counted(held_out.frauds, 'fraud')}:\n"
        f"  AUPRC    {held_out.auprc:.3f} (ranking by amount: {held_out.auprc_by_amount:.3f})\n"
        f"  Hold     {hold}: about {held_out.holds_per_day:,.1f} a day\n"
        f"  Block    {block}\n"
        f"  Stopped  {held_out.share_of_frauds_stopped:.0%} of the frauds"
    )
