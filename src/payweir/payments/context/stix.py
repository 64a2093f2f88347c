"""The indicators of a STIX 2.1 bundle, as far as they name accounts, banks, devices and addresses."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import msgspec

from payweir.payments.cards import mask_cards
from payweir.payments.context.listings import Threat, ThreatKind, canonical
from payweir.payments.tables import refusal

log = logging.getLogger(__name__)

# STIX has no object for a bank account, a card or a device: these are the usual custom ones, less any "x-".
_PATHS: dict[ThreatKind, str] = {
    "account": "bank-account:iban bank-account:iban_number bank-account:account_number payment-card:card_number "
    "bank-card:number user-account:user_id user-account:account_login cryptocurrency-wallet:value account:value",
    "bank": "bank-account:bic bank:bic bank:value",
    "device": "mac-addr:value device:id device:fingerprint device:value",
    "address": "ipv4-addr:value ipv6-addr:value email-addr:value domain-name:value",
}
_KIND_OF = {path: kind for kind, paths in _PATHS.items() for path in paths.split()}
_STRING = re.compile(r"'((?:[^'\\]|\\.)*)'")
# Patterns are read with their strings taken out, each replaced by a question mark.
_COMPARISON = re.compile(r"(?:x-)?([a-z0-9-]+:[\w.]+)(?:=|ISSUBSET|IN)\?(?:,\?)*")
_GROUPING = re.compile(r"[\s\[\]()]")

_Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class _Bundle(msgspec.Struct):
    type: str = ""
    #: A TAXII envelope has these too, but no type.
    objects: list[msgspec.Raw] | None = None


class _Object(msgspec.Struct):
    type: str


class _Indicator(msgspec.Struct):
    id: str
    created: _Moment
    modified: _Moment
    pattern: str
    valid_from: _Moment
    valid_until: _Moment | None = None
    pattern_type: str = "stix"
    revoked: bool = False
    confidence: Annotated[float, msgspec.Meta(ge=0, le=100)] = 100
    indicator_types: list[str] = []
    name: str | None = None
    description: str | None = None


def read_bundle(name: str, content: bytes) -> list[Threat] | None:
    """Return a bundle's threats, or None for JSON of another kind."""
    try:
        bundle = msgspec.json.decode(content, type=_Bundle)
    except (msgspec.MsgspecError, RecursionError) as error:
        if re.search(rb'"type"\s*:\s*"bundle"', content):
            raise refusal(f"{name} cannot be read as a STIX bundle: {error}.") from None
        return None
    if bundle.objects is None and bundle.type != "bundle":
        return None
    versions = defaultdict(list)
    for number, raw in enumerate(bundle.objects or (), start=1):
        try:
            if msgspec.json.decode(raw, type=_Object).type == "indicator":
                indicator = msgspec.json.decode(raw, type=_Indicator)
                versions[indicator.id].append(indicator)
        except msgspec.MsgspecError as error:
            raise refusal(f"{name}, object {number} is not valid STIX 2.1: {error}.") from None
    found = {identity: list(_threats(history)) for identity, history in versions.items()}
    if unread := [identity for identity, threats in found.items() if not threats]:
        note = (
            f"{len(unread):,} of the {len(found):,} indicators in {name} do not list an account, bank, device "
            f"or address by itself, and are left out. The first is {unread[0]}."
        )
        log.warning(mask_cards(note))
    elif not found:
        log.warning(mask_cards(f"{name} holds no indicator, so it lists no threat."))
    return [threat for threats in found.values() for threat in threats]


def _threats(versions: list[_Indicator]) -> Iterator[Threat]:
    """Each version holds from when it was written until the next one was."""
    versions = sorted(versions, key=lambda version: version.modified)
    for version, following in zip(versions, [*versions[1:], None], strict=True):
        published, replaced = version.modified, following.modified if following else None
        if version.revoked:
            if version is not versions[0]:
                return
            # It was believed until then. Leaving it out would hide the feed's mistakes from a backtest.
            published, replaced = version.created, version.modified
        if version.pattern_type == "stix" and "benign" not in version.indicator_types:
            until = min(filter(None, (version.valid_until, replaced)), default=None)
            details = version.valid_from, until, published, version.confidence / 100
            for kind, value in listed_by(version.pattern):
                yield Threat(kind, canonical(kind, value), *details, version.name or version.description)


def listed_by(pattern: str) -> list[tuple[ThreatKind, str]]:
    """Return what satisfies a pattern by itself. Of an account that is described with AND, that is its number.

    >>> listed_by("[ipv4-addr:value IN ('192.0.2.1', '192.0.2.9')] OR [url:value = 'http://example.org']")
    [('address', '192.0.2.1'), ('address', '192.0.2.9')]
    >>> listed_by("[ipv4-addr:value = '192.0.2.1'] AND [domain-name:value = 'example.org']")
    []
    """
    strings = (re.sub(r"\\(.)", r"\1", text) for text in _STRING.findall(pattern))
    bare = _STRING.sub("?", pattern)
    parts = re.split(r"\b(?:OR|AND)\b", bare)
    comparisons = [_COMPARISON.fullmatch(_GROUPING.sub("", part)) for part in parts]
    joined = re.search(r"\bAND\b", bare) is not None
    if re.search(r"\b(?:FOLLOWEDBY|WITHIN|REPEATS|START)\b", bare) or (joined and re.search(r"\bOR\b", bare)):
        return []
    found = []
    for part, comparison in zip(parts, comparisons, strict=True):
        values = [next(strings, "") for _ in range(part.count("?"))]
        if comparison and (kind := _KIND_OF.get(comparison[1])):
            found += [(kind, value) for value in values if value]
    if not joined:
        return found
    one_object = bare.count("[") == 1 and all(comparisons)
    return [(kind, value) for kind, value in found if kind == "account" and one_object]
