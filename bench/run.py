#!/usr/bin/env python3
"""Checks tlc's kernels against PyTorch on a GPU, and times them beside their peers.

examples:
  bench/run.py                                   every row and peer
  bench/run.py workload/                         the workloads, and their score
  bench/run.py --quick attention 4096x4096x4096/f16
  bench/run.py d128/full --peers torch --try '' --try 'block_N=64 num_stages=4' --try mine.ptx
  bench/run.py --static workload/gemm            with no GPU: registers, spills and remarks
"""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import importlib.util
import json
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import builds
import report
import torch
from contest import PEERS
from publish import publish
from results import Result, Run, contender_name
from rows import ROWS
from rows.row import ROOT, Row
from supervisor import Plan, run_rows, warm_caches

# Rows that time the compiler, and the rows whose kernels they compile.
COMPILE_ROWS = {
    "compile/gemm": "gemm/4096x4096x4096/f16/nn",
    "compile/attention": "attention/d128/causal",
}
ALL_ROWS = [*ROWS, *COMPILE_ROWS]
ARCH_WITHOUT_GPU = "sm_90a"


def program(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"there is no program {name}")
    return Path(path).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="PATTERN", help="run the rows whose names match any pattern")
    add("--list", action="store_true", help="show the rows' names")
    add(
        "--peers", help=f"some of {','.join(PEERS)} (default: all); torch includes cuBLAS and cuDNN"
    )
    add("--quick", action="store_true", help="fewer rounds, and by default only the peer torch")
    add("--no-tuning", action="store_true", help="try only each row's first tiling")
    add(
        "--try",
        dest="trials",
        action="append",
        metavar="TRIAL",
        help="time this in place of the row's tilings: '[FILE] [dynamic] [NAME=VALUE]...'"
        " and any of tlc's options, or FILE.ptx; may be repeated",
    )
    add("--arch", help=f"default: this GPU's, or {ARCH_WITHOUT_GPU} in the modes that use none")
    add(
        "--tlc",
        type=program,
        default=str(ROOT / "build/tlc"),
        help="the command; default: build/tlc",
    )
    add(
        "--against",
        type=program,
        metavar="TLC",
        help="time another build of tlc too, in the rows where its code differs",
    )
    add("--changed", action="store_true", help="with --against, leave out the other rows")
    add("--rounds", type=int, metavar="N", help="default: 7, or 4 with --quick")
    add("--out", type=Path, default=ROOT / "build/bench", help="the folder for results.json")
    add("-v", "--verbose", action="store_true", help="show every candidate's time")
    add("--hang", type=float, default=20, metavar="SECONDS", help="when a kernel counts as hung")
    add("--max-faults", type=int, default=10, metavar="N", help="stop after more faults than this")
    add("--deadline", type=float, default=math.inf, metavar="SECONDS", help="stop after this long")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--publish", action="store_true", help="write the figures into docs/performance.md")
    mode("--dry-run", action="store_true", help="check small sizes on the simulator, with no peers")
    mode("--static", action="store_true", help="only compile, and say what the code is like")
    options = parser.parse_args()

    if options.changed and not options.against:
        parser.error("--changed needs --against")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    default_peers = (
        [] if options.dry_run or options.static else ["torch"] if options.quick else PEERS
    )
    options.peers = default_peers if options.peers is None else options.peers.split(",")
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"there is no peer {unknown.pop()!r}")
    if "tilelang" in options.peers and not importlib.util.find_spec("tilelang"):
        print("TileLang is not installed, so it is left out.")
        options.peers = [peer for peer in options.peers if peer != "tilelang"]
    for pattern in options.rows:
        if not any(re.search(pattern, name) for name in ALL_ROWS):
            parser.error(f"no row matches {pattern!r}; see --list")
    options.rows = [name for name in ALL_ROWS if re.search("|".join(options.rows), name)]
    if options.dry_run or options.static:
        options.arch = options.arch or ARCH_WITHOUT_GPU
    elif not options.arch:
        probe = builds.run(
            options.tlc, ROOT / "examples/puzzles/01_copy.tl", "-kcopy_grid", "-DN=8"
        )
        options.arch = builds.target_of(probe.stdout)
    return options


def describe_machine(options: argparse.Namespace) -> dict[str, Any]:
    versions = {"tlc": builds.run(options.tlc, "--version").stdout.split()[1]}
    versions["PyTorch"] = str(torch.__version__)
    for name in ("Triton", "TileLang"):
        if name.lower() in options.peers:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[name] = importlib.metadata.version(name)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"versions": versions, "cpu": model[1] if model else platform.machine()}


def make_plan(options: argparse.Namespace, folder: Path, start: float) -> Plan:
    def adapted(row: Row) -> Row:
        row = row.shrunk() if options.dry_run else row
        return dataclasses.replace(row, tilings=row.tilings[:1]) if options.no_tuning else row

    def candidates(row: Row) -> list[builds.Candidate]:
        if options.trials:
            return [builds.trial_candidate(row, options.arch, t) for t in options.trials]
        return builds.own_candidates(row, options.arch)

    rows = [adapted(row) for name, row in ROWS.items() if name in options.rows]
    by_row = {row.name: candidates(row) for row in rows}
    by_row = {name: own + builds.rivals(own, options.against) for name, own in by_row.items()}
    built = builds.build_all(options.tlc, [c for each in by_row.values() for c in each], folder)
    if options.against:
        same = [name for name, each in by_row.items() if builds.has_same_code(each, built)]
        print(f"{len(same)} of {len(by_row)} rows have the same code under both.")
        by_row |= {name: [each for each in by_row[name] if not each.tlc] for name in same}
        rows = [row for row in rows if not (options.changed and row.name in same)]
    return Plan(
        rows,
        by_row,
        built,
        device="cpu" if options.dry_run else "cuda",
        peers=options.peers,
        rounds=options.rounds or (4 if options.quick else 7),
        hang_seconds=options.hang * (20 if options.dry_run else 1),
        faults_left=options.max_faults,
        machine=describe_machine(options),
        deadline=start + options.deadline,
    )


def show_code(plan: Plan) -> bool:
    """Prints a table of what each candidate compiles to, and returns whether all did."""
    columns = ["row", "tiling", *builds.INSTRUCTIONS, "registers", "spill_bytes", "warnings"]
    print("|", " | ".join(columns), "| remarks |\n" + "| --- " * (len(columns) + 1) + "|")
    for row in plan.rows:
        for candidate in plan.candidates[row.name]:
            built = plan.builds[candidate]
            tiling = report.short(contender_name(candidate.family, candidate.label))
            facts = {"row": row.name, "tiling": tiling, **built.ptxas}
            facts |= {} if built.failure else built.instructions()
            notes = f"FAILED: {built.failure}" if built.failure else "<br>".join(built.remarks)
            print("|", " | ".join([*(str(facts.get(name, "")) for name in columns), notes]), "|")
    return not any(built.failure for built in plan.builds.values())


def time_compiler(name: str, options: argparse.Namespace, folder: Path) -> Result:
    if not shutil.which("ptxas"):
        return Result(name, failures={"ptxas": "it is not on the PATH"})
    script = [sys.executable, "-S", str(ROOT / "bench/compile_time.py"), options.arch]
    words = builds.command(ROWS[COMPILE_ROWS[name]], options.arch)
    try:
        measured = json.loads(builds.run(*script, folder / "t.ptx", options.tlc, *words).stdout)
    except (ValueError, subprocess.TimeoutExpired) as problem:
        return Result(name, failures={"tlc": str(problem)})
    result, seconds = Result(name, first=options.arch), measured["seconds"]
    result.add("tlc", options.arch, seconds["tlc"], peak_bytes=measured["peak_bytes"])
    result.add("ptxas", "", seconds["ptxas"])
    return result


def all_results(plan: Plan, options: argparse.Namespace, folder: Path) -> Iterator[Result]:
    yield from run_rows(plan)
    yield from (
        time_compiler(name, options, folder) for name in COMPILE_ROWS if name in options.rows
    )


def measure(plan: Plan, options: argparse.Namespace, folder: Path) -> Run:
    is_standard = not (options.dry_run or options.no_tuning or options.trials)
    run = Run(sys.argv, ALL_ROWS, plan.machine, is_standard and "torch" in options.peers)
    options.out.mkdir(parents=True, exist_ok=True)
    for result in all_results(plan, options, folder):
        run.results.append(result)
        timed = report.row_lines(result, run.machine, options.verbose)
        for line in report.check_lines(result) if options.dry_run else timed:
            print(line, flush=True)
        run.save(options.out / "results.json")
    return run


def main() -> int:
    start = time.monotonic()
    options = parse_options()
    if options.list:
        print("\n".join(options.rows))
        return 0
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Rows compile side by side instead.
    if options.dry_run:
        os.environ["TRITON_INTERPRET"] = "1"

    with tempfile.TemporaryDirectory() as folder:
        # The user's own cache of the driver's may be off, or too small for every candidate.
        os.environ.update(
            CUDA_CACHE_PATH=folder, CUDA_CACHE_MAXSIZE="4000000000", CUDA_CACHE_DISABLE="0"
        )
        plan = make_plan(options, Path(folder), start)
        if options.static:
            return int(not show_code(plan))
        warm_caches(plan)
        print(f"Compiled for {options.arch} in {time.monotonic() - start:.0f} s.")
        print("" if options.dry_run else report.HEADING, flush=True)
        run = measure(plan, options, Path(folder))

    print("", *([] if options.dry_run else report.summary_lines(run)), sep="\n")
    if "device" in run.machine:
        print(
            f"On an {run.machine['device']}: a copy moves "
            f"{run.machine['bytes_per_second'] / 1e12:.2f} TB/s, and cuBLAS does "
            f"{run.machine['flops_per_second'] / 1e12:.0f} TFLOP/s."
        )
    passed = sum(result.passed for result in run.results)
    print(f"{passed} of {len(run.results)} rows passed, in {time.monotonic() - start:.0f} s.")
    if options.publish:
        publish(run)
    return int(passed < len(run.results))


if __name__ == "__main__":
    sys.exit(main())
