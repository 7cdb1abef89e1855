"""the VLBI correlator, against its transforms alone"""
import subprocess

from race import OUT, Bench, Result, Runner
from report import Report, table

RATE, CHANNELS = 16_000_000, 128
SIGNAL = ["--sky-frequency", "8.4e9", "--delay", "A=0", "--delay", "B=1.2e-4,1.5e-6", "--quiet"]


class Rates(Report):
    """A result's cells are its samples, of all stations, for each core."""

    def markdown(self) -> str:
        heads = ["", "Seconds", "Slowest run", "Msample/s for each core and station", "Peak MB"]
        rows = [[result.runner.name, f"{result.seconds:.3f}", f"+{result.slowest / result.seconds - 1:.0%}",
                 f"{result.cells / result.seconds / 1e6:.0f}", f"{result.peak_mb:.0f}"] for result in self.results]
        return f"### {self.title}\n\n{table(heads, rows)}"


def run(bench: Bench) -> Report:
    program = bench.build / "bin/tilealg-radio"
    if not program.exists():
        return Rates("The correlator is not built", [])
    long = max(round(30 * (bench.scenes.size / 10980)**2, 1), 0.2)

    def correlate(name: str, seconds: float, threads: int) -> tuple[Runner, float]:
        paths = [bench.work / f"{station}-{seconds:g}s.vdif" for station in "AB"]
        stations = [f"{station}={path}" for station, path in zip("AB", paths)]
        if not all(path.exists() for path in paths):
            subprocess.check_call([program, "simulate", *stations, *SIGNAL, f"--duration={seconds}", "--overwrite"])
        command = [str(program), "correlate", *stations, *SIGNAL, f"--channels={CHANNELS}", "--integration=0.02"]
        return Runner(name, [*command, "-o", OUT], threads=threads), 2 * seconds * RATE / threads

    samples = round(2 * long * RATE)
    entries: list[tuple[Runner, float]] = [
        (Runner("the transforms alone", [bench.build / "bench/ffts", 2 * CHANNELS, samples, OUT], threads=1,
                in_memory=True), samples),
        correlate("one thread", long, 1), correlate("two threads", long, 2),
        correlate("one thread, a tenth of the time", long / 10, 1)]
    output = bench.work / "correlated"
    rounds = [[bench.time(runner, output) for runner, _ in entries] for _ in range(bench.repeats)]
    output.unlink()
    ffts, one, two, tenth = results = [
        Result(runner, min(runs)[0], max(runs)[0], max(peak for _, peak in runs), cells=count)
        for (runner, count), runs in zip(entries, zip(*rounds))]
    report = Rates(f"Correlating {long:g} s of two stations at 16 Msample/s and 2 bits, into {CHANNELS} channels",
                   results)
    report.at_most(2, "Correlator: time over that of its transforms", one.seconds / ffts.seconds)
    report.at_least(1.8, "Correlator on two threads: speed over one's", one.seconds / two.seconds)
    report.at_most(10, "Correlator, ten times the duration: time ratio", one.seconds / tenth.seconds)
    report.at_most(1.1, "Correlator, ten times the duration: memory ratio", one.peak_mb / tenth.peak_mb)
    return report
