"""Hand-written schedules: one range of threads passes tiles to another, through barriers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .dtypes import SMALL, DType
from .kernel import WARP, WARPGROUP, Block, Kernel, Shape, Tile, Var, Want, indent, subscript
from .outputs import output, settle
from .tiles import multiplied, need
from .windows import window


def can_relay(k: Kernel) -> bool:
    return len(k.blocks) == 1 and k.vars == k.grid and WARP < k.threads == k.block_threads


@dataclass(frozen=True)
class _Signals:
    """The lines that go around each role's use of a stage."""

    acquire: list[str]
    commit: list[str]
    wait: list[str]
    release: list[str]
    full: str = ""  # The mbarrier on which a load can report.


def _mbarriers(k: Kernel, turn: Var, depth: int, producers: int) -> _Signals:
    full, empty = k.name("full"), k.name("empty")
    k.emit(f"{full} = T.alloc_barrier({[producers] * depth})")
    k.emit(f"{empty} = T.alloc_barrier({[k.threads - producers] * depth})")
    full, empty = (f"{name}[{turn.name} % {depth}]" for name in (full, empty))
    return _Signals(
        [f"T.barrier_wait({empty}, {turn.name} // {depth} + 1)"],
        [f"T.barrier_arrive({full})"],
        [f"T.barrier_wait({full}, {turn.name} // {depth})"],
        [f"T.barrier_arrive({empty})"],
        full,
    )


def _counted_barriers(k: Kernel) -> _Signals:
    """If all wait at them, the compiler still schedules the rest of the kernel."""
    full, empty = (f"T.sync_threads({number}, {k.threads})" for number in (1, 2))
    arrival = k.choices.pick(("sync_threads", "named_barrier_arrive"), (3, 1))
    filled, emptied = (line.replace("sync_threads", arrival) for line in (full, empty))
    return _Signals([], [filled, empty], [full], [emptied])


def _produce(k: Kernel, stage: str, want: Want, signals: _Signals, way: str) -> None:
    if way == "computed":
        want = replace(want, scope=k.scope(0.3))
        with k.deeper():
            tile = (multiplied(k, want) if k.choices.chance(0.7) else None) or need(k, want)
        source = tile.name
    else:
        source = window(k, want.shape, want.dtype, is_output=False, overlaps=True).region
    if way == "bulk":
        k.emit(f"T.tma_copy({source}, {stage}, barrier={signals.full})")
    else:
        k.emit(f"T.{'async_copy' if way in ('async', 'awaited') else 'copy'}({source}, {stage})")
    if way == "awaited":
        k.emit("T.ptx_wait_group(0)")
    if k.choices.chance(0.4) and way not in ("bulk", "async"):
        target = window(k, want.shape, want.dtype, is_output=True, overlaps=False)
        k.emit(f"T.copy({stage}, {target.region})")
    k.emit(*([f"T.cp_async_barrier_noinc({signals.full})"] if way == "async" else signals.commit))


def _show(k: Kernel, tile: Tile) -> None:
    if tile.scope == "shared" and k.choices.chance(0.5):
        target = window(k, tile.shape, tile.dtype, is_output=True, overlaps=False).region
        k.emit(f"T.tma_copy({tile.name}, {target})", "T.tma_store_wait(0, read=False)")
    else:
        output(k, tile)


def relay(k: Kernel, consume: Callable[[Tile], None], shape: Shape, dtype: DType) -> None:
    """`consume` writes further statements, which may use the tile that has just come."""
    c = k.choices
    unit = WARPGROUP if k.threads > WARPGROUP and c.chance(0.7) else WARP
    cut = c.pick(range(unit, k.threads, unit))
    producers, consumers = c.shuffled([range(cut), range(cut, k.threads)])
    # The commonest form has one stage, which the TMA fills, and asks its loop for more.
    is_common = c.chance(0.3)
    turn, depth = (
        Var(k.name("k"), c.between(1, 7)),
        1 if is_common else c.pick((1, 2, 3), (2, 1, 1)),
    )
    ways = {"bulk": 4, "async": 2, "awaited": 1, "plain": 2, "computed": 6}
    way = "bulk" if is_common else c.weighted(ways)
    want = Want(shape, dtype, "shared", min(dtype.largest, 2**14) if way == "computed" else SMALL)
    stages_shape, place = (depth,) * (depth > 1) + shape, [f"{turn.name} % {depth}"] * (depth > 1)
    ring = None
    if c.chance(0.4) and way == "computed":  # The stages are in a tensor.
        storage = k.scratch((*(var.count for var in k.grid), *stages_shape), dtype)
        place = [*(var.name for var in k.grid), *place]
    else:
        ring = k.allocate(replace(want, shape=stages_shape), want.limit)
        storage = ring.name
    stage = subscript(storage, place + [":"] * len(shape))
    is_counted = c.chance(0.5) and way not in ("bulk", "async") and k.threads % WARP == 0
    signals = _counted_barriers(k) if is_counted else _mbarriers(k, turn, depth, len(producers))

    def producer() -> None:
        k.emit(*signals.acquire)
        _produce(k, stage, want, signals, way)

    def consumer() -> None:
        k.emit(*signals.wait)
        tile = ring
        if c.chance(0.5) or depth > 1 or not tile:
            tile = k.allocate(replace(want, scope=k.scope()), want.limit)
            k.emit(f"T.copy({stage}, {tile.name})")
        k.publish(tile)
        if not c.chance(0.3):
            _show(k, tile)
        consume(tile)
        k.emit(*signals.release)

    stages = c.between(2, 4) if is_common else c.pick((0, 2), (3, 1))
    turns = (
        f"T.Pipelined({turn.count}, num_stages={stages})" if stages else f"T.serial({turn.count})"
    )
    loop = f"for {turn.name} in {turns}:"
    shares_loop, lines = c.chance(0.3) or is_common, []
    for threads, write in c.shuffled([(producers, producer), (consumers, consumer)]):
        role, body = Block(threads=threads), Block(turn, never_skipped=True)
        with c.part(), k.apart(role, is_sealed=True):
            with k.apart(body, is_sealed=False):
                write()
            k.emit(loop, *indent(body.lines))
            settle(k)
        header = f"if {threads.start} <= {k.block_thread_index} < {threads.stop}:"
        lines.append((header, role.lines, body.lines))
    # What a role does outside its loop has to stay with it.
    if shares_loop and all(len(whole) == 1 + len(body) for _, whole, body in lines):
        k.emit(loop, *indent([each for top, _, body in lines for each in (top, *indent(body))]))
    else:
        for header, whole, _ in lines:
            k.emit(header, *indent(whole))
