"""The steps of which idioms are made. Any of them may come after a statement that meddles.

A pass that knows an idiom has to leave alone whatever only looks like it. So in most kernels some
tiles are also changed, stored or read where the idiom would not do so.
"""

from collections.abc import Sequence
from dataclasses import replace

from .blocks import uniform_condition
from .dtypes import F32, SMALL, DType
from .expressions import Expr, Site, cast, element, store_over
from .kernel import MAX_TENSORS, Block, Kernel, Shape, Tile, Var, Want
from .outputs import output, settle
from .statements import overwrite, poke, update
from .tiles import accumulator, need, read_back, reload
from .windows import window

MODEST = 15  # The bound on a gemm's operands, and on what steps store into tiles.


def meddle(k: Kernel) -> None:
    with k.choices.part():
        if k.choices.chance(k.meddling) and k.tiles and len(k.tensors) < MAX_TENSORS:
            ways = {_show: 3, _show_if: 1, _reload: 1, overwrite: 2, update: 3, poke: 1}
            owed = [list(block.unseen) for block in k.blocks]
            k.choices.weighted(ways)(k)
            if not k.choices.chance(0.25):  # Later steps read the tile; a store would deter a pass.
                for block, unseen in zip(k.blocks, owed, strict=True):
                    block.unseen = unseen


def _show(k: Kernel) -> None:
    output(k, k.recent_tile())


def _show_if(k: Kernel) -> None:
    with k.inside(f"if {uniform_condition(k)}:", Block()):
        _show(k)
        settle(k)


def _reload(k: Kernel) -> None:
    reload(k, k.recent_tile())


def operand(k: Kernel, shape: Shape, dtype: DType, scope: str = "shared") -> Tile:
    meddle(k)
    want = Want(shape, dtype, scope, MODEST)
    return read_back(k, want) if k.choices.chance(k.meddling / 4) else need(k, want)


def multiply(
    k: Kernel, a: Tile, b: Tile, *, flips: str = "", level: int | None = None, room: int = 0
) -> Tile:
    """`flips` names the operands to transpose. The sums start anew in the block of that `level`,
    or with this gemm if there is none. The caller may add up to `room` to them."""
    meddle(k)
    (rows, depth), columns = a.shape[:: -1 if "A" in flips else 1], b.shape["B" not in flips]
    want, gain = Want((rows, columns), F32, "fragment"), a.bound * b.bound * depth + room
    options = "".join(f", transpose_{name}=True" for name in flips)
    options += ", policy=T.GemmWarpPolicy.FullRow" * k.choices.chance(0.4)
    if level is not None:
        sums = accumulator(k, want, level, gain)
    else:
        sums = k.publish(replace(k.allocate(want, gain), write_bound=MODEST))
        if k.choices.chance(0.3):
            k.emit(f"T.clear({sums.name})")
        else:
            options += ", clear_accum=True"
    k.emit(f"T.gemm({a.name}, {b.name}, {sums.name}{options})")
    return sums


def combined(k: Kernel, at: Sequence[Var], tile: Tile, others: Sequence[Tile | None]) -> Expr:
    """An element of `tile`, joined with those of `others`. A vector meets the first axis of its
    length, or the last."""
    site, names = Site(k, [*at, *k.vars], []), [var.name for var in at]
    value = cast(element(tile, names), F32)
    for other in filter(None, others):
        along = [var.name for var in at if (var.count,) == other.shape]
        term = element(other, [k.choices.pick(along)] if along else names)
        value = site.combine(value, k.choices.pick("-+*"), cast(term, F32))
    if k.choices.chance(0.25):
        value = replace(value, text=f"T.if_then_else({site.condition(0)}, {value}, 0.0)")
    return value


def shrink(k: Kernel, scores: Tile, *others: Tile | None, to_powers: bool = False) -> Tile:
    """Works on a gemm's result in place. It returns that tile, which is now modest."""
    meddle(k)
    at = k.indices_over(scores.shape)
    value = cast(combined(k, at, scores, others), F32, 3 if to_powers else MODEST)
    store_over(k, at, scores, f"T.exp2(T.abs({value}))" if to_powers else value)
    return replace(scores, bound=MODEST)


def narrowed(k: Kernel, tile: Tile, dtype: DType, scope: str) -> Tile:
    meddle(k)
    narrow = k.allocate(Want(tile.shape, dtype, scope), tile.bound)
    k.emit(f"T.copy({tile.name}, {narrow.name})")
    return k.publish(narrow)


def staged(k: Kernel, sums: Tile, dtype: DType) -> Tile:
    """A modest operand in shared memory, made from a gemm's result."""
    meddle(k)
    at, tile = k.indices_over(sums.shape), k.allocate(Want(sums.shape, dtype, "shared"), MODEST)
    store_over(k, at, tile, cast(combined(k, at, sums, []), dtype, MODEST))
    return k.publish(tile)


def row_statistic(k: Kernel, tile: Tile, function: str) -> Tile:
    meddle(k)
    bound = tile.bound * (tile.shape[1] if function == "sum" else 1)
    rows = k.allocate(Want(tile.shape[:1], F32, "fragment"), bound)
    k.emit(f"T.reduce_{function}({tile.name}, {rows.name}, dim=1)")
    return k.publish(rows)


def vector(k: Kernel, shape: Shape, axis: int, scope: str) -> Tile:
    """One for each row or column of a tile. Some authors spread it over a whole shared tile."""
    if not k.choices.chance(0.1) or not k.fits(shape):
        return operand(k, (shape[axis],), F32, scope)
    at, source = (
        k.indices_over(shape),
        window(k, (shape[axis],), F32, is_output=False, overlaps=True),
    )
    spread = k.allocate(Want(shape, F32, "shared"), SMALL)
    store_over(k, at, spread, source.element([at[axis]]))
    return k.publish(spread)
