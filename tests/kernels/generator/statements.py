"""The statements that work on whole tiles."""

import math
from dataclasses import replace

from .dtypes import BF16, F16, F32, GEMM_OPERANDS, SMALL
from .expressions import Site, cast, element, store_over
from .kernel import Kernel, Tile, Var, Want, indent, parallel_over, subscript
from .outputs import output
from .tiles import multiplied, need, need_region, reduced, region_of, site_with_operands
from .windows import window


def result(k: Kernel) -> None:
    output(k, need(k, Want(k.shape(), k.dtype(), k.scope(0.3))))


def transfer(k: Kernel) -> None:
    """From tensor to tensor, with extents that are known only at run time."""
    shape = k.shape()[-2:]
    source = k.tensor(tuple(n + 2 for n in shape), k.dtype(), is_output=False)
    target = k.tensor((*(var.count for var in k.vars), *shape), k.dtype(), is_output=True)
    ends = [k.scalar(k.choices.pick((n, n // 2, n + 3, 0))) for n in shape]
    to = subscript(target.name, [*(var.name for var in k.vars), *(f":{end}" for end in ends)])
    k.emit(f"T.copy({subscript(source.name, [f'1 : 1 + {end}' for end in ends])}, {to})")


def add_neighbours(k: Kernel) -> None:
    """All blocks add to one tensor, several elements at a time."""
    c = k.choices
    width, dtype, rows = c.pick((2, 4)), c.pick((F32, F16)), k.extent()
    if SMALL * (1 + math.prod(var.count for var in k.vars)) > dtype.exact:
        return
    source = need(k, Want((rows, width), dtype, k.scope(), SMALL))
    target, row = k.tensor((rows, width), dtype, is_output=True), Var(k.name("i"), rows)
    update = f"T.atomic_addx{width}({target.name}[{row.name}, 0], {source.name}[{row.name}, 0])"
    k.emit(parallel_over([row]), *indent([update]))


def _victim(k: Kernel) -> Tile:
    tile = k.recent_tile() if k.tiles else need(k, Want(k.shape(), k.dtype(), k.scope()))
    k.mark_unseen(tile)
    return tile


def overwrite(k: Kernel) -> None:
    """Replaces all or part of an old tile by a tile operation."""
    c, tile = k.choices, _victim(k)
    shape, target = tile.shape, tile.name
    if k.oddly():
        shape = tuple(c.pick((n, (n + 1) // 2, 1)) for n in shape)
        target = region_of(k, tile, shape)
    way = c.weighted({"load": 3, "copy": 2, "fill": 1})
    if way == "load":
        source = window(k, shape, tile.dtype, is_output=False, overlaps=True)
        k.emit(f"T.copy({source.region}, {target})")
    elif way == "fill":
        k.emit(f"T.fill({target}, {c.between(0, SMALL)})")
    else:
        region, other = need_region(k, Want(shape, tile.dtype, k.scope(), tile.write_bound))
        if other.root != tile.root:
            k.emit(f"T.copy({region}, {target})")


def update(k: Kernel) -> None:
    """Changes some elements of an old tile in a parallel loop."""
    c, tile = k.choices, _victim(k)
    indices, at = k.indices_over(tile.shape), []
    for dim, var in enumerate(indices):
        stride = c.pick((1, 2)) if k.oddly(0.5) else 0
        if stride and var.count > 1:
            indices[dim] = Var(var.name, var.count // 2)
            slack = var.count - 1 - stride * (var.count // 2 - 1)
            at.append(f"{var.name} * {stride} + {c.pick((0, slack))}")
        else:
            at.append(var.name)
    site = site_with_operands(k, indices, without=tile)
    site.operands.append(element(tile, at))
    body = [
        f"{element(tile, at)} = {cast(site.combination(tile.dtype), tile.dtype, tile.write_bound)}"
    ]
    if c.chance(0.3):
        body = [f"if {site.condition()}:", *indent(body)]
    header = parallel_over(indices)
    if k.oddly(0.3):
        count = indices[-1].count
        header = header.removesuffix(f"{count}):") + f"{k.scalar(c.between(0, count))}):"
    k.emit(header, *indent(body))


def poke(k: Kernel) -> None:
    """Outside any parallel loop, all threads store one value, or the first thread does."""
    tile = _victim(k)
    site = Site(k, k.vars, [other for other in k.tiles if other.root != tile.root])
    value = cast(site.value(tile.dtype), tile.dtype, tile.write_bound)
    store = [f"{element(tile, [site.index(extent) for extent in tile.shape])} = {value}"]
    if k.choices.chance(0.4) and tile.scope == "shared":
        store = [f"if {k.thread_index} == 0:", *indent(store)]
    k.emit(*store)


def product(k: Kernel, *, attends: bool = False) -> None:
    c = k.choices
    dtype = F32 if attends else c.pick(list(GEMM_OPERANDS), (12, 1, 1.5, 0.5))
    shape = (k.extent(), k.extent())
    if k.style.key == "hopper":
        shape = (c.pick((64, 128), (3, 1)) * c.pick((1, -(-k.threads // 128)), (1, 3)), shape[1])
    want = Want(shape, dtype, "fragment")
    with k.deeper():
        tile = multiplied(k, want, clears=c.chance(0.8) and attends) if k.fits(shape) else None
        if tile and dtype == F32 and (c.chance(0.15) or attends):
            tile = _attend(k, tile)
    if tile:
        k.mark_unseen(tile)


def attention(k: Kernel) -> None:
    product(k, attends=True)


def _attend(k: Kernel, scores: Tile) -> Tile | None:
    """A row statistic of one gemm's result goes into the first operand of a second."""
    c, rows = k.choices, scores.shape[0]
    with c.part():
        at = k.indices_over(scores.shape)
        value = element(scores, [var.name for var in at])
        statistic = reduced(k, Want((rows,), F32, "fragment"), scores) if c.chance(0.7) else None
        site = Site(k, [*at, *k.vars], [])
        if statistic:
            value = site.combine(value, "-", element(statistic, [at[0].name]))
        if c.chance(0.4):
            value = replace(value, text=f"T.if_then_else({site.condition(0)}, {value}, 0.0)")
        dtype = c.pick((F16, BF16))
        value = cast(value, dtype, 256)
        weights = k.publish(k.allocate(Want(scores.shape, dtype, k.scope(0.1)), value.bound))
        store_over(k, at, weights, value)
        shape = (rows, k.extent())
        want = Want(shape, F32, "fragment")
        return (multiplied(k, want, weights) if k.fits(shape) else None) or weights
