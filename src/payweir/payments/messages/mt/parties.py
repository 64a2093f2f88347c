"""The fields that name a customer or a bank, in each of their options."""

from payweir.payments.messages.contents import NOBODY, Party
from payweir.payments.messages.mt.message import Field
from payweir.payments.messages.values import known

_MARKS = ("C", "D")  # credit or debit, in front of an account
_WITH_BIC = ("A", "G")


def party(field: Field | None, otherwise: Party = NOBODY) -> Party:
    """Read a party, or give the one that an absent field implies.

    >>> found = party(("59", "F", "/88120456\\n1/BRENNWALD\\n1/KERAMIK\\n3/DE/KASSEL"))
    >>> found.account, found.name, found.country
    ('88120456', 'BRENNWALD KERAMIK', 'DE')
    """
    if field is None:
        return otherwise
    _, option, text = field
    lines = text.strip().split("\n")
    found = Party()
    for line in lines[:2]:  # an account, a clearing code, or both
        if not line.startswith("/"):
            break
        line = lines.pop(0).rstrip()
        if line.startswith("//"):
            found.clearing_number = known(line[4:])
        elif found.account is None:
            mark, _, rest = line[1:].partition("/")
            found.account = known((rest if mark in _MARKS else line[1:]).lstrip())
    if not lines or option == "B":  # a location
        return found
    if option in _WITH_BIC:
        found.bic = known(lines[0].strip())
    elif option == "F":
        _numbered_lines(found, lines)
    else:
        found.name, found.has_address = known(lines[0].strip()), len(lines) > 1
    return found


def _numbered_lines(found: Party, lines: list[str]) -> None:
    found.name = known(" ".join(line[2:].strip() for line in lines if line.startswith("1/")))
    for line in lines:
        if line.startswith(("2/", "3/")):
            found.has_address = True
        if line.startswith("3/") and found.country is None:
            country = line[2:].partition("/")[0].strip()
            found.country = country if len(country) == 2 else None
