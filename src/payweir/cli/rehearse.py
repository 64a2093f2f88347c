"""`payweir rehearse`: which attacks would get past a detector?"""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from payweir.cli.reading import Files, ReadOptions, with_read_options
from payweir.cli.score import DetectorFolder
from payweir.cli.terminal import AsJson, notes, results, show_table

if TYPE_CHECKING:
    from payweir.detector.drill import Drill
    from payweir.evaluation import Estimate

Tactics = Annotated[
    list[str] | None,
    typer.Option("--tactic", metavar="NAME", help="Play this tactic; repeat it for several. Else all."),
]


@with_read_options
def rehearse(
    folder: DetectorFolder,
    files: Files,
    options: ReadOptions,
    tactics: Tactics = None,
    attacks: Annotated[int, typer.Option(metavar="N", help="How many attacks of each tactic.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same attacks.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Lay simulated attacks over payments, and see which would get past the detector."""
    from payweir.detector import drill, load
    from payweir.detector.drill import phrases

    found = drill.rehearse(load(folder), files, tactics=tactics, attacks=attacks, seed=seed, **options)
    # The results come first, so that a report which cannot be written loses nothing.
    if as_json:
        print(json.dumps(asdict(found) | {"caution": phrases.cautions(found)}, default=str))
    else:
        _show(found)
    notes.print(f"Added the results to {drill.add_to_report(found, folder)}.", soft_wrap=True)


def _show(drill: "Drill") -> None:
    from payweir.detector.drill import phrases
    from payweir.detector.report.formats import percent, plain

    first, adapted = [], []
    for tactic in drill.tactics:
        shares = map(_share, (tactic.attacks_stopped, tactic.money_stopped))
        first.append([tactic.name, *shares, phrases.wait(tactic.seconds_to_alert.value)])
        adapted.append([tactic.name, f"{percent(tactic.stopped_after_adapting.value):>4}"])
        if cost := tactic.cost_of_adapting:
            currency, takings = next(iter(cost.takings.items()))
            adapted[-1] += [
                phrases.money_change(takings.per_attack, plain(currency)),
                phrases.money_change(takings.per_day, ""),
                phrases.time_change(cost.seconds),
            ]
    results.print(phrases.extent(drill), end="\n\n")
    heads = ["Tactic", "Attacks stopped", "Money stopped", "First alert"]
    show_table("Held or blocked, with 95% intervals", heads, first)
    heads = ["Tactic", "Still\nstopped", "Money\nper attack", "Money\nper day", "Time taken"]
    show_table("If stopped attacks go smaller and slower: what getting past costs them", heads, adapted)
    results.print(phrases.headline(drill), style="bold")
    results.print(phrases.cautions(drill))


def _share(share: "Estimate") -> str:
    from payweir.detector.report.formats import percent

    interval = "" if share.low == share.high else f" ({percent(share.low)} to {percent(share.high)})"
    return f"{percent(share.value):>4}{interval}"
