"""The figures of the performance page: a section for each job, which a run of that job replaces."""
import dataclasses
import json
import pathlib
import re

import chart
from report import Lead, Report

PAGE = pathlib.Path(__file__).resolve().parent.parent / "docs/performance.md"
FIGURES = re.compile(r"(?<=<!-- bench/run --write: begin -->\n).*(?=<!-- bench/run --write: end -->)", re.S)
# A section's comment keeps its bars of the chart.
SECTION = re.compile(r"<!-- (?P<job>\w+) (?P<leads>\[.*?\]) -->\n.*?(?=<!-- |\Z)", re.S)


def has_room_for_figures() -> bool:
    return FIGURES.search(PAGE.read_text()) is not None


def section(job: str, report: Report, setting: str) -> str:
    leads = [dataclasses.astuple(dataclasses.replace(lead, speed=round(lead.speed, 2))) for lead in report.leads]
    return f"<!-- {job} {json.dumps(leads)} -->\n{report.markdown()}\n`bench/run {job}`: {setting}\n\n"


def write(job: str, report: Report, setting: str) -> None:
    text = PAGE.read_text()
    sections = {found["job"]: found[0] for found in SECTION.finditer(text)}
    sections[job] = section(job, report, setting)
    figures = "".join(sections[name] for name in sorted(sections))
    PAGE.write_text(FIGURES.sub(lambda _: "\n" + figures, text))
    leads = [Lead(*lead) for found in SECTION.finditer(figures) for lead in json.loads(found["leads"])]
    chart.draw(leads, PAGE.with_suffix(".png"))
