"""A quick run of the generator, and checks of the generator itself."""

import re
import subprocess
import sys
from contextlib import suppress
from itertools import chain, zip_longest

import numpy as np
import pytest

from .generator import trial
from .generator.choices import Choices
from .generator.dtypes import BF16, F16, F32
from .generator.inexact import FUNCTIONS
from .generator.kernel import Kernel, Tolerance
from .generator.packaging import Layout, optional_passes, package
from .generator.programs import generate
from .generator.styles import STYLES
from .launch import ROOT, Device, TlcError, tlc


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_ref(seed, target):
    failure = trial.attempt(seed, target)
    if failure and failure.is_excused:
        pytest.skip("the kernel needs more shared memory than there is")
    assert failure is None, failure.detail


CALLS = """alloc_global sync_grid Persistent im2col StridedTensor view cumsum alloc_reducer
    reduce_absmax alloc_var alloc_local grid vectorized unroll If And Or Not Select clamp copysign
    isnan isinf isfinite floor ceil trunc round truncdiv truncmod popcount clz ieee_mul reinterpret
    atomic_add atomic_max atomic_min atomic_addx2 atomic_addx4 shfl_sync shfl_xor shfl_up shfl_down
    warp_reduce_sum warp_reduce_max warp_reduce_min dp4a get_lane_idx get_warp_idx sync_threads
    thread_return device_assert print assume use_swizzle sync_warp reducer_update Layout
    ws cummax reduce_abssum rng_rand syncthreads_count ballot match_any_sync
    alloc_barrier tma_copy tma_store_wait async_copy cp_async_barrier_noinc wgmma_gemm
    named_barrier_arrive"""
PATTERNS = [
    *(rf"T\.{name}\(" for name in [*CALLS.split(), *FUNCTIONS]),
    *("while ", "break", "continue", "lambda ", "def helper", r"T\.Ref", "in enumerate"),
    *(r"threads=\(", "return_prev=True", "acq_rel", "nan_propagate=True", "nan_propagate=False"),
    *("from parts import", "import parts", r"from \.inner", "def outer", "def lazy", "type_of_"),
    *("get_device_capability", "os.environ", "make_swizzled_layout", "use_fast_math", "FAST_MATH"),
    *(r"T\.sync_threads\(\d", r"reducer\d+\[.*\] \+=", r"reducer\d+\[.*\] = T\.max"),
    r"(?s)T\.Kernel.*T\.Kernel",
    r"T\.max\(T\.cast\(T\.cast\(.*float32\) / T\.cast",  # Of a quotient, which may be NaN.
    r"(?m)^( +)for .*Pipelined.*\n(\1 .*\n)*?\1 +for .*Pipelined",
    *(rf"T\.Tensor\(.*T\.{name}\)" for name in ("int4", "uint4", "float4_e2m1fn")),
    r"T\.alloc_shared\(.*T\.float8_e8m0fnu",
    # Ranges of threads, with tile operations and with scalar code.
    r"elif .*get_thread_binding.*:\n.*T\.(copy|Parallel|alloc)",
    r"(?m)^( +)if .*get_thread_binding.*\n(\1 .*\n)*?\1 +T\.gemm",
    r"if \d+ <= tx\d+ < \d+:",
    # A table in each scope gives a copy its position.
    *(rf"T\.copy\(X\d+\[[^]]*\b{scope}\d+\[" for scope in "sfl"),
    r"T\.copy\(X\d+\[[^]]*\bv\d+ \*",
    *(r"T\.Pipelined\(at\d+, at\d+", r"if s\d+\[.*\] != 0:", r"for step\d+ in \(0, 1\)"),
    r"(?s)T\.copy\(\w+, (Y\d+)\[.*T\.copy\(\1\[",
    r"(?s)T\.atomic_add\((Y\d+)\[.*T\.copy\(\1\[",
]


def packaged(origin):
    return package(generate(Choices(origin))).text


def test_the_first_thousand_seeds_have_every_construct():
    sources = [packaged(seed) for seed in range(1000)]
    assert [p for p in PATTERNS if not any(re.search(p, source) for source in sources)] == []
    skipped = {name for source in sources for name in re.findall(r"--skip-pass (\S+)", source)}
    assert skipped == set(optional_passes()) >= {"find-copies", "start-early"}
    multiplied = {
        dtype
        for source in sources
        for operand in re.findall(r"T\.gemm\((\w+)", source)
        for dtype in re.findall(rf"\b{operand} = T\.alloc.*T\.(\w+)\)", source)
    }
    assert multiplied >= {"float8_e4m3fn", "float8_e5m2", "int8", "uint8", "int4", "uint4"}


def test_every_optional_pass_changes_some_kernel(tmp_path):
    """A pass that changes none is not tested by any number of kernels."""
    seeds = {style: [] for style in STYLES}
    for seed in range(4000):
        seeds[Kernel(Choices(seed)).style].append(seed)
    unreached, source = optional_passes(), tmp_path / "kernel.tl"
    for seed in filter(None, chain(*zip_longest(*seeds.values()))):
        source.write_text(generate(Choices(seed)).source())
        options = ["--passes", f"..{unreached[-1]}", "--diff", ",".join(unreached)]
        with suppress(TlcError):  # Some need more shared memory than there is.
            changes = tlc("opt", source, "--arch", "sm_90a", *options)
            unreached = [name for name in unreached if f"=== {name}\n" not in changes]
        if not unreached:
            break
    assert unreached == []


@pytest.mark.parametrize("dtype", [F32, F16, BF16], ids=str)
def test_a_tolerance_is_counted_in_ulps(dtype):
    ulp = 2 / dtype.exact
    want = np.array([1, 1, 1, np.nan, np.nan, np.inf, np.inf, 1], dtype.carrier)
    got = np.array([1, 1 + ulp, 1 + 2 * ulp, np.nan, 1, np.inf, 9, np.nan], dtype.carrier)
    assert np.flatnonzero(trial._agreement(want, got, dtype, Tolerance())).tolist() == [0, 3, 5]
    assert np.flatnonzero(trial._agreement(want, got, dtype, Tolerance(1))).tolist() == [0, 1, 3, 5]


def test_a_floor_makes_a_tolerance_absolute_near_zero():
    want, got = np.float32([0, 0, 4]), np.float32([2**-23, 2**-22, 4 + 2**-21])
    assert trial._agreement(want, got, F32, Tolerance(1, floor=1)).tolist() == [True, False, True]


def test_a_layout_moves_elements_and_back():
    layout, plain = Layout((2, 4), "lambda a, b: [b // 2, a, b % 2]"), np.arange(8).reshape(2, 4)
    assert layout.pack(plain).ravel().tolist() == [0, 1, 4, 5, 2, 3, 6, 7]
    assert layout.unpack(layout.pack(plain)).tolist() == plain.tolist()


def test_a_tape_replays_its_kernel():
    for seed in range(100):
        choices = Choices(seed)
        assert package(generate(choices)) == package(generate(Choices(choices.tape)))


def test_one_wrong_element_is_noticed():
    class Faulty(Device):
        def run(self, *arguments):
            results = super().run(*arguments)
            last = [*results.values()][-1]
            last.flat[-1] = np.logical_not(last.flat[-1])
            return results

    assert trial.attempt(0, Faulty("ref")).kind == "results differ"


@pytest.mark.parametrize(("limit", "is_excused"), [(1, True), (1 << 30, False)])
def test_a_refusal_is_excused_only_if_the_kernels_own_tiles_are_too_large(limit, is_excused):
    class Cramped(Device):
        def run(self, *arguments):
            raise TlcError(f"error: 9 bytes of shared memory, but sm_80 gives a block {limit};")

    assert trial.attempt(0, Cramped("sim")).is_excused == is_excused


def test_shrinking_keeps_little_but_the_fault(monkeypatch):
    failure = trial.Failure("error: a scan")

    def source(origin):
        return generate(Choices(origin)).source()

    monkeypatch.setattr(trial, "attempt", lambda tape, _: "cumsum" in source(tape) and failure)
    seed = next(s for s in range(999) if "cumsum" in source(s) and source(s).count("\n") > 80)
    small = source(trial.shrink(seed, failure, Device("ref")))
    assert "cumsum" in small
    assert small.count("\n") < 40


def campaign(*options):
    words = [sys.executable, "-m", "tests.kernels.generator", "--jobs=1", "--shrink=0", *options]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_a_campaign_shares_its_seeds_between_targets():
    status, report = campaign("--count=3", "--arch", "sm_80", "sm_90a")
    assert status == 0
    assert "sim-sm_80: 2 agree with ref, 0 refused, 0 fail" in report
    assert "sim-sm_90a: 1 agree with ref, 0 refused, 0 fail" in report


def test_a_kernel_that_takes_too_long_fails():
    status, report = campaign("--first=5", "--count=2", "--timeout=1e-6")
    assert status == 1
    assert re.search(r"no result in .*: seeds 5 6", report)


def test_a_campaign_starts_nothing_after_its_time_limit():
    status, report = campaign("--count=50", "--time-limit=0")
    assert status == 3
    assert "in all: 0 agree with ref, 0 refused, 0 fail" in report
    assert "50 not tried" in report
