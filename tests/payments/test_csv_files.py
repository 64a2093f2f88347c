import pytest
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import read, read_payments

CLEAN = 'time,payer,amount,payee\n2026-05-04 12:00,Zoë,1250.5,"Bar, The"\n2026-05-19 08:15,007,-3,\n'


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Bar{separator} ", "Bar, ")


SAVED = {
    "semicolons and decimal commas": separated(";").replace("1250.5", "1.250,50"),
    "tabs": separated("\t"),
    "bars": separated("|"),
    "spaces after separators": separated(", "),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip("\n"),
    "a title": f"Payments, May\n\nDate:,2026-06-01,,\n{CLEAN}",
    "a separator line": "sep=;\n" + separated(";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n   \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("\n", ",\n").replace("payee,", "payee"),
    "capitals and padding": CLEAN.replace("time,payer", " TIME ,Payer").replace("007", " 007\t"),
    "single quotes": CLEAN.replace("007", "'007'").replace("-3", "'-3'"),
    "separate accents": CLEAN.replace("ë", "e\N{COMBINING DIAERESIS}"),
    "day first": CLEAN.replace("2026-05-04", "4.5.2026").replace("2026-05-19", "19.5.2026"),
}


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_reads_alike_however_it_was_saved(save, text, compact, caplog):
    wanted = read_payments(save(CLEAN), compact=compact).payments
    assert wanted["payer"].to_list() == ["Zoë", "007"]
    assert_frame_equal(read_payments(save(text, "Other [1].CSV"), compact=compact).payments, wanted)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    ("encoding", "option"),
    [("utf-8-sig", "cp1252"), ("utf-16", None), ("utf-32", None), ("cp1252", "cp1252")],
)
def test_a_byte_order_mark_or_the_option_gives_the_encoding(save, encoding, option):
    assert_frame_equal(read(save(CLEAN, "other.csv", encoding), encoding=option), read(save(CLEAN)))


@pytest.mark.parametrize("good_rows", [0, 2000])
def test_another_encoding_is_never_guessed(save, good_rows):
    text = "time,amount,payer\n" + "2026-05-04,1,a\n" * good_rows + "2026-05-04,1,Zoë\n"
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read(save(text, encoding="cp1252"))


def test_repeated_and_missing_names_are_told_apart(save):
    table = read(save(",time,amount,Account,Account,^a$\n0,2026-05-04,1,a,b,c\n"), col={"payee": "Account.1"})
    assert table.drop("id", "time", "amount").row(0, named=True) == {
        "payer": "a",
        "payee": "b",
        "column_1": "0",
        "^a$": "c",
    }


def test_a_quote_inside_a_value_is_part_of_it(save):
    text = 'time,amount,payee\n2026-05-04,1,12" Pizza\n2026-05-04,2,b\n2026-05-04,3,9" Nails\n'
    assert read(save(text))["payee"].to_list() == ['12" Pizza', "b", '9" Nails']


def test_a_short_row_is_pointed_out(save, caplog):
    read(save("time,amount,payer\n2026-05-04,1,\n2026-05-04,12"))
    assert "row 3 has 2 cells, but the header has 3" in caplog.text


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Report\n\nwho;when;sum\n1;2;3\n", "no time column.*Its columns are: who, when, sum"),
        ("May\ntime,amount\n\n2026-05-04,1\n,\n2026-05-04,ten\n", "row 6, column 'amount': 'ten'"),
        ("time,amount,note\n2026-05-04,1,\n2026-05-04,1,250.40,\n", "row 3 has 4 cells"),
        ('time,amount,note\n2026-05-04,1,"open\n2026-05-04,2,\n', "row 2 has a double quote out of place"),
        ("time,amount,note\n2026-05-04,1,\n,,Total\n", "row 3, column 'time': an empty value"),
        ("time,amount,card\n2026-05-04,1,4.11111E+15\n", "row 2, column 'card'.*digits are lost"),
        (
            "time,amount,status\n2026-05-04,1,paid\n2026-05-04,1,paid\n2026-05-04,1,odd\n",
            "row 4, column 'status'",
        ),
    ],
)
def test_a_fault_is_named_by_its_row_in_the_file(save, text, message, compact):
    with pytest.raises(InputError, match=message):
        read_payments(save(text), compact=compact)
