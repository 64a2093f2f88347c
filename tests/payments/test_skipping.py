import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import read, read_payments

HEADER = "id,time,amount,currency,status,label,label_time"
BAD = [
    "{id},2026-11-31,1,EUR,,,",
    "{id},soon,1,EUR,,,",
    "{id},,1,EUR,,,",
    "{id},2026-05-04,ten,EUR,,,",
    "{id},2026-05-04,,EUR,,,",
    "{id},2026-05-04,1e20,EUR,,,",
    "{id},2026-05-04,1,GBP,,,",
    "{id},2026-05-04,1,EUR,odd,,",
    "{id},2026-05-04,1,EUR,,2,",
    "{id},2026-05-04,1,EUR,,1,2026-01-01",
    "{id},2026-05-04,1,250,EUR,,,",
    ",2026-05-04,1,EUR,,,",
    "first,2026-05-04,9,EUR,,,",
]
GOOD = "{id},2026-05-04 12:00,2.5,EUR,declined,1,2026-05-20"


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*BAD, GOOD, ""]), max_size=12), st.booleans())
def test_skipping_gives_the_file_without_its_bad_rows(tmp_path_factory, forms, compact):
    folder = tmp_path_factory.mktemp("skip")
    forms = [GOOD.format(id="first"), *forms, *[GOOD] * 12]
    rows = [(form in BAD, form.format(id=f"p{number}")) for number, form in enumerate(forms)]
    (dirty := folder / "dirty.csv").write_text("\n".join([HEADER, *(text for _, text in rows)]))
    (clean := folder / "clean.csv").write_text("\n".join([HEADER, *(text for bad, text in rows if not bad)]))
    options = {"compact": compact, "rates": pl.DataFrame({"currency": ["EUR"], "rate": [1]})}

    kept = read_payments(dirty, skip_bad_rows=folder / "aside.csv", **options).payments
    assert_frame_equal(kept, read_payments(clean, **options).payments)
    places = [f"{dirty}, row {number}" for number, (bad, _) in enumerate(rows, start=2) if bad]
    assert pl.read_csv(folder / "aside.csv")["place"].to_list() == places


def test_the_list_has_the_reason_and_the_whole_row_with_cards_masked(command, save, tmp_path):
    source = save("time,amount,card,note\n2026-05-04,1,,\n2026-05-04,=1+1,4111111111111111,gift\n")
    done = command(
        "read", source, "-o", tmp_path / "out.csv", "--skip-bad-rows", aside := tmp_path / "bad.csv"
    )
    assert (done.code, "Set aside 1 of 2 rows" in done.err) == (0, True)
    [(_, reason, text)] = pl.read_csv(aside).rows()
    assert reason.startswith("column 'amount': '=1+1' is not a number")
    assert json.loads(text) == {"time": "2026-05-04", "amount": "=1+1", "card": "****1111", "note": "gift"}


def test_lines_of_json_and_rows_of_frames_are_skipped_too(save, tmp_path):
    line, aside = '{"time": "2026-05-04", "amount": 1}\n', tmp_path / "bad.jsonl"
    assert len(read(save(line + '{"time"\n' + line), skip_bad_rows=aside)) == 2
    assert pl.read_ndjson(aside)["text"].to_list() == ['{"time"']
    assert len(read(pl.DataFrame({"time": "2026-05-04", "amount": [1, None]}), skip_bad_rows=aside)) == 1
    assert pl.read_ndjson(aside)["place"].to_list() == ["the frame, row 2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["03/04/2026;1;a"], "--time-format"),
        (["19/04/2026;1;a", "04/20/2026;1;a"], "with the day first"),
        (["2026-05-04;1,250;a"], "--decimal-mark"),
        (["2026-05-04;1,5;a", "2026-05-04;1.5;a"], "another decimal mark"),
        (["2026-05-04;$1;a", "2026-05-04;€1;a"], "a column of their own"),
        (["2026-05-04;1;4,11111E+15"], "digits are lost"),
        (["2026-05-04;x;a"] * 4, "4 of 7 rows cannot be read"),
    ],
)
def test_a_doubt_about_a_whole_column_is_never_skipped(save, tmp_path, rows, message):
    source = save("\n".join(["time;amount;payer", *["2026-05-04;1;a"] * 3, *rows]))
    with pytest.raises(InputError, match=message):
        read(source, skip_bad_rows=tmp_path / "bad.csv")


def test_the_list_replaces_neither_an_input_nor_the_output(command, save, tmp_path):
    source, out = save("time,amount\n2026-05-04,1\n"), tmp_path / "out.csv"
    for aside in (source, out):
        assert command("read", source, "-o", out, "--skip-bad-rows", aside).code == 2
    assert source.read_text() == "time,amount\n2026-05-04,1\n"


def test_a_bad_message_is_listed_beside_bad_rows(save, tmp_path):
    message = "{{1:F01TESTGB2LAXXX0000000000}}{{2:I202TESTDEFFXXXXN}}"
    message += "{{4:\n:20:{}\n:21:R\n:32A:{}EUR5,\n:58A:TESTFRPP\n-}}"
    files = [
        save(message.format("A", "260504") + message.format("B", "261304"), "a.fin"),
        save("id,time,amount\np1,2026-05-04,7\np2,2026-05-04,x\n"),
    ]
    assert read(files, skip_bad_rows=tmp_path / "bad.csv")["amount"].to_list() == [5, 7]
    first, second = pl.read_csv(tmp_path / "bad.csv")["place"]
    assert ("a.fin" in first, second) == (True, f"{files[1]}, row 3")
