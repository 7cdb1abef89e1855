"""Races libtilealg against the peers that are installed, checks that their cells agree, and prints Markdown.

`src/cmake/setup peers` and `src/cmake/conda gdal ducc spark tiler` install the peers.
"""
import argparse
import importlib.metadata
import importlib.util
import os
import pathlib
import signal
import subprocess
import sys

from osgeo import gdal

import page
from jobs import JOBS
from race import Bench, Failure
from report import Report, hardware, targets
from scenes import Scenes


def parse_arguments() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="jobs:\n" + "\n".join(f"  {name:13}{job.__doc__}" for name, job in JOBS.items()))
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="default: all")
    parser.add_argument("--quick", action="store_true", help="a scene of 3000 cells a side, and one run of each")
    parser.add_argument("--scenes", type=pathlib.Path, metavar="FOLDER",
                        help="use its d00_red.tif, d00_nir.tif, d01_red.tif ... (uint16, NoData 0)")
    parser.add_argument("--size", type=int, help="cells along a side of the generated scene (default: 10980)")
    parser.add_argument("--repeats", type=int, help="runs of each program, of which the fastest counts (default: 3)")
    parser.add_argument("--threads", type=int, default=min(2, cores), help="cores for each program (default: 2)")
    parser.add_argument("--timeout", type=int, default=1800, metavar="SECONDS", help="for each job (default: 1800)")
    parser.add_argument("--write", action="store_true", help="replace these jobs' figures in docs/performance.md")
    parser.add_argument("--build", type=pathlib.Path, required=True, help=argparse.SUPPRESS)
    parser.set_defaults(size=10980, repeats=3)
    if parser.parse_args().quick:
        parser.set_defaults(size=3000, repeats=1)
    args = parser.parse_args()
    if unknown := [name for name in args.jobs if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]}, only {', '.join(JOBS)}; a folder goes after --scenes")
    if args.size < 100 or min(args.repeats, args.timeout) < 1 or not 1 <= args.threads <= cores:
        parser.error(f"--size starts at 100, --repeats and --timeout at 1, and --threads goes from 1 to {cores}")
    if args.write and not importlib.util.find_spec("matplotlib"):
        parser.error("--write needs matplotlib for its chart")
    if args.write and not page.has_room_for_figures():
        parser.error(f"{page.PAGE} has lost the two comments between which the figures go")
    return args


def peer_versions() -> str:
    versions = [f"GDAL {gdal.__version__}"]
    for name in "rasterio", "numpy", "numexpr", "numba", "scipy", "xarray":
        versions += [f"{name} {found.version}" for found in importlib.metadata.distributions(name=name)][:1]
    return ", ".join(versions)


def run_within(seconds: int, name: str, bench: Bench) -> Report:
    def give_up(*_: object) -> None:
        raise Failure(f"it took more than {seconds} s, which --timeout sets")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        report: Report = JOBS[name].run(bench)
        return report
    finally:
        signal.alarm(0)


def main() -> None:
    args = parse_arguments()
    build = args.build.resolve()
    work = build / "bench/work"
    work.mkdir(exist_ok=True)
    os.environ["PATH"] += f"{os.pathsep}{build}/conda/spark/bin"
    scenes = Scenes(work, build / "examples/make_scene", args.size, args.scenes and args.scenes.resolve())
    bench = Bench(build, work, scenes, args.threads, args.repeats)

    library = subprocess.check_output([build / "bench/in_memory"], text=True).strip()
    setting = (f"- Hardware: {hardware()}\n- Software: {library}; {peer_versions()}\n- Scene: {scenes.describe()}\n"
               f"- Times are the fastest of {args.repeats} run(s), on {args.threads} thread(s) unless stated. "
               "Ratios and cells are against a table's first row.\n")
    print(setting, flush=True)
    brief = f"{library}; {hardware()}; {args.threads} thread(s), fastest of {args.repeats}."
    failed = []
    for name in args.jobs or JOBS:
        try:
            report = run_within(args.timeout, name, bench)
        except Failure as failure:
            print(f"bench/run: {name}: {failure}", file=sys.stderr, flush=True)
            failed.append(name)
            continue
        print(report.markdown(), targets(report), sep="\n", flush=True)
        if args.write:
            page.write(name, report, brief)
    if failed:
        sys.exit(f"bench/run: these jobs failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
