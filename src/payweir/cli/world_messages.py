"""`payweir generate interbank --messages`: a folder of bank messages, with a file of labels beside it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from payweir.errors import InputError

if TYPE_CHECKING:
    from payweir.worlds import World

Family = Literal["mx", "mt", "mixed"]
Messages = Annotated[
    Family | None,
    typer.Option(
        help="Make -o a folder of ISO 20022 (mx) or SWIFT MT messages, with FOLDER-labels.csv beside it."
    ),
]


def labels_beside(folder: Path, side_tables: Path | None) -> Path:
    """Check the destinations, and name the labels' file. Any table inside the folder would be read as payments."""
    from payweir.payments.messages.writing import check_folder

    check_folder(folder)
    if side_tables is not None and side_tables.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"Side tables in {folder} would be read with its messages. Name another folder.")
    labels = folder.with_name(f"{folder.name}-labels.csv")
    if labels.exists():
        raise InputError(f"The labels would replace {labels}. Remove it, or name another folder.")
    return labels


def write_as_messages(world: "World", family: Family, folder: Path, *, labels: Path) -> None:
    from payweir.payments import write_table
    from payweir.payments.messages.writing import write_messages
    from payweir.worlds.interbank.messages import as_messages, reported_frauds

    write_messages(as_messages(world.rows, family), folder)
    write_table(reported_frauds(world.rows), labels)
