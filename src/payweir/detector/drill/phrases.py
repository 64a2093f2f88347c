"""A drill's figures in words, the same in the terminal and in the report."""

from datetime import timedelta
from statistics import fmean

from payweir.detector.drill.findings import Change, Drill
from payweir.detector.report.formats import day, duration, percent, rate, whole

_SQUEEZED_BELOW = timedelta(days=3)
_SIZES = {"bn": 1e9, "M": 1e6, "k": 1e3, "": 1}
_LENGTHS = {"d": 86_400.0, "h": 3_600, "min": 60, "s": 1}


def headline(drill: Drill) -> str:
    """Every tactic counts the same: nothing says which ones an attacker will choose."""
    passed = 1 - fmean(tactic.attacks_stopped.value or 0 for tactic in drill.tactics)
    sentences = [f"{percent(passed)} of the attacks got past with no alert."]
    if costs := [tactic.cost_of_adapting for tactic in drill.tactics if tactic.cost_of_adapting]:
        adapted = sum(cost.attacks for cost in costs) / sum(tactic.attacks for tactic in drill.tactics)
        kept = fmean([cost.money_kept for cost in costs], [cost.attacks for cost in costs])
        sentences.append(
            f"Another {percent(adapted)} did by adapting, and kept {percent(kept)} of their money."
        )
    return " ".join(
        [*sentences, f"The policy holds or blocks {percent(drill.alert_rate)} of the real payments."]
    )


def extent(drill: Drill) -> str:
    start, end = day(drill.start), day(drill.end)
    period = f"on {start}" if start == end else f"from {start} to {end}"
    return (
        f"{whole(drill.tactics[0].attacks, 'attack')} of each tactic, laid over "
        f"{whole(drill.payments, 'real payment')} {period}, with seed {drill.seed}."
    )


def cautions(drill: Drill) -> str:
    notes = ["These attacks are simulated, and real ones will differ."]
    if drill.rehearsed:
        unseen = ", ".join(tactic.name for tactic in drill.tactics if tactic.name not in drill.rehearsed)
        notes.append(
            f"The detector rehearsed these tactics in training{unseen and f' (all but {unseen})'}, so it is "
            "flattered by them: expect it to stop fewer real attacks."
        )
    if drill.end - drill.start < _SQUEEZED_BELOW:
        notes.append(
            "The payments cover under three days, so attacks were sped up to fit, and are easier to see."
        )
    if drill.not_played:
        notes.append(
            f"Not played, since no whole attack fits into these payments: {', '.join(drill.not_played)}."
        )
    return " ".join(notes)


def wait(seconds: float | None) -> str:
    """
    >>> wait(None), wait(0), wait(5400)
    ('never', 'at once', '90 minutes')
    """
    return "never" if seconds is None else duration(timedelta(seconds=seconds)) if seconds else "at once"


def money_change(change: Change, currency: str) -> str:
    """
    >>> money_change(Change(1250.4, 4.26), "EUR"), money_change(Change(48_200_000, 999.7), "")
    ('1.3k → 4.3 EUR', '48M → 1k')
    """
    return f"{_brief(change.before, _SIZES)} → {_brief(change.after, _SIZES)} {currency}".strip()


def time_change(change: Change) -> str:
    """
    >>> time_change(Change(600, 21_600))
    '10min → 6h'
    """
    return f"{_brief(change.before, _LENGTHS)} → {_brief(change.after, _LENGTHS)}"


def _brief(number: float, units: dict[str, float]) -> str:
    """In the largest unit of which there is one, or else the smallest."""
    unit = next((unit for unit, size in units.items() if round(number) >= size), list(units)[-1])
    return f"{rate(number / units[unit])}{unit}"
