"""One row's contest: check every contender, find each family's best, then time those in turns."""

import runpy
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from builds import describe
from report import Result
from rows import Defines, Function, Outputs, Row
from timing import GraphTimer, HostTimer, cold_copies
from tlcrt import Kernel
from torch import Tensor

PEERS = ["torch", "compile", "triton", "tilelang"]
# Of an element's error, over its own magnitude plus that of its row: a few roundings.
TOLERANCES = {"float16": 5e-3, "bfloat16": 3e-2, "float32": 1e-4}


@dataclass
class Contender:
    family: str
    label: str
    function: Function
    prepare: Callable[..., list[Any]] | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return contender_name(self.family, self.label)


def contender_name(family: str, label: str) -> str:
    return family if family.endswith(label) else f"{family} ({label})"


def triton_peers(row: Row) -> Iterator[Contender]:
    import triton_kernels

    for launcher in getattr(triton_kernels, row.triton or ""):
        label = " ".join(map(str, launcher.args))
        yield Contender("Triton", label, partial(launcher, **row.settings))


@cache
def load_with_tilelang(path: Path, kernel: str) -> Any:
    return runpy.run_path(str(path))[kernel]


def tilelang_peers(row: Row) -> Iterator[Contender]:
    def call(tiling: Defines, *inputs: Tensor) -> Tensor:
        kernel = load_with_tilelang(row.path, row.kernel or row.path.stem)
        return kernel(*inputs, **row.settings, **tiling)

    for tiling in [{}, *row.tilings]:
        yield Contender("TileLang", describe(tiling), partial(call, tiling))


def peers_of(row: Row, wanted: list[str]) -> Iterator[Contender]:
    if "torch" in wanted:
        name, function = row.library or ("eager", row.definition)
        yield Contender(name, "", function, row.library_inputs)
        if row.other_eager:
            yield Contender(name, row.other_eager.__name__, row.other_eager)
    if "compile" in wanted and row.compiled:
        # Tuning stays with the process that times, which has the GPU to itself.
        options = {"autotune_local_cache": False}
        yield Contender(
            "compile", "", torch.compile(row.definition, dynamic=False, options=options)
        )
    if "triton" in wanted and row.triton:
        yield from triton_peers(row)
    if "tilelang" in wanted and row.tilelang:
        yield from tilelang_peers(row)


def each(outputs: Outputs) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def mismatch(got: Tensor, want: Tensor, row: Row) -> str | None:
    if got.shape != want.shape:
        return f"wrong: the shape is {list(got.shape)}, not {list(want.shape)}"
    tolerance = TOLERANCES[row.dtype] if want.is_floating_point() else 0
    typical = want.float().square().mean(-1, keepdim=True).sqrt().clamp(min=row.least_magnitude)
    yardstick = want.abs() + typical
    wrong = ~((got.float() - want).abs() <= tolerance * yardstick)  # True for a NaN.
    if not wrong.any():
        return None
    at = tuple(int(i) for i in torch.unravel_index(wrong.flatten().byte().argmax(), wrong.shape))
    return (
        f"wrong: {list(at)} is {float(got[at]):.5g}, not {float(want[at]):.5g} "
        f"({int(wrong.sum())} of {wrong.numel()} differ, {int(got.isnan().sum())} are NaN)"
    )


@dataclass
class Contest:
    row: Row
    device: str
    rounds: int
    announce: Callable[[Contender | None], None]  # Told whose work the GPU is about to do.

    def __post_init__(self) -> None:
        torch.manual_seed(0)
        self.inputs = self.row.make_inputs(self.device)
        widened = [x.float() if x.is_floating_point() else x for x in self.inputs]
        self.want = each(self.row.definition(*widened))
        output_bytes = sum(x.numel() for x in self.want) * getattr(torch, self.row.dtype).itemsize
        moved = sum(x.nbytes for x in self.inputs) + output_bytes
        self.sets = [self.inputs] if self.row.flops else cold_copies(self.inputs, moved)
        self.result = Result(self.row.name, self.row.flops, moved)

    def is_right(self, contender: Contender, outputs: Outputs, when: str = "") -> bool:
        for i, (got, want) in enumerate(zip(each(outputs), self.want, strict=True)):
            if problem := mismatch(got, want, self.row):
                which = f"output {i} is " if len(self.want) > 1 else ""
                self.result.failures[contender.name] = which + problem + when
                return False
        return True

    def qualify(self, contender: Contender) -> GraphTimer | HostTimer | None:
        self.announce(contender)
        function, prepare = contender.function, contender.prepare
        sets = [prepare(*inputs) for inputs in self.sets] if prepare else self.sets
        try:
            first = partial(function, poison=True) if isinstance(function, Kernel) else function
            output = first(*sets[0])
        except Exception as problem:
            if self.device == "cuda":
                torch.cuda.synchronize()  # Raises in its turn if the GPU's context is lost.
            self.result.failures[contender.name] = f"{type(problem).__name__}: {problem}"[:400]
            return None
        if not self.is_right(contender, output):
            return None
        return (GraphTimer if self.device == "cuda" else HostTimer)(function, sets)

    def run(self, contenders: list[Contender]) -> Result:
        timers = {c.name: timer for c in contenders if (timer := self.qualify(c))}
        contenders = [c for c in contenders if c.name in timers]

        def take_turns(entrants: list[Contender], rounds: int) -> dict[str, list[float]]:
            times: dict[str, list[float]] = {c.name: [] for c in entrants}
            for turn in range(rounds):
                for contender in entrants[:: -1 if turn % 2 else 1]:
                    self.announce(contender)
                    times[contender.name].append(timers[contender.name].seconds())
            return times

        # Winners are timed afresh, so that a lucky heat does not count.
        heats = {name: statistics.mean(t) for name, t in take_turns(contenders, 2).items()}
        winners = [
            min((c for c in contenders if c.family == family), key=lambda c: heats[c.name])
            for family in dict.fromkeys(c.family for c in contenders)
        ]
        finals = take_turns(winners, self.rounds)
        self.announce(None)
        self.result.candidates = {c.name: {"seconds": heats[c.name], **c.facts} for c in contenders}
        for winner in winners:
            if self.is_right(winner, timers[winner.name].output, ", after a right first run"):
                self.result.seconds[winner.family] = finals[winner.name]
                self.result.winners[winner.family] = {"label": winner.label, **winner.facts}
        return self.result
