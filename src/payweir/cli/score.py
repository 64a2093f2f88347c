"""`payweir score`: a score and a decision for each payment."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from payweir import progress
from payweir.cli.reading import Files, Output, ReadOptions, files_read, with_read_options
from payweir.cli.terminal import AsJson, counted, show_result, show_table

if TYPE_CHECKING:
    import polars as pl

DetectorFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A detector made by `payweir train`.")]
TOP_ALERTS = 10


@with_read_options
def score(
    folder: DetectorFolder, files: Files, output: Output, options: ReadOptions, as_json: AsJson = False
) -> None:
    """Score payments, and decide each: release, hold or block."""
    from payweir.detector import load
    from payweir.payments import check_output, write_table

    check_output(output, [*files_read(files, options), *folder.glob("history/*")])
    scores = load(folder).score(files, **options)
    with progress.task(f"Writing {output.name}"):
        write_table(scores, output)
    counts = {action: (scores["decision"] == action).sum() for action in ("hold", "block")}
    sentence = (
        f"Wrote {counted(len(scores), 'score')} to {output}: "
        f"{counts['hold']:,} to hold and {counts['block']:,} to block."
    )
    if not as_json:
        show_top_alerts(scores)
    show_result(sentence, {"output": output, "payments": len(scores), **counts}, as_json=as_json)


def show_top_alerts(scores: "pl.DataFrame") -> None:
    import polars as pl

    alerts = scores.filter(pl.col("decision") != "release").sort(
        "score", descending=True, maintain_order=True
    )
    if len(alerts):
        show_table("Top alerts", alerts.head(TOP_ALERTS))
