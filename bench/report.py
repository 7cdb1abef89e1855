"""What a job hands back, and its Markdown."""
import dataclasses
import math
import os
import pathlib
import platform
import re
from typing import Iterable, Sequence

from race import Result


@dataclasses.dataclass(frozen=True)
class Lead:
    work: str
    peer: str
    speed: float  # over that peer's


@dataclasses.dataclass
class Report:
    title: str
    results: list[Result]  # times are given as ratios to the first of their race
    targets: list[list[str]] = dataclasses.field(default_factory=list)
    leads: list[Lead] = dataclasses.field(default_factory=list)

    def chart(self, work: str, ours: Result, *peers: Result) -> None:
        """Adds a bar for our speed over that of the fastest peer that ran."""
        if ran := [peer for peer in peers if not math.isnan(peer.seconds + ours.seconds)]:
            best = min(ran, key=lambda peer: peer.seconds)
            self.leads.append(Lead(work, best.runner.name.split(",")[0], best.seconds / ours.seconds))

    def at_least(self, bound: float, name: str, value: float) -> None:
        self.add_target(name, f"at least {bound:g}", value, value >= bound)

    def at_most(self, bound: float, name: str, value: float) -> None:
        self.add_target(name, f"at most {bound:g}", value, value <= bound)

    def add_target(self, name: str, bound: str, value: float, met: bool) -> None:
        outcome = ["", "not measured"] if math.isnan(value) else [f"{value:.2f}", "met" if met else "MISSED"]
        self.targets.append([name, bound, *outcome])

    def row(self, result: Result) -> list[str]:
        runner = result.runner
        if math.isnan(result.seconds):
            return [runner.name, "not installed", *[""] * 6]
        agreement = f"within {runner.tolerance:g}" if runner.tolerance else "equal"
        agreement += f" but for {runner.strays:.1%}" if runner.strays else ""
        return [runner.name, f"{result.seconds:.3f}", f"+{result.slowest / result.seconds - 1:.0%}",
                f"{result.seconds / result.baseline:.2f}", f"{result.cells / result.seconds / 1e6:.0f}",
                f"{result.peak_mb:.0f}", "" if runner.in_memory or runner.yardstick else f"{result.file_mb:.1f}",
                agreement if runner.compared and not runner.yardstick and result.seconds != result.baseline else ""]

    def markdown(self) -> str:
        heads = ["", "Seconds", "Slowest run", "Time ratio", "Mcell/s", "Peak MB", "File MB", "Cells"]
        return f"### {self.title}\n\n{table(heads, map(self.row, self.results))}"


def targets(report: Report) -> str:
    return table(["At 10980 x 10980 cells and two threads", "Target", "Measured", "Outcome"], report.targets)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is text, and the others are figures."""
    lines = [heads, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "".join(f"| {' | '.join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])} |\n"
                   for line in lines)


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, "
            f"{platform.freedesktop_os_release().get('PRETTY_NAME')}")
