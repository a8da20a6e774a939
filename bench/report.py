"""Results as lines for the terminal."""

import re
import statistics
from collections.abc import Iterator
from typing import Any

from results import Result, Run, contender_name, is_ours, score

HEADING = f"{'row':40}{'us':>9} {'rate':>12}  tlc's speed over each peer's | the tiling that won"
# Each is a title, and how its rows' names start.
GROUPS = {
    "GEMM": "gemm/",
    "attention forward": "attention/",
    "attention backward": "library/backward/",
    "workloads": "workload/",
}


def short(label: str) -> str:
    return re.sub(r"block_|num_", "", label)


def describe(label: str, facts: dict[str, Any]) -> str:
    words = [short(label)]
    words += [f"{facts['registers']} regs"] if facts.get("registers") else []
    words += [f"SPILLS {facts['spill_bytes']} B"] if facts.get("spill_bytes") else []
    words += [facts["warnings"]] if facts.get("warnings") else []
    words += [f"peak {facts['peak_bytes'] / 1e6:.0f} MB"] if "peak_bytes" in facts else []
    return ", ".join(words)


def failure_lines(result: Result) -> list[str]:
    return [f"{result.row}: FAILED {name}: {why}" for name, why in result.failures.items()]


def check_lines(result: Result) -> list[str]:
    """For a dry run, whose times mean nothing."""
    right = sum(map(len, result.timed.values()))
    return [f"{result.row:40} {right} right", *failure_lines(result)]


def row_lines(result: Result, machine: dict[str, Any], verbose: bool) -> Iterator[str]:
    for family in filter(is_ours, result.timed):
        peers = {"static": "tlc"} if family == "dynamic" else {p: p for p in result.peers}
        ratios = {name: result.speedup(peer, family) for name, peer in peers.items()}
        shown = "  ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items() if ratio)
        name = "  with run-time extents" if family == "dynamic" else result.row
        best = result.best(family)
        tiling = describe(best, result.timed[family][best])
        if family == "tlc" and best != result.first and (first := result.over_baseline(True)):
            tiling += f"; the first has {first:.2f}"
        figures = f"{result.seconds(family) * 1e6:9.1f} {result.rate(machine, family):>12}"
        yield f"{name:40}{figures}  {shown} | {tiling}"
    for family, by_label in result.timed.items():
        for label, facts in by_label.items():
            name = contender_name(family, label)
            if verbose:
                yield f"{'':40}{result.seconds(family, label) * 1e6:9.1f}  {describe(name, facts)}"
            if not facts.get("graph", True):
                yield f"{result.row}: {name} was timed without a graph"
    yield from failure_lines(result)


def mean_and_least(ratios: dict[str, float]) -> str:
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    return f"geometric mean {mean:.3f}, worst {ratios[worst]:.2f} ({worst})"


def mean_and_worst(results: list[Result]) -> str:
    return mean_and_least({r.row: ratio for r in results if (ratio := r.over_baseline())})


def scores(results: list[Result]) -> str:
    best, first = (f"{s:.3f}" if (s := score(results, f)) else "none" for f in (False, True))
    return f"{best} with each row's best tiling, and {first} with its first"


def summary_lines(run: Run) -> Iterator[str]:
    for title, prefix in GROUPS.items():
        timed = [r for r in run.results if r.row.startswith(prefix) and r.over_baseline()]
        needed = sum(name.startswith(prefix) for name in run.all_rows)
        part = f", from only {len(timed)} of {needed} rows" * (len(timed) < needed)
        if timed:
            yield f"{title} over the baseline: {mean_and_worst(timed)}{part}"
        if timed and title == "workloads":
            yield f"The score is {scores(timed)}{part}."
    if over_other := {r.row: ratio for r in run.results if (ratio := r.speedup("other"))}:
        yield f"Over the other build: {mean_and_least(over_other)}"
