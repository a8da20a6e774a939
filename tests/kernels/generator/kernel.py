"""A kernel while it is being written: its parameters, its open blocks and the tiles in them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from .choices import Choices
from .dtypes import I8, SMALL, WEIGHTS, DType
from .styles import STYLES

Shape = tuple[int, ...]
ANY_BOUND = 2**100
WARP, WARPGROUP = 32, 128
MAX_TENSORS = 16  # Once a kernel has so many, it only finishes what it has begun.
SHARED_BUDGET_BYTES = 48 << 10
IMPORTS = ["import tilelang", "import tilelang.language as T"]
_FAST_MATH = (
    "pass_configs={tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}",
    'pass_configs={"tl.enable_fast_math": True}',
    'compile_flags=["--use_fast_math"]',
)


@dataclass(frozen=True)
class Var:
    """An index that takes values in range(count)."""

    name: str
    count: int


@dataclass(frozen=True)
class Want:
    """A request for a tile. If it holds floats, they must be within `limit`."""

    shape: Shape
    dtype: DType
    scope: str
    limit: int = ANY_BOUND


@dataclass(frozen=True)
class Tile:
    name: str
    key: str  # Unlike the name, this survives the removal of other tiles.
    shape: Shape
    dtype: DType
    scope: str
    bound: int  # On what it holds, at any time.
    write_bound: int  # On what may be stored in it; less than `bound` in an accumulator.
    root: str  # The name of the tile whose storage it has.


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    dtype: DType
    is_output: bool
    is_column_major: bool
    takes_layout: bool  # It is dense, and its shape is static.
    values: range | None  # What it must hold at the launch, if that matters.


@dataclass(frozen=True)
class Tolerance:
    """By how much an output may differ: so many ulps of its value, or of `floor` if larger."""

    ulps: int = 0
    floor: int = 0


@dataclass
class Block:
    var: Var | None = None  # Of a loop.
    never_skipped: bool = False
    threads: range | None = None  # Those that run it, if it has a range of its own.
    lines: list[str] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    unseen: list[Tile] = field(default_factory=list)  # Written to, and owed to an output.
    tables: list[Tile] = field(default_factory=list)  # Of positions.
    deferred: list[Callable[[], None]] = field(default_factory=list)  # Writes the last statements.
    exports: list[Tile] = field(default_factory=list)  # First written here, and visible afterwards.


class Kernel:
    def __init__(self, choices: Choices) -> None:
        self.choices = c = choices
        self.style = c.weighted(STYLES)
        # Few sizes and dtypes, so that tiles often fit one another.
        self.extents = [c.pick(self.style.extents) for _ in range(3)]
        self.dtypes = [c.weighted(WEIGHTS) for _ in range(3)]
        # A kernel has much of a trait or none, so that some kernels stay on the fast paths.
        self._indirection = c.pick(self.style.indirections)
        self.read_back_chance = c.pick((0, 0.3), (3, 1))
        self.range_weight = c.pick((0, 2.5), (3, 1))
        self.meddling = c.pick((0, 0.08, 0.25), (2, 3, 1))
        self.has_fast_math = c.chance(0.15)
        self.decorator = f"@tilelang.jit({c.pick(_FAST_MATH) * self.has_fast_math})"
        self.tensors: list[Tensor] = []
        self.scalars: dict[str, int] = {}
        self.tolerances: dict[str, Tolerance] = {}
        self.depth = self._names = 0
        self.tile_bytes = 0  # Of all its shared tiles and fragments.
        self._hidden: list[str] = []
        self._parameters: list[str] = []
        self.definitions: list[str] = []
        self._body: list[str] = []
        self._open_launch()

    def _open_launch(self) -> None:
        c = self.choices
        self.block_threads = c.pick(self.style.threads)
        self.blocks = [Block(threads=range(self.block_threads))]
        self._outer_vars: list[Var] = []  # Of the loops around a sealed block.
        self._rows = (
            c.pick([n for n in (1, 2, 4) if self.threads % n == 0]) if self.oddly(0.3) else 1
        )
        self.grid = [Var("bx", c.weighted(self.style.blocks))]
        self.grid += [Var(name, c.pick((1, 2, 3), (1, 3, 1))) for name in ("by", "bz")]
        self.grid = self.grid[: c.pick((1, 2, 3), (8, 2, 0.4)) if self.grid[0].count < 5 else 1]
        self.shared_bytes = 0
        self._allocations: list[str] = []
        self._counts = [self.scalar(v.count) if c.chance(0.15) else str(v.count) for v in self.grid]

    def _launch(self) -> list[str]:
        counts = ", ".join(self._counts)
        names = ", ".join(var.name for var in self.grid)
        threads = (self.threads // self._rows, self._rows) if self._rows > 1 else self.threads
        header = f"with T.Kernel({counts}, threads={threads}) as ({names},):"
        return [header, *indent(self._allocations + self.blocks[0].lines or ["pass"])]

    def relaunch(self) -> None:
        """What follows has a grid and threads of its own, and none of the tiles so far."""
        self._body += self._launch()
        self._open_launch()

    @property
    def thread_range(self) -> range:
        """The threads that run the current statement."""
        return next(block.threads for block in self.blocks[::-1] if block.threads)

    @property
    def threads(self) -> int:
        return len(self.thread_range)

    @property
    def block_thread_index(self) -> str:
        row = f" + T.get_thread_binding(1) * {self.block_threads // self._rows}"
        return "T.get_thread_binding()" + row * (self._rows > 1)

    @property
    def thread_index(self) -> str:
        """Counting from the first of the current threads."""
        first = self.thread_range.start
        return self.block_thread_index + f" - {first}" * (first > 0)

    def is_for_more_threads(self, table: Tile) -> bool:
        """Whether the table was made outside the current range of threads."""
        level = max(at for at, block in enumerate(self.blocks) if block.threads)
        return any(table in block.tables for block in self.blocks[:level])

    def define(self, *lines: str) -> None:
        """Puts lines at module level."""
        self.definitions += lines

    def scratch(self, shape: Shape, dtype: DType) -> str:
        name = self.name("G")
        self._body.insert(0, f"{name} = T.alloc_global({shape}, {dtype})")
        return name

    def name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def oddly(self, weight: float = 1) -> bool:
        return self.choices.chance(self.style.oddness * weight)

    def indirectly(self, weight: float = 1) -> bool:
        """Whether to take a position or a condition from memory."""
        return self.choices.chance(self._indirection * weight) and len(self.tensors) < MAX_TENSORS

    def indices_over(self, shape: Shape) -> list[Var]:
        return [Var(self.name("ijkl"[dim]), extent) for dim, extent in enumerate(shape)]

    def extent(self) -> int:
        return self.choices.pick(self.style.extents if self.oddly(0.5) else self.extents)

    def shape(self) -> Shape:
        shape = tuple(self.extent() for _ in range(self.choices.pick((1, 2, 3), (3, 6, 1.5))))
        while not self.fits(shape):
            shape = shape[1:]
        return shape

    def fits(self, shape: Shape) -> bool:
        return len(shape) <= 4 and math.prod(shape) <= self.style.max_elements

    def dtype(self) -> DType:
        return self.choices.pick(self.dtypes)

    def scope(self, shared_chance: float = 0.45) -> str:
        is_shared = self.choices.chance(shared_chance)
        return "shared" if is_shared and self.shared_bytes < SHARED_BUDGET_BYTES else "fragment"

    @property
    def tiles(self) -> list[Tile]:
        """Those that are written and visible, the newest first."""
        written = [tile for block in self.blocks for tile in block.tiles]
        return [tile for tile in written[::-1] if tile.root not in self._hidden]

    def recent_tile(self) -> Tile:
        """The newer a tile, the likelier that a statement nearby depends on it."""
        return self.choices.pick(self.tiles, [0.1 + 0.7**age for age in range(len(self.tiles))])

    @property
    def tables(self) -> list[Tile]:
        return [table for block in self.blocks for table in block.tables][::-1]

    @property
    def vars(self) -> list[Var]:
        """The indices that tell one run of the current block from another."""
        return self.grid + self._outer_vars + [block.var for block in self.blocks if block.var]

    @property
    def trips(self) -> int:
        """How often at most one of the grid's blocks runs the current statement."""
        return math.prod(var.count for var in self.vars[len(self.grid) :])

    def emit(self, *lines: str) -> None:
        self.blocks[-1].lines.extend(lines)

    def emit_early(self, line: str) -> None:
        """Puts a line that reads no tile as far up in its block as the names in it allow."""
        lines, names = self.blocks[-1].lines, set(re.findall(r"\w+", line))
        at = len(lines)
        while at > 0 and lines[at - 1].partition(" = ")[0] not in names:
            at -= 1
        lines.insert(at, line)

    @contextmanager
    def inside(self, header: str | list[str], block: Block) -> Iterator[None]:
        """With several headers, the block is written under each."""
        self.blocks.append(block)
        yield
        self.blocks.pop()
        self.blocks[-1].tiles += block.exports
        for line in [header] if isinstance(header, str) else header:
            self.emit(line, *indent(block.lines or ["pass"]))

    @contextmanager
    def apart(self, block: Block, *, is_sealed: bool) -> Iterator[None]:
        """Writes a block for the caller to emit. A sealed one sees nothing of those around it."""
        blocks, outer_vars = self.blocks, self._outer_vars
        if is_sealed:
            self._outer_vars = self.vars[len(self.grid) :]
        self.blocks = [block] if is_sealed else [*blocks, block]
        yield
        self.blocks, self._outer_vars = blocks, outer_vars

    @contextmanager
    def outside(self, level: int) -> Iterator[None]:
        """Writes in the open block of this level, ahead of the blocks that are open in that."""
        inner, self.blocks = self.blocks[level + 1 :], self.blocks[: level + 1]
        yield
        self.blocks += inner

    @contextmanager
    def hiding(self, tile: Tile) -> Iterator[None]:
        """Keeps a tile out of the statement that writes it, where a read could race."""
        self._hidden.append(tile.root)
        yield
        self._hidden.pop()

    @contextmanager
    def deeper(self, steps: int = 1) -> Iterator[None]:
        """The greater the depth, the more simply tiles are made."""
        self.depth += steps
        yield
        self.depth -= steps

    def allocate(self, want: Want, bound: int, level: int = -1) -> Tile:
        """The caller writes all of it, then passes it to `publish`."""
        name = self.name(want.scope[0])
        shape = f"{want.shape}, " * (want.scope != "var")
        line = f"{name} = T.alloc_{want.scope}({shape}{want.dtype})"
        (self.blocks[level].lines if self.oddly(0.5) else self._allocations).append(line)
        size_bytes = math.prod(want.shape) * want.dtype.bytes
        self.tile_bytes += size_bytes
        if want.scope == "shared":
            self.shared_bytes += size_bytes
        bound = max(bound, SMALL) if want.dtype.is_float else want.dtype.largest
        key = self.choices.place
        return Tile(name, key, want.shape, want.dtype, want.scope, bound, bound, name)

    def allocate_table(self, want: Want, count: int) -> Tile:
        return replace(self.allocate(want, count), bound=count)

    def publish(self, tile: Tile) -> Tile:
        self.blocks[-1].tiles.append(tile)
        return tile

    def alias(self, tile: Tile, shape: Shape, dtype: DType) -> Tile:
        """Only integers may be viewed as another dtype."""
        name = self.name("r")
        if dtype == tile.dtype:
            self.emit(f"{name} = T.reshape({tile.name}, {shape})")
        else:
            self.emit(f"{name} = T.view({tile.name}, {shape}, {dtype})")
            tile = replace(tile, dtype=dtype, bound=dtype.largest, write_bound=dtype.largest)
        return self.publish(replace(tile, name=name, key=self.choices.place, shape=shape))

    def mark_unseen(self, tile: Tile) -> None:
        home = next(block for block in self.blocks if tile in block.tiles)
        if tile not in home.unseen:
            home.unseen.append(tile)

    def tensor(
        self, shape: Shape, dtype: DType, *, is_output: bool, values: range | None = None
    ) -> Tensor:
        is_column_major = self.oddly(0.1) and min(shape) > 1
        name = self.name("Y" if is_output else "X")
        annotation = f"T.Tensor({self._spell(shape)}, {dtype})"
        if is_column_major:
            strides = tuple(math.prod(shape[:dim]) for dim in range(len(shape)))
            annotation = f"T.StridedTensor({shape}, {self._spell(strides)}, {dtype})"
        takes_layout = annotation.startswith("T.Tensor") and not re.search(r"\bn\d", annotation)
        tensor = Tensor(name, shape, dtype, is_output, is_column_major, takes_layout, values)
        self.tensors.append(tensor)
        self._parameters.append(f"{tensor.name}: {annotation},")
        return tensor

    def packed_tensor(self, shape: Shape, dtype: DType, *, is_output: bool) -> Tensor:
        """What it returns describes the array, whose elements are the tensor's bytes."""
        name = self.name("Y" if is_output else "X")
        tensor = Tensor(name, (*shape[:-1], shape[-1] // 2), I8, is_output, False, False, None)
        self.tensors.append(tensor)
        self._parameters.append(f"{name}: T.Tensor({self._spell(shape)}, {dtype}),")
        return tensor

    def _spell(self, sizes: Shape) -> str:
        """Some are left to be read at launch."""
        words = [str(size) for size in sizes]
        for dim in range(len(sizes)):
            if self.choices.chance(self.style.dynamism):
                words[dim] = self.name("n")
                dtype = self.choices.pick(("int32", "int64"), (6, 1))
                self.define(f'{words[dim]} = T.dynamic("{words[dim]}", "{dtype}")')
        return f"({', '.join(words)},)"

    def scalar(self, value: int) -> str:
        """A parameter that will be given this value."""
        name = self.name("p")
        self.scalars[name] = value
        self._parameters.append(f"{name}: T.int32,")
        return name

    def function(self) -> list[str]:
        body = self._body + self._launch()
        return ["def generated(", *indent(self._parameters), "):", *indent(body)]

    def source(self) -> str:
        lines = [*IMPORTS, "", *self.definitions, "", self.decorator, *self.function(), ""]
        return "\n".join(lines)


def indent(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def subscript(name: str, indices: Sequence[object]) -> str:
    return f"{name}[{', '.join(map(str, indices))}]"


def parallel_over(indices: Sequence[Var]) -> str:
    names = ", ".join(var.name for var in indices)
    return f"for {names} in T.Parallel({', '.join(str(var.count) for var in indices)}):"
