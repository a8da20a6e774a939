#!/usr/bin/env python3
"""Writes a run's figures into docs/performance.md: publish.py build/bench/results.json

A table lies between <!-- table: NAME --> and <!-- end -->. It is replaced if the run has all of
its rows, and none failed. If every table is replaced, so is the chart, which needs Matplotlib.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from report import mean_and_worst, scores, short
from results import Result, Run

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
Cells = dict[str, str]  # By column.


def ratio(value: float | None) -> str:
    return f"{value:.2f}" if value else ""


def tiling(result: Result) -> str:
    best = result.best("tlc")
    name = best if best == "default" else f"`{short(best)}`"
    return f"{name}, of {len(result.timed['tlc'])}"


def time_cells(result: Result, machine: dict[str, Any]) -> Cells:
    return {"µs": f"{result.seconds('tlc') * 1e6:.1f}", "Rate": result.rate(machine)}


def gemm_cells(result: Result, machine: dict[str, Any]) -> Cells:
    _, shape, dtype, layout = result.row.split("/")
    return {
        "M×N×K": shape.replace("x", "×"),
        "dtype": dtype,
        "B": "N×K" if layout == "nt" else "K×N",
        **time_cells(result, machine),
        **{peer: ratio(result.speedup(peer)) for peer in ("cuBLAS", "Triton", "TileLang")},
        "Run-time": ratio(result.speedup("tlc", "dynamic")),
        "Tiling": tiling(result),
    }


def peer_cells(result: Result, machine: dict[str, Any]) -> Cells:
    peers = [peer for peer in result.peers if peer != "other"]
    speeds = ", ".join(f"{peer} {ratio(result.speedup(peer))}" for peer in peers)
    cells = {"Row": result.row, **time_cells(result, machine)}
    return cells | {"Speed over each peer": speeds, "Tiling": tiling(result)}


def workload_cells(result: Result, machine: dict[str, Any]) -> Cells:
    return {
        "Row": result.row.removeprefix("workload/"),
        **time_cells(result, machine),
        "Baseline": result.baseline or "",
        "First": ratio(result.over_baseline(first=True)),
        "Best": ratio(result.over_baseline()),
        "Tiling": tiling(result),
    }


def compile_cells(result: Result, machine: dict[str, Any]) -> Cells:
    facts = result.timed["tlc"][result.best("tlc")]
    return {
        "Kernel": result.row.removeprefix("compile/"),
        "ms": f"{result.seconds('tlc') * 1e3:.0f}",
        "Over ptxas's time on the result": ratio(result.seconds("tlc") / result.seconds("ptxas")),
        "Peak memory": f"{facts['peak_bytes'] / 1e6:.0f} MB",
    }


class Table(NamedTuple):
    prefixes: tuple[str, ...]  # Of its rows' names.
    cells: Callable[[Result, dict[str, Any]], Cells]
    conclusion: Callable[[list[Result]], str] = lambda results: ""
    uses_gpu: bool = True


TABLES = {
    "gemm": Table(("gemm/",), gemm_cells, lambda r: f"Over cuBLAS: {mean_and_worst(r)}."),
    "workloads": Table(("workload/",), workload_cells, lambda r: f"The score is {scores(r)}."),
    "examples": Table(("sm_80/", "gelu/", "attention/"), peer_cells),
    "puzzles": Table(("puzzle/",), peer_cells),
    "library": Table(("library/",), peer_cells),
    "compiling": Table(("compile/",), compile_cells, uses_gpu=False),
}


def caption(table: Table, machine: dict[str, Any]) -> str:
    versions = machine["versions"]
    if not table.uses_gpu:
        return f"Measured with tlc {versions['tlc']} on {machine['cpu']}."
    return (
        f"Measured on an {machine['device']}, with "
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}.\n"
        f"A copy moved {machine['bytes_per_second'] / 1e12:.2f} TB/s."
    )


def written(table: Table, run: Run) -> str | None:
    """None if the run lacks some of the table's figures."""
    done = {r.row: r for r in run.results if r.passed and r.over_baseline()}
    names = [name for name in run.all_rows if name.startswith(table.prefixes)]
    if not run.is_standard or not all(name in done for name in names):
        return None
    results = [done[name] for name in names]
    rows = [table.cells(result, run.machine) for result in results]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[c] for c in columns] for row in rows)]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join(filter(None, [caption(table, run.machine), grid, table.conclusion(results)]))


def draw_chart(run: Run, path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [(result, speed) for result in run.results if (speed := result.over_baseline())]
    figure = Figure(figsize=(8, 1.6 + 0.21 * len(shown)), layout="constrained")
    axes = figure.subplots()
    widest = 2.0  # Longer bars are cut, and keep their labels.
    bars = axes.barh(
        [result.row for result, _ in shown], [min(speed, widest) for _, speed in shown], label="tlc"
    )
    axes.bar_label(bars, [f"{speed:.2f}" for _, speed in shown], padding=9, fontsize=8)
    for peer, marker, colour in [("Triton", "o", "tab:orange"), ("TileLang", "D", "tab:green")]:
        points = [
            (speed / over, y) for y, (r, speed) in enumerate(shown) if (over := r.speedup(peer))
        ]
        if points:
            axes.scatter(*zip(*points), s=18, marker=marker, color=colour, label=peer, zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    title = f"tlc {run.machine['versions']['tlc']} on an {run.machine['device']}"
    axes.set(xlim=(0, widest * 1.12), ylim=(len(shown) - 0.3, -0.7), title=title)
    axes.set_xlabel("speed over the baseline: cuBLAS, cuDNN, PyTorch's best, a bound, or ptxas")
    axes.tick_params(axis="y", labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    figure.savefig(path, dpi=120)


def publish(run: Run, page: Path = PAGE) -> None:
    fresh = {name: text for name, table in TABLES.items() if (text := written(table, run))}

    def replaced(match: re.Match[str]) -> str:
        return f"{match[1]}\n{fresh[match[2]]}\n\n" if match[2] in fresh else match[0]

    pattern = r"(?s)(<!-- table: (\w+) -->\n).*?(?=<!-- end -->)"
    page.write_text(re.sub(pattern, replaced, page.read_text()))
    print(f"Tables replaced in {page}: {', '.join(fresh) or 'none'}.", flush=True)
    if len(fresh) == len(TABLES):
        draw_chart(run, page.with_suffix(".png"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a results.json that run.py wrote")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page to write into")
    options = parser.parse_args()
    publish(Run.load(options.results), options.page)
