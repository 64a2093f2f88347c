"""`payweir features`: compute features without a model."""

from typing import Annotated

import typer

from payweir import progress
from payweir.cli.reading import Files, Output, ReadOptions, files_read, with_read_options
from payweir.cli.terminal import AsJson, counted, show_result

Expressions = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="EXPRESSION", help="Such as 'count(payer, 1h)'; else the default set."),
]


@with_read_options
def features(
    files: Files,
    output: Output,
    options: ReadOptions,
    expressions: Expressions = None,
    as_json: AsJson = False,
) -> None:
    """Compute features for each payment, from the payments before it."""
    from payweir.features import compute_features
    from payweir.payments import check_output, write_table

    check_output(output, files_read(files, options))
    table = compute_features(files, expressions, **options)
    with progress.task(f"Writing {output.name}"):
        write_table(table, output)
    names = table.columns[1:]
    sentence = f"Wrote {counted(len(names), 'feature')} of {counted(len(table), 'payment')} to {output}."
    show_result(sentence, {"output": output, "payments": len(table), "features": names}, as_json=as_json)
