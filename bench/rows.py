"""What is measured: each row is a kernel at one size, its definition in PyTorch, and its peers."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
Outputs: TypeAlias = Tensor | tuple[Tensor, ...]
Function = Callable[..., Outputs]
Defines = dict[str, Any]


@dataclass(frozen=True)
class Row:
    name: str
    source: str  # Under examples/.
    extents: dict[str, int]
    inputs: str  # Each one's extents, and any dtype other than the row's: "M K, K pairs:uint8".
    definition: Function  # Run in float32 it is the right answer; run as it is, a peer.
    kernel: str | None = None
    dtype: str = "float16"
    settings: Defines = field(default_factory=dict)
    tilings: list[Defines] = field(default_factory=list)  # To try beside the source's own.
    arch: str | None = None
    also_dynamic: bool = False  # Time it with run-time extents too.
    # Operations for each point of the extents. Without any, memory sets the pace.
    flops_per_point: float = 0
    first_input_scale: float = 1
    # Takes random inputs and returns the real ones, where they must agree with one another.
    finish_inputs: Callable[..., list[Tensor]] | None = None
    least_magnitude: float = 0  # For checking rows whose terms cancel to 0.
    small: dict[str, int] = field(default_factory=dict)  # Extents for a dry run.

    library: tuple[str, Function] | None = None  # A vendor's kernel, in place of eager PyTorch.
    library_inputs: Callable[..., list[Any]] | None = None  # Made ahead, outside the timing.
    other_eager: Function | None = None  # Another way to write it; the quicker one counts.
    compiled: bool = True  # Whether torch.compile is a peer.
    triton: str | None = None  # A table in triton_kernels.py.
    tilelang: bool = True  # Whether TileLang compiles the same source, as a peer.

    @property
    def path(self) -> Path:
        return EXAMPLES / self.source

    @property
    def flops(self) -> float:
        return self.flops_per_point * math.prod(self.extents.values()) * self.extents.get("seq", 1)

    def make_inputs(self, device: str) -> list[Tensor]:
        tensors = []
        for spec in self.inputs.split(","):
            names, _, dtype = spec.partition(":")
            shape = [self.extents[name] for name in names.split()]
            if dtype == "uint8":
                tensors.append(torch.randint(256, shape, dtype=torch.uint8, device=device))
                continue
            values = torch.randn(shape, device=device)
            # Clear of 0, a product has the same sign in float16 as in float32.
            values += 0.01 * values.sign()
            values *= 1 if tensors else self.first_input_scale
            tensors.append(values.to(getattr(torch, dtype or self.dtype)))
        return self.finish_inputs(*tensors) if self.finish_inputs else tensors

    def shrunk(self) -> "Row":
        """The same row at a size that the simulator runs in a moment."""
        most = {"batch": 1, "heads": 2}
        extents = {k: min(v, most.get(k, 128)) for k, v in self.extents.items()}
        return replace(self, extents=extents | self.small)


def tilings(names: str, *choices: tuple[int, ...]) -> list[Defines]:
    return [dict(zip(names.split(), choice, strict=True)) for choice in choices]


GEMM = "block_M block_N block_K num_stages threads"
GEMM_TILINGS = tilings(GEMM, (256, 128, 64, 4, 256), (256, 176, 64, 3, 256))
GEMM_SHAPES = [
    *((2048, 2048, 2048), (4096, 4096, 4096), (8192, 8192, 8192)),
    *((8192, 8192, 1024), (4096, 14336, 4096), (4000, 4104, 4040)),
]


def matmul_nt(a: Tensor, b: Tensor) -> Tensor:
    return a @ b.T


def gemm_gelu(a: Tensor, b: Tensor, bias: Tensor) -> Tensor:
    return F.gelu(torch.addmm(bias, a, b), approximate="tanh")


def gemm_row(m: int, n: int, k: int, dtype: str = "float16", transposed: bool = False) -> Row:
    product = matmul_nt if transposed else torch.matmul
    return Row(
        f"gemm/{m}x{n}x{k}/{'bf16' if dtype == 'bfloat16' else 'f16'}/n{'nt'[transposed]}",
        "gemm.tl",
        {"M": m, "N": n, "K": k},
        "M K, N K" if transposed else "M K, K N",
        product,
        dtype=dtype,
        settings={"dtype": dtype, "transpose_B": transposed},
        tilings=GEMM_TILINGS,
        also_dynamic=True,
        flops_per_point=2,
        library=("cuBLAS", product),
        compiled=False,
        triton="GEMM",
    )


def gemm_rows() -> Iterator[Row]:
    yield replace(
        gemm_row(4096, 4096, 4096),
        name="sm_80/gemm/4096",
        arch="sm_80",
        also_dynamic=False,
        tilings=tilings(
            GEMM, (128, 256, 64, 3, 256), (256, 128, 64, 3, 256), (128, 128, 64, 3, 128)
        ),
        triton=None,  # These two would use this GPU's newer instructions.
        tilelang=False,
    )
    for shape, dtype, nt in itertools.product(GEMM_SHAPES, ["float16", "bfloat16"], [False, True]):
        yield gemm_row(*shape, dtype, nt)
    for m, n, k in [(4096, 4096, 4096), (4096, 14336, 4096)]:
        yield Row(
            f"gelu/{m}x{n}x{k}",
            "gemm_gelu.tl",
            {"M": m, "N": n, "K": k},
            "M K, K N, N",
            gemm_gelu,
            tilings=GEMM_TILINGS,
            flops_per_point=2,
            first_input_scale=k**-0.5,  # So that the sums fall where GELU bends.
            triton="GEMM",
        )


def plain_attention(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    results = []
    for item in range(len(q)):  # The scores of all at once would take 8 GB.
        scores = q[item] @ k[item].mT / math.sqrt(q.shape[-1])
        if causal:
            scores.masked_fill_(torch.ones_like(scores[0], dtype=torch.bool).triu(1), -math.inf)
        results.append(scores.softmax(-1) @ v[item])
    return torch.stack(results)


def cudnn_attention(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if q.is_cuda else SDPBackend.MATH):
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal)


def attention_rows() -> Iterator[Row]:
    names = "block_M block_N num_stages threads"
    choices = {
        64: tilings(names, (128, 128, 3, 256), (192, 128, 3, 384), (128, 256, 2, 256)),
        128: tilings(names, (128, 128, 3, 256), (128, 64, 4, 256)),
    }
    for dim, causal in itertools.product(choices, [False, True]):
        yield Row(
            f"attention/d{dim}/{'causal' if causal else 'full'}",
            "attention.tl",
            {"batch": 4, "heads": 32, "seq": 4096, "dim": dim},
            ", ".join(["batch heads seq dim"] * 3),
            partial(plain_attention, causal=causal),
            settings={"causal": causal},
            tilings=choices[dim],
            flops_per_point=2 if causal else 4,
            library=("cuDNN", partial(cudnn_attention, causal=causal)),
            compiled=False,
            triton="ATTENTION",
        )


def mul_relu(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).relu()


def relu_gradient(a: Tensor, b: Tensor, dc: Tensor) -> Tensor:
    return dc * b * (a * b > 0)


def convolve(x: Tensor, taps: Tensor) -> Tensor:
    return F.pad(x, (0, len(taps) - 1)).unfold(1, len(taps), 1) @ taps


def convolve_with_conv1d(x: Tensor, taps: Tensor) -> Tensor:
    filters = taps.view(len(taps), -1).T[:, None]
    result = F.conv1d(F.pad(x, (0, len(taps) - 1))[:, None], filters)
    return result.mT.contiguous().view(*x.shape, *taps.shape[1:])


def unpack(packed: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.stack([packed & 15, packed >> 4], -1).flatten(1).to(dtype) - 8


def puzzle(
    source: str, kernel: str, extents: Defines, inputs: str, definition: Function, **more: Any
) -> Row:
    name = f"puzzle/{source[:2]}/{kernel}"
    return Row(name, f"puzzles/{source}.tl", extents, inputs, definition, kernel, **more)


def elementwise_puzzles() -> Iterator[Row]:
    copy = partial(puzzle, "01_copy", extents={"N": 1 << 18}, inputs="N", definition=torch.clone)
    yield copy("copy_serial", tilelang=False)  # It takes over a minute to compile this.
    yield copy("copy_block")
    yield copy("copy_grid")

    blocks = tilings("block_N threads", (1024, 128), (4096, 256), (8192, 512))
    vector = partial(puzzle, "02_vector_add", extents={"N": 1 << 22}, inputs="N, N", tilings=blocks)
    yield vector("add", definition=lambda a, b: a + b)
    yield vector("mul_relu", definition=mul_relu)
    yield vector("mul_relu_fragments", definition=mul_relu)

    tiles = tilings("block_N block_M threads", (1, 2048, 256), (2, 4096, 256), (8, 2048, 256))
    matrix = partial(puzzle, extents={"N": 8192, "M": 4096}, tilings=tiles)
    yield matrix("03_outer_add", "outer_add", inputs="N, M", definition=lambda a, b: a[:, None] + b)
    yield matrix("04_backward", "forward", inputs="N M, M", definition=mul_relu)
    yield matrix("04_backward", "backward", inputs="N M, M, N M", definition=relu_gradient)


def reduction_puzzles() -> Iterator[Row]:
    names, size = "block_N block_M threads", {"N": 4096, "M": 16384}
    whole_rows = tilings(names, (1, 16384, 256), (1, 16384, 1024))
    floats = partial(puzzle, dtype="float32", tilings=whole_rows)
    sums = tilings(names, (1, 8192, 512), (1, 16384, 512), (1, 16384, 1024))
    yield floats(
        "05_reduce", "row_sum", size, "N M", lambda a: a.sum(1), tilings=sums, triton="SUM"
    )
    yield floats("06_softmax", "softmax", size, "N M", lambda a: a.softmax(1), triton="SOFTMAX")
    yield floats(
        "07_scalar_attention",
        "scalar_attention",
        size | {"N": 256},
        "N M, N M, N M",
        lambda q, k, v: (q * k).softmax(1) * v,
    )
    tiles = tilings("block_M block_K threads", (1, 4096, 128), (2, 4096, 256), (4, 2048, 256))
    square = {"M": 4096, "K": 4096}
    yield puzzle("08_matrix", "gemv", square, "M K, K", lambda a, b: a @ b, tilings=tiles)


def matrix_puzzles() -> Iterator[Row]:
    cublas = partial(puzzle, library=("cuBLAS", torch.matmul), compiled=False, flops_per_point=2)
    cube = {"M": 4096, "N": 4096, "K": 4096}
    yield cublas("08_matrix", "gemm_fragments", cube, "M K, K N", torch.matmul)
    yield cublas(
        "08_matrix", "gemm_pipelined", cube, "M K, K N", torch.matmul, tilings=GEMM_TILINGS
    )

    size = {"N": 1024, "L": 1024, "KL": 32}
    for kernel, taps, choices in [
        ("conv_single", "KL", [(1, 1024, 128), (2, 1024, 256)]),
        ("conv_filters", "KL F", [(1, 256, 128), (2, 256, 256)]),
        ("conv_im2col", "KL F", [(1, 128, 128), (1, 512, 256)]),
    ]:
        extents = size | ({"F": 32} if "F" in taps else {})
        tiles = tilings("block_N block_L threads", *choices)
        row = puzzle("09_convolution", kernel, extents, f"N L, {taps}", convolve, tilings=tiles)
        yield replace(row, other_eager=convolve_with_conv1d)

    yield cublas(
        "10_dequant_gemm",
        "dequant_gemm",
        {"M": 4096, "K": 4096, "pairs": 2048},
        "M K, K pairs:uint8",
        lambda a, b: a @ unpack(b, a.dtype),
        tilings=tilings(
            GEMM, (256, 128, 64, 3, 256), (128, 128, 64, 3, 128), (128, 256, 64, 3, 256)
        ),
        flops_per_point=4,
        library_inputs=lambda a, b: [a, unpack(b, a.dtype)],
    )


EXAMPLE_ROWS = [
    *gemm_rows(),
    *attention_rows(),
    *elementwise_puzzles(),
    *reduction_puzzles(),
    *matrix_puzzles(),
]
