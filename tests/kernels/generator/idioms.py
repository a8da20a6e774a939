"""Kernels of the kinds that people write, with tiles of the sizes that they use.

Many passes wait for such a kernel, which statements drawn one at a time would hardly ever make.
"""

import math
from functools import partial

from .blocks import MAX_NESTING, Statement, branch, loop, relayed
from .dtypes import BF16, F16, F32, I32, I64, SMALL, DType
from .expressions import Site, cast, element, store_over
from .kernel import WARPGROUP, Kernel, Shape, Tile, Want, indent, parallel_over, subscript
from .outputs import output, settle
from .relays import relay
from .steps import (
    MODEST,
    combined,
    meddle,
    multiply,
    narrowed,
    operand,
    row_statistic,
    shrink,
    staged,
    vector,
)
from .tiles import accumulator, counted, load, need
from .windows import window


def _full_height(k: Kernel) -> int:
    """64 rows for each warpgroup."""
    return 64 * math.ceil(k.threads / WARPGROUP)


def _unaligned(k: Kernel, shape: Shape, dtype: DType, scope: str = "shared") -> Tile:
    tile = k.allocate(Want(shape, dtype, scope), SMALL)
    load(k, window(k, shape, dtype, is_output=False, overlaps=True, is_aligned=False), tile)
    return k.publish(tile)


def _pixels(k: Kernel, shape: Shape, dtype: DType) -> Tile:
    """A convolution's operand: its rows go through a patch of an image, which may hang over."""
    c, (rows, depth) = k.choices, shape
    width = c.pick([n for n in (16, 8, 32) if n < rows])
    image = k.tensor(
        (rows // width + 2, width + c.between(0, 2), 2 * depth), dtype, is_output=False
    )
    at, tile = k.indices_over(shape), k.allocate(Want(shape, dtype, "shared"), SMALL)
    y, x, channel = (c.pick(k.vars[::-1]).name for _ in range(3))
    row, column = (var.name for var in at)
    place = [f"bx + {y} % 3 - 1 + {row} // {width}", f"bx + {x} // 3 - 1 + {row} % {width}"]
    store_over(k, at, tile, subscript(image.name, [*place, f"{channel} % 2 * {depth} + {column}"]))
    return k.publish(tile)


def _epilogue(k: Kernel, sums: Tile) -> None:
    """Adds a residual that is read where it is needed, and perhaps scales it."""
    c = k.choices
    scale = vector(k, sums.shape, c.between(0, 1), k.scope()) if c.chance(0.3) else None
    at = k.indices_over(sums.shape)
    residual = window(k, sums.shape, c.pick((F16, BF16, F32)), is_output=False, overlaps=True)
    value = cast(combined(k, at, sums, [scale]), F32, F32.exact - SMALL)
    total = k.allocate(Want(sums.shape, F32, "fragment"), value.bound + SMALL)
    store_over(k, at, total, f"{value} + {residual.element(at)}")
    k.blocks[-1].unseen.remove(sums)
    output(k, k.publish(total))


def matmul(k: Kernel) -> None:
    c, level = k.choices, len(k.blocks) - 1
    dtype, tall = c.pick((F16, BF16, F32), (6, 2, 1.5)), _full_height(k)
    shapes = {(tall, 64): 3, (tall, 128): 3, (tall, 256): 3, (64, 128): 1, (2 * tall, 128): 1}
    rows, columns = c.weighted(shapes | {(16, 128): 0.7, (32, 8 * k.threads): 1.5})
    depth = 16 if columns > 256 else c.pick((64, 32, 128), (4, 2, 1)) * 2 // dtype.bytes
    flips = c.pick(("", "B", "A", "AB"), (4, 4, 1, 0.5))
    source = c.weighted({"shared": 6, "fragment": 1.5, "unaligned": 3.5, "pixels": 1.5})
    sums: list[Tile] = []

    def step(k: Kernel) -> None:
        shape = (depth, rows) if "A" in flips else (rows, depth)
        if source == "unaligned":
            a = _unaligned(k, shape, dtype)
        elif source == "pixels" and shape[0] > 16:
            a = _pixels(k, shape, dtype)
        else:
            a = operand(k, shape, dtype, "fragment" if source == "fragment" else "shared")
        b = operand(k, (columns, depth) if "B" in flips else (depth, columns), dtype)
        sums.append(multiply(k, a, b, flips=flips, level=level))

    loop(k, step)
    if c.chance(0.4):
        _epilogue(k, sums[0])


def waves(k: Kernel) -> None:
    """A plain product with large tiles, of which each persistent block has several."""
    c, level, dtype = k.choices, len(k.blocks) - 1, k.choices.pick((F16, BF16))
    rows, columns = c.pick(((128, 256), (256, 128), (128, 224)), (3, 1, 1))
    sums: list[Tile] = []

    def step(k: Kernel) -> None:
        a, b = operand(k, (rows, 16), dtype), operand(k, (columns, 16), dtype)
        sums.append(multiply(k, a, b, flips="B", level=level))

    loop(k, step)
    if c.chance(0.2):
        _epilogue(k, sums[0])


def attention(k: Kernel) -> None:
    c, level, dtype = k.choices, len(k.blocks) - 1, k.choices.pick((F16, BF16), (3, 1))
    rows, head = c.weighted({(_full_height(k), 64): 2, (_full_height(k), 128): 3, (64, 256): 2})
    keys = c.pick((64, 32, 128), (3, 1, 2 * (head < 256)))
    queries = operand(k, (rows, head), dtype, c.pick(("shared", "fragment"), (5, 1)))
    weights_scope = c.pick(("fragment", "shared"), (1, 4) if head == 256 else (6, 1))

    def step(k: Kernel) -> None:
        scores = multiply(k, queries, operand(k, (keys, head), dtype), flips="B")
        peak = row_statistic(k, scores, "max") if c.chance(0.8) else None
        scores = shrink(k, scores, peak, to_powers=c.chance(0.7))
        total = row_statistic(k, scores, "sum")
        _add_up(k, total, level)
        weights = narrowed(k, scores, dtype, weights_scope)
        sums = multiply(k, weights, operand(k, (keys, head), dtype), level=level)
        if c.chance(0.7):
            _rescale(k, sums, total)

    loop(k, step)


def _add_up(k: Kernel, term: Tile, level: int) -> None:
    total = accumulator(k, Want(term.shape, F32, "fragment"), level, term.bound)
    at = k.indices_over(term.shape)
    names = [var.name for var in at]
    store_over(k, at, total, f"{element(total, names)} + {element(term, names)}")


def _rescale(k: Kernel, sums: Tile, by: Tile) -> None:
    """Multiplies each row by -1, 0 or 1, mostly ahead of the gemm that has just been written."""
    at, line = k.indices_over(sums.shape), len(k.blocks[-1].lines) - k.choices.pick((1, 0), (5, 1))
    factor = cast(element(by, [at[0].name]), F32, 1)
    update = f"{element(sums, [var.name for var in at])} *= {factor}"
    k.blocks[-1].lines[line:line] = [parallel_over(at), *indent([update])]


def backward(k: Kernel) -> None:
    """Of attention: two gemms that a loop waits for, two that it only adds up, and one to store."""
    c, level, dtype = k.choices, len(k.blocks) - 1, k.choices.pick((F16, BF16), (3, 1))
    rows, head, columns = _full_height(k), c.pick((64, 128)), c.pick((64, 128, 32), (4, 2, 1))
    keys, values = (operand(k, (rows, head), dtype) for _ in range(2))

    def step(k: Kernel) -> None:
        queries, gradients = (operand(k, (columns, head), dtype) for _ in range(2))
        peaks, deltas = (vector(k, (rows, columns), 1, "shared") for _ in range(2))
        scores = multiply(k, keys, queries, flips="B")
        slopes = multiply(k, values, gradients, flips="B")
        scores = shrink(k, scores, peaks, to_powers=c.chance(0.5))
        multiply(k, narrowed(k, scores, dtype, "fragment"), gradients, level=level)
        slopes = narrowed(k, shrink(k, slopes, deltas, scores), dtype, "fragment")
        multiply(k, slopes, queries, level=level)
        if c.chance(0.8):
            output(k, multiply(k, narrowed(k, slopes, dtype, "shared"), keys, flips="A"))

    loop(k, step)


def scan(k: Kernel) -> None:
    """A chunk's result has a part from its own scores, and one from the state of those before."""
    c, level, rows = k.choices, len(k.blocks) - 1, _full_height(k)
    width = c.pick((64, 128, 256), (1, 1, 3))
    gain = MODEST**2 * rows

    def step(k: Kernel) -> None:
        state = accumulator(k, Want((64, width), F32, "fragment"), level, gain)
        queries, keys = (operand(k, (rows, 64), F16) for _ in range(2))
        values, earlier = operand(k, (rows, width), F16), staged(k, state, F16)
        scores = multiply(k, queries, keys, flips="B")
        carried = multiply(k, queries, earlier, room=gain)
        weights = staged(k, scores, F16)
        k.emit(f"T.gemm({weights.name}, {values.name}, {carried.name})")
        output(k, carried)
        k.emit(f"T.gemm({keys.name}, {values.name}, {state.name}, transpose_A=True)")

    loop(k, step)


def nest(k: Kernel) -> None:
    """Gemms, loads and sums over tiles of one shape, in any order and in nests of loops."""
    c, rows = k.choices, _full_height(k)
    width, held = c.pick((64, 128, 256), (6, 1, 1)), Want((rows, 64), F16, "fragment")

    def product(k: Kernel) -> None:
        mixed = [
            t for t in k.tiles if Want(t.shape, t.dtype, t.scope) == held and t.bound <= MODEST
        ]
        is_mixed = c.chance(0.6) and mixed
        left = mixed[0] if is_mixed else operand(k, held.shape, F16, k.scope(0.7))
        level = c.pick((None, *range(len(k.blocks))))
        k.mark_unseen(multiply(k, left, operand(k, (64, width), F16), level=level))

    def mix(k: Kernel) -> None:
        """Threads read a shared tile, into a fragment that may be a gemm's operand or result."""
        fragments = [t for t in k.tiles if t.scope == "fragment" and t.shape == (rows, 64)]
        target = c.pick(fragments) if fragments else operand(k, (rows, 64), F16, "fragment")
        term, at = operand(k, (rows, 64), F16), k.indices_over(target.shape)
        value = cast(combined(k, at, target, [term]), target.dtype, target.write_bound)
        store_over(k, at, target, value)
        k.mark_unseen(target)

    def show(k: Kernel) -> None:
        output(k, c.pick(k.tiles) if k.tiles else operand(k, (rows, 64), F16))

    def statements(k: Kernel) -> None:
        kinds: dict[Statement, float] = {product: 4, mix: 3, show: 0.7}
        if len(k.blocks) < MAX_NESTING:
            kinds |= {partial(loop, first=statements): 4, partial(branch, first=statements): 0.7}
        for _ in range(c.between(1, 5 if len(k.blocks) == 1 else 2)):
            with c.part():
                c.weighted(kinds)(k)

    statements(k)


def rows(k: Kernel) -> None:
    """Whole rows of odd width, each changed by a statistic of its own."""
    c, dtype = k.choices, k.choices.pick((F16, F32, BF16))
    shape = (c.pick((8, 4, 16, 32)), c.pick((197, 3, 33, 50, 77)))
    tile = _unaligned(k, shape, dtype, c.pick(("fragment", "shared"), (3, 1)))
    wide = narrowed(k, tile, F32, "fragment")
    statistic = row_statistic(k, wide, c.pick(("max", "sum"))) if c.chance(0.7) else None
    at = k.indices_over(shape)
    target = window(k, shape, dtype, is_output=True, overlaps=False, is_aligned=False)
    k.emit(
        parallel_over(at), *indent([f"{target.element(at)} = {combined(k, at, wide, [statistic])}"])
    )


def sums(k: Kernel) -> None:
    """A fragment that is far too large for its threads, and a statistic of its rows or columns."""
    c, axis = k.choices, k.choices.between(0, 1)
    shape = c.pick(((128, 128), (64, 256), (96, 128), (2, 8192), (200, 72)))
    tile = narrowed(k, operand(k, shape, c.pick((F16, F32)), "fragment"), F32, "fragment")
    meddle(k)
    statistic = k.allocate(Want((shape[1 - axis],), F32, "fragment"), tile.bound * shape[axis])
    k.emit(f"T.reduce_{c.pick(('sum', 'max'))}({tile.name}, {statistic.name}, dim={axis})")
    k.publish(statistic)
    if c.chance(0.5):
        shrink(k, tile, statistic)


def roles(k: Kernel) -> None:
    """One role hands tiles to another, which multiplies them or does anything else."""
    c = k.choices
    if not c.chance(0.5):
        relayed(k)
        return

    def consume(tile: Tile) -> None:
        left = tile if tile.bound <= MODEST else staged(k, tile, F16)
        right = operand(k, (64, 64), left.dtype)
        k.mark_unseen(multiply(k, left, right, flips="B", level=c.pick((0, None))))
        meddle(k)
        settle(k)

    relay(k, consume, (64, 64), c.pick((F16, F32)))


def tally(k: Kernel) -> None:
    """Very many blocks add integers to the same few counters, as in a histogram."""
    c = k.choices
    for _ in range(c.between(1, 2)):
        want = Want(k.shape(), c.pick((I32, I64), (5, 1)), k.scope(0.8))
        counts = counted(k, want) or need(k, want)
        meddle(k)
        counters = k.tensor(
            tuple(n + c.between(-1, 2) for n in want.shape), want.dtype, is_output=True
        )
        at = k.indices_over(want.shape)
        names = [var.name for var in at]
        place = subscript(counters.name, [f"{name} + {c.between(0, 1)}" for name in names])
        update = [f"T.atomic_add({place}, {element(counts, names)})"]
        if c.chance(0.3):
            update = [f"if {Site(k, [*at, *k.vars], []).condition()}:", *indent(update)]
        k.emit(parallel_over(at), *indent(update))


# By the key of a style.
IDIOMS: dict[str, Statement] = {
    idiom.__name__: idiom
    for idiom in (matmul, waves, attention, backward, scan, nest, rows, sums, roles, tally)
}
