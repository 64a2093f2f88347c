"""Write a world's side tables, and the manifest that says how to make them again."""

import json
from importlib.metadata import version
from pathlib import Path

import polars as pl

from payweir.errors import InputError
from payweir.payments import check_output, write_table
from payweir.worlds.world import SIDE_TABLES, World

MANIFEST = "manifest.json"


def check_side_folder(folder: Path, output: Path) -> None:
    """Refuse, before any long work, a folder that cannot take the side tables that go with `output`."""
    if not folder.parent.is_dir():
        raise InputError(
            f"Cannot create {folder}: the folder {folder.parent} does not exist. Create it first."
        )
    if (folder.exists() and not folder.is_dir()) or folder.resolve() == output.resolve():
        raise InputError(f"Cannot put side tables in {folder}: it is a file. Name a folder.")
    for name in SIDE_TABLES:
        path = folder / f"{name}{output.suffix}"
        if path.resolve() == output.resolve():
            raise InputError(f"Cannot write {output}: a side table has that name. Choose another.")
        if folder.exists():
            check_output(path)


def write_side_tables(world: World, folder: Path, *, suffix: str) -> None:
    """Write each side table in the format of `suffix`, then the manifest, whose presence marks them whole."""
    folder.mkdir(exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    for name, table in world.side_tables().items():
        write_table(table, folder / f"{name}{suffix}")
    devices = world.edges.filter(pl.col("target_type") == "device")["target"].n_unique()
    manifest = {
        "world": world.name,
        "content_hash": world.content_hash,
        "settings": world.settings,
        "counts": {**world.counts(), "devices": devices, "edges": world.edges.height},
        "versions": {name: version(name) for name in ("payweir", "numpy", "polars")},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2, default=str) + "\n", encoding="utf-8")
