"""The ways to make a tile. Each writes all of a new one, or gives None if it does not apply."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from .dtypes import F32, GEMM_OPERANDS, I32, INTEGERS, SMALL, DType
from .expressions import Expr, Site, cast, element, store_over
from .kernel import ANY_BOUND, Kernel, Shape, Tile, Var, Want, indent, parallel_over, subscript
from .stashes import Stash, stash, store, takes_atomics
from .windows import Window, window

MAX_DEPTH = 4
Maker = Callable[[Kernel, Want], Tile | None]


def need(k: Kernel, want: Want) -> Tile:
    """A tile as wanted: an old one, perhaps loaded again, or a new one."""
    c = k.choices
    limit = min(want.limit, want.dtype.largest) if want.dtype.is_float else ANY_BOUND
    want = replace(want, limit=limit)
    with c.part():
        old = [
            t
            for t in k.tiles
            if Want(t.shape, t.dtype, t.scope, limit) == want and t.bound <= limit
        ]
        if c.chance(0.5) and old:
            tile = c.pick(old)
            if c.chance(0.3):
                reload(k, tile)
            return tile
        makers: dict[Maker, float] = {loaded: (1 + k.depth**2) * 0.6 / k.style.oddness**1.4}
        if k.depth < MAX_DEPTH:
            makers |= {computed: 6, copied: 3, reduced: 4, multiplied: 3, reshaped: 2.5}
            makers |= {
                assembled: 1,
                filled: 0.3,
                scanned: 0.7,
                counted: 0.5,
                read_back: 0.5 + 20 * k.read_back_chance,
            }
            makers |= {overhung: 1, collected: 2, unfolded: 1}
        level = _level(k) if c.chance(0.12) else len(k.blocks) - 1
        with k.outside(level), k.deeper():
            tile = c.weighted(makers)(k, want) or loaded(k, want)
        if c.chance(0.3) and level < len(k.blocks) - 1:  # The next iteration finds other contents.
            c.pick(k.blocks[level + 1 :]).deferred.append(partial(reload, k, tile))
        return tile


def need_region(k: Kernel, want: Want) -> tuple[str, Tile]:
    """A whole tile as wanted, or such a region of a larger one."""
    c = k.choices
    with c.part():
        if not k.oddly(0.6):
            tile = need(k, want)
            return tile.name, tile
        shape = [n + c.pick((0, n, 8, 1, 3)) for n in want.shape]
        has_planes = c.chance(0.3)
        outer = (2,) * has_planes + tuple(shape)
        tile = need(k, replace(want, shape=outer) if k.fits(outer) else want)
        return region_of(k, tile, want.shape), tile


def region_of(k: Kernel, tile: Tile, shape: Shape) -> str:
    c = k.choices
    at = []
    for full, extent in zip(tile.shape, (0,) * (len(tile.shape) - len(shape)) + shape, strict=True):
        slack = full - max(extent, 1)
        start = str(c.pick((0, slack, slack // 2)))
        if c.chance(0.3):
            start = f"{c.pick(k.vars).name} % 2 * {slack}"
        at.append(f"{start} : {start} + {extent}" if extent else start)
    return subscript(tile.name, at)


def source_dtype(k: Kernel, want: Want) -> DType:
    """A dtype from which a cast keeps to the limit."""
    other = k.dtype() if k.oddly(0.7) else want.dtype
    is_safe = other.is_float or want.dtype.bound_after_cast(other.largest) <= want.limit
    return other if is_safe else want.dtype


def input_bound(dtype: DType) -> int:
    return SMALL if dtype.is_float else dtype.largest


def loaded(k: Kernel, want: Want) -> Tile:
    dtype = source_dtype(k, want)
    source = window(k, want.shape, dtype, is_output=False, overlaps=True)
    tile = k.allocate(want, want.dtype.bound_after_cast(input_bound(dtype)))
    load(k, source, tile, may_move=not source.is_indirect)
    return k.publish(tile)


def reload(k: Kernel, tile: Tile) -> None:
    """Gives an old tile new contents."""
    with k.hiding(tile):
        load(k, window(k, tile.shape, tile.dtype, is_output=False, overlaps=True), tile)


def load(k: Kernel, source: Window, tile: Tile, *, may_move: bool = False) -> None:
    """By a copy, which `may_move` up in its block, or by a loop that may gather and mask."""
    c = k.choices
    if not (k.oddly(0.4) or c.chance(k.style.gathers) or k.indirectly(0.3)):
        emit = k.emit_early if c.chance(0.3) and may_move else k.emit
        policy = c.pick(("", "evict_first", "evict_last"), (8, 2, 0.3))
        policy = policy and f', eviction_policy="{policy}"'
        emit(f"T.copy({source.region}, {tile.name}{policy})")
        return
    at = k.indices_over(tile.shape)
    rows = at[0]
    if k.indirectly(2) and k.depth < MAX_DEPTH:
        rows = replace(rows, name=f"({_per_row(k, rows)} % {rows.count})")
    elif c.chance(0.3):
        rows = replace(rows, name=f"(({rows.name} * 5 + 3) % {rows.count})")
    value = source.element([rows, *at[1:]])
    if c.chance(0.3):
        along = c.pick(at)
        is_loaded = k.indirectly(2) and k.depth < MAX_DEPTH
        mask = (
            f"{_per_row(k, along)} > 0" if is_loaded else Site(k, [along, *k.vars], []).condition(0)
        )
        value = f"T.if_then_else({mask}, {value}, {source.tensor.dtype}(0))"
    store_over(k, at, tile, value)


def _per_row(k: Kernel, var: Var) -> Expr:
    """An int32 from a tile that has one for each value of `var`."""
    with k.deeper():
        return element(need(k, Want((var.count,), I32, k.scope(0.6))), [var.name])


def unfolded(k: Kernel, want: Want) -> Tile | None:
    """From the patches of an image. The tile may hang over the end of their matrix."""
    if len(want.shape) != 2:
        return None
    c = k.choices
    side, stride, dilation, pad = c.between(1, 3), c.between(1, 2), c.between(1, 2), c.between(0, 2)
    height, width = (dilation * (side - 1) + c.between(1, 7) for _ in range(2))
    shape = (c.between(1, 3), height, width, c.pick((want.shape[1], 3, 8, 16)))
    image = k.tensor(shape, want.dtype, is_output=False)
    tile = k.allocate(want, input_bound(want.dtype))
    steps = ", ".join(c.pick(("0", "1", *(var.name for var in k.vars))) for _ in range(2))
    k.emit(f"T.im2col({image.name}, {tile.name}, {steps}, {side}, {stride}, {dilation}, {pad})")
    return k.publish(tile)


def filled(k: Kernel, want: Want) -> Tile:
    value = cast(Site(k, k.vars, k.tiles).value(want.dtype, 1), want.dtype, want.limit)
    tile = k.allocate(want, value.bound)
    k.emit(f"T.fill({tile.name}, {value})")
    return k.publish(tile)


def _before_rounding(want: Want) -> int:
    return want.limit if want.limit <= want.dtype.exact else max(want.limit // 2, SMALL)


def copied(k: Kernel, want: Want) -> Tile:
    dtype = k.choices.pick((source_dtype(k, want), F32))
    region, source = need_region(k, Want(want.shape, dtype, k.scope(), _before_rounding(want)))
    tile = k.allocate(want, want.dtype.bound_after_cast(source.bound))
    k.emit(f"T.copy({region}, {tile.name})")
    return k.publish(tile)


def assembled(k: Kernel, want: Want) -> Tile | None:
    axis = k.choices.between(0, len(want.shape) - 1)
    extent = want.shape[axis]
    if extent < 2:
        return None
    cut = k.choices.pick((extent // 2, 1, extent - 1))
    parts = []
    for start, end in ((0, cut), (cut, extent)):
        shape = (*want.shape[:axis], end - start, *want.shape[axis + 1 :])
        at = [f"{start}:{end}" if dim == axis else ":" for dim in range(len(shape))]
        parts.append((need(k, replace(want, shape=shape, scope=k.scope())), at))
    tile = k.allocate(want, max(part.bound for part, _ in parts))
    k.emit(*(f"T.copy({part.name}, {subscript(tile.name, at)})" for part, at in parts))
    return k.publish(tile)


def reshaped(k: Kernel, want: Want) -> Tile:
    size, dtype = math.prod(want.shape), want.dtype
    other = k.choices.pick((dtype, *INTEGERS), [12] + [1] * len(INTEGERS))
    if dtype in INTEGERS and size * dtype.bytes % other.bytes == 0:
        size, dtype = size * dtype.bytes // other.bytes, other
    rows = k.choices.pick([n for n in range(1, min(size, 128) + 1) if size % n == 0])
    shape: Shape = (size,) if rows == 1 else (rows, size // rows)
    if k.choices.chance(0.3) and size % (2 * rows) == 0:
        shape = (rows, 2, size // rows // 2)
    return k.alias(need(k, replace(want, shape=shape, dtype=dtype)), want.shape, want.dtype)


def overhung(k: Kernel, want: Want) -> Tile | None:
    """From a corner of another tile, past whose end it reads zeros."""
    shape = tuple(k.choices.pick((n, (n + 1) // 2, n + 1)) for n in want.shape)
    if min(shape) < 2 or min(want.shape) < 2:
        return None
    source = need(k, replace(want, shape=shape, scope=k.scope()))
    corner = [k.choices.pick((0, 1, n // 2, f"bx % {n}")) for n in shape]
    tile = k.allocate(want, source.bound)
    k.emit(f"T.copy({subscript(source.name, corner)}, {tile.name})")
    return k.publish(tile)


def collected(k: Kernel, want: Want) -> Tile | None:
    """By a reducer, which many iterations update."""
    shape = (*want.shape, k.extent())
    limit = _headroom(want) // shape[-1]
    if (
        want.scope != "fragment"
        or want.dtype not in (I32, F32)
        or limit < SMALL
        or not k.fits(shape)
    ):
        return None
    indices, operation = k.indices_over(shape), k.choices.pick(("sum", "max", "min"))
    value = cast(site_with_operands(k, indices).combination(want.dtype), want.dtype, limit)
    tile, reducer = k.allocate(want, value.bound * shape[-1]), k.name("reducer")
    own = subscript(reducer, [var.name for var in indices[:-1]])
    start, update = f"T.reducer_init({reducer})", f"T.reducer_update({own}, {value})"
    end = [f"T.finalize_reducer({reducer}, {tile.name})"]
    if k.choices.chance(0.5):
        identity = {"max": f"T.min_value({want.dtype})", "min": f"T.max_value({want.dtype})"}
        start = f"T.fill({reducer}, {identity.get(operation, 0)})"
        update = f"{own} = T.{operation}({own}, {value})"
        update = f"{own} += {value}" if operation == "sum" else update
        end = [f"T.finalize_reducer({reducer})", f"T.copy({reducer}, {tile.name})"]
    k.emit(f'{reducer} = T.alloc_reducer({want.shape}, {want.dtype}, op="{operation}")', start)
    k.emit(parallel_over(k.choices.shuffled(indices)), *indent([update]), *end)
    return k.publish(tile)


def read_back(k: Kernel, want: Want) -> Tile:
    """From an output that is stored to beforehand, or afterwards for a later iteration."""
    c, count = k.choices, k.choices.pick((1, 2, 3), (3, 2, 1))
    room, limit = stash(k, want.shape, want.dtype), min(_headroom(want), 2**12)
    terms = 1 + count * k.trips
    is_summed = c.chance(0.4) and takes_atomics(want.dtype) and limit // terms >= SMALL
    each = replace(want, limit=limit // terms if is_summed else limit)
    for _ in range(count):
        level = len(k.blocks) - 1 - c.pick(range(len(k.blocks)), [3] + [1] * (len(k.blocks) - 1))
        is_atomic = is_summed and not c.chance(0.3)
        write = partial(_write_to, k, room, each, is_atomic=is_atomic)
        if c.chance(0.35):
            k.blocks[level].deferred.append(write)
        else:
            with k.outside(level):
                write()
    tile = k.allocate(want, limit)
    load(k, room.place(k), tile)
    return k.publish(tile)


def _write_to(k: Kernel, room: Stash, want: Want, *, is_atomic: bool) -> None:
    with k.choices.part(), k.deeper():
        source = need(k, replace(want, scope=k.scope()))
        store(k, source, room.place(k), is_atomic=is_atomic)


def site_with_operands(k: Kernel, indices: Sequence[Var], without: Tile | None = None) -> Site:
    """Asks for tiles over some of the indices: whole operands, and broadcast ones."""
    c = k.choices
    operands = []
    for _ in range(c.pick((0, 1, 2, 3), (1, 4, 3, 1))):
        with c.part():
            used = [var for var in indices if not c.chance(0.25)] or [c.pick(indices)]
            used = c.shuffled(used) if k.oddly(0.4) else used
            shape = tuple(var.count for var in used)
            tile = need(k, Want(shape, k.dtype(), k.scope(0.3))) if k.fits(shape) else None
            if tile and not (without and tile.root == without.root):
                operands.append(element(tile, [var.name for var in used]))
    others = [tile for tile in k.tiles if not (without and tile.root == without.root)]
    site = Site(k, [*indices, *k.vars], others if k.oddly(1.5) else [])
    site.operands = operands
    return site


def _covering(k: Kernel, shape: Shape) -> tuple[list[Var], list[list[str]]]:
    """A parallel loop's indices, and subscripts with which it visits each element once."""
    c = k.choices
    indices = k.indices_over(shape)
    at = [var.name for var in indices]
    form = c.pick(("permuted", "reversed", "pairs", "flat", "split")) if k.oddly() else "plain"
    last = indices[-1]
    if form == "permuted":
        return c.shuffled(indices), [at]
    if form == "reversed":
        return indices, [[*at[:-1], f"{last.count - 1} - {last.name}"]]
    if form == "flat":
        steps = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
        at = [f"{last.name} // {step} % {n}" for step, n in zip(steps, shape, strict=True)]
        return [Var(last.name, math.prod(shape))], [at]
    if form == "plain" or last.count % 2:
        return indices, [at]
    indices[-1] = Var(last.name, last.count // 2)
    if form == "pairs":
        return indices, [[*at[:-1], f"2 * {last.name} + {odd}"] for odd in range(2)]
    half = Var(k.name("h"), 2)
    return [*indices, half], [[*at[:-1], f"{half.name} * {last.count // 2} + {last.name}"]]


def computed(k: Kernel, want: Want) -> Tile:
    c = k.choices
    indices, subscripts = _covering(k, want.shape)
    inner = Var(k.name("t"), c.pick((2, 3, 8, k.extent())))
    is_small = inner.count * math.prod(want.shape) <= k.style.max_elements
    has_room = not want.dtype.is_float or min(want.limit, want.dtype.exact) >= SMALL * inner.count
    if c.chance(0.15) and is_small and has_room and want.dtype.has_arithmetic:
        limit = min(want.limit, want.dtype.exact) // inner.count
        term = cast(
            site_with_operands(k, [*indices, inner]).combination(want.dtype), want.dtype, limit
        )
        tile = k.allocate(want, term.bound * inner.count)
        loop = f"for {inner.name} in T.{c.pick(('serial', 'unroll'))}({inner.count}):"
        body = [f"{element(tile, at)} = 0" for at in subscripts]
        body += [loop, *indent([f"{element(tile, at)} += {term}" for at in subscripts])]
    else:
        site = site_with_operands(k, indices)
        values = [cast(site.combination(want.dtype), want.dtype, want.limit) for _ in subscripts]
        tile = k.allocate(want, max(value.bound for value in values))
        body = [f"{element(tile, at)} = {v}" for at, v in zip(subscripts, values, strict=True)]
    k.emit(parallel_over(indices), *indent(body))
    return k.publish(tile)


def _headroom(want: Want) -> int:
    """How large a sum may grow."""
    return min(want.limit, want.dtype.exact) if want.dtype.is_float else ANY_BOUND


def _trips_from(k: Kernel, level: int) -> int:
    return math.prod(block.var.count for block in k.blocks[level + 1 :] if block.var)


def accumulator(k: Kernel, want: Want, level: int, gain: int, *, is_set: bool = True) -> Tile:
    """A tile, set outside the blocks deeper than `level`, to which each trip adds up to `gain`."""
    tile = k.allocate(want, SMALL + gain * _trips_from(k, level), level)
    tile = replace(tile, write_bound=SMALL)
    home = k.blocks[level]
    if is_set:
        start = k.choices.pick((0, 0, 1, 3))
        home.lines.append(f"T.fill({tile.name}, {start})" if start else f"T.clear({tile.name})")
    if is_set or home is k.blocks[-1]:
        home.tiles.append(tile)
    else:
        k.publish(tile)
        k.blocks[-1].exports.append(tile)
    if home is not k.blocks[-1]:
        home.unseen.append(tile)
    return tile


def _level(k: Kernel) -> int:
    return k.choices.pick(range(len(k.blocks)), [3] + [1] * (len(k.blocks) - 1))


def reduced(k: Kernel, want: Want, source: Tile | None = None) -> Tile | None:
    """A given `source` is reduced along its last axis."""
    c = k.choices
    function, level = c.pick(("sum", "max", "min", "absmax", "abssum"), (4, 3, 1, 1, 1)), _level(k)
    axis, length = len(want.shape) - c.between(0, len(want.shape)), k.extent()
    keeps_axis = axis < len(want.shape) and want.shape[axis] == 1
    shape = (*want.shape[:axis], length, *want.shape[axis + keeps_axis :])
    if source:
        axis, length, shape = len(want.shape), source.shape[-1], source.shape
    limit = (
        (_headroom(want) - SMALL) // (length if "sum" in function else 1) // _trips_from(k, level)
    )
    if (
        not k.fits(shape)
        or not want.dtype.has_arithmetic
        or limit < (source.bound if source else SMALL)
    ):
        return None
    source = source or need(
        k, Want(shape, source_dtype(k, replace(want, limit=limit)), k.scope(0.25), limit)
    )
    gain = source.bound * (length if "sum" in function else 1)
    call = f"T.reduce_{function}({source.name}, %s, dim={axis}"
    if c.chance(0.4):
        tile = accumulator(k, want, level, gain)
        k.emit(call % tile.name + ", clear=False)")
        return tile
    tile = k.allocate(want, gain)
    k.emit(call % tile.name + ")")
    return k.publish(tile)


def scanned(k: Kernel, want: Want) -> Tile | None:
    c = k.choices
    axis = c.between(0, len(want.shape) - 1)
    limit = _headroom(want) // want.shape[axis]
    if limit < SMALL or not want.dtype.has_arithmetic:
        return None
    source = need(k, replace(want, scope=k.scope(), limit=limit))
    tile = k.allocate(want, source.bound * want.shape[axis])
    scan = c.pick(("T.cumsum", "T.cummax"), (3, 1))
    options = f"dim={axis}, reverse={c.chance(0.3)}"
    if c.chance(0.5):
        k.emit(f"{scan}({source.name}, {tile.name}, {options})")
    else:
        k.emit(f"T.copy({source.name}, {tile.name})", f"{scan}({tile.name}, {options})")
    return k.publish(tile)


def counted(k: Kernel, want: Want) -> Tile | None:
    """By atomics, from a loop of another shape."""
    shape = k.shape()
    limit = _headroom(want) // math.prod(shape)
    if want.scope != "shared" or want.dtype not in (I32, F32) or limit < SMALL:
        return None
    indices = k.indices_over(shape)
    site = site_with_operands(k, indices)
    value: Expr = cast(site.combination(want.dtype), want.dtype, limit)
    tile = k.allocate(want, value.bound * math.prod(shape))
    target = element(tile, [site.index(extent) for extent in want.shape])
    update = f"T.atomic_{k.choices.pick(('add', 'add', 'max', 'min'))}({target}, {value})"
    k.emit(f"T.clear({tile.name})", parallel_over(indices), *indent([update]))
    return k.publish(tile)


def multiplied(
    k: Kernel, want: Want, left: Tile | None = None, *, clears: bool = False
) -> Tile | None:
    """A given `left` is the first operand, and the result must then be float32."""
    if len(want.shape) != 2 or want.scope != "fragment" or want.dtype not in GEMM_OPERANDS:
        return None
    c, (rows, columns), level = k.choices, want.shape, _level(k)
    dtype = left.dtype if left else c.weighted(GEMM_OPERANDS[want.dtype])
    depth = left.shape[1] if left else k.extent()
    limit = (_headroom(want) - SMALL) // (depth * _trips_from(k, level) * SMALL)
    # A float32 operand keeps 11 bits; float8 sums on Hopper keep about 13.
    limit = min(limit, 2**11, SMALL if dtype.bytes == 1 and dtype.is_float else limit)
    if limit < (left.bound if left else SMALL) or not k.fits((max(rows, columns), depth)):
        return None
    flip_a, flip_b = c.chance(0.2) and not left, c.chance(0.4)
    a_shape, b_shape = (rows, depth)[:: 1 - 2 * flip_a], (depth, columns)[:: 1 - 2 * flip_b]
    a, left = (
        (left.name, left) if left else need_region(k, Want(a_shape, dtype, k.scope(0.75), limit))
    )
    b, _ = need_region(k, Want(b_shape, dtype, k.scope(1 - k.style.oddness), SMALL))
    options = ", transpose_A=True" * flip_a + ", transpose_B=True" * flip_b
    options += c.pick(
        ["", *(f", policy=T.GemmWarpPolicy.Full{p}" for p in ("Row", "Col"))], (4, 3, 1)
    )

    gain, loop = left.bound * SMALL * depth, k.blocks[-1]
    start = c.weighted({"set": 5, "cleared": 2, "first trip": 1})
    if start == "cleared" or clears:
        tile = k.publish(k.allocate(want, gain))
        options += ", clear_accum=True"
    elif start == "first trip" and loop.var and loop.never_skipped:
        tile = accumulator(k, want, max(level, len(k.blocks) - 2), gain, is_set=False)
        is_outside = tile in loop.exports
        options += f", clear_accum={loop.var.name} == 0" if is_outside else ", clear_accum=True"
    else:
        tile = accumulator(k, want, level, gain)
        if c.chance(0.2):
            rescale(k, tile)
    if k.range_weight and c.chance(0.2):
        k.emit(f"T.wgmma_gemm({a}, {b}, {tile.name}{options})", "T.wait_wgmma(0)")
    else:
        k.emit(f"T.gemm({a}, {b}, {tile.name}{options})")
    return tile


def rescale(k: Kernel, tile: Tile) -> None:
    """Multiplies each row by -1, 0 or 1, which keeps the bound."""
    factors = need(k, Want(tile.shape[:1], F32, "fragment"))
    at = k.indices_over(tile.shape)
    factor = f"T.cast(T.clamp({element(factors, [at[0].name])}, -1.0, 1.0), {tile.dtype})"
    if factors.root != tile.root:
        k.emit(parallel_over(at), *indent([f"{element(tile, [v.name for v in at])} *= {factor}"]))
