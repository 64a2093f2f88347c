"""Folders, globs, archives and standard input; and every kind of file known by its content."""

import gzip
import io
import json
import os
import sys
import tarfile
import zipfile

import polars as pl
import pyarrow.parquet as parquet_files
import pytest
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import read, unpacking

ROWS = [
    {"time": "2026-05-04 12:00", "amount": 1.5, "payer": "007"},
    {"time": "2026-05-05 08:15", "amount": 20.0, "payer": "Zoë"},
]
CSV = pl.DataFrame(ROWS).write_csv().encode()
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def parquet():
    pl.DataFrame(ROWS).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return buffer.getvalue()


def one_payment(amount):
    return f"time,amount\n2026-05-04,{amount}\n"


CONTENTS = {
    "csv": CSV,
    "a title in brackets": b"[Confidential]\n" + CSV,
    "json lines": LINES,
    "json lines with gaps": b"\n" + LINES.replace(b"\n", b"\r\n \r\n"),
    "json lines in utf-16": LINES.decode().encode("utf-16"),
    "a json list": json.dumps(ROWS, indent=8).encode(),
    "a json envelope": json.dumps({"count": 2, "data": ROWS}, indent=2).encode(),
    "parquet": parquet(),
}
PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip in two parts": lambda content: gzip.compress(content[:9]) + gzip.compress(content[9:]),
    "zip": lambda content: zipped({"in/a": content, "__MACOSX/in/._a": b"\0", "in/.DS_Store": b"\0"}),
    "gzip in zip": lambda content: zipped({"a.gz": gzip.compress(content)}),
}


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
def test_content_decides_and_the_name_does_not(tmp_path, monkeypatch, content, pack):
    (path := tmp_path / "misleading.xlsx").write_bytes(pack(content))
    assert_frame_equal(read(path), read(pl.DataFrame(ROWS)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    assert_frame_equal(read("-"), read(path))


def test_a_pipe_is_read_once():
    reader, writer = os.pipe()
    os.write(writer, CSV)
    os.close(writer)
    assert len(read(f"/dev/fd/{reader}")) == 2
    os.close(reader)


def test_folders_and_globs_keep_the_order_of_their_names(save, tmp_path):
    (tmp_path / "in/later").mkdir(parents=True)
    for name, amount in {"day10.csv": 2, "day9.csv": 1, "later/a.txt": 3, ".x": 9, "~$b.xlsx": 9}.items():
        save(one_payment(amount), f"in/{name}")
    save("", "in/_SUCCESS")
    assert read(tmp_path / "in")["amount"].to_list() == [1, 2, 3]
    assert read([f"{tmp_path}/**/*.txt", tmp_path / "in/day*"])["amount"].to_list() == [3, 1, 2]
    with pytest.raises(InputError, match="named twice"):
        read([tmp_path / "in", tmp_path / "in/day9.csv"])
    with pytest.raises(InputError, match="matches no file"):
        read(tmp_path / "*.parquet")


def test_a_folder_leaves_out_the_files_that_options_name(save, tmp_path):
    save("id,time,amount\np1,2026-05-04,1\n")
    assert read(tmp_path, labels=save("id\np1\n", "frauds.csv"))["label"].to_list() == [1]


def test_an_output_cannot_replace_a_file_of_an_input_folder(command, save, tmp_path):
    source = save(one_payment(1))
    assert "also an input" in command("read", tmp_path, "-o", source).err
    assert source.read_text() == one_payment(1)


def test_a_folder_that_contains_itself_is_refused(save, tmp_path):
    save(one_payment(1))
    (tmp_path / "again").symlink_to(tmp_path)
    with pytest.raises(InputError, match=r"same file|cannot be opened"):
        read(tmp_path)


BOMB = b"time,amount\n" + b"0" * 2**22
UNREADABLE = {
    "200 times its size": gzip.compress(BOMB),
    "unpacks to more": zipped({"a": BOMB}),
    "more than 200 times": zipped({"a": gzip.compress(BOMB)}),
    "damaged or cut short": gzip.compress(CSV)[:-9],
    "damaged": zipped({"a": CSV})[:-30],
    "Bad CRC": zipped({"a": CSV}, zipfile.ZIP_STORED).replace(b"1.5", b"9.5"),
    "holds no file": zipped({}),
    "other than deflate": zipped({"a": CSV}, zipfile.ZIP_BZIP2),
    "archive inside an archive": zipped({"a": zipped({"b": CSV})}),
    "inside an archive": gzip.compress(gzip.compress(CSV)),
    "other than zip and gzip": tarred(),
    "not an xlsx workbook": zipped({"mimetype": b"application/vnd.oasis.opendocument.spreadsheet"}),
    "old or password-protected Excel": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "PDF": b"%PDF-1.7",
    "list of objects": json.dumps(ROWS).encode()[:-5],
    "/b, row 2, column 'amount'": zipped({"a": one_payment(1), "b": one_payment("x")}),
    "row 4, column 'amount'": LINES + b'\n{"time": "2026-05-04", "amount": "x"}',
    "line 3 is not a JSON object": LINES + b"[1]\n",
}


@pytest.mark.parametrize("message", UNREADABLE)
def test_what_cannot_be_read_is_named(tmp_path, monkeypatch, message):
    monkeypatch.setattr(unpacking, "FREE_BYTES", 2**10)
    (path := tmp_path / "data").write_bytes(UNREADABLE[message])
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_column_that_became_the_names_of_folders_comes_back(tmp_path):
    payments = pl.DataFrame(ROWS).with_columns(payee=pl.Series(["007/a", None]))
    parquet_files.write_to_dataset(payments.to_arrow(), tmp_path, partition_cols=["payee"])
    assert_frame_equal(read(tmp_path), read(payments))


def test_one_export_in_two_forms_is_refused_though_it_has_no_ids(save, tmp_path):
    source = save("time,amount\n" + "".join(f"2026-05-04,{amount}\n" for amount in range(10)))
    (tmp_path / "payments.gz").write_bytes(gzip.compress(source.read_bytes()))
    with pytest.raises(InputError, match=r"payments\.gz has the same times and amounts as .*payments\.csv"):
        read(tmp_path)


def test_exports_whose_dates_overlap_are_refused_but_two_branches_are_not(save):
    def export(name, days, payer="a"):
        return save("time,amount,payer\n" + "".join(f"2026-05-{day:02},5,{payer}\n" for day in days), name)

    first = export("first.csv", range(1, 20))
    with pytest.raises(InputError, match=r"second\.csv has the same .* from 2026-05-08 to 2026-05-19"):
        read([first, export("second.csv", range(8, 30))])
    assert len(read([first, export("other.csv", range(1, 20), payer="b")])) == 38


def test_a_payment_in_both_a_table_and_a_message_is_refused(save):
    uetr = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"
    headers = "{1:F01AAAAGB2LAXXX0000000000}{2:I103BBBBDEFFXXXXN}{3:{121:" + uetr + "}}"
    message = save(headers + "{4:\n:20:R\n:32A:260504EUR5,\n:50K:AL\n:59:BO\n-}", "a.mt")
    ledger = f"id,time,amount,uetr,sender_bank\nx,2026-05-04,1,,\ny,2026-05-04,5,{uetr.upper()},"
    for bank in ("", "AAAAGB2L"):
        with pytest.raises(InputError, match=r"payments\.csv, row 3 has the UETR"):
            read([message, save(ledger + bank)])
    assert len(read([message, save(ledger + "CCCCFRPP")])) == 3
