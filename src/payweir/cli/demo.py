"""`payweir demo`: the main job, on generated payments."""

from datetime import timedelta

from payweir.cli.terminal import counted, results, show_alerts
from payweir.cli.train import Seed, describe

_TRAINING_DAYS = 22


def demo(seed: Seed = 0) -> None:
    """Generate a month of payments, train on its first 22 days, and score the rest. Writes no files."""
    import polars as pl

    from payweir.detector import train
    from payweir.evaluation import Curve
    from payweir.worlds import RetailSettings, generate_retail

    world = generate_retail(RetailSettings(seed=seed))
    is_past = pl.col("time") < pl.col("time").min().dt.truncate("1d") + timedelta(days=_TRAINING_DAYS)
    results.print(f"Generated {counted(len(world.payments), 'simulated payment')}.\n")
    detector = train(world.payments.filter(is_past), seed=seed, report=False)
    results.print(describe(detector), end="\n\n", soft_wrap=True)

    later = world.payments.filter(~is_past).drop("label", "label_time")
    kind = pl.col("scenario").cast(pl.String).fill_null("honest")
    assessed, facts = detector.assess(later, explain="alerts"), later.join(world.truth, on="id")
    scored = assessed.table.join(facts.select("id", "amount", "truth", really=kind), on="id")
    # One attack often fills the top of the queue, so this shows the top alert of each kind.
    top = scored.join(
        assessed.top_alerts(len(scored)).select("id", "reasons"), on="id", maintain_order="right"
    )
    top = top.unique("really", keep="first", maintain_order=True)
    show_alerts("The top alert of each kind", top.select("amount", "score", "decision", "really", "reasons"))
    frauds, alerts = scored.filter(pl.col("truth") == 1), scored.filter(pl.col("decision") != "release")
    stopped = alerts.filter(pl.col("truth") == 1)
    auprc, by_amount = (Curve.of(scored["truth"], scored[name]).auprc for name in ("score", "amount"))
    results.print(
        f"On the {len(later):,} later payments, of which {len(frauds):,} were fraud:\n"
        f"  AUPRC    {auprc:.3f} (ranking by amount: {by_amount:.3f})\n"
        f"  Alerts   {len(alerts):,}, of which {len(stopped):,} were fraud\n"
        f"  Stopped  {len(stopped) / len(frauds):.0%} of the frauds and "
        f"{float(stopped['amount'].sum()) / float(frauds['amount'].sum()):.0%} of their money\n\n"
        "Next, on your own export:\n"
        "  payweir train payments.csv -o detector\n"
        "  payweir score detector newer.csv -o scores.csv --explain"
    )
