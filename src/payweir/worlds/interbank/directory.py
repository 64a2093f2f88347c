"""Spelling compact payments out: accounts and their banks by name, and times by the calendar."""

import numpy as np
import polars as pl

from payweir.worlds import names
from payweir.worlds.chance import Integers, Stream, stream
from payweir.worlds.clock import DAY, HOUR, TIMESTAMP
from payweir.worlds.interbank.network import BANK, BANKS, Network
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.interbank.vocabulary import MESSAGE_TYPES, OPERATING_DAY
from payweir.worlds.words import spelled

_OPENING = 7 * HOUR
_MS = 1_000


class Directory:
    """Each customer has a main bank, and a second at which it is paid by customers of the first."""

    def __init__(self, settings: InterbankSettings, network: Network, accounts: int) -> None:
        rng = stream(settings.seed, "directory")
        self._bank = np.concatenate([np.arange(BANKS), network.draw(rng, accounts - BANKS)])
        self._second_bank = network.draw_others(rng, self._bank)
        customers = names.scrambled(settings.seed)("account", np.arange(BANKS, accounts))
        self._names = pl.concat([BANK.categories, customers], rechunk=True)
        days = np.busday_offset(np.datetime64(settings.start, "D"), np.arange(settings.days), roll="forward")
        self._openings_ms = (days.astype(np.int64) * DAY + _OPENING) * _MS

    def route(self, compact: pl.DataFrame) -> tuple[Integers, Integers]:
        """The sending and the receiving bank of each payment."""
        sender, payee = self._bank.take(compact["payer"].to_numpy()), compact["payee"].to_numpy()
        main = self._bank.take(payee)
        return sender, np.where(main == sender, self._second_bank.take(payee), main)

    def by_calendar(self, times: pl.Series) -> pl.Series:
        """The timestamps of these readings of the system's clock, in whole milliseconds."""
        day, elapsed = np.divmod(times.dt.epoch("ms").to_numpy(), OPERATING_DAY * _MS)
        return pl.Series("time", (self._openings_ms.take(day) + elapsed) * _MS).cast(TIMESTAMP)

    def spell(self, compact: pl.DataFrame, rng: Stream) -> pl.DataFrame:
        """The payments as they are published, but for ids and labels."""
        sender, receiver = self.route(compact)
        return spelled(
            compact.select(
                self.by_calendar(compact["time"]),
                payer=self._names[compact["payer"]],
                payee=self._names[compact["payee"]],
                amount=pl.when(currency="JPY").then(pl.col("amount").round()).otherwise("amount"),
                currency="currency",
                category="category",
                priority="priority",
                sender_bank=BANK.categories[sender],
                receiver_bank=BANK.categories[receiver],
                message_type=MESSAGE_TYPES[compact["category"].to_physical()],
                uetr=_uetrs(rng, compact.height),
                completeness="completeness",
            )
        )

    def accounts(self, compact: pl.DataFrame, first_mule: int) -> pl.DataFrame:
        """The customers who take part in these payments."""
        used = np.zeros(len(self._names), np.bool_)
        used[compact["payer"].to_numpy()] = used[compact["payee"].to_numpy()] = True
        numbers = BANKS + np.flatnonzero(used[BANKS:])
        return pl.DataFrame(
            {
                "account": self._names[numbers],
                "bank": BANK.categories[self._bank[numbers]],
                "second_bank": BANK.categories[self._second_bank[numbers]],
                "role": pl.Series(["customer", "mule"])[(numbers >= first_mule).astype(np.int64)],
            }
        )


def _uetrs(rng: Stream, count: int) -> pl.Series:
    """Random UUIDs of version 4, in lower case."""
    octets = rng.integers(256, size=(count, 16), dtype=np.uint8)
    octets[:, 6] = octets[:, 6] & 0x0F | 0x40
    octets[:, 8] = octets[:, 8] & 0x3F | 0x80
    digits = np.frombuffer(octets.tobytes().hex().encode(), np.uint8).reshape(count, 32)
    text = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    return pl.Series(text.view("S36").ravel()).cast(pl.String)
