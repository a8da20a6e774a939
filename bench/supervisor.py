"""Running rows in a worker process, so that a kernel that faults or hangs loses only its result.

A fault ruins its process's CUDA context, and a hang never returns. So the worker says whose turn it
is before each step; if it dies or falls silent, that contender is struck off and a new worker takes
up the row. Workers are forked, which is quick, but means that this process must never start CUDA.
"""

import contextlib
import gc
import multiprocessing
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import tlc
import torch
from builds import Build, Candidate
from compiled import Compiled
from contest import Contender, Contest, peers_of
from results import Result, contender_name
from rows.row import Row, call
from timing import calibrate

FORK = multiprocessing.get_context("fork")
SLOW_STEP_SECONDS = 180  # Starting up, or a peer's compiler.
LOADS_PER_PROCESS = 4  # Fewer take less time than starting the driver does.


@dataclass
class Plan:
    rows: list[Row]  # Those still to do.
    candidates: dict[str, list[Candidate]]  # By row.
    builds: dict[Candidate, Build]
    device: str
    peers: list[str]
    rounds: int
    hang_seconds: float
    faults_left: int
    machine: dict[str, Any]  # The first worker adds what it measures of the GPU.
    deadline: float  # On the monotonic clock.
    struck_off: dict[str, str] = field(default_factory=dict)  # In the first row, with the reason.

    @property
    def compiling_peers(self) -> list[str]:
        return [peer for peer in self.peers if peer != "torch"]


def all_candidates(plan: Plan) -> list[Candidate]:
    return list(dict.fromkeys(c for row in plan.rows for c in plan.candidates[row.name]))


def load_kernel(build: Build) -> Compiled | str:
    """The kernel, or why there is none."""
    try:
        return build.failure or Compiled(build.ptx)
    except tlc.Error as problem:
        return str(problem)


def run_row(
    plan: Plan, row: Row, kernels: dict[Candidate, Compiled | str], pipe: Connection
) -> Result:
    def announce(contender: Contender | None) -> None:
        limit = plan.hang_seconds if contender and contender.ours else SLOW_STEP_SECONDS
        pipe.send(("step", (contender.name if contender else None, limit)))

    announce(None)
    contest = Contest(row, plan.device, announce)
    failures = contest.result.failures = plan.struck_off
    contest.result.first = plan.candidates[row.name][0].label
    # Peers go first, which leaves none of the checks' own start-up to our steps.
    contenders = list(peers_of(row, plan.peers))
    for c in plan.candidates[row.name]:
        ours = kernels[c]
        if isinstance(ours, str):
            failures[contender_name(c.family, c.label)] = ours
        else:
            facts = plan.builds[c].ptxas
            contenders.append(Contender(c.family, c.label, call(ours.kernel), ours, facts))
    return contest.run([c for c in contenders if c.name not in failures], plan.rounds, plan.machine)


def is_gpu_usable() -> bool:
    """Frees the last row's memory. A capture that failed can leave PyTorch unable to go on."""
    gc.collect()
    try:
        torch.rand(1, device="cuda").item()
        torch.cuda.empty_cache()
    except Exception:
        return False
    return True


def work(plan: Plan, pipe: Connection) -> None:
    on_gpu = plan.device == "cuda"
    if on_gpu:
        # The default stream cannot be captured, and a backward pass uses its forward pass's.
        torch.cuda.set_stream(torch.cuda.Stream())
        if "device" not in plan.machine:
            plan.machine |= calibrate()
            pipe.send(("machine", plan.machine))
    kernels = {each: load_kernel(plan.builds[each]) for each in all_candidates(plan)}
    gc.freeze()  # Spares each row's collection the libraries' objects.
    for row in plan.rows:
        pipe.send(("result", run_row(plan, row, kernels, pipe)))
        plan.struck_off = {}
        if on_gpu and not is_gpu_usable():
            pipe.send(("spent", None))
            return


def work_and_tell(plan: Plan, pipe: Connection) -> None:
    try:
        work(plan, pipe)
    except Exception as problem:
        pipe.send(("fault", f"{type(problem).__name__}: {problem}".splitlines()[0][:400]))
    os._exit(0)  # Tidying up a ruined context may hang.


def follow_worker(plan: Plan, pipe: Connection) -> Iterator[Result]:
    """Yields results until the rows are done or the worker fails, which is noted in the plan."""
    culprit, limit = None, SLOW_STEP_SECONDS
    value: Any
    while plan.rows and time.monotonic() < plan.deadline:
        try:
            kind, value = pipe.recv() if pipe.poll(limit) else ("fault", f"hung for {limit} s")
        except EOFError:
            kind, value = "fault", "crashed the process"
        if kind == "step":
            culprit, limit = value
        elif kind == "machine":
            plan.machine |= value
        elif kind == "spent":
            return
        elif kind == "fault":
            plan.faults_left -= 1
            plan.struck_off[culprit or "the row"] = value
            if not culprit:
                yield Result(plan.rows.pop(0).name, failures=plan.struck_off)
                plan.struck_off = {}
            return
        else:
            plan.rows.pop(0)
            plan.struck_off = {}
            culprit = None
            yield value


def run_rows(plan: Plan) -> Iterator[Result]:
    while plan.rows and plan.faults_left >= 0 and time.monotonic() < plan.deadline:
        ours, theirs = FORK.Pipe(duplex=False)
        worker = FORK.Process(target=work_and_tell, args=(plan, theirs))
        worker.start()
        theirs.close()
        try:
            yield from follow_worker(plan, ours)
        finally:
            worker.kill()
            worker.join(30)
    why = "too many faults" if plan.faults_left < 0 else "out of time"
    for row in plan.rows:
        yield Result(row.name, failures=plan.struck_off | {"the row": f"not run: {why}"})
        plan.struck_off = {}


def warm_share(plan: Plan, candidates: list[Candidate], rows: list[Row]) -> None:
    for candidate in candidates:
        load_kernel(plan.builds[candidate])
    for row in rows:
        # A peer that fails will fail again in its contest, where it is reported.
        with contextlib.suppress(Exception):
            inputs = row.make_inputs(plan.device)
            for peer in peers_of(row, plan.compiling_peers):
                with contextlib.suppress(Exception):
                    peer.prepare(row.s, *inputs)()
    os._exit(0)


def warm_caches(plan: Plan) -> None:
    """Runs the driver's compiler and the peers' on all cores, to fill their caches on disk.

    That takes processes, because threads that load PTX queue for one lock of the driver's.
    """

    def compiles(row: Row) -> bool:
        has = {"compile": "compile" in row.peers, "triton": row.triton, "tilelang": row.tilelang}
        return any(has[peer] for peer in plan.compiling_peers)

    candidates = all_candidates(plan) if plan.device == "cuda" else []
    rows = list(filter(compiles, plan.rows))
    count = min(max(len(rows), len(candidates) // LOADS_PER_PROCESS), os.cpu_count() or 1)
    if count < 2:
        return
    shares = [(plan, candidates[i::count], rows[i::count]) for i in range(count)]
    workers = [FORK.Process(target=warm_share, args=share) for share in shares]
    for worker in workers:
        worker.start()
    end = min(plan.deadline, time.monotonic() + SLOW_STEP_SECONDS)
    for worker in workers:
        worker.join(max(0, end - time.monotonic()))
        worker.kill()
        worker.join(30)
