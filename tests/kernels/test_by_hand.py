"""Hand-written schedules give right results, run as written, and have their mistakes explained."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from .launch import ROOT, TLC, TlcError, assignments, tlc

SOURCE = Path(__file__).with_name("by_hand.tl")
GUIDE = ROOT / "examples/schedules.tl"


def edited(tmp_path, path, old, new):
    text = path.read_text()
    assert old in text
    (tmp_path / path.name).write_text(text.replace(old, new))
    return tmp_path / path.name


def small(rng, *shape, dtype="float16"):
    return rng.integers(-2, 3, shape).astype(dtype)


@pytest.mark.parametrize("kernel", ["plain", "with_roles", "persistent"])
def test_the_guides_gemms(check, rng, device, tmp_path, kernel):
    source = GUIDE
    if device.arch == "sm_80":  # It has less shared memory.
        source = edited(tmp_path, GUIDE, "128, 256, 64", "128, 128, 64")
    a, b = small(rng, 136, 264), small(rng, 264, 264)
    define = {"workers": 3} if kernel == "persistent" else {}
    check(source, kernel, {"A": a, "B": b}, {"C": a.astype(float) @ b}, define=define)


def test_the_guide_quotes_its_example():
    example = " ".join(GUIDE.read_text().split())
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/schedules.md").read_text(), re.DOTALL)
    assert len(blocks) > 3
    assert [block for block in blocks if " ".join(block.split()) not in example] == []


@pytest.mark.parametrize("spelling", ["calls", "offsets", "scope"])
def test_a_gather_that_arrives_by_itself(check, rng, spelling):
    x, w, rows = small(rng, 100, 64), small(rng, 64, 64), rng.integers(0, 16, (4, 64), "int32")
    want = (x[rows] * (rows != 7)[..., None]).sum(0, dtype=float) @ w
    inputs = {"X": x, "Rows": rows, "W": w}
    check(SOURCE, "gathered", inputs, {"Y": want}, define={"spelling": spelling})


def test_loading_ahead(check, rng):
    x = small(rng, 4, 512, dtype="float32")
    check(SOURCE, "ahead", {"X": x}, {"Y": x[:, ::-1]})


@pytest.mark.parametrize("dtype, run, size", [("float16", 2, 8), ("int8", 3, 0), ("int4", 32, 16)])
def test_small_copies_are_joined(check, rng, dtype, run, size):
    columns, held = (run, "int8") if dtype == "int4" else (2 * run, dtype)
    x, define = small(rng, 32, columns, dtype=held), {"dtype": dtype, "run": run}
    check(SOURCE, "by_elements", {"X": x}, {"Y": x[::-1]}, define=define)
    code = tlc(SOURCE, "-k", "by_elements", "--arch", "sm_80", *assignments("-D", define))
    sizes = re.findall(r"cp\.async\.c.*\], (\d+)", code)
    assert set(sizes) == ({str(size)} if size else set())


@pytest.mark.parametrize("start", [32, 5])
def test_a_bulk_copy_from_the_middle_of_a_byte(check, rng, start):
    x = rng.integers(-8, 8, (8, 128))
    packed = (x[:, 0::2] & 15 | x[:, 1::2] << 4).astype("int8")
    inputs = {"X": packed, "Start": np.array([start], "int32")}
    check(SOURCE, "codes_from_any_column", inputs, {"Y": x[:, start : start + 64]})


@pytest.mark.parametrize("lanes, safe", [(1, 0), (1, 9), (2, 0)])
def test_a_run_past_the_end_of_a_row_is_outside(check, rng, lanes, safe):
    x = rng.integers(1, 9, (4, 10 * lanes), "int16")
    seen = np.pad(x, ((0, 0), (0, 6 * lanes)), constant_values=safe) * (np.c_[:4] != 1)
    rows, columns = np.indices((4, 10))
    expected = {"Seen": seen, "Y": np.where(columns % 2, columns - 1, rows)}
    inputs = {"X": x, "Y": np.zeros((4, 10), "int32")}
    define = {"dtype": "int16x2" if lanes == 2 else "int16", "safe": safe}
    check(SOURCE, "runs_past_the_edge", inputs, expected, define=define)


@pytest.mark.parametrize("start", [8, 5, 150])
def test_roles_in_one_loop_from_any_column(check, rng, start):
    x = small(rng, 64, 256, dtype="float32")
    want = np.pad(x, ((0, 0), (0, 128)))[:, start : start + 128].reshape(64, 4, 32).sum(1)
    check(SOURCE, "in_one_loop", {"X": x, "Start": np.int32([start])}, {"Y": want})


def test_barriers_with_computed_numbers(check, rng):
    x = small(rng, 3, 64, dtype="int32")
    check(SOURCE, "in_turns", {"X": x}, {"Y": 3 ** np.arange(5, -1, -1) @ x.reshape(6, 32)})


# With 4 columns the second product is no wgmma, and so is no group for the first wait to leave.
@pytest.mark.parametrize(("stages", "columns"), [(0, 64), (2, 64), (0, 4)])
def test_two_products_in_flight(check, rng, stages, columns):
    a, b = small(rng, 64, 128), small(rng, 128, columns)
    left, right = a[:, :64].astype(float), a[:, 64:].astype(float)
    want = {"Y": left @ left.T - right @ right.T, "Z": a.astype(float) @ b}
    define = {"stages": stages, "columns": columns}
    check(SOURCE, "two_products", {"A": a, "B": b}, want, define=define)


@pytest.mark.parametrize("width", [32, 30])
def test_stores_by_each_warp(check, rng, width):
    x = small(rng, 3, 64, 32, dtype="float32")
    want = (x + np.arange(3)[:, None, None])[..., :width]
    check(SOURCE, "stored_by_warps", {"X": x}, {"Y": want}, define={"width": width})


def test_plain_barriers_in_every_arm_meet(check, rng):
    x = small(rng, 2, 64, dtype="int32")
    check(SOURCE, "met_in_arms", {"X": x}, {"Y": x[::-1]})


def test_ranges_within_a_role_keep_their_order(check, rng):
    x = small(rng, 2, 256, dtype="int32")
    check(SOURCE, "in_order_within_a_role", {"X": x}, {"Y": 9 * x[0] + 5})


@pytest.mark.parametrize(("stages", "tally"), [(1, False), (2, False), (3, False), (3, True)])
def test_a_ring_of_one_stage_in_a_pipelined_loop(check, rng, stages, tally):
    a, b = small(rng, 64, 448), small(rng, 448, 64)
    define = {"stages": stages, "tally": tally}
    want = {"C": a.astype(float) @ b + 21 * tally}
    check(SOURCE, "one_stage", {"A": a, "B": b}, want, define=define)
    ptx = tlc(SOURCE, "-k", "one_stage", "--arch", "sm_90a", *assignments("-D", define))
    assert ptx.count("mbarrier.init") == 2 * (1 if tally else stages)


@pytest.mark.parametrize("transposed", [False, True])
def test_accumulators_leave_in_wide_rows(check, rng, transposed):
    a, b = small(rng, 2, 64, 128), small(rng, 3, 128, 64)
    want = np.einsum("rik,nkj->rjni" if transposed else "rik,nkj->rinj", a.astype(float), b)
    define = {"transposed": transposed}
    check(SOURCE, "side_by_side", {"A": a, "B": b}, {"C": want.reshape(2, 64, 192)}, define=define)
    ptx = tlc(SOURCE, "-k", "side_by_side", "--arch", "sm_90a", *assignments("-D", define))
    assert ptx.count("stmatrix.sync.aligned.m8n8.x4" + ".trans" * transposed + ".shared") == 8
    assert set(re.findall(r"st\.global\S*", ptx)) == {"st.global.v4.b32"}


@pytest.mark.ptxas
def test_two_undefined_accumulators_keep_their_gemms_in_flight(tmp_path):
    (tmp_path / "k.ptx").write_text(tlc(SOURCE, "-k", "side_by_side", "--arch", "sm_90a"))
    words = ["ptxas", "-v", "-arch=sm_90a", "k.ptx", "-o", "k.cubin"]
    report = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "registers" in report
    assert "serialized" not in report


@pytest.mark.parametrize("spelling", ["pairs", "annotation"])
def test_masked_copies_stay_asynchronous(check, rng, spelling):
    x = small(rng, 16, 72)
    check(
        SOURCE,
        "padded",
        {"X": x},
        {"Y": np.pad(x, ((0, 0), (0, 24)))},
        define={"spelling": spelling},
    )
    ptx = tlc(SOURCE, "-k", "padded", "--arch", "sm_90a", "-D", f"spelling={spelling}")
    assert "cp.async.c" in ptx
    assert "ld.global" not in ptx


SIZES = {"M": 256, "N": 256, "K": 448}


def schedule_of(path, kernel, **settings):
    """The PTX's instructions that start work or wait for it, each once."""
    ptx = tlc(path, "-k", kernel, "--arch", "sm_90a", *assignments("-D", settings))
    pattern = (
        r"(?:setmaxnreg|\w+\.wait_group|bar\.sync)\S* \d+|cp\.async\.(?:bulk\.tensor|cg|mbarrier)"
    )
    return {re.sub(r"\.(sync\.aligned|u32)", "", found) for found in re.findall(pattern, ptx)}


def test_the_guides_last_gemm_runs_as_written():
    assert schedule_of(GUIDE, "persistent", **SIZES) == {
        *("setmaxnreg.dec 24", "setmaxnreg.inc 240", "cp.async.bulk.tensor"),
        *("wgmma.wait_group 1", "wgmma.wait_group 0", "bulk.wait_group.read 0"),
        *("bar.sync 0", "bar.sync 1"),
    }


@pytest.mark.parametrize("spelling", ["calls", "offsets", "scope"])
def test_each_spelling_of_a_gather_is_asynchronous(spelling):
    ptx = tlc(SOURCE, "-k", "gathered", "--arch", "sm_90a", "-D", f"spelling={spelling}")
    assert "cp.async.mbarrier" in ptx
    assert not re.search(r"ld\.global\S*\.(v\d|b16)", ptx)
    assert ptx.count("cp.async.cg") >= 4  # The loop over a tile's parts is unrolled.


def test_no_barrier_parts_the_roles_of_one_loop():
    ptx = tlc(SOURCE, "-k", "in_one_loop", "--arch", "sm_90a")
    assert ptx.count("bar.sync") == 1  # After the mbarriers have been initialised.


def test_a_pipelined_loop_keeps_its_producer():
    assert "cp.async.bulk.tensor" in schedule_of(SOURCE, "two_products", stages=2)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("inc_max_nreg(240)", "inc_max_nreg(248)", "they add up to more than the block has"),
        ("dec_max_nreg(24)", "dec_max_nreg(200)", "a thread starts with 168"),
    ],
)
def test_registers_that_would_hang_are_ignored(tmp_path, old, new, reason):
    words = [TLC, edited(tmp_path, GUIDE, old, new), "-k", "with_roles", "--arch", "sm_90a"]
    done = subprocess.run([*words, "--remarks"], capture_output=True, text=True, check=True)
    assert "setmaxnreg" not in done.stdout
    assert f"the counts of registers are ignored: {reason}" in done.stderr


FULL_WAIT, EMPTY_WAIT = "T.barrier_wait(full[k % STAGES], k // STAGES)", "turn // STAGES + 1)"
MISTAKES = {
    "a consumer's parity": (
        *("with_roles", "k // STAGES)", "k // STAGES + 1)"),
        r"T.gemm.*reads a\[0.*T.tma_copy.*counted by full\[0\]",
        r"wait\(full.* <- threads \S+ last waited here, for parity 1; phase 0 of full\[0\]",
    ),
    "a producer's parity": (
        *("with_roles", EMPTY_WAIT, "turn // STAGES)"),
        r"wait\(empty.* <- threads 256-383 are waiting for parity 0, but phase 0 of empty\[0\]",
    ),
    "too large a count": (
        *("with_roles", "[256] * STAGES", "[384] * STAGES"),
        r"wait\(empty.* <- threads 256-383 .* empty\[0\] has 256 of its 384 arrivals",
        r"T.barrier_arrive\(empty.* <- threads 0-255 last arrived at empty\[0\]",
    ),
    "too small a count": (
        *("with_roles", "[256] * STAGES", "[128] * STAGES"),
        r"of empty\[.\] has \d+ of its 128 arrivals",
        r"T.barrier_arrive\(empty.* <- threads .* last arrived",
    ),
    "no wait for a load": (
        *("with_roles", FULL_WAIT, "pass"),
        r"T.gemm.*missing wait.*counted by full\[0\].*without a wait at any mbarrier",
    ),
    "no wait for a stage": (
        *("with_roles", f"T.barrier_wait(empty[stage], {EMPTY_WAIT}", "pass"),
        r"T.tma_copy.*thread 256 .*writes a\[0.*without a wait at any mbarrier",
    ),
    "no arrival": (
        *("with_roles", "T.barrier_arrive(full[stage])", "pass"),
        r"threads 0-255 are waiting for parity 0, but phase 0 of full\[0\] has 0 of its 128",
    ),
    "a stage released under its gemm": (
        *("persistent", "T.wait_wgmma(1)", "T.wait_wgmma(2)"),
        r"T.tma_copy.*writes a\[0.*T.wgmma_gemm.*the read of a\[0",
        r"T.barrier_arrive\(empty.* <- threads 0-255 last arrived at empty\[0\]",
    ),
    "no wait for the last gemm": (
        *("persistent", "T.wait_wgmma(0)", "pass"),
        r"T.copy\(sums, c\) <- missing wait.*\nT.wgmma_gemm.* <- that wgmma starts here",
    ),
    "no wait for a store": (
        *("persistent", "T.tma_store_wait(0)", "pass"),
        r"T.copy\(sums, c\) <- missing wait.*\nT.tma_copy\(c, .* <- the read of c",
    ),
    "a plain arrival": (
        *("gathered", "cp_async_barrier_noinc(", "barrier_arrive("),
        r"T.gemm.*missing wait.*T.ptx_cp_async.*threads 128-255 last arrived at landed\[0\]",
    ),
    "a copy too many in flight": (
        *("ahead", "ptx_wait_group(1)", "ptx_wait_group(2)"),
        r"Y\[k, i\].* <- missing wait.*\nT.async_copy.* <- the write of x\[0",
    ),
    "an operand loaded under its gemm": (
        *("two_products", "T.warpgroup_wait(0)", "pass"),
        r"T.copy.* <- missing wait.*\nT.gemm.* <- the read of",
    ),
    "no turn": (
        *("in_turns", "T.named_barrier_arrive(3, 64)", "pass"),
        r"threads 0-31 are at barrier 3, which has 32 of its 64 threads\n.*32-63 are at barrier 4",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_explained(tmp_path, mistake):
    """Each line of the report is matched with the statement that it points to."""
    kernel, old, new, *patterns = MISTAKES[mistake]
    is_guide = kernel in ("with_roles", "persistent")
    path = edited(tmp_path, GUIDE if is_guide else SOURCE, old, new)
    settings = SIZES | {"workers": 1} if kernel == "persistent" else SIZES if is_guide else {}
    words = [TLC, "run", path, "-k", kernel, "--device", "sim", "--arch", "sm_90a"]
    done = subprocess.run([*words, *assignments("-D", settings)], capture_output=True, text=True)
    source = path.read_text().splitlines()
    report = [
        f"{source[int(number) - 1].strip()} <- {message}"
        for number, message in re.findall(r":(\d+):\d+: (?:error|note): (.*)", done.stderr)
    ]
    assert done.returncode == 1
    assert re.search(".*".join(patterns), "\n".join(report), re.DOTALL), done.stderr


def test_ref_reports_a_deadlock(tmp_path):
    path = edited(tmp_path, SOURCE, "T.mbarrier_arrive(done)", "pass")
    with pytest.raises(TlcError, match="deadlock: .* wait at this mbarrier_wait"):
        tlc("run", path, "-k", "in_one_loop", "--device", "ref")


def test_the_tma_stores_what_cp_async_has_announced(check, rng):
    x = rng.standard_normal((16, 32)).astype("float32")
    check(SOURCE, "copies_then_stores", {"X": x}, {"Y": x})
    assert "cp.async.wait" not in tlc(SOURCE, "-k", "copies_then_stores", "--arch", "sm_90a")


@pytest.mark.parametrize("stride", [0, 1])
def test_a_load_sees_a_store_of_the_tma_that_has_landed(check, rng, stride):
    x = rng.integers(-999, 0, (8, 128), "int32")
    want = np.arange(8)[:, None] + (np.arange(128) + x[0])[::-1]
    check(SOURCE, "reads_what_landed", {"X": x}, {"Y": want}, define={"stride": stride})
    assert "ld.global.nc" not in tlc(SOURCE, "-k", "reads_what_landed", "--arch", "sm_90a")


@pytest.mark.parametrize("way", ["tile", "tensor", "flag", "own_copy"])
def test_no_load_runs_ahead_of_the_wait_for_its_position(check, rng, way):
    x, pages = rng.random((8, 128), "float32"), rng.integers(1, 8, 32, "int32")
    inputs = {"X": x, "Pages": pages}
    check(SOURCE, "awaited_pages", inputs, {"Y": x[pages[:4]]}, define={"way": way})


@pytest.mark.parametrize("place", ["tile", "tensor"])
def test_a_role_sees_what_a_later_one_stores(check, rng, place):
    a = small(rng, 64, 64)
    want = dict.fromkeys("YZ", a.astype(float) @ a)
    check(SOURCE, "read_by_the_role_above", {"A": a}, want, define={"place": place})


def test_roles_that_load_one_tile_go_on_sharing_it(check, rng):
    x = rng.random((2, 4, 128), "float32")
    check(SOURCE, "loaded_by_turns", {"X": x}, {"Y": x[1]})


@pytest.mark.parametrize("branches", [False, True])
@pytest.mark.parametrize("place", ["tile", "tensor"])
def test_a_flag_is_raised_after_earlier_loads_and_gemms(target, tmp_path, rng, place, branches):
    a, define = small(rng, 64, 64), {"place": place, "branches": branches}
    options = ["-k", "flags_after_work", *assignments("-D", define)]
    results = target.run(SOURCE, {"A": a}, ["Y"], tmp_path, options)
    np.testing.assert_array_equal(results["Y"], a.astype(float) @ a)
