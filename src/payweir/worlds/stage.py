"""All that a scenario works with: a stretch of time, the traffic in it, and a random stream."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from payweir.worlds.chance import Flags, Floats, Integers, Stream
from payweir.worlds.clock import DAY, timestamps
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.payers import Payers
from payweir.worlds.shops import PAYEE_FACTS
from payweir.worlds.traffic import HOME, Manner, Traffic

_POOL_SERVES_PAYMENTS = 200_000
_SHORTEST_PLAY = 3 * DAY
_OTHER_SHOPS, _OWN_DEVICE, _OWN_ENTITY = 0.4, 0.15, 0.5
_ANY = pl.lit(True)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Times are seconds since 1970. Arrays hold one value per event or per payment."""

    traffic: Traffic
    rng: Stream
    start: float
    end: float
    newcomers: Newcomers
    closed: pl.Series
    """The payers whose accounts earlier attacks have closed."""
    paper: bool = False
    """Whether to keep the give-aways of the retail benchmark's paper."""
    wide: bool = False
    """Whether some events stray from their scenario's shops and devices, and all fit a short stage."""

    def starts(self, events: int, *, lasting: float, margin: float) -> Floats:
        """When events begin. Some are under way as the stage opens, so that fraud is level throughout.

        The paper instead starts them all on the stage, and none in its last `margin`.
        """
        if self.paper:
            return self.rng.uniform(self.start, max(self.start, self.end - margin), events)
        return self.rng.uniform(self.start - lasting, self.start + self._length, events)

    def repeat(self, count: int, fewest: int, most: int) -> Integers:
        """Each number below `count`, in order, between `fewest` and `most` times: the owners of new rows."""
        return np.repeat(np.arange(count), self.rng.integers(fewest, most + 1, count))

    def pick(self, owners: Integers, options: Integers) -> Integers:
        """For each of `owners`, the position of one of its own `options`; these come from `repeat`."""
        first, after = np.searchsorted(options, owners), np.searchsorted(options, owners, side="right")
        return self.rng.integers(first, after)

    def burst(self, event: Integers, start: Floats, lasting: float | Floats) -> Floats:
        """Times for the rows of `event`: random gaps after each start, that add up to about `lasting`."""
        mean_gap = lasting / np.bincount(event, minlength=len(start)).clip(1)
        gaps = self.rng.exponential(mean_gap[event])
        elapsed = np.cumsum(gaps)
        times: Floats = start[event] + elapsed - (elapsed - gaps)[np.searchsorted(event, event)]
        return times

    def victims(
        self, count: int, *, apart: Integers | None = None, older_than: float = 0, paid: pl.Expr = _ANY
    ) -> Payers:
        """Payers whose accounts were open before the stage; different ones where `apart` is equal.

        Each comes with a real payment, which `paid` holds for.
        """
        opened = pl.col("payer_since").dt.epoch("s") <= self.start - older_than
        wanted = paid & opened.fill_null(True) & ~pl.col("payer").is_in(self.closed.implode())
        return self.traffic.draw_payers(self.rng, count, wanted=wanted, apart=apart)

    def new_accounts(self, opened: Floats, *, role: str) -> Payers:
        """New domestic accounts, each with the segment, spending and hours of some real payer."""
        domestic = HOME.eq_missing(self.traffic.domestic)
        models = self.traffic.draw_payers(self.rng, len(opened), wanted=domestic)
        ids = self.newcomers.ids("account", len(opened))
        rows = self._bringing(models.rows, ids, np.ones(len(ids), np.bool_)).with_columns(
            payer=ids,
            payer_name=_where_named("payer_name", ids),
            payer_since=self._like("payer_since", opened),
        )
        self.newcomers.accounts.append(
            rows.select(
                account="payer", since="payer_since", country="payer_country", segment="segment"
            ).with_columns(role=pl.lit(role))
        )
        return replace(models, rows=rows)

    def new_shops(self, opened: Floats, *, like: pl.DataFrame) -> pl.DataFrame:
        """New domestic shops, in the categories of the shops that they are `like`."""
        ids = self.newcomers.ids("merchant", len(opened))
        shops = like.with_columns(
            payee=ids,
            payee_name=_where_named("payee_name", ids),
            payee_since=self._like("payee_since", opened),
            popularity=0.0,
            country=pl.coalesce(pl.lit(self.traffic.domestic, pl.String), "country"),
        )
        self.newcomers.merchants.append(
            shops.select(merchant="payee", category="category", country="country", since="payee_since")
        )
        return shops

    def shared_devices(self, event: Integers, *, most: int) -> pl.Series:
        """A device for each row of `event`, out of up to `most` new ones that its event shares."""
        owners = self.repeat(int(event[-1]) + 1, 1, most)
        return self.newcomers.ids("device", len(owners))[self.pick(event, owners)]

    def gang_devices(self, events: int, *, gang: str, size: int) -> pl.Series:
        """A device for each event, from a pool that recurs across victims and grows with the traffic."""
        if not self.paper:
            size *= max(1, round(self.traffic.payments.height / _POOL_SERVES_PAYMENTS))
        pool = self.newcomers.device_pool(gang, size)
        return pool[self.rng.integers(len(pool), size=events)]

    def purchases(
        self,
        event: Integers,
        time: Floats,
        payers: Payers,
        shops: pl.DataFrame,
        amount: Floats,
        *,
        online: bool | Flags = True,
        device: pl.Series | None = None,
        from_home: bool = False,
    ) -> pl.DataFrame:
        """Payments to shops, on the payers' own devices unless `device` is given.

        As honest ones do, they carry the shop's country if online and the payer's otherwise. The paper
        gives the payer's to online ones too, if `from_home`.
        """
        if self.wide:
            shops = self._strayed(event, shops)
        online = np.broadcast_to(online, len(event))
        both = pl.concat([self._examples(manner, len(event)) for manner in ("in_person", "online")])
        examples = both[np.arange(len(event)) + len(event) * online]
        rows = self._payments(event, time, payers, amount, examples, device)
        at_shop = pl.Series(online & (not (from_home and self.paper)))
        country = shops["country"].zip_with(at_shop, rows["country"])
        facts = shops.select("payee", "category", *PAYEE_FACTS)
        return rows.with_columns(*facts, country=country)

    def transfers(
        self,
        event: Integers,
        time: Floats,
        payers: Payers,
        payees: Payers,
        amount: Floats,
        *,
        device: pl.Series | None = None,
    ) -> pl.DataFrame:
        """Payments to other accounts, on the payers' own devices unless `device` is given."""
        rows = self._payments(event, time, payers, amount, self._examples("transfer", len(event)), device)
        facts = payees.rows.select(payee="payer", **PAYEE_FACTS)
        return rows.with_columns(*facts)

    @property
    def _length(self) -> float:
        """For how long scenarios play. If the stage is shorter than that, their times are squeezed onto it."""
        return max(self.end - self.start, _SHORTEST_PLAY * self.wide)

    def _like(self, column: str, moments: Floats) -> pl.Series:
        """A scenario's moments, as values of the traffic's column."""
        squeezed = self.start + (moments - self.start) * ((self.end - self.start) / self._length)
        return self.traffic.as_coarse(
            timestamps(np.minimum(moments, squeezed) if self.wide else moments), column
        )

    def some_events(self, event: Integers, share: float) -> Flags:
        """For each row, whether its event is among about that share of them."""
        return (self.rng.random(int(event.max(initial=0)) + 1) < share)[event]

    def _strayed(self, event: Integers, shops: pl.DataFrame) -> pl.DataFrame:
        """In some events, a dear shop of any trade takes the place of each real one."""
        visit = pl.DataFrame({"event": event, "payee": shops["payee"].fill_null("")})
        first = visit.with_row_index().select(pl.first("index").over("event", "payee")).to_series().to_numpy()
        strays = self.some_events(event, _OTHER_SHOPS) & (shops["popularity"].to_numpy() > 0)
        both = pl.concat([shops, self.traffic.shops.draw_dear(self.rng, len(event))])
        return both[np.where(strays, len(event) + first, np.arange(len(event)))]

    def _bringing(self, rows: pl.DataFrame, values: pl.Series, where: Flags) -> pl.DataFrame:
        """Put the attacker's own values in the entity columns."""
        return rows.with_columns(
            pl.when(pl.Series(where) & pl.col(name).is_not_null()).then(values).otherwise(name).alias(name)
            for name in self.traffic.entities
        )

    def _examples(self, manner: Manner, count: int) -> pl.DataFrame:
        examples = self.traffic.examples[manner].select("category", "channel", "device")
        return examples[self.rng.integers(examples.height, size=count)].with_columns(manner=pl.lit(manner))

    def _payments(
        self,
        event: Integers,
        time: Floats,
        payers: Payers,
        amount: Floats,
        examples: pl.DataFrame,
        device: pl.Series | None,
    ) -> pl.DataFrame:
        rows = payers.rows
        if device is None:
            device = self._own_devices(payers, time)
        else:
            if self.traffic.entities:  # an address changes with the thief, and a card does not
                rows = self._bringing(rows, device, ~self.some_events(event, _OWN_ENTITY))
            if self.wide:  # as by remote control
                own = pl.Series(self.some_events(event, _OWN_DEVICE))
                device = self._own_devices(payers, time).zip_with(own, device)
        return rows.with_columns(
            *examples.select("category", "channel", "manner"),
            event=pl.Series(event),
            time=self._like("time", time),
            amount=pl.Series(amount),
            device=pl.when(examples["device"].is_not_null()).then(device),
            country=HOME,
        )

    def _own_devices(self, payers: Payers, time: Floats) -> pl.Series:
        # Someone who has only paid in person still owns a device.
        owner = payers.rows["payer"].rank("dense").to_numpy() - 1
        spare = self.newcomers.ids("device", int(owner.max(initial=0)) + 1)[owner]
        return payers.device_at(time).fill_null(spare)


def _where_named(column: str, ids: pl.Series) -> pl.Expr:
    """A newcomer's id serves as its name, if the account that it is modelled on has one."""
    return pl.when(pl.col(column).is_not_null()).then(ids)
