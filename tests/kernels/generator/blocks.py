"""Blocks of statements, and the loops and branches around them."""

from collections.abc import Callable
from itertools import pairwise

from .dtypes import I32
from .expressions import Site
from .inexact import approximation, nonfinite_extremes
from .kernel import MAX_TENSORS, Block, Kernel, Var, indent
from .outputs import settle
from .packed import packed_product, through_codes
from .positions import flag, named_position, refill
from .ranges import divide
from .relays import can_relay, relay
from .scalar_code import iteration_code, thread_code
from .statements import (
    add_neighbours,
    overwrite,
    poke,
    product,
    result,
    transfer,
    update,
)

Statement = Callable[[Kernel], None]
MAX_NESTING = 3
MAX_TRIPS = 24  # Of nested loops together.


def block(k: Kernel, first: Statement | None = None) -> None:
    c = k.choices
    kinds: dict[Statement, float] = {result: 5, overwrite: 3, update: 3}
    kinds |= {product: 1, thread_code: 1.2, iteration_code: 2, poke: 0.7, transfer: 0.4}
    kinds |= {approximation: 2, nonfinite_extremes: 0.6, add_neighbours: 0.3, refill: 0.3}
    kinds |= {through_codes: 1.2, packed_product: 0.3}
    if len(k.blocks) < MAX_NESTING:
        kinds |= {loop: 3, branch: 1.2, gemm_loop: 0.5, counted_while: 0.3, persistent_loop: 0.6}
        kinds |= {repeated: 0.7, ranged: k.range_weight * 2}
    if can_relay(k):
        kinds[relayed] = k.range_weight * 4
    with c.part():
        if first:
            first(k)
    for slot in range(3):
        with c.part():
            likelihood = k.style.oddness if first else 0.5 if slot else 0.97
            if c.chance(likelihood) and len(k.tensors) < MAX_TENSORS:
                c.weighted(kinds)(k)
    if len(k.blocks) == 1 and not k.blocks[0].tiles:
        result(k)
    settle(k)


def _span(k: Kernel, count: int) -> tuple[str, str, bool]:
    """A loop's start and stop within range(count), and whether 0 is sure to lie between them.

    Most loops run, since a fault in one that does not would go unseen.
    """
    c = k.choices
    if k.indirectly():
        start = named_position(k, (count + 1) // 2) if c.chance(0.2) else "0"
        return start, f"{named_position(k, count)} + {c.pick((1, 0), (6, 1))}", False
    kind = c.weighted({"static": 5, "parameter": 2, "by block": 2})
    if kind == "parameter":
        value = count - c.between(0, count + 1) * c.chance(0.5)
        return "0", k.scalar(value), value > 0
    if kind == "by block":
        outer, least = c.pick(k.vars), c.pick((1, 2, 0), (2, 2, 1))
        return "0", f"T.min({outer.name} * 2 + {least}, {count})", least > 0
    return "0", str(count), True


def uniform_condition(k: Kernel) -> str:
    """The same for all threads."""
    return flag(k) if k.indirectly(2) else str(Site(k, k.vars, k.tiles).condition())


def loop(k: Kernel, first: Statement | None = None) -> None:
    c = k.choices
    counts = [n for n in k.style.trips if n * k.trips <= MAX_TRIPS]
    var = Var(k.name("k"), c.pick(counts) if not c.chance(0.08) and counts else 1)
    *bounds, never_skipped = _span(k, var.count)
    if c.chance(0.25):  # The same body in two loops, which share its tiles.
        bounds.insert(1, f"T.max({bounds[0]}, T.min({bounds[1]}, {c.between(0, 3)}))")
    form = c.weighted({"serial": 2, "Pipelined": 12 if first else 3, "unroll": 0.5})
    is_shifted = k.oddly(0.3)
    counter = k.name("shifted") if is_shifted else var.name
    headers = []
    for start, stop in pairwise(f"{'2 + ' * is_shifted}{bound}" for bound in bounds):
        stages = f", num_stages={c.pick((2, 0, 1, 3, 4), (4, 0.5, 1, 3, 2))}"
        arguments = f"{start}, " * (start != "0") + stop + stages * (form == "Pipelined")
        headers.append(f"for {counter} in T.{form}({arguments}):")
    with k.inside(headers, Block(var, never_skipped)):
        if is_shifted:
            k.emit(f"{var.name} = {counter} - 2")
        if k.oddly(0.15) or k.indirectly(0.15):
            k.blocks[-1].never_skipped = False
            k.emit(f"if {uniform_condition(k)}:", *indent([c.pick(("continue", "break"))]))
        block(k, first)


def repeated(k: Kernel, first: Statement | None = None) -> None:
    """A loop that runs while compiling, so that one iteration uses the same tiles twice."""
    var, step = Var(k.name("k"), 2), k.name("step")
    with k.inside(f"for {step} in (0, 1):", Block(var, never_skipped=True)):
        k.emit(f"{var.name} = T.cast({step}, {I32})")
        block(k, first)


def ranged(k: Kernel, first: Statement | None = None) -> None:
    if k.threads == 1:
        (first or result)(k)
    else:
        divide(k, lambda is_free: block(k, first if is_free else None))


def relayed(k: Kernel) -> None:
    relay(k, lambda _: block(k), k.shape(), k.dtype())


def gemm_loop(k: Kernel) -> None:
    loop(k, product)


def persistent_loop(k: Kernel) -> None:
    c = k.choices
    rows, columns, row, column = c.between(1, 2), c.between(1, 3), k.name("row"), k.name("column")
    var, group = Var(k.name("k"), rows * columns), c.pick((8, 1, 2))
    tiles = f"T.Persistent([{rows}, {columns}], {k.grid[0].count}, bx, group_size={group})"
    with k.inside(f"for {row}, {column} in {tiles}:", Block(var)):
        k.emit(f"{var.name} = {row} * {columns} + {column}")
        block(k, product if c.chance(k.style.gemms) else None)


def counted_while(k: Kernel) -> None:
    counter, var = k.name("count"), Var(k.name("k"), k.choices.between(1, 3))
    k.emit(f"{counter} = T.alloc_var({I32})")
    with k.inside(f"while {counter} < {var.count}:", Block(var, never_skipped=True)):
        k.emit(f"{var.name} = {counter}", f"{counter} += 1")
        block(k)


def branch(k: Kernel, first: Statement | None = None) -> None:
    with k.inside(f"if {uniform_condition(k)}:", Block()):
        if not k.choices.chance(0.1) or first:
            block(k, first)
    if k.choices.chance(0.4):
        # What the second arm sets up outside itself goes ahead of the first.
        lines = k.blocks[-1].lines
        start = max(at for at, line in enumerate(lines) if line.startswith("if "))
        first_arm, lines[start:] = lines[start:], []
        with k.inside("else:", Block()):
            block(k)
            k.blocks[-2].lines.extend(first_arm)
