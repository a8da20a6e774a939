"""The tilings that the cost model chooses: those of linear layers with more than a few rows.

A layer gets a small tile and a large one, so that all lengths share two variants of its kernel.
The model picks each among the candidates, and then the faster of the two for a call's rows.
"""

import functools
import math
from typing import NamedTuple

import torch

from tlc.kernels import tilings
from tlc.kernels.launching import estimate
from tlc.kernels.tilings import Tiling
from tlc.machine import Gpu

# The lengths for which each tile is picked.
SMALL_ROWS = (128, 256, 512)
LARGE_ROWS = (1024, 2048, 4096)


class Layer(NamedTuple):
    gpu: Gpu
    device: torch.device
    element_bytes: int
    columns: int
    depth: int
    is_gated: bool = False
    is_backward: bool = False


def _seconds(layer: Layer, tiling: Tiling, rows: int) -> float:
    columns, depth, half = layer.columns, layer.depth, torch.bfloat16
    settings = {"M": rows, "N": columns, "K": depth, "x_stride": depth, **tiling}
    dtypes = {"X": half, "Y": half}
    if layer.is_gated:
        more = {"gate_stride": depth, "up_stride": depth, "activation": "silu"}
        return estimate(layer.device, "linear", "gated", **settings, **more, dtypes=dtypes)
    splits = tilings.linear_splits(layer.gpu, tiling, rows, columns, depth)
    return estimate(
        *(layer.device, "linear", "project"),
        **settings,
        w_stride=columns if layer.is_backward else depth,
        residual_stride=columns,
        splits=splits or 1,
        part_rows=rows,
        backward=layer.is_backward,
        dtypes=dtypes | ({"Parts": torch.float32} if splits else {}),
    )


@functools.cache
def _finalists(layer: Layer) -> list[Tiling]:
    """The small tile and the large one. Each length counts alike, however long it takes."""
    candidates = tilings.linear_candidates(layer.gpu, layer.is_gated)
    return [
        min(group, key=lambda tiling: math.prod(_seconds(layer, tiling, n) for n in lengths))
        for group, lengths in zip(candidates, (SMALL_ROWS, LARGE_ROWS))
    ]


@functools.cache
def _faster(layer: Layer, rows: int) -> Tiling:
    return min(_finalists(layer), key=lambda tiling: _seconds(layer, tiling, rows))


def tiling_for(layer: Layer, rows: int) -> Tiling:
    """An estimate takes milliseconds, so lengths that differ by less than a tile share one."""
    if layer.element_bytes == 4:
        return tilings.FLOAT32
    step = 64 if rows <= 64 else 128
    return _faster(layer, min(step * math.ceil(rows / step), LARGE_ROWS[-1]))
