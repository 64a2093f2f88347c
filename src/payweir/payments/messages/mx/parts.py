"""The parts that many ISO 20022 messages share: parties, banks, amounts and the application header."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import NOBODY, Content, MessageError, Party
from payweir.payments.messages.mx.documents import Element
from payweir.payments.messages.mx.paths import Paths, Values
from payweir.payments.messages.values import known, shown, to_amount

_AMOUNT = re.compile(r"\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_CURRENCY = re.compile("[A-Za-z]{3}")

#: Reads a transaction, given the values of the levels around it.
Reader = Callable[[Element, Values, Clock], list[Content]]


@dataclass(frozen=True)
class Level:
    """One level of a message: its own values come first, and then the levels or transactions inside it."""

    paths: Paths
    inside: Mapping[str, "Level | Reader"] = field(default_factory=dict)
    #: Reads the level itself, if there is nothing inside.
    when_empty: Callable[[Values, Clock], list[Content]] | None = None


def bank_paths(path: str, name: str) -> dict[str, str]:
    return {
        f"{path}/FinInstnId/BICFI|BIC": f"{name}.bic",
        f"{path}/FinInstnId/ClrSysMmbId/MmbId|Id": f"{name}.number",
        f"{path}/FinInstnId/Nm": f"{name}.name",
        f"{path}/FinInstnId/NmAndAdr/Nm": f"{name}.name",
        f"{path}/FinInstnId/CmbndId/BIC": f"{name}.bic",
        f"{path}/FinInstnId/PstlAdr/Ctry": f"{name}.country",
    }


def party_paths(path: str, name: str) -> dict[str, str]:
    """A customer or a bank, with its account and its own bank."""
    return {
        f"{path}/Nm": f"{name}.name",
        f"{path}/PstlAdr/Ctry": f"{name}.country",
        f"{path}/PstlAdr/AdrLine|TwnNm|StrtNm": f"{name}.address+",
        f"{path}/Id/OrgId/AnyBIC|BICOrBEI|BIC": f"{name}.bic",
        **account_paths(f"{path}Acct", f"{name}.account"),
        f"{path}Acct/Prxy/Id": f"{name}.proxy",
        **bank_paths(path, name),
        **bank_paths(f"{path}Agt", f"{name}_bank"),
    }


def account_paths(path: str, name: str) -> dict[str, str]:
    return {f"{path}/Id/IBAN|BBAN|UPIC": name, f"{path}/Id/Othr|PrtryAcct/Id": name}


class PartyIn:
    """Reads the party that was given a name in `party_paths` or `bank_paths`."""

    def __init__(self, name: str) -> None:
        parts = ("account", "proxy", "bic", "name", "number", "country", "address+")
        self._names = [f"{name}.{part}" for part in parts]

    def __call__(self, values: Values) -> Party:
        account, proxy, bic, name, number, country, address = map(values.get, self._names)
        if not (account or proxy or bic or name or number or country):
            return NOBODY
        return Party(
            (account and known(account)) or (proxy and known(proxy)),
            bic and known(bic),
            name and known(name),
            number and known(number),
            country,
            bool(address and known(address)),
        )


class BankIn:
    """Reads the first of several banks that has a BIC, else the first that has a clearing number."""

    def __init__(self, *names: str) -> None:
        self._bics = [f"{name}.bic" for name in names]
        self._numbers = [f"{name}.number" for name in names]

    def __call__(self, values: Values) -> Party:
        for name in self._bics:
            if name in values and (bic := known(values[name])):
                return Party(None, bic)
        return Party(clearing_number=next(filter(known, map(values.get, self._numbers)), None))


def hop_paths(path: str, scope: str) -> dict[str, str]:
    return bank_paths(f"{path}InstgAgt", f"{scope}_sender") | bank_paths(
        f"{path}InstdAgt", f"{scope}_receiver"
    )


HEADER = Paths(
    {
        **bank_paths("Fr/FIId", "header_sender"),
        **bank_paths("To/FIId", "header_receiver"),
        "CreDt|CrDate": "header_time",
        "Prty": "header_priority",
    }
)
GROUP = {
    "GrpHdr/MsgId": "message_id",
    "GrpHdr/CreDtTm": "created",
    "GrpHdr/NbOfTxs": "count",
    "GrpHdr/IntrBkSttlmDt": "group_date",
    **hop_paths("GrpHdr/", "group"),
}
sender_in = BankIn("own_sender", "group_sender", "header_sender", "payer_bank")
receiver_in = BankIn("own_receiver", "group_receiver", "header_receiver", "payee_bank")


def money(values: Values, name: str) -> tuple[float, str]:
    text, currency = values[name], values[name + "@"].strip()
    if not _AMOUNT.fullmatch(text):
        raise MessageError(f"{shown(text)} is not an amount. Write it like 1250.40.")
    if not _CURRENCY.fullmatch(currency):
        raise MessageError(f'the amount {shown(text)} has no currency. Give it one, as in Ccy="EUR".')
    return to_amount(text), currency.upper()


def any_money(values: Values, *names: str) -> tuple[float, str] | tuple[None, None]:
    """Read the first of these amounts that is there."""
    return next((money(values, name) for name in names if name in values), (None, None))
