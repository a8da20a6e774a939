"""New global tensors, and where in them a tile lies on each trip of each block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .dtypes import DType
from .kernel import Kernel, Shape, Tensor, Var, subscript
from .positions import named_position, position


@dataclass
class _Dim:
    extent: int | None  # The tile's; None where the tile has no such dimension.
    start: str = "0"
    reach: int = 1  # How far the tiles of all trips and blocks extend.
    rises_with_grid: bool = False  # If so, a negative start does not count from the end.


@dataclass(frozen=True)
class Window:
    tensor: Tensor
    dims: Sequence[_Dim]
    is_sliced: bool  # Its region is spelt with slices, not as a corner.
    is_indirect: bool  # Its position comes from memory.

    @property
    def region(self) -> str:
        """As an operand of T.copy."""
        at = [
            f"{d.start} : {d.start} + {d.extent}" if d.extent and self.is_sliced else d.start
            for d in self.dims
        ]
        return subscript(self.tensor.name, at)

    def part(self, shape: Shape, axis: int, offset: str) -> "Window":
        """A window that is shorter along one axis, and starts at `offset` there."""
        dims = list(self.dims)
        at = [at for at, dim in enumerate(dims) if dim.extent][axis]
        dims[at] = _Dim(shape[axis], f"{dims[at].start} + {offset}")
        return replace(self, dims=dims)

    def element(self, indices: Sequence[Var]) -> str:
        names = (var.name for var in indices)
        at = [f"{dim.start} + {next(names)}" if dim.extent else dim.start for dim in self.dims]
        return subscript(self.tensor.name, at)


def _spread(
    k: Kernel, dims: list[_Dim], var: Var, *, is_indirect: bool, overlaps: bool, by_threads: bool
) -> None:
    """Makes room for several tiles, of which `var` or a position from memory picks one."""
    c = k.choices
    dim = c.pick(dims)
    if c.chance(0.25) and len(dims) < 5:
        dim = _Dim(None)
        dims.insert(c.between(0, len(dims)) if k.oddly() else 0, dim)
    place = f"({var.count - 1} - {var.name})" if k.oddly(0.3) else var.name
    count = max(var.count, 3) if is_indirect else var.count
    if is_indirect:
        place = c.pick((position, named_position))(k, count, may_stray=overlaps)
    dim.rises_with_grid |= var in k.grid and place == var.name
    # Tiles may cover each other in part, unless this dimension keeps the grid's blocks apart.
    may_slide = overlaps or (var not in k.grid and dim.start == "0" and not by_threads)
    step = (dim.reach + 1) // 2 if c.chance(0.12) and may_slide else dim.reach
    dim.start = f"{place} * {step} + {dim.start}".removesuffix(" + 0")
    dim.reach += step * (count - 1)


def _tensor_extent(k: Kernel, dim: _Dim, unit: int) -> int:
    """Shifts the tiles too. A plain tensor keeps to multiples of `unit`."""
    c = k.choices
    unit = 1 if k.oddly() else unit
    shift = c.pick((1, 2, 3, -1, -2)) * unit if k.oddly(0.6) else 0
    if shift > 0 or (shift and dim.rises_with_grid):
        dim.start += f" + {shift}"
    return max(dim.reach + c.pick((0, -1, -3, 1, 2), (5, 2, 1, 1, 1)) * unit, unit)


def window(
    k: Kernel,
    shape: Shape,
    dtype: DType,
    *,
    is_output: bool,
    overlaps: bool,
    by_threads: bool = False,
    is_aligned: bool = True,
) -> Window:
    """Unless `overlaps`, no two of the grid's blocks share an element.

    Nothing orders the stores that threads make outside parallel loops, so in a window that is
    written `by_threads` an element keeps its place from trip to trip. The rows of a window that
    `is_aligned` seldom start off a multiple of 16 bytes.
    """
    with k.choices.part():
        dims = [_Dim(extent, reach=extent) for extent in shape]
        has_indirection = False
        for var in k.vars:
            must_differ = var in k.grid and not overlaps
            if not k.choices.chance(0.2 if overlaps else 0.03) or must_differ:
                is_indirect = k.indirectly(0.3 if is_output or var in k.grid else 1.5)
                is_indirect &= not must_differ
                _spread(
                    k, dims, var, is_indirect=is_indirect, overlaps=overlaps, by_threads=by_threads
                )
                has_indirection |= is_indirect
        units = [1] * (len(dims) - 1) + [16 // dtype.bytes if is_aligned else 1]
        extents = tuple(_tensor_extent(k, dim, unit) for dim, unit in zip(dims, units, strict=True))
        tensor = k.tensor(extents, dtype, is_output=is_output)
        is_sliced = k.choices.chance(0.3) or not all(dim.extent for dim in dims[-len(shape) :])
        return Window(tensor, dims, is_sliced, has_indirection)
