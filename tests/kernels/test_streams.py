"""Kernels that stream: runs of odd rows, prefetches, merged blocks and queued addends."""

from pathlib import Path

import numpy as np
import pytest

from .launch import assignments, tlc

SOURCE = Path(__file__).with_name("streams.tl")


def ptx(kernel, **define):
    return tlc(SOURCE, "-k", kernel, "--arch", "sm_90a", *assignments("-D", define))


@pytest.mark.parametrize(
    ("M", "define"),
    [
        (70, {}),
        (70, {"M": 70}),
        (5, {}),
        (64, {"M": 64, "rows": 8}),
        (70, {"skip": 16}),
        (70, {"skip": -16}),
        (70, {"skip": 3}),
        (70, {"M": 70, "N": 198, "rows": 24}),
        (70, {"N": 45, "rows": 32, "dtype": "float32"}),
    ],
)
def test_rows_that_are_reduced_pass_through_runs(check, rng, M, define):
    dtype, skip = define.get("dtype", "float16"), define.get("skip", 0)
    x = rng.integers(1, 9, (M, define.get("N", 197))).astype("float32")
    seen = np.pad(x, ((16, 16), (0, 0)))[16 + skip :][:M]
    want = seen / np.maximum(seen.sum(1, keepdims=True), 1)
    check(SOURCE, "shares", {"X": x.astype(dtype)}, {"Y": want.astype(dtype)}, define=define)


@pytest.mark.parametrize("M", [32, 24])
def test_a_loop_goes_along_the_runs_of_each_matrix(check, rng, M):
    x, bias = rng.integers(-99, 99, (3, M, 37), "int16"), rng.integers(-99, 99, 37, "int16")
    want = x + bias + np.arange(M)[:, None]
    check(SOURCE, "shift", {"X": x, "Bias": bias}, {"X": want}, define={"M": M})


@pytest.mark.parametrize("M", [7, 48, 50])
def test_a_last_run_may_be_cut_short(check, rng, M):
    x = rng.integers(-99, 99, (M, 37), "int16")
    check(SOURCE, "twice", {"X": x}, {"Y": 2 * x + np.arange(37)})


def test_rows_may_start_where_threads_are_not_known_to_agree(check, rng):
    x, picks = rng.integers(-99, 99, (70, 37), "int16"), rng.permutation(5).astype("int32")
    want = x + np.argsort(picks).repeat(16)[:70, None]
    check(SOURCE, "picked_rows", {"X": x, "Picks": picks}, {"Y": want})


@pytest.mark.parametrize("kernel", ["shares", "twice"])
def test_whole_runs_have_no_narrow_accesses(kernel):
    code = ptx(kernel, M=4096)
    assert "st.global.v4.b32" in code
    assert "global.b16" not in code


def test_only_a_long_stream_is_prefetched_and_before_the_wait():
    assert "prefetch" not in ptx("shares", M=4096)
    before, after = ptx("shares", M=2**20).split("griddepcontrol.wait")
    assert before.count("prefetch.global.L2") == 2
    assert "prefetch" not in after
    assert "ld.global" not in before


def test_a_transpose_runs_in_the_order_of_its_stores(check, rng):
    plan = tlc(SOURCE, "-k", "transpose", "--emit", "plan", "-D", "M=3200", "-D", "N=2560")
    assert "down strips of 100 rows" in plan
    x = rng.integers(-99, 99, (100, 70), "int16")
    check(SOURCE, "transpose", {"X": x}, {"Y": x.T})


def test_blocks_that_transpose_nothing_keep_their_order():
    plan = tlc(SOURCE, "-k", "copy_by_columns", "--emit", "plan", "-D", "M=3200", "-D", "N=2560")
    assert "one for each tile" in plan
    assert "strips" not in plan


def test_masked_quotients_take_the_short_way():
    assert "fma.rn.f32" in ptx("shares", M=64)


@pytest.mark.parametrize("N", [1000, 20011])
def test_merged_blocks_count_every_element_once(check, rng, N):
    x, counts = rng.integers(30, size=N, dtype="uint8"), np.arange(40, dtype="int32")
    want = counts + np.bincount(x + 8, minlength=40)
    check(SOURCE, "histogram", {"X": x, "Counts": counts}, {"Counts": want}, define={"block": 2})
    assert '"grid": [4224, 1, 1]' in ptx("histogram", N=2**24)


@pytest.mark.parametrize(("K", "flip"), [(64, False), (192, False), (128, True)])
def test_an_epilogues_tile_follows_the_loops(check, rng, K, flip):
    p, v, r = (rng.integers(-4, 4, s).astype("float16") for s in [(1000, K), (K, 64), (1000, 64)])
    want = 2 * p.astype(float) @ v + r
    inputs = {"P": p.T.copy() if flip else p, "V": v, "R": r}
    define = {"M": 1000, "K": K, "flip": flip}
    check(SOURCE, "mixed", inputs, {"Y": want}, define=define)
    code = ptx("mixed", **define)
    assert "ld.global" not in code
    assert "ld.shared" not in code
    assert ("m8n8.x4.trans" in code) == flip
