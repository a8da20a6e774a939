"""Where a step's time goes, and whether other tilings than the library's would save some."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

from tlc import Error, kernels
from tlc.kernels import tilings

from llama.cases import Case, Run, WrongResult

FUNCTIONS = ["project_qkv", "paged_attention", "paged_prefill_attention", "linear", "gated_linear"]


def _tilings(names: str, rows: str) -> list[Any]:
    keys = [f"block_{name}" for name in names] + ["num_stages", "threads"]
    return [dict(zip(keys, map(int, row.split()), strict=True)) for row in rows.split(",")]


# For a name in tlc.kernels.tilings, what else that might be, or return.
DECODE: dict[str, list[Any]] = {
    "STREAMING_BYTES": [kilobytes * 1024 for kilobytes in (64, 96, 160, 192)],
    "decode": _tilings("HN", "16 64 3 128, 16 128 1 128, 16 128 2 128, 64 64 2 128"),
    "decode_splits": [2, 8, 16],
}
PREFILL: dict[str, list[Any]] = {
    "attention": _tilings("MN", "128 128 3 256, 128 64 3 256, 192 64 3 384"),
}


def _median(run: Run) -> float:
    return statistics.median(run.seconds() for _ in range(5)) * 1e6


def report_kernels(case: Case) -> None:
    """Each of a layer's calls is repeated by itself, on each layer's weights in turn."""
    calls: list[tuple[str, Callable[[], Any]]] = []

    def record(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        calls.append((name, partial(function, *arguments, **keywords)))
        return function(*arguments, **keywords)

    with ExitStack() as patches:
        for name in FUNCTIONS:
            recording = partial(record, name, getattr(kernels, name))
            patches.enter_context(patch.object(kernels, name, recording))
        case.step()

    def repeat(place: int) -> list[Any]:
        return [call() for _, call in calls[place::per_layer]]

    per_layer = len(calls) // len(case.model.layers)
    for place, (name, _) in enumerate(calls[:per_layer]):
        print(f"    {name:24}{_median(case.time(partial(repeat, place))):8.1f} us", flush=True)


def sweep(case: Case, most: int | None) -> None:
    """Times the whole step with each candidate. A name's best stays while the next is tried."""
    with ExitStack() as kept:
        for name, candidates in (DECODE if case.decodes else PREFILL).items():
            baseline = case.qualify(case.step)
            best, best_change = getattr(tilings, name), 0.0
            print(f"    {name}: from {_median(baseline):.1f} us a layer")
            for candidate in candidates[:most]:
                is_function = callable(getattr(tilings, name))
                choose = partial(lambda chosen, *_: chosen, candidate) if is_function else candidate
                try:
                    with patch.object(tilings, name, choose):
                        run = case.qualify(case.step)
                except (Error, WrongResult) as problem:
                    print(f"      failed with {candidate}: {str(problem)[:200]}", flush=True)
                    continue
                change = 1e6 * statistics.median(
                    run.seconds() - baseline.seconds() for _ in range(5)
                )
                print(f"      {change:+7.2f} us with {candidate}", flush=True)
                if change < best_change:
                    best, best_change = choose, change
            kept.enter_context(patch.object(tilings, name, best))
        print(f"    with the best of each: {_median(case.qualify(case.step)):.1f} us a layer")
