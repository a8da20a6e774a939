"""The time that compiling adds to the first token, with a cold cache. It needs no GPU.

Each launch is replaced by its compilation for sm_90a. The driver would then assemble the PTX, and
ptxas, which is the same assembler, stands in for it.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

import torch
from tlc import Kernel, kernels
from tlc.kernels import launching

from llama.cases import Sizes
from model import Cache, Layer, Model, next_logits

MOST_SECONDS = 5


def _untouched_model(sizes: Sizes) -> Model:
    def tensor(*shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=torch.bfloat16)

    width, inner = sizes.width, sizes.inner_width
    qkv = tensor((sizes.heads + 2 * sizes.kv_heads) * sizes.dim, width)
    out, gain, up = tensor(width, sizes.heads * sizes.dim), tensor(width), tensor(inner, width)
    layer = Layer(gain, qkv, None, out, None, gain, up, up, tensor(width, inner))
    table = tensor(sizes.words, width)
    return Model(sizes.config(), table, [layer], gain, table)


def _assemble(code: str) -> tuple[float, list[str]]:
    """The CPU seconds that ptxas takes, and its warnings."""
    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(code)
        command = ["ptxas", "-arch=sm_90a", "kernel.ptx"]
        said = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stderr
    after = os.times()
    seconds = after.children_user + after.children_system
    return seconds - before.children_user - before.children_system, said.splitlines()


class _Compiler(Kernel):
    """Notes a call's code, and the CPU seconds that it took to make, in place of launching it."""

    codes: ClassVar[dict[str, tuple[str, float]]] = {}

    def __call__(self, /, *_: object, **arguments: object) -> None:
        start = time.process_time()
        code = self.ptx(**arguments)
        self.codes.setdefault(code, (str(self._source.kernel), time.process_time() - start))


def report_compiling(sizes: Sizes) -> None:
    codes = _Compiler.codes
    model = _untouched_model(sizes)
    pages = Cache(model, 1, sizes.context + 1)
    kernels.rms_norm(torch.empty(0, 1))  # PyTorch imports much at an operator's first call.
    has_ptxas = shutil.which("ptxas") is not None
    for token, count in [("first", sizes.context), ("second", 1)]:
        print(f"compiling, for the {token} token, in CPU seconds")
        known, start = len(codes), time.process_time()
        no_cache = patch.dict(os.environ, TLC_DISABLE_CACHE="1")
        with no_cache, patch.object(launching, "Kernel", _Compiler):
            kernels.argmax(next_logits(model, pages, pages.admit([[0] * count])), -1)
        total = time.process_time() - start - sum(each for _, each in list(codes.values())[known:])
        print(f"  the cost model and PyTorch {total:.2f}")
        for code, (name, compiling) in list(codes.items())[known:]:
            assembling, warnings = _assemble(code) if has_ptxas else (0, [])
            total += compiling + assembling
            line = f"  {name:14} tlc {compiling:.2f}" + f", ptxas {assembling:.2f}" * has_ptxas
            print(line, *warnings, sep="\n    ", flush=True)
        goal = f" (goal {MOST_SECONDS}: {'met' if total < MOST_SECONDS else 'MISSED'})"
        note = goal * (token == "first") if has_ptxas else ", without ptxas, which is not on PATH"
        print(f"  in all: {total:.2f}{note}")
