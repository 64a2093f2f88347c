"""`payweir features`: the features of each payment, as a table."""

from pathlib import Path
from typing import Annotated

import typer

from payweir import progress
from payweir.cli.reading import Files, Output, ReadOptions, files_read, with_read_options
from payweir.cli.terminal import AsJson, counted, show_result
from payweir.errors import InputError

Expressions = Annotated[
    list[str] | None,
    typer.Option(
        "--feature", metavar="EXPRESSION", help="Such as 'count(payer, 1h)' or @flow; else the default set."
    ),
]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--detector", metavar="DIR", help="Give this detector's features, the fitted ones included."
    ),
]


@with_read_options
def features(
    files: Files,
    output: Output,
    options: ReadOptions,
    expressions: Expressions = None,
    folder: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Compute features for each payment, from the payments before it."""
    from payweir.features import compute_features
    from payweir.payments import check_output, write_table

    if folder is None:
        check_output(output, files_read(files, options))
        table = compute_features(files, expressions, **options)
    elif expressions:
        raise InputError("Choose one of --feature and --detector.")
    else:
        from payweir.detector import load

        check_output(output, [*files_read(files, options), *folder.glob("history/*")])
        table = load(folder).features(files, **options)
    with progress.task(f"Writing {output.name}"):
        write_table(table, output)
    names = table.columns[1:]
    sentence = f"Wrote {counted(len(names), 'feature')} of {counted(len(table), 'payment')} to {output}."
    show_result(sentence, {"output": output, "payments": len(table), "features": names}, as_json=as_json)
