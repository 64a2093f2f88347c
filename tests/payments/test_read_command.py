import json
import subprocess
import sys

import polars as pl
import pytest

from payweir.cli import reading
from payweir.payments import ReadOptions

EXPORT = "Ref,Day,Paid,Bank,Account,IP\np1,04/05/2026,10,7,42,10.0.0.1\np2,05/05/2026,20,7,43,10.0.0.2\n"
ROLES = ["--col", "id=Ref", "--col", "time=Day", "--col", "amount=Paid", "--col", "payer=Bank,Account"]


def test_read_writes_the_table_and_says_what_it_chose(command, save, tmp_path):
    out, labels = tmp_path / "out.parquet", save("id\np2\n", "labels.csv")
    done = command(
        "read", save(EXPORT), "-o", out, *ROLES, "--time-format", "%d/%m/%Y", "--labels", labels, "--json"
    )
    assert done.code == 0
    assert "payer = Bank,Account" in done.err
    assert "Not used (see --use and --entity): IP" in done.err
    assert (json.loads(done.out)["payments"], json.loads(done.out)["frauds"]) == (2, 1)
    assert pl.read_parquet(out).select("payer", "label").rows() == [("7|42", 0), ("7|43", 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--col time=NAME"),
        (ROLES, "--time-format"),
        (["--col", "payer"], "ROLE=NAME"),
        (["--col", "payer=Bank", "--col", "payer=Account"], "payer=Bank,Account"),
    ],
)
def test_wrong_input_exits_with_2_and_writes_nothing(command, save, tmp_path, arguments, message):
    done = command("read", save(EXPORT), "-o", tmp_path / "out.csv", *arguments)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert not (tmp_path / "out.csv").exists()


def test_an_input_is_never_overwritten(command, save):
    labels = save("id\np2\n", "labels.csv")
    assert "also an input" in command("read", save(EXPORT), "--labels", labels, "-o", labels).err


def test_commands_offer_every_option_of_the_library():
    assert reading._OPTIONS.keys() == ReadOptions.__annotations__.keys()


def test_declaring_the_command_does_not_load_polars():
    check = "import sys, payweir.cli.read; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
