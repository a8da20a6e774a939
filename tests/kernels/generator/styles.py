"""The kinds of kernel, and what the sizes of each are drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

_FEW_BLOCKS = {1: 3, 2: 4, 3: 2, 5: 1, 9: 0.5}


@dataclass(frozen=True)
class Style:
    key: str
    threads: Sequence[int]
    extents: Sequence[int]
    max_elements: int
    oddness: float  # How readily it strays from aligned tensors and plain loads.
    # Weights for 0 to 3 blocks around its main statement.
    nesting: Sequence[float] = (6, 1, 2, 0.6)
    gemms: float = 0.1  # How often that statement multiplies.
    indirections: Sequence[float] = (0, 0, 0.1, 0.4)  # How readily positions come from memory.
    gathers: float = 0.15  # How often a load is a loop, which may permute and mask its rows.
    dynamism: float = 0.15  # How often a tensor's extent is left to be read at launch.
    trips: Sequence[int] = (2, 3, 4, 5, 7)  # Of a loop.
    # Along the grid's first axis, with their weights.
    blocks: Mapping[int, float] = field(default_factory=_FEW_BLOCKS.copy, compare=False)


_ODD_THREADS = (32, 1, 2, 7, 31, 33, 48, 64, 96, 100, 128, 160, 256, 384, 513, 1000, 1024)
_ODD_EXTENTS = (4, 1, 2, 3, 5, 6, 7, 8, 9, 12, 15, 16, 17, 20, 24, 31, 32, 33, 48, 63, 64, 100, 130)
_MMA_THREADS, _MMA_EXTENTS = (32, 64, 96, 128, 128, 192, 256), (16, 8, 32, 32, 48, 64, 80, 96, 40)
_HOPPER_EXTENTS = (64, 16, 32, 64, 64, 64, 96, 128, 128, 192, 72)
_LOOPED = (1, 4, 2.5, 1)

# What the styles of idioms.py have in common. An idiom has loops of its own.
_IDIOM = Style("", (128, 256, 256), (64, 32), 16384, 0.02, (10, 1), 0, (0, 0, 0, 0.1), 0.04, 0.02)
_GRID = {1: 3, 2: 3, 3: 1, 6: 1}

STYLES = {
    Style("odd", _ODD_THREADS, _ODD_EXTENTS, 1500, 0.5): 4,
    Style("even", (32, 64, 128, 128, 256, 512), (8, 2, 4, 16, 32, 64, 128, 256), 4096, 0.25): 3,
    Style("mma", _MMA_THREADS, _MMA_EXTENTS, 4096, 0.2, _LOOPED, 0.9): 2,
    Style("hopper", (128, 256), _HOPPER_EXTENTS, 16384, 0.04, _LOOPED, 0.9): 2.5,
    Style("paged", (128, 64, 128, 256), (64, 16, 32), 8192, 0.08, (0, 1, 6, 2), 0.6, (0.2, 0.4)): 3,
    Style("gather", (256,), (64, 64, 128), 8192, 0.02, (0, 6, 1.5, 0.3), 1, (0, 0, 0.1), 0.6): 1,
    replace(_IDIOM, key="matmul", trips=(2, 3, 4, 5, 9, 20, 24), blocks=_GRID): 1.5,
    replace(_IDIOM, key="waves", threads=(256,), nesting=(1,), blocks={133: 1}): 0.15,
    replace(_IDIOM, key="attention", trips=(2, 4, 5, 7), blocks=_GRID): 1,
    replace(_IDIOM, key="backward", blocks=_GRID): 0.6,
    replace(_IDIOM, key="scan", trips=(2, 3, 4), blocks=_GRID): 0.4,
    replace(_IDIOM, key="nest", trips=(2, 3, 5), blocks=_GRID): 1.2,
    replace(_IDIOM, key="rows", threads=(128, 32, 256)): 0.3,
    replace(_IDIOM, key="sums", threads=(32, 48, 64)): 0.3,
    replace(_IDIOM, key="roles", threads=(256, 160, 384), nesting=(1,), indirections=(0, 0.4)): 0.6,
    Style("tally", (512, 1024), (32, 16, 50), 256, 0.05, (1,), 0, blocks={1061: 1, 1200: 1}): 0.1,
}
