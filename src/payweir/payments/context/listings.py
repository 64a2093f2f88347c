"""One entry of a threat feed, and the one spelling of each thing that can be listed."""

import ipaddress
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Literal

import msgspec

from payweir.payments.text import MERCHANT_PREFIX

ThreatKind = Literal["account", "bank", "device", "address"]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_IBAN_OR_CARD = re.compile(r"[A-Za-z]{2}[0-9]{2}(?: ?[A-Za-z0-9]){11,30}|[0-9](?:[ -]?[0-9]){12,18}")
_BIC = re.compile(r"[A-Za-z0-9]{4}[A-Za-z]{2}[A-Za-z0-9]{2}(?:[A-Za-z0-9]{3})?")
_HEXADECIMAL = re.compile(r"(?i)(?:0x)?[0-9a-f]{2,}(?:[-:][0-9a-f]{2,})+|(?:0x)?[0-9a-f]{32,}")
_IP = re.compile(r"[0-9a-f.:/]+")
_OFFICE_LETTERS = 8


class Threat(msgspec.Struct, frozen=True):
    """`value` is in its canonical spelling, and a card number is in clear. `valid_until` is exclusive."""

    kind: ThreatKind
    value: str
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    published: datetime | None = None
    confidence: float = 1.0
    reason: str | None = None

    @property
    def known_from(self) -> datetime | None:
        """The first moment at which a payment could have been stopped for it."""
        return max(filter(None, (self.valid_from, self.published)), default=None)


def canonical(kind: ThreatKind, text: str) -> str:
    """Spell alike what is the same thing, and leave all else alone.

    >>> canonical("account", "de89 3704 0044 0532 0130 00"), canonical("address", "2001:DB8:0::1")
    ('DE89370400440532013000', '2001:db8::1')
    """
    text = unicodedata.normalize("NFC", text.strip())
    if kind == "bank":
        return text[:8].upper() + text[8:].upper().removesuffix("XXX") if _BIC.fullmatch(text) else text
    if kind == "address":
        text = " ".join(text.replace("[.]", ".").casefold().split())  # feeds write 10[.]0.0.1 to be harmless
        if (network := as_network(text)) is None:
            return text
        return str(network.network_address if network.num_addresses == 1 else network)
    text = text.removeprefix(MERCHANT_PREFIX)
    if kind == "account" and _IBAN_OR_CARD.fullmatch(text):
        return text.replace(" ", "").replace("-", "").upper()
    return text.lower().replace(":", "-") if _HEXADECIMAL.fullmatch(text) else text


def threat_keys(kind: ThreatKind, text: str, prefixes: Collection[tuple[int, int]] = ()) -> list[str]:
    """Return the values that cover a payment's text: its own, then a branch's bank or an email's domain.

    For an IP address they include its networks of the sizes that `prefixes_of` gave.

    >>> threat_keys("bank", "deutdeff500"), threat_keys("address", "Jo@Example.org")
    (['DEUTDEFF500', 'DEUTDEFF'], ['jo@example.org', 'example.org'])
    """
    own = canonical(kind, text)
    if kind == "bank" and len(own) > _OFFICE_LETTERS and _BIC.fullmatch(own):
        return [own, own[:_OFFICE_LETTERS]]
    if kind == "address" and prefixes and (network := as_network(own)):
        lengths = [n for version, n in prefixes if version == network.version and n < network.prefixlen]
        return [own, *(str(network.supernet(new_prefix=length)) for length in lengths)]
    return [own, own.rpartition("@")[2]] if kind == "address" and "@" in own else [own]


def prefixes_of(values: Iterable[str]) -> set[tuple[int, int]]:
    """Return the IP version and the prefix length of the networks among canonical values."""
    networks = (as_network(value) for value in values if "/" in value)
    return {(network.version, network.prefixlen) for network in networks if network}


def as_network(text: str) -> Network | None:
    """Read an IP address or a CIDR network in small letters, or return None."""
    if _IP.fullmatch(text):
        with suppress(ValueError):
            return ipaddress.ip_network(text.removeprefix("::ffff:") if "." in text else text, strict=False)
    return None
