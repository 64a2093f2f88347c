"""The honest payments of the retail world: who pays, and when."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir import progress
from payweir.errors import InputError
from payweir.worlds.chance import Flags, Integers, stream
from payweir.worlds.clock import DAY
from payweir.worlds.names import Namer
from payweir.worlds.retail.population import TICKETS_PER_ACCOUNT, Accounts, Merchants
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.retail.spending import Spending
from payweir.worlds.threads import on_threads

_BLOCK_ROWS = 50_000


class HonestTraffic:
    """Draws payments in blocks of whole days. Each has its own stream, so threads change nothing."""

    def __init__(self, settings: RetailSettings, namer: Namer) -> None:
        self._settings = settings
        self.merchants = Merchants(settings, namer)
        self.accounts = Accounts(settings, self.merchants, namer)
        self._spending = Spending(settings, self.accounts, self.merchants)
        self.devices_named = 2 * self.accounts.count
        """Serial numbers in use: two phones an account, and one set aside for each payment drawn."""

    def natural_count(self) -> int:
        """How many payments the accounts happen to make at their own pace."""
        account_days = self._open_tickets(self.accounts.tickets).sum() / TICKETS_PER_ACCOUNT
        return int(stream(self._settings.seed, "count").poisson(account_days * self._settings.activity))

    def draw(self, count: int, *, purpose: str, without: Flags | None = None) -> pl.DataFrame:
        """Exactly `count` compact payments in order of time, none by the accounts flagged in `without`."""
        tickets = self.accounts.tickets
        if without is not None:
            tickets = tickets[~without[tickets]]
        open_tickets = self._open_tickets(tickets)
        if not open_tickets.any():
            raise InputError("Fraud has closed every account. Add accounts, or lower the fraud rate.")
        seed, days = self._settings.seed, self._settings.days
        per_day = stream(seed, purpose).multinomial(count, open_tickets / open_tickets.sum())
        serials = self.devices_named + np.cumsum(per_day) - per_day
        self.devices_named += count

        def draw_block(block: Integers) -> pl.DataFrame:
            rng = stream(seed, f"{purpose}/{block[0]}")
            drawn = [rng.choice(tickets[: open_tickets[day]], per_day[day]) for day in block if per_day[day]]
            payer = np.concatenate([tickets[:0], *drawn], dtype=np.int64)
            second = self.accounts.usual_second.take(payer) + rng.choice(_strays(), len(payer))
            second -= second // DAY * DAY  # NumPy divides far more quickly than it takes remainders
            time = np.repeat((block - block[0]) * DAY, per_day[block]) + second
            order = _order(time)
            start = self._settings.period[0] + block[0] * DAY
            return self._spending.payments(
                rng, payer.take(order), start + time.take(order), serials[block[0]]
            )

        blocks = np.array_split(np.arange(days), np.clip(count // _BLOCK_ROWS, 1, days))
        frames = []
        with progress.task("Drawing payments", count) as advance:
            for frame in on_threads(draw_block, blocks):
                frames.append(frame)
                advance(frame.height)
        return pl.concat(frames, rechunk=False)

    def _open_tickets(self, tickets: NDArray[np.int32]) -> Integers:
        """For each day, how many tickets belong to accounts that are open; they are the first ones."""
        open_accounts = np.searchsorted(self.accounts.opening_day, np.arange(self._settings.days), "right")
        return np.searchsorted(tickets, open_accounts.astype(np.int32))


def _order(seconds: Integers) -> Integers:
    """A stable `argsort` of numbers below 2**32, in two passes: NumPy sorts 16 bits many times faster."""
    order = np.argsort(seconds.astype(np.uint16), kind="stable")
    return order.take(np.argsort((seconds >> 16).astype(np.uint16).take(order), kind="stable"))


@cache
def _strays() -> NDArray[np.int32]:
    """Equally likely distances, in seconds, from an account's usual time of day.

    Nine payments in ten follow a von Mises curve and the rest fall anywhere. Drawing from a table of
    its quantiles is many times quicker than drawing from the curve.
    """
    curve = np.exp(2.5 * np.cos(np.linspace(0, 2 * np.pi, DAY, endpoint=False)))
    cumulative = np.cumsum(0.9 * curve / curve.sum() + 0.1 / DAY)
    return np.searchsorted(cumulative, (np.arange(2**15) + 0.5) / 2**15).astype(np.int32)
