#!/usr/bin/env python3
"""Times layers of Llama-3-8B's shapes, as examples/llm/ runs them, beside PyTorch's best."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "llm"))

from llama.cases import FULL, TINY, Case, Run, Sizes, make_weights  # noqa: E402
from llama.compiling import report_compiling  # noqa: E402
from llama.peer import BACKENDS  # noqa: E402
from llama.side_by_side import Alone, run_side_by_side  # noqa: E402
from llama.study import report_kernels, sweep  # noqa: E402
from timing import calibrate, turns  # noqa: E402
from tlc import simulate  # noqa: E402

# For each case: its sequences, whether it decodes, and the least share of a copy's bandwidth.
CASES = {"decode/1": (1, True, 0.97), "decode/32": (32, True, 0.92), "prefill": (1, False, None)}
LEAST_SPEEDUP = 1.05


def verdict(value: float, goal: float) -> str:
    return f"{value:.3f} (goal {goal}: {'met' if value >= goal else 'MISSED'})"


def peers(case: Case, options: argparse.Namespace, alone: Alone) -> dict[str, Run]:
    """Eager PyTorch with each of its attention kernels, and torch.compile with the faster one."""
    runs: dict[str, Run] = {}

    def add(name: str, backend: str, compiler: dict[str, object] | None) -> None:
        try:
            step = partial(case.peer.step(backend, compiler), case.x)
            runs[f"{name}, {backend}"] = case.qualify(step, case.peer.finish)
        except Exception as problem:
            reason = f"{type(problem).__name__}: {str(problem)[:300]}"
            print(f"{name}, {backend} failed for {len(case.x)} rows: {reason}", flush=True)

    for backend in ["math"] if options.tiny else [name for name in BACKENDS if name != "math"]:
        add("eager", backend, None)
    with alone():
        best = min(runs, key=lambda name: runs[name].seconds()).removeprefix("eager, ")
    if options.peers != "eager":
        add("compile", best, {"backend": "aot_eager"} if options.tiny else {})
    if options.peers == "tuned" and len(case.x) == 1 and not options.tiny:
        # With this, inductor writes and tunes its own kernels for products with one row.
        add("compile, tuned", best, {"options": {"coordinate_descent_tuning": True}})
    return runs


def copy_bandwidth(options: argparse.Namespace) -> float:
    if options.tiny:
        print("  On the simulator, at tiny sizes: the times mean nothing.")
        return 1e9
    bandwidth: float = calibrate()["bytes_per_second"]
    card = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    print(f"  {card}; a copy moves {bandwidth / 1e12:.3f} TB/s")
    return bandwidth


def contest(
    case: Case, runs: dict[str, Run], options: argparse.Namespace, goal: float | None
) -> None:
    bandwidth = copy_bandwidth(options)
    times: dict[str, list[float]] = {name: [] for name in runs}
    for name in turns(list(runs), options.rounds):
        times[name].append(runs[name].seconds())
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, run in runs.items():
        share = case.bytes_per_layer / medians[name] / bandwidth
        rate = f"{share:6.1%} of copy" if goal else f"{case.flops / medians[name] / 1e12:4.0f} TF/s"
        spread = (max(times[name]) - min(times[name])) / medians[name]
        error = case.check(run.result())
        line = f"{medians[name] * 1e6:8.1f} us a layer, {rate}, spread {spread:.1%}"
        print(f"  {name:24}{line}, error {error:.1e}")
    if goal:
        print(f"  over a copy: {verdict(case.bytes_per_layer / medians['tlc'] / bandwidth, goal)}")
    if best := min(medians.keys() - {"tlc"}, key=medians.__getitem__, default=None):
        speedup = statistics.median(a / b for a, b in zip(times[best], times["tlc"]))
        print(f"  over PyTorch's best ({best}): {verdict(speedup, LEAST_SPEEDUP)}", flush=True)


def run_case(name: str, sizes: Sizes, options: argparse.Namespace, alone: Alone) -> None:
    if not options.tiny:
        torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    sequences, decodes, goal = CASES[name]
    case = Case(sizes, make_weights(sizes, "cpu" if options.tiny else "cuda"), sequences, decodes)
    runs = {"tlc": case.qualify(case.step)} | peers(case, options, alone)
    with alone():
        print(name)
        contest(case, runs, options, goal)
        if options.kernels:
            report_kernels(case)
        if options.sweep:
            sweep(case, most=1 if options.tiny else None)
        sys.stdout.flush()


def main(arguments: list[str] | None = None) -> int:
    everything = [*CASES, "compiling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=everything, help=", ".join(everything))
    parser.add_argument("--tiny", action="store_true", help="small sizes, on the simulator")
    parser.add_argument("--peers", choices=["eager", "compile", "tuned"], default="tuned")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--kernels", action="store_true", help="also time each function alone")
    parser.add_argument("--sweep", action="store_true", help="also try other tilings")
    options = parser.parse_args(arguments)
    if unknown := set(options.cases) - set(everything):
        parser.error(f"there is no case {min(unknown)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    timed = [name for name in options.cases if name in CASES]
    if timed and not (options.tiny or torch.cuda.device_count()):  # That does not start CUDA.
        parser.error("there is no GPU: pass --tiny, or name only the case 'compiling'")
    sizes = TINY if options.tiny else FULL
    with simulate("sm_90a"), torch.no_grad():
        is_right = run_side_by_side([partial(run_case, name, sizes, options) for name in timed])
        if "compiling" in options.cases:
            report_compiling(sizes)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
