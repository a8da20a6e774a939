"""python3 -m tests.kernels.generator --count 20000 --device sim --arch sm_80 sm_90a"""

import argparse
import math
import os
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path

from ..launch import Device
from .choices import Choices
from .kernel import Kernel
from .packaging import MAIN_FILE
from .programs import generate
from .styles import STYLES
from .trial import Failure, attempt, run_in, shrink

FAILED, OUT_OF_TIME = 1, 3  # Exit statuses; argparse has 2.


@dataclass(frozen=True)
class Outcome:
    seed: int
    device: Device
    failure: Failure | None


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Compare a device with ref on generated kernels.")
    add = parser.add_argument
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=200, help="how many kernels")
    add("--device", choices=["sim", "cuda"], default="sim")
    add("--arch", nargs="+", default=[None], help="as for tlc; several take the seeds in turn")
    add("--style", choices=[s.key for s in STYLES], help="only the seeds that give such kernels")
    add("--jobs", type=int, help="processes (default: one for each core)")
    add("--timeout", type=float, default=60, help="seconds for one run of tlc (default: 60)")
    add("--time-limit", type=float, default=math.inf, help="seconds after which no kernel starts")
    add("--shrink", type=int, default=1, help="failures of each kind to shrink")
    add("--keep", type=Path, default=Path("build/generated"), help="where those go")
    add("--print", action="store_true", help="only print the kernels")
    return parser.parse_args()


def _try_seed(devices: list[Device], deadline: float, seed: int) -> Outcome | None:
    if time.monotonic() >= deadline:
        return None
    device = devices[seed % len(devices)]
    return Outcome(seed, device, attempt(seed, device))


def _keep_shrunk(keep: Path, deadline: float, case: Outcome) -> str:
    assert case.failure
    folder = keep / f"{case.device}-{case.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    tape = shrink(case.seed, case.failure, case.device, deadline)
    small = run_in(folder, generate(Choices(tape)), case.device)
    return f"{folder / MAIN_FILE}\n{(small or case.failure).detail}"


def _counts(outcomes: list[Outcome]) -> str:
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    refused = sum(failure.is_excused for failure in failures)
    agreed = len(outcomes) - len(failures)
    return f"{agreed} agree with ref, {refused} refused, {len(failures) - refused} fail"


def _report(device: Device, outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Prints how one device did, and returns its failures, a list for each kind."""
    refused: list[Outcome] = []
    by_kind: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.failure:
            (refused if outcome.failure.is_excused else by_kind[outcome.failure.kind]).append(
                outcome
            )
    print(f"{device}: {_counts(outcomes)}")
    for kind, cases in {"refused for want of shared memory": refused, **by_kind}.items():
        if cases:
            print(f"{len(cases):6}  {kind}: seeds", *(case.seed for case in cases))
    return list(by_kind.values())


def main() -> int:
    arguments = _arguments()
    start = time.monotonic()
    deadline = start + arguments.time_limit
    wanted = (
        s for s in count(arguments.first) if arguments.style in (None, Kernel(Choices(s)).style.key)
    )
    seeds = list(islice(wanted, arguments.count))
    if arguments.print:
        print("\n".join(generate(Choices(seed)).source() for seed in seeds))
        return 0

    devices = [Device(arguments.device, arch, arguments.timeout) for arch in arguments.arch]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        outcomes = [each for each in pool.map(partial(_try_seed, devices, deadline), seeds) if each]
    kinds = []
    for device in devices:
        kinds += _report(device, [outcome for outcome in outcomes if outcome.device == device])
    untried, cpu_seconds = len(seeds) - len(outcomes), sum(os.times()[:4])
    print(f"in all: {_counts(outcomes)}, {untried} not tried")
    print(f"{time.monotonic() - start:.0f} s, and {cpu_seconds:.0f} s of CPU time", flush=True)

    chosen = [case for cases in kinds for case in cases[: arguments.shrink]]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for report in pool.map(partial(_keep_shrunk, arguments.keep, deadline), chosen):
            print(f"\n{report}", flush=True)
    return FAILED if kinds else OUT_OF_TIME if untried else 0


if __name__ == "__main__":
    sys.exit(main())
