"""Hand-written schedules: one range of threads passes tiles to another, through mbarriers."""

from collections.abc import Callable

from .dtypes import SMALL
from .kernel import WARP, WARPGROUP, Block, Kernel, Tile, Var, Want, indent, subscript
from .outputs import output
from .windows import window


def can_relay(k: Kernel) -> bool:
    return len(k.blocks) == 1 and k.vars == k.grid and WARP < k.threads == k.block_threads


def _produce(k: Kernel, stage: str, want: Want, full: str, way: str) -> None:
    source = window(k, want.shape, want.dtype, is_output=False, overlaps=True).region
    if way == "bulk":
        k.emit(f"T.tma_copy({source}, {stage}, barrier={full})")
    else:
        k.emit(f"T.{'copy' if way == 'plain' else 'async_copy'}({source}, {stage})")
    if way == "awaited":
        k.emit("T.ptx_wait_group(0)")
    k.emit(f"T.{'cp_async_barrier_noinc' if way == 'async' else 'barrier_arrive'}({full})")


def _show(k: Kernel, tile: Tile) -> None:
    if tile.scope == "shared" and k.choices.chance(0.5):
        target = window(k, tile.shape, tile.dtype, is_output=True, overlaps=False).region
        k.emit(f"T.tma_copy({tile.name}, {target})", "T.tma_store_wait(0, read=False)")
    else:
        output(k, tile)


def relay(k: Kernel, consume: Callable[[], None]) -> None:
    """`consume` writes further statements, which may use the tile that has just come."""
    c = k.choices
    unit = WARPGROUP if k.threads > WARPGROUP and c.chance(0.7) else WARP
    cut = c.pick(range(unit, k.threads, unit))
    producers, consumers = c.shuffled([range(cut), range(cut, k.threads)])
    # The commonest form has one stage, which the TMA fills, and asks its loop for more.
    is_common = c.chance(0.3)
    turn, depth = Var(k.name("k"), c.between(1, 7)), 1 if is_common else c.between(1, 3)
    way = "bulk" if is_common else c.weighted({"bulk": 4, "async": 2, "awaited": 1, "plain": 1})
    want = Want(k.shape(), k.dtype(), "shared")
    ring = k.allocate(Want((depth,) * (depth > 1) + want.shape, want.dtype, "shared"), SMALL)
    stage = subscript(ring.name, [f"{turn.name} % {depth}"] * (depth > 1) + [":"] * len(want.shape))
    full, empty = k.name("full"), k.name("empty")
    k.emit(f"{full} = T.alloc_barrier({[len(producers)] * depth})")
    k.emit(f"{empty} = T.alloc_barrier({[len(consumers)] * depth})")
    full, empty = (f"{name}[{turn.name} % {depth}]" for name in (full, empty))

    def producer() -> None:
        k.emit(f"T.barrier_wait({empty}, {turn.name} // {depth} + 1)")
        _produce(k, stage, want, full, way)

    def consumer() -> None:
        k.emit(f"T.barrier_wait({full}, {turn.name} // {depth})")
        tile = ring
        if c.chance(0.7) or depth > 1:
            tile = k.allocate(Want(want.shape, want.dtype, k.scope()), SMALL)
            k.emit(f"T.copy({stage}, {tile.name})")
        _show(k, k.publish(tile))
        consume()
        k.emit(f"T.barrier_arrive({empty})")

    stages = c.between(2, 4) if is_common else c.pick((0, 2), (3, 1))
    turns = (
        f"T.Pipelined({turn.count}, num_stages={stages})" if stages else f"T.serial({turn.count})"
    )
    loop = f"for {turn.name} in {turns}:"
    shares_loop, lines = c.chance(0.3) or is_common, []
    for threads, write in c.shuffled([(producers, producer), (consumers, consumer)]):
        role, body = Block(threads=threads), Block(turn, never_skipped=True)
        with c.part(), k.apart(role, is_sealed=True), k.apart(body, is_sealed=False):
            write()
        header = f"if {threads.start} <= {k.block_thread_index} < {threads.stop}:"
        lines.append((header, role.lines, body.lines))
    # What a role does ahead of its loop has to stay with it.
    if shares_loop and not any(before for _, before, _ in lines):
        k.emit(loop, *indent([each for top, _, body in lines for each in (top, *indent(body))]))
    else:
        for header, before, body_lines in lines:
            k.emit(header, *indent([*before, loop, *indent(body_lines)]))
