"""The benchmark's Markdown table."""
import os
import platform
import re
from pathlib import Path

from harness import MIB, Row

HEADER = ("| job | fammm | compared with | its figure | ratio | must | aim | reached |\n"
          "| --- | ---: | --- | ---: | ---: | ---: | ---: | --- |")


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "B":
        return f"{digits(value / MIB)} MiB"
    if unit != "s":
        return f"{digits(value)} {unit}"
    scale, name = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{digits(value * scale)} {name}"


def target(row: Row, value: float | None) -> str:
    if value is None:
        return ""
    amount = figure(value, row.unit) if row.theirs is None else f"{value:g} ×"
    return f"{'≤' if row.lower_is_better else '≥'} {amount}"


def verdict(row: Row) -> str:
    if not row.reaches(row.must):
        return "**no**"
    if row.aim is not None and row.reaches(row.aim):
        return "aim"
    return "" if row.must is None else "must"


def line(cells: list[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def row_line(row: Row) -> str:
    ratio = "" if row.theirs is None else f"{digits(row.score)} ×"
    return line([row.title, figure(row.ours, row.unit), row.peer, figure(row.theirs, row.unit),
                 ratio, target(row, row.must), target(row, row.aim), verdict(row)])


def failure_line(name: str, reason: str) -> str:
    return line([name, "", "", "", "", "", "", reason[:300]])
