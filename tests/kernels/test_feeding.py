"""The ways in which a product's operands, and what its epilogue reads, get there in time."""

import re
from pathlib import Path

import numpy as np
import pytest

from .launch import assignments, tlc

SOURCE = Path(__file__).with_name("feeding.tl")


def compiled(kernel, *words, **define):
    return tlc(SOURCE, "-k", kernel, "--arch", "sm_90a", *words, *assignments("-D", define))


def plan(**define):
    return compiled("product", "--emit", "plan", **define)


def operands(rng, batch, M, N, K, dtype="float16", **_):
    return (rng.integers(-2, 3, shape).astype(dtype) for shape in [(batch, M, K), (K, N)])


def check_product(check, a, b, want, define):
    settings = {name: define[name] for name in define.keys() - {"batch", "M", "N", "K"}}
    a = a.transpose(0, 2, 1).copy() if define.get("trans_A") else a
    check(SOURCE, "product", {"A": a, "B": b}, {"C": want}, define=settings)


@pytest.mark.parametrize(
    ("define", "axis"),
    [
        ({"batch": 1, "M": 250, "N": 520, "K": 328}, "y"),
        ({"batch": 3, "M": 130, "N": 264, "K": 72, "block_N": 128}, "y"),
        ({"batch": 1, "M": 520, "N": 136, "K": 200, "block_M": 256, "block_N": 128}, "x"),
    ],
)
def test_pairs_share_the_loads_of_rows_that_straddle_lines(check, rng, define, axis):
    assert f"in pairs along {axis}" in plan(**define)
    assert ".multicast::cluster" in compiled("product", **define)
    a, b = operands(rng, **define)
    check_product(check, a, b, a.astype(float) @ b, define)


@pytest.mark.parametrize(
    "change",
    [{"N": 1024, "K": 320}, {"M": 380, "N": 520}, {"edit": "uneven starts"}],
    ids=["rows on lines", "odd extents", "different tiles"],
)
def test_blocks_are_not_paired_for_nothing(change):
    define = {"batch": 1, "M": 250, "N": 1000, "K": 328}
    assert "in pairs" in plan(**define)
    assert "in pairs" not in plan(**define | change)


@pytest.mark.parametrize(
    "define",
    [
        {"batch": 1, "M": 136, "N": 128, "K": 323},
        {"batch": 2, "M": 20, "N": 128, "K": 134},
        {"batch": 1, "M": 131, "N": 128, "K": 136, "trans_A": True},
    ],
)
def test_unaligned_rows_are_loaded_in_chunks(check, rng, define):
    define = define | {"block_N": 128}
    assert "a_chunks is gathered by the producer" in plan(**define)
    a, b = operands(rng, **define)
    check_product(check, a, b, a.astype(float) @ b, define)


@pytest.mark.parametrize("skew", [0, -3, 5])
def test_a_chunk_brings_nothing_of_the_neighbouring_rows(check, rng, skew):
    define = {"batch": 1, "M": 16, "N": 128, "K": 101, "block_N": 128, "skew": skew}
    assert "a_chunks" in plan(**define)
    a, b = operands(rng, **define)
    a[0, 1::2] = np.nan
    padded = np.pad(a.astype(float), [(0, 0), (0, 0), (8, 8)])
    check_product(check, a, b, padded[..., 8 + skew :][..., :101] @ b, define)


def test_no_chunk_reaches_past_the_end_of_a_tensor():
    assert "a_chunks" not in plan(batch=1, M=131, N=128, K=323)


@pytest.mark.parametrize(("N", "K"), [(128, 324), (132, 322)])
def test_rows_that_cp_async_brings_as_fast_are_not_shifted(N, K):
    assert "a_chunks" not in plan(batch=1, M=128, N=N, K=K)


def test_a_float32_product_is_not_realigned_at_the_cost_of_wgmma():
    assert "on wgmma" in plan(batch=1, M=132, N=256, K=67, dtype="float32")


@pytest.mark.parametrize(("edit", "loads"), [("none", 64), ("in place", 64), ("written first", 0)])
def test_an_epilogues_reads_are_made_under_the_gemms(edit, loads):
    define = assignments("-D", {"M": 1024, "N": 1024, "K": 512, "edit": edit})
    ir = tlc("opt", SOURCE, "-k", "with_residual", "--arch", "sm_90a", "--passes", "all", *define)
    in_flight = re.findall(r"wgmma_commit(.*?)wgmma_wait", ir, re.S)
    assert "".join(in_flight).count("@R,") == loads


@pytest.mark.parametrize(
    ("edit", "depth"),
    [
        ("none", 128),
        ("none", 320),
        ("in place", 256),
        ("written first", 128),
        ("no steps at first", 128),
    ],
)
def test_an_epilogue_gets_what_it_would_have_read(check, rng, edit, depth):
    (a,), b = operands(rng, 1, 136, 264, depth)
    r = rng.integers(-9, 10, (136, 264)).astype("float16")
    sums = a.astype(float) @ b
    if edit == "no steps at first":
        sums[:128] = 0
    want = sums + (sums if edit == "written first" else r)
    check(SOURCE, "with_residual", {"A": a, "B": b, "R": r}, {"C": want}, define={"edit": edit})


def stores_under_gemms(kernel, **define):
    words = ["-k", kernel, "--arch", "sm_90a", "--passes", "all", *assignments("-D", define)]
    in_flight = re.findall(r"wgmma_commit(.*?)wgmma_wait", tlc("opt", SOURCE, *words), re.S)
    return "".join(in_flight).count("tma_store")


@pytest.mark.parametrize(
    ("change", "rounds"),
    [({}, 4), ({"K": 128}, 2), ({"block_N": 128, "N": 2560}, 4), ({"M": 1024}, 0)],
    ids=["as registers allow", "one for each step", "all", "one wave"],
)
def test_a_tile_is_stored_under_the_next_ones_gemms(change, rounds):
    define = {"batch": 1, "M": 2048, "N": 4096, "K": 512} | change
    assert stores_under_gemms("product", **define) == rounds


def test_what_an_epilogue_reads_has_the_first_claim_on_registers():
    assert stores_under_gemms("with_residual", M=2048, N=4096, K=512) == 0


@pytest.mark.parametrize(
    "define",
    [
        {"batch": 1, "M": 1100, "N": 4000, "K": 320},
        {"batch": 3, "M": 1200, "N": 1304, "K": 128},
        {"batch": 1, "M": 1536, "N": 3080, "K": 200, "block_N": 128},
    ],
    ids=["ragged", "two steps", "all rounds"],
)
def test_a_tile_that_is_stored_late_is_right(check, rng, define):
    assert stores_under_gemms("product", **define) > 0
    a, b = operands(rng, **define)
    check_product(check, a, b, a.astype("float32") @ b.astype("float32"), define)


def test_a_float32_b_is_read_without_bank_conflicts():
    extents = assignments("-D", {"batch": 1, "M": 128, "N": 256, "K": 32, "dtype": "float32"})
    words = ["-k", "product", "--arch", "sm_90a", "--device", "sim", "--profile", *extents]
    total = next(line for line in tlc("run", SOURCE, *words).splitlines() if "  total" in line)
    wavefronts, conflicts = total.split()[4:6]
    assert (wavefronts, conflicts) == (str(32 * 256 * 4 // 128), "0")


@pytest.mark.parametrize(("batch", "size", "is_box"), [(1, 16, True), (3, 8, True), (1, 12, False)])
def test_whole_rows_of_an_image_are_loaded_as_a_box(check, rng, batch, size, is_box):
    said = compiled("convolution", "--emit", "plan", batch=batch, size=size, channels=64)
    assert ("x is loaded by the producer and the TMA" in said) == is_box
    x = rng.integers(-2, 3, (batch, size, size, 64)).astype("float16")
    w = rng.integers(-2, 3, (9 * 64, 64)).astype("float16")
    padded = np.pad(x.astype(float), [(0, 0), (1, 1), (1, 1), (0, 0)])
    taps = [padded[:, i : i + size, j : j + size] for i in range(3) for j in range(3)]
    want = np.concatenate(taps, axis=-1).reshape(-1, 9 * 64) @ w
    check(SOURCE, "convolution", {"X": x, "W": w}, {"Y": want})


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({}, 6),
        ({"K": 512}, 4),
        ({"block_N": 256}, 4),
        ({"stages": 1}, 1),
        ({"stages": 1, "N": 704, "K": 1024, "block_N": 64}, 3),  # Half of the memory.
    ],
    ids=["streams", "short", "multiplies", "shares its SM", "few blocks"],
)
def test_a_long_loop_that_waits_for_its_loads_gets_more_stages(change, stages):
    define = {"batch": 1, "M": 1536, "N": 2816, "K": 4096, "block_N": 128} | change
    assert set(re.findall(r"(\d+) stages? of", plan(**define))) == {str(stages)}


def test_nothing_waits_between_the_reads_of_an_a_and_its_wgmmas():
    ptx = compiled("product", batch=1, M=128, N=256, K=128, dtype="float32")
    steps = re.findall(r"ld\.shared|mbarrier\.(?:try_wait|arrive)|wgmma\.(?:fence|commit)", ptx)
    from_reads = steps[steps.index("ld.shared") : steps.index("wgmma.commit")]
    assert from_reads == ["ld.shared"] * 16 + ["wgmma.fence"] * 4


def test_no_wait_moves_ahead_of_a_loop_that_the_producer_must_first_get_through(check, rng):
    p, x, v = (rng.integers(-2, 3, s).astype("float16") for s in [(64, 64), (8, 64, 64), (64, 64)])
    want = (p + x.sum(0)).astype(float) @ v
    check(SOURCE, "summed_operand", {"P": p, "X": x, "V": v}, {"Y": want})


def test_a_loop_without_gemms_waits_for_no_stage_that_a_gemm_still_holds(check, rng):
    a, x = (rng.integers(-2, 3, s).astype("float16") for s in [(64, 64), (8, 64, 64)])
    y = a.astype(float) @ a
    check(SOURCE, "sum_beside_product", {"A": a, "X": x}, {"Y": y, "Z": y + x.sum(0)})
