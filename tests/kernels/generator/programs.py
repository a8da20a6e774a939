"""Whole kernels: a main statement in its loops and branches, and what comes after it."""

from functools import partial

from .blocks import Statement, block, branch, loop, ranged, repeated
from .choices import Choices
from .dtypes import I32
from .expressions import Site
from .handover import hand_over
from .idioms import IDIOMS
from .kernel import MAX_TENSORS, Kernel, Var, indent
from .outputs import settle
from .statements import attention, product, result
from .windows import window


def generate(choices: Choices) -> Kernel:
    k = Kernel(choices)
    if choices.chance(0.08):
        k.emit(f"T.use_swizzle({choices.pick((2, 1, 3, 8))})")
    with choices.part():
        first = _backbone(k)
    block(k, first)
    with choices.part():
        if choices.chance(0.2) and len(k.tensors) < MAX_TENSORS and k.style.key not in IDIOMS:
            hand_over(k)
            settle(k)
            if choices.chance(0.3):
                block(k)
    with choices.part():
        if choices.chance(0.05):
            _leave_early(k)
    return k


def _backbone(k: Kernel) -> Statement | None:
    """The statement that a kernel is built around, in up to three loops and branches."""
    c = k.choices
    depth = c.pick(range(len(k.style.nesting)), k.style.nesting)
    idiom = IDIOMS.get(k.style.key)
    if depth == 0:
        return idiom
    statement: Statement = idiom or result
    if c.chance(k.style.gemms):
        statement = c.pick((product, attention), (2, 1))
    wrappers = [loop, *(c.pick((loop, branch, repeated), (4, 1, 1)) for _ in range(depth - 1))]
    wrappers += [ranged] * c.chance(k.range_weight / 5)
    for wrapper in c.shuffled(wrappers):
        statement = partial(wrapper, first=statement)
    return statement


def _leave_early(k: Kernel) -> None:
    """Some threads end, and the rest store. Nothing that needs the whole block may follow."""
    thread = Var(k.name("tx"), k.threads)
    site = Site(k, [thread, *k.vars], [])
    target = window(k, (k.threads,), I32, is_output=True, overlaps=False)
    k.emit(f"{thread.name} = {k.thread_index}")
    k.emit(f"if {site.condition()}:", *indent(["T.thread_return()"]))
    k.emit(f"{target.element([thread])} = {site.value(I32)}")
