import polars as pl
import pytest

from payweir.errors import InputError
from payweir.payments import read


def amounts(values, **options):
    return read(pl.DataFrame({"time": "2026-05-04", "amount": values}), **options)["amount"].to_list()


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        (["1e3", "+2", ".5", " 7 "], [1000, 2, 0.5, 7]),
        (["$1,250", "($35.10)", "$-4", "-$4", "4-"], [1250, -35.1, -4, -4, -4]),
        (["1.250", "12,5 €"], [1250, 12.5]),
        (["1.250", "3"], [1.25, 3]),
        (["1,250", "1,234,567"], [1250, 1234567]),
        (["1,250", "0,125"], [1.25, 0.125]),
        (["1\N{NO-BREAK SPACE}250,40", "\N{MINUS SIGN}2"], [1250.4, -2]),
        (["1'250.40", "12,34,567.00"], [1250.4, 1234567]),
    ],
)
def test_the_whole_column_decides_what_its_marks_mean(written, wanted):
    assert amounts(written) == wanted


def test_a_mark_that_could_be_either_needs_the_option(save):
    with pytest.raises(InputError, match=r"row 2, column 'amount': '1,250'.*--decimal-mark"):
        amounts(["3", "1,250"])
    assert amounts(["1,250"], decimal_mark=".") == amounts(["1.250"], decimal_mark=",") == [1250]

    with pytest.raises(InputError, match="--decimal-mark"):
        read(save("time;amount\n2026-05-04;1.250\n2026-05-04;300\n"))
    assert read(save("time;amount\n2026-05-04;1.250\n2026-05-04;0.5\n"))["amount"][0] == 1.25


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["1.5", "2,5"], "'2,5' has another decimal mark than '1.5'"),
        (["$1", "€2"], r"'€2' is not in \$"),
        (["1", "1,2,3"], "not a number"),
        (["1", "(-2)"], "not a number"),
        (["1", "2 DR"], "not a number"),
        (["1", "n/a"], "every payment needs one"),
        ([1.0, None], "every payment needs one"),
        ([1.0, float("nan")], "every payment needs one"),
        ([1.0, float("-inf")], "not a finite number"),
        ([1.0, -1e15], "too large"),
        ([None, True], "not a number"),
    ],
)
def test_a_bad_amount_is_refused(written, message):
    with pytest.raises(InputError, match=f"row 2, column 'amount'.*{message}"):
        amounts(written)
