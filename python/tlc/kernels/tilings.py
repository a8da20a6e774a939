"""Every tile size of the library: those that follow from rules, and the cost model's candidates.

A tile depends on a length only through a choice of at most three, so that lengths share their code.
A number of splits is a run-time value, and may depend on anything. A number of stages is a ceiling,
which the compiler lowers until the kernel fits the GPU's shared memory.
"""

import math

from tlc.machine import Gpu

Tiling = dict[str, int]

MMA_ROWS = 16  # The rows of one tensor-core instruction.
FEW_ROWS = (8, 16, 32)
# The weights that an SM has on their way. With fewer, DRAM idles; with more, other loads wait.
STREAMING_BYTES = 96 * 1024

ROPE: Tiling = {"block_H": 16, "threads": 128}
EMBEDDING: Tiling = {"block": 1024, "threads": 128}
EXPAND: Tiling = {"block": 2048, "threads": 256}
APPEND: Tiling = {"threads": 128}
LOGITS: Tiling = {"block": 2048, "threads": 256}


def norm(width: int) -> Tiling:
    """A row stays in registers, so a longer one needs more threads."""
    return {"threads": 64 if width <= 512 else 256 if width <= 4096 else 512}


def norm_backward(width: int) -> Tiling:
    return norm(width) | {"blocks": 256}


def _gemm(*sizes: int) -> Tiling:
    return dict(zip(["block_M", "block_N", "block_K", "num_stages", "threads"], sizes))


def _has_wgmma(gpu: Gpu) -> bool:
    return gpu.arch == "sm_90a"


def _blocks(tiling: Tiling, rows: int, columns: int) -> int:
    return math.ceil(rows / tiling["block_M"]) * math.ceil(columns / tiling["block_N"])


def _even_width(gpu: Gpu, columns: int) -> int:
    """The width of tile that gives each SM the same number of tiles, as nearly as can be."""
    narrowest, widest = 32, 112
    tiles = gpu.sm_count * math.ceil(columns / (gpu.sm_count * widest))
    return max(MMA_ROWS * math.ceil(columns / (tiles * MMA_ROWS)), narrowest)


def are_few(rows: int, element_bytes: int) -> bool:
    return 0 < rows <= FEW_ROWS[-1] and element_bytes == 2


def is_in_halves(gpu: Gpu, columns: int, depth: int) -> bool:
    """Whether a tile is half as wide as wgmma's, and half a row is a multiple of 16 bytes."""
    return _has_wgmma(gpu) and _even_width(gpu, columns) == 32 and depth % 16 == 0


def few_rows(
    gpu: Gpu, columns: int, depth: int, matrices: int = 1, in_halves: bool = False
) -> tuple[Tiling, ...]:
    """All SMs read equal shares of the weights, in runs as long as leave room for three stages.

    A block takes over half an SM. Otherwise, blocks that start early would often share one SM and
    leave another idle.
    """
    width, parts = _even_width(gpu, columns), 2 if in_halves else 1
    weight_rows, run = parts * matrices * width, 256
    while 3 * 2 * run * (weight_rows + parts * FEW_ROWS[-1]) > gpu.shared_bytes:
        run //= 2

    def tiling(rows: int) -> Tiling:
        to_stream = math.ceil(STREAMING_BYTES / (2 * run * weight_rows))
        to_fill = gpu.shared_bytes // 2 // (2 * run * (weight_rows + parts * rows)) + 1
        stages = min(max(to_stream, to_fill), math.ceil(depth / (parts * run)))
        return _gemm(rows, width, run, stages, 32 * parts * width // MMA_ROWS)

    return tuple(map(tiling, FEW_ROWS))


def _large(gpu: Gpu) -> Tiling:
    return _gemm(128, 256, 64, 4, 256) if _has_wgmma(gpu) else _gemm(128, 128, 64, 3, 256)


def _middling(gpu: Gpu) -> Tiling:
    return _gemm(64, 128, 128 if _has_wgmma(gpu) else 64, 4, 128)


FLOAT32 = _gemm(32, 64, 16, 2, 128)


def linear_candidates(gpu: Gpu, is_gated: bool) -> tuple[list[Tiling], list[Tiling]]:
    """The small tiles and the large ones. A gated block has two tiles of weights."""
    matrices = 2 if is_gated else 1
    if not _has_wgmma(gpu):
        return [_gemm(64, 128 // matrices, 64, 4, 128)], [_gemm(128, 128 // matrices, 64, 3, 256)]

    def tilings(rows: int, widths: tuple[int, ...], depth: int) -> list[Tiling]:
        stages = [200 * 1024 // (2 * depth * (rows + matrices * width)) for width in widths]
        return [_gemm(rows, n, depth, min(most, 6), 2 * rows) for n, most in zip(widths, stages)]

    if is_gated:
        return tilings(64, (112, 80), 64), tilings(128, (128, 112, 96), 64)
    return tilings(64, (128, 64), 128), tilings(128, (256, 224, 192, 160, 128), 64)


def linear_splits(gpu: Gpu, tiling: Tiling, rows: int, columns: int, depth: int) -> int | None:
    """How many blocks share each tile's K. With None, the kernel is compiled without splitting."""
    return _splits(gpu.sm_count, tiling, rows, columns, depth) if tiling["block_M"] == 64 else None


def _splits(room: int, tiling: Tiling, rows: int, columns: int, depth: int) -> int:
    least_depth = 512
    return max(min(room // _blocks(tiling, rows, columns), depth // least_depth), 1)


def quantized_linear(rows: int, group: int) -> Tiling:
    """A step along K stays within one group of weights."""
    depth = math.gcd(group, 128)
    if rows <= 64:
        return _gemm(MMA_ROWS if rows <= MMA_ROWS else 64, 64, depth, 6, 128)
    return _gemm(128, 128, depth, 4, 256)


def quantized_splits(gpu: Gpu, tiling: Tiling, rows: int, columns: int, depth: int) -> int:
    """An SM needs two warpgroups, so that one can widen its weights while the other multiplies."""
    return _splits(gpu.sm_count * 256 // tiling["threads"], tiling, rows, columns, depth)


def grouped_linear(gpu: Gpu, rows_per_expert: float, element_bytes: int) -> Tiling:
    if element_bytes == 4:
        return FLOAT32
    if rows_per_expert <= MMA_ROWS / 2:
        return _gemm(MMA_ROWS, 64, 128, 4, 128)
    return _middling(gpu) if rows_per_expert <= 64 else _large(gpu)


def weight_gradient(element_bytes: int) -> Tiling:
    return _gemm(16, 32, 64, 2, 128) if element_bytes == 4 else _gemm(64, 128, 128, 3, 256)


def _attention(*sizes: int) -> Tiling:
    return dict(zip(["block_M", "block_N", "num_stages", "threads"], sizes))


def attention(gpu: Gpu, dim: int) -> Tiling:
    if _has_wgmma(gpu) and dim <= 128:
        return _attention(128, 128, 2, 256)
    return _attention(128, 64, 2, 256) if dim <= 128 else _attention(64, 32, 2, 128)


def attention_backward(dim: int) -> Tiling:
    """A block holds the sums of both dK and dV in registers."""
    if dim <= 128:
        return _attention(64, 64 if dim <= 64 else 32, 2, 128)
    return _attention(32, 32, 2, 256)


def decode(dim: int) -> Tiling:
    return {"block_H": 16, "block_N": 64 if dim <= 128 else 32, "num_stages": 2, "threads": 128}


def decode_splits(gpu: Gpu, heads: int, tokens: int) -> int:
    """How many blocks share the tokens of each of a batch's heads. Two blocks fit an SM."""
    least_tokens = 64
    return max(min(2 * gpu.sm_count // heads, tokens // least_tokens), 1)
