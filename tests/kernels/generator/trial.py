"""Runs one generated kernel on `ref` and on a device, and shrinks one on which they differ."""

import math
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..launch import Arrays, Device, TlcError, assignments
from .choices import Choices, Tape
from .dtypes import SMALL, DType
from .kernel import Kernel, Tensor, Tolerance
from .packaging import MAIN_FILE, Package, package
from .programs import generate

TOO_LARGE = re.compile(r"error: .*bytes of shared memory, but \w+ gives a block (\d+)")


@dataclass(frozen=True)
class Failure:
    detail: str
    is_excused: bool = False

    @property
    def kind(self) -> str:
        """The message without names and numbers: what stays the same while a kernel shrinks."""
        line = next((line for line in self.detail.splitlines() if "error" in line), self.detail)
        return re.sub(r"[a-zA-Z_.]*-?\d[\w.]*|\[.*?\]|\(.*?\)", "#", line.partition("error: ")[2])[
            :90
        ]


def _contents(tensor: Tensor, rng: np.random.Generator) -> NDArray[Any]:
    """Outputs get contents too, so that a stray store shows."""
    bound = SMALL if tensor.dtype.is_float else 1 if tensor.dtype.name == "bool" else 200
    span = tensor.values or range(-bound, bound + 1)
    values = rng.integers(span.start, span.stop, tensor.shape)
    return values.astype(tensor.dtype.carrier, order="F" if tensor.is_column_major else "C")


def _agreement(
    want: NDArray[Any], got: NDArray[Any], dtype: DType, tolerance: Tolerance
) -> NDArray[Any]:
    if not dtype.is_float:
        return np.asarray(want == got)
    # The spacing of bfloat16 is not that of the float32 in which it travels.
    coarseness = 2 ** (np.finfo(want.dtype).nmant + 1) / dtype.exact
    with np.errstate(invalid="ignore", over="ignore"):
        scale = np.maximum(np.abs(want), tolerance.floor)
        slack = np.spacing(scale).astype(np.float64) * coarseness * tolerance.ulps
        is_close = np.abs(want.astype(np.float64) - got) <= slack
    return np.asarray(is_close | (want == got) | (np.isnan(want) & np.isnan(got)))


def _difference(kernel: Kernel, expected: Arrays, actual: Arrays) -> Failure | None:
    dtypes = {tensor.name: tensor.dtype for tensor in kernel.tensors}
    for name, want in expected.items():
        tolerance = kernel.tolerances.get(name, Tolerance())
        wrong = np.argwhere(~_agreement(want, actual[name], dtypes[name], tolerance))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return Failure(
                f"error: results differ\n{name}{list(at)} is {actual[name][at]}, not {want[at]}; "
                f"{len(wrong)} of {want.size} are wrong"
            )
    return None


def _run_package(
    folder: Path,
    made: Package,
    device: Device,
    inputs: Arrays,
    outputs: list[str],
    options: list[str],
) -> Arrays:
    options = [*options, *made.options]
    for name, text in made.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text + f"# {' '.join(options)}\n" * (name == MAIN_FILE))
    packed = {name: layout.pack(inputs[name]) for name, layout in made.layouts.items()}
    results = device.run(folder / MAIN_FILE, {**inputs, **packed}, outputs, folder, options)
    return {
        name: made.layouts[name].unpack(result) if name in made.layouts else result
        for name, result in results.items()
    }


def run_in(folder: Path, kernel: Kernel, device: Device) -> Failure | None:
    """Leaves the kernel and its arrays in `folder`."""
    rng = np.random.default_rng(0)
    inputs = {tensor.name: _contents(tensor, rng) for tensor in kernel.tensors}
    outputs = [tensor.name for tensor in kernel.tensors if tensor.is_output]
    options = assignments("--arg", kernel.scalars)
    source = folder / "kernel.tl"
    source.write_text(f"{kernel.source()}# {' '.join(options)}\n")
    reference = Device("ref", timeout_seconds=device.timeout_seconds)
    try:
        expected = reference.run(source, inputs, outputs, folder, options)
    except TlcError as error:
        return Failure(str(error).replace("error: ", "error: on ref, ", 1))
    try:
        actual = _run_package(folder, package(kernel), device, inputs, outputs, options)
        return _difference(kernel, expected, actual)
    except TlcError as error:
        # The one reason to refuse a valid kernel: its own tiles are more than shared memory holds.
        refusal = TOO_LARGE.search(str(error))
        return Failure(str(error), bool(refusal and kernel.tile_bytes > int(refusal[1])))


def attempt(origin: int | Tape, device: Device) -> Failure | None:
    with tempfile.TemporaryDirectory(prefix="tlc-generated-") as folder:
        return run_in(Path(folder), generate(Choices(origin)), device)


def _replay(origin: int | Tape) -> tuple[Tape, str]:
    choices = Choices(origin)
    source = package(generate(choices)).text
    return choices.tape, source


def _prefixes(tape: Tape) -> Iterator[tuple[int, ...]]:
    """The parts that could be erased, the largest first."""
    for length in range(1, max(map(len, tape), default=0) + 1):
        yield from sorted({path[:length] for path in tape if len(path) >= length}, reverse=True)


def shrink(seed: int, failure: Failure, device: Device, deadline: float = math.inf) -> Tape:
    """The tape of a kernel that fails as this seed's does, as small as it gets by `deadline`."""
    tape, source = _replay(seed)
    tried = {source}
    while True:
        before = tape
        for prefix in _prefixes(before):
            if time.monotonic() > deadline:
                return tape
            rest = {path: key for path, key in tape.items() if path[: len(prefix)] != prefix}
            if len(rest) == len(tape):
                continue
            smaller, text = _replay(rest)
            if text != source and (text in tried or len(text) > len(source) + 40):
                continue
            tried.add(text)
            again = failure if text == source else attempt(smaller, device)
            if again and again.kind == failure.kind and not again.is_excused:
                tape, source = smaller, text
        if tape == before:
            return tape
