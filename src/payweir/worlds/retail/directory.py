"""Payments are held in a compact form, a fraction of their size, and spelled out only as they are read.

A compact row has `time` and `amount`; `channel` and `country`; `payer` and `payee` as positions in the
directory; and `device` as a serial number plus one, or 0 for none.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from payweir.worlds.clock import TIMESTAMP
from payweir.worlds.names import Namer
from payweir.worlds.retail.vocabulary import CATEGORY, TRANSFER_CATEGORY


@dataclass(frozen=True)
class Directory:
    """What the positions in compact rows stand for. Each payment of an attack has entries of its own."""

    payers: pl.DataFrame
    payees: pl.DataFrame
    attacks: pl.DataFrame
    """The device and label_time of the payments whose payers are the last entries."""
    namer: Namer

    @classmethod
    def of(cls, accounts: pl.DataFrame, merchants: pl.DataFrame, namer: Namer) -> Self:
        """Payers are the accounts; payees are the merchants, then the accounts."""
        transfer = pl.lit(CATEGORY.categories[TRANSFER_CATEGORY], CATEGORY)
        payees = [
            merchants.select(payee="merchant", category="category", payee_since="since"),
            accounts.select(payee="account", category=transfer, payee_since="since"),
        ]
        return cls(
            accounts.select(payer="account", payer_country="country", segment="segment", payer_since="since"),
            pl.concat(payees, rechunk=True),
            pl.DataFrame(schema={"device": pl.String, "label_time": TIMESTAMP}),
            namer,
        )

    def admit(self, attacks: pl.DataFrame) -> tuple[Self, pl.DataFrame]:
        """A directory that also knows these payments, and their compact rows."""
        payers, payees, known = (
            pl.concat([table, attacks.select(table.columns)], rechunk=True)
            for table in (self.payers, self.payees, self.attacks)
        )
        compact = attacks.select(
            "time",
            "amount",
            "channel",
            "country",
            payer=pl.int_range(self.payers.height, payers.height, dtype=pl.UInt32),
            payee=pl.int_range(self.payees.height, payees.height, dtype=pl.UInt32),
            device=pl.repeat(0, attacks.height, dtype=pl.UInt32),
        )
        return replace(self, payers=payers, payees=payees, attacks=known), compact

    def expand(self, compact: pl.DataFrame) -> pl.DataFrame:
        """Spell compact rows out as payments."""
        payer, device = compact["payer"].to_numpy(), compact["device"].to_numpy()
        first_attack = self.payers.height - self.attacks.height
        attack_rows, device_rows = np.flatnonzero(payer >= first_attack), np.flatnonzero(device)
        # Most rows have no device and no label, and point at the one empty entry.
        entries = pl.concat([self.attacks.clear(1), self.attacks[payer[attack_rows] - first_attack]])
        entry = np.zeros(compact.height, np.uint32)
        entry[attack_rows] = np.arange(1, entries.height)
        label_time = entries["label_time"].rechunk().gather(entry)
        devices = entries["device"].append(self.namer("device", device[device_rows].astype(np.int64) - 1))
        entry[device_rows] = np.arange(entries.height, len(devices))
        return compact.drop("payer", "payee", "device").hstack(
            [
                *self.payers[compact["payer"]],
                *self.payees[compact["payee"]],
                devices.rechunk().gather(entry),
                label_time,
            ]
        )
