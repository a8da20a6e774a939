"""Each schedule is taken where it should be, and gives the right answer there."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from .launch import ROOT, assignments, tlc

SOURCE = Path(__file__).with_name("schedules.tl")
PRODUCER = "mbarrier.arrive.expect_tx"
TMA_STORE = "global.shared::cta.bulk_group"
IN_FLIGHT = "wgmma.wait_group.sync.aligned 1"


def ptx(kernel, arch="sm_90a", **define):
    return tlc(SOURCE, "-k", kernel, "--arch", arch, *assignments("-D", define))


def integers(rng, *shape):
    return rng.integers(-2, 3, shape).astype("float16")


@pytest.mark.parametrize(
    "define",
    [
        {},
        {"by_loop": True},
        {"rows": 64, "columns": 176, "threads": 128},  # Padded, and written in slabs that overlap.
        {"rows": 192, "columns": 256, "threads": 384},  # Too wide for one wgmma's registers.
        {"rows": 64, "columns": 256, "threads": 512},
    ],
    ids=str,
)
def test_a_result_skips_its_shared_tile(check, rng, define):
    a, b = integers(rng, 200, 296), integers(rng, 296, 520)
    check(SOURCE, "detour", {"A": a, "B": b}, {"C": a.astype(float) @ b}, define=define)
    code = ptx("detour", M=200, N=520, K=296, **define)
    assert all(part in code for part in [PRODUCER, TMA_STORE, '"persistent": true'])
    assert (IN_FLIGHT in code) == (define.get("threads") == 128)  # Else another warpgroup fills in.
    assert '"out"' not in code


def test_an_operand_is_computed_under_the_gemm(check, rng):
    a, b = integers(rng, 300, 232), integers(rng, 232, 136)
    check(SOURCE, "computed_operand", {"A": a, "B": b}, {"C": 2 * a.astype(float) @ b})
    code = ptx("computed_operand", M=300, N=136, K=232)
    assert IN_FLIGHT in code
    assert code.count("bar.sync 1") == 1


@pytest.mark.parametrize("threads", [128, 256, 384])
def test_dependent_gemms_are_skewed_for_any_trip_count(check, rng, threads):
    rows = threads // 2
    x, up, down = integers(rng, 6 * rows - 8, 64), integers(rng, 64, 128), integers(rng, 128, 64)
    is_reached = np.arange(128) // 32 < np.arange(len(x))[:, None] // rows
    y = (np.maximum(x.astype(float) @ up, 0) * is_reached) @ down
    inputs = {"X": x, "Up": up, "Down": down}
    check(SOURCE, "two_layers", inputs, {"Y": y}, define={"threads": threads})
    code = ptx("two_layers", M=len(x), H=128, threads=threads)
    assert code.count("wgmma.commit_group") == 4  # Each gemm also stands once outside the loop.
    assert ("bar.arrive" in code) == (threads > 128)


def test_the_producer_repeats_a_search_for_its_tiles(check, rng):
    x, w, ends = integers(rng, 640, 128), integers(rng, 4, 128, 64), np.int32([128, 128, 320, 512])
    groups = np.searchsorted(ends, np.arange(512), side="right")
    y = np.pad(np.einsum("mk,mkn->mn", x[:512].astype(float), w[groups]), [(0, 128), (0, 0)])
    check(SOURCE, "searched", {"X": x, "W": w, "Ends": ends}, {"Y": y})
    assert "cp.async.cg" not in ptx("searched", M=640, G=4)


def test_quotients_by_one_value_are_correctly_rounded(check, rng):
    def floats(exponents, shape):
        fractions = rng.integers(1 << 23, 1 << 24, shape) * rng.choice([-1, 1], shape)
        return np.ldexp(fractions, exponents - 23).astype("float32")

    # Ordinary rows take the short way. Those that reach the ends of the range must not.
    reach = np.repeat([3, 59, 126], 32)
    x = floats(rng.integers(-reach[:, None], reach[:, None], (96, 1024)), (96, 1024))
    d = floats(rng.integers(-reach, reach), 96)
    d[:3] = np.nextafter(np.float32(2), np.float32(0)), 1, 3
    x[5, ::7], x[6, ::9], d[7], d[8], d[9] = -0.0, np.inf, 0, np.inf, np.nan
    with np.errstate(all="ignore"):
        check(SOURCE, "divide_rows", {"X": x, "D": d}, {"Y": x / d[:, None]})
    assert "fma.rn.f32" in ptx("divide_rows", M=96)


GEMM = {"M": 4096, "N": 4096, "K": 4096}
ATTENTION = {"batch": 4, "heads": 32, "seq": 4096}


@pytest.mark.ptxas
@pytest.mark.parametrize(
    ("example", "arch", "define"),
    [
        ("gemm.tl", "sm_80", GEMM),
        ("gemm.tl", "sm_90a", GEMM),
        ("gemm.tl", "sm_90a", GEMM | {"block_M": 256, "block_N": 176}),
        ("gemm.tl", "sm_90a", GEMM | {"block_M": 192, "threads": 384}),
        ("gemm_gelu.tl", "sm_90a", GEMM),
        ("attention.tl", "sm_90a", ATTENTION | {"dim": 128, "causal": True}),
        ("attention.tl", "sm_90a", ATTENTION | {"dim": 64}),
    ],
    ids=str,
)
def test_ptxas_neither_spills_nor_serialises(tmp_path, example, arch, define):
    file = tmp_path / "kernel.ptx"
    tlc(ROOT / "examples" / example, "--arch", arch, *assignments("-D", define), "-o", file)
    command = ["ptxas", "-v", f"-arch={arch}", file, "-o", tmp_path / "kernel.cubin"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"(\d+) bytes spill stores", report) == ["0"]
    assert "(C75" not in report


@pytest.mark.parametrize("split", [0, 2, 5])
@pytest.mark.parametrize("stages", [(3, 2), (1, 3), (1, 1)], ids=str)
def test_loops_that_reuse_tiles_go_through_one_ring(check, rng, split, stages):
    a, b = integers(rng, 700, 328), integers(rng, 328, 256)
    inputs, define = {"A": a, "B": b}, {"stages": stages}
    expected = {"C": a.astype(float) @ b}
    check(SOURCE, "in_parts", inputs, expected, define=define, args={"split": split})
    code = ptx("in_parts", M=700, K=328, **define)
    assert code.count(PRODUCER) == 3 and code.count("mbarrier.init") == 2 * max(stages)


def test_a_fragment_for_b_is_computed_once_and_under_the_gemm(check, rng):
    a, b = integers(rng, 128, 256), rng.integers(-8, 8, (256, 128)).astype("int8")
    check(SOURCE, "weights_in_a_fragment", {"A": a, "B": b}, {"C": a.astype(float) @ (b >> 1)})
    code = ptx("weights_in_a_fragment")
    assert IN_FLIGHT in code and code.count("st.shared.v4") == 64 * 128 // 256 // 8


@pytest.mark.parametrize("depth", [64, 328, 333])
def test_loads_that_are_written_as_loops_run_ahead(check, rng, depth):
    x, w = integers(rng, 90, depth), integers(rng, depth, 64)
    rows = rng.integers(-1, 90, 128).astype("int32")
    y = (x[rows] * (rows != -1)[:, None]).astype(float) @ w
    check(SOURCE, "gathered", {"X": x, "Rows": rows, "W": w}, {"Y": y})
    code = ptx("gathered", M=90, K=328)
    assert PRODUCER in code and "cp.async.cg" in code and "ld.global.nc.v4" not in code


@pytest.mark.parametrize("way", ["read across", "write across", "direct"])
@pytest.mark.parametrize(
    ("dtype", "side", "threads"), [("float16", 64, 128), ("float32", 32, 64), ("float16", 128, 96)]
)
def test_a_transpose_has_vectors_on_both_sides(check, rng, way, dtype, side, threads):
    a = rng.integers(-999, 999, (136, 200)).astype(dtype)
    define = {"dtype": dtype, "way": way, "side": side, "threads": threads}
    check(SOURCE, "turn", {"A": a}, {"B": a.T}, define=define)
    accesses = re.findall(r"(?:ld|st)\.(?:shared|global)\S*", ptx("turn", M=256, N=256, **define))
    assert accesses and all(re.search(r"\.v[24]\.b32", each) for each in accesses), set(accesses)


@pytest.mark.parametrize(
    ("dtype", "depth"), [("float16", 72), ("float16", 5), ("float32", 12), ("int8", 48)]
)
@pytest.mark.parametrize("steps", [1, 9])
@pytest.mark.parametrize(
    ("a_in", "across"), [("shared", False), ("shared", True), ("fragment", False)]
)
def test_tensor_cores_take_any_depth(check, rng, dtype, depth, steps, a_in, across):
    a, b = (rng.integers(-1, 2, (rows, depth * steps)).astype(dtype) for rows in (64, 72))
    inputs = {"A": a.T.copy(), "B": b.T.copy()} if across else {"A": a, "B": b}
    define = {"dtype": dtype, "depth": depth, "a_in": a_in, "across": across, "K": depth * steps}
    check(SOURCE, "ragged_depth", inputs, {"C": a.astype(float) @ b.T}, define=define)
    assert "mma" in ptx("ragged_depth", **define)


def test_a_depth_that_ends_with_its_tensors_keeps_wgmma_and_the_tma():
    code = ptx("ragged_depth", depth=72, K=72)
    assert code.count("wgmma.mma_async") == 5 and TMA_STORE in code
    assert "wgmma" not in ptx("ragged_depth", depth=72, K=144)


@pytest.mark.parametrize("rows", [32, 10])
def test_a_sliding_window_loads_each_row_once(check, rng, rows):
    x, w = (rng.integers(-9, 9, shape).astype("float32") for shape in [(77, 256), (4, 256)])
    longer = np.pad(x, [(0, 3), (0, 0)])
    want = sum(longer[k : k + 77] * w[k] for k in range(4))
    check(SOURCE, "window", {"X": x, "W": w}, {"Y": want}, define={"rows": rows})
    # A thread's 8 rows of sums take 11 rows of X, and the 4 of W.
    assert ptx("window", L=64).count("ld.global") == 11 + 4


def test_a_gemm_whose_a_is_in_registers_ends_within_its_iteration(check, rng):
    a, b = integers(rng, 64, 64), integers(rng, 192, 64)
    want = a.astype(float) @ b.reshape(3, 64, 64).sum(0)
    check(SOURCE, "steady_operand", {"A": a, "B": b}, {"C": want})
    assert IN_FLIGHT not in ptx("steady_operand")


@pytest.mark.parametrize("a_across", [False, True])
@pytest.mark.parametrize("b_across", [False, True])
def test_wgmma_takes_float32_if_either_operand_has_k_last(check, rng, a_across, b_across):
    a, b = (integers(rng, rows, 96).astype("float32") for rows in (64, 128))
    inputs = {"A": a.T.copy() if a_across else a, "B": b.T.copy() if b_across else b}
    define, product = {"a_across": a_across, "b_across": b_across}, a @ b.T
    check(SOURCE, "wide_operands", inputs, {"C": product - product.max(1)[:, None]}, define=define)
    assert ("wgmma" in ptx("wide_operands", **define)) != (a_across and b_across)


@pytest.mark.parametrize("shape", [(1, 2048), (8, 128), (7, 100)])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_keeps_only_the_totals_of_its_runs_in_shared_memory(check, rng, shape, reverse):
    x, way = rng.integers(-99, 99, shape).astype("int32"), -1 if reverse else 1
    define = {"M": shape[0], "N": shape[1], "reverse": reverse}
    check(SOURCE, "running_sums", {"X": x}, {"Y": x[:, ::way].cumsum(1)[:, ::way]}, define=define)
    assert f'"shared_bytes": {x.nbytes // 4},' in ptx("running_sums", **define)


def test_a_scan_runs_along_the_axis_of_its_source(check, rng):
    x = rng.integers(-99, 99, (4, 64, 1)).astype("int32")
    check(SOURCE, "sums_of_one", {"X": x}, {"Y": x.reshape(1, 4, 64)})


@pytest.mark.parametrize(("depth", "fits"), [(32, True), (64, False)])
def test_a_float32_operand_goes_to_registers_only_if_it_fits(depth, fits):
    assert ("wgmma" in ptx("deep_operands", depth=depth)) == fits


@pytest.mark.parametrize(("rows", "is_limited"), [(16, True), (64, False)])
def test_a_window_limits_its_registers_only_where_it_has_room(rows, is_limited):
    assert (".minnctapersm" in ptx("blur", rows=rows)) == is_limited


@pytest.mark.parametrize(("heads", "stages"), [(64, 2), (1, 1)])
def test_a_tile_that_outlasts_the_loop_has_a_second_stage_if_blocks_take_several(heads, stages):
    define = {"batch": 1, "heads": heads, "seq": 1536, "dim": 64, "block_M": 192, "threads": 384}
    words = [ROOT / "examples/attention.tl", "--arch", "sm_90a", *assignments("-D", define)]
    assert re.search(f"queries is loaded by .*; {stages} stage", tlc(*words, "--emit", "plan"))


def test_second_stages_of_tiles_that_outlast_the_loop_are_used_in_turn(check, rng):
    x, up, down = integers(rng, 140 * 64, 64), integers(rng, 64, 64), integers(rng, 64, 64)
    is_reached = np.arange(64) // 32 < np.arange(len(x))[:, None] // 64
    y = (np.maximum(x.astype(float) @ up, 0) * is_reached) @ down
    inputs = {"X": x, "Up": up, "Down": down}
    check(SOURCE, "two_layers", inputs, {"Y": y}, define={"threads": 128})
    assert '"x", "dtype": "float16", "shape": [2, 64, 64]' in ptx(
        "two_layers", M=len(x), H=64, threads=128
    )


@pytest.mark.parametrize("where", ["before", "head", "middle"])
@pytest.mark.parametrize(("first", "threads"), [(0, 256), (128, 256), (256, 384)])
def test_a_range_of_whole_warpgroups_keeps_the_producer(check, rng, where, first, threads):
    rows = threads // 2
    x, up, down = integers(rng, 9 * rows, 64), integers(rng, 64, 192), integers(rng, 192, 64)
    of_x = np.tile(x.reshape(9, rows, 64)[:, :64].sum(1).repeat(rows, 0), 3)
    y = (x.astype(float) @ up + (up.sum(0) if where == "head" else of_x)) @ down
    define = {"where": where, "first": first, "threads": threads}
    check(SOURCE, "with_a_range", {"X": x, "Up": up, "Down": down}, {"Y": y}, define=define)
    assert PRODUCER in ptx("with_a_range", M=len(x), **define)
