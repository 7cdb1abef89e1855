"""The chart of the performance page."""
import pathlib
from typing import Sequence

from report import Lead


def draw(leads: Sequence[Lead], path: pathlib.Path) -> None:
    from matplotlib.figure import Figure  # only --write needs it

    figure = Figure(figsize=(8, 0.9 + 0.26 * len(leads)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([lead.work for lead in leads], [lead.speed - 1 for lead in leads], left=1,
                     color=["#2c7a4b" if lead.speed >= 1 else "#b5432f" for lead in leads])
    for bar, lead in zip(bars, leads):
        axes.annotate(f" {lead.speed:.1f} x {lead.peer}", (max(lead.speed, 1), bar.get_center()[1]), va="center",
                      size=8)
    axes.set_xscale("log")
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlabel="Speed over the fastest peer's", ylim=(len(leads) - 0.4, -0.6),
             xlim=(0.8 * min(1, *(lead.speed for lead in leads)), 8 * max(lead.speed for lead in leads)))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100, metadata={"Software": None})
