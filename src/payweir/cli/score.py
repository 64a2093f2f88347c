"""`payweir score`: a score and a decision for each payment."""

from pathlib import Path
from typing import Annotated

import typer

from payweir import progress
from payweir.cli.reading import Files, Output, ReadOptions, files_read, with_read_options
from payweir.cli.terminal import AsJson, counted, show_alerts, show_result

DetectorFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A detector made by `payweir train`.")]
TOP_ALERTS = 5


@with_read_options
def score(
    folder: DetectorFolder,
    files: Files,
    output: Output,
    options: ReadOptions,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each payment's reasons, and what each feature contributes.")
    ] = False,
    explain_alerts: Annotated[
        bool, typer.Option("--explain-alerts", help="The same, for holds and blocks only: for large files.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score payments, and decide each: release, hold or block."""
    from payweir.detector import load
    from payweir.payments import check_output, write_table

    check_output(output, [*files_read(files, options), *folder.glob("history/*")])
    scored = load(folder).assess(
        files, explain=True if explain and not explain_alerts else "alerts", **options
    )
    scores = scored.table
    if explain or explain_alerts:
        with progress.task("Explaining", len(scored.features)) as advance:
            write_table(scored.explained(advance), output)
    else:
        with progress.task(f"Writing {output.name}"):
            write_table(scores, output)
    counts = {action: (scores["decision"] == action).sum() for action in ("hold", "block")}
    sentence = (
        f"Wrote {counted(len(scores), 'score')} to {output}: "
        f"{counts['hold']:,} to hold and {counts['block']:,} to block."
    )
    if not as_json:
        show_alerts("Top alerts", scored.top_alerts(TOP_ALERTS))
    show_result(sentence, {"output": output, "payments": len(scores), **counts}, as_json=as_json)
