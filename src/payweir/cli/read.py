"""`payweir read`: see what payweir makes of your files."""

from payweir import progress
from payweir.cli.reading import Files, Output, ReadOptions, files_read, with_read_options
from payweir.cli.terminal import AsJson, counted, show_result


@with_read_options
def read(files: Files, output: Output, options: ReadOptions, as_json: AsJson = False) -> None:
    """Read files into the payment table, and write it out."""
    import polars as pl

    from payweir.payments import check_output, read_payments, write_table

    check_output(output, files_read(files, options))
    with progress.task("Reading payments"):
        payments = read_payments(files, **options).payments
    with progress.task(f"Writing {output.name}"):
        write_table(payments, output)

    first, last = payments.select(first=pl.min("time"), last=pl.max("time")).row(0)
    frauds = int(payments["label"].sum()) if "label" in payments else None
    sentence = f"Wrote {counted(len(payments), 'payment')} to {output}"
    if len(payments):
        sentence += f", from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"
    if frauds is not None:
        sentence += f", {frauds:,} labelled as fraud"
    facts = {"output": output, "payments": len(payments), "first": first, "last": last, "frauds": frauds}
    show_result(f"{sentence}.", facts | {"columns": payments.columns}, as_json=as_json)
