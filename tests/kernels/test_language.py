"""The language's meaning, on every device. The generator trusts `ref`; these tests do not."""

import math
from pathlib import Path

import numpy as np
import pytest

from .launch import TlcError, tlc

SOURCE = Path(__file__).with_name("language.tl")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NAN, INF = math.nan, math.inf


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_at_their_own_width(check, rng, dtype):
    info = np.iinfo(dtype)
    a, b = rng.integers(info.min, info.max, (2, 200), dtype, endpoint=True)
    b[:100] >>= info.bits - 4
    b[np.isin(b.astype("int64"), (0, -1))] = 3
    ones = [bin(int(x) % 2**info.bits).count("1") for x in a]
    three, five = np.array([3, 5], dtype)
    rows = [a + b, a * b, a // b, a % b, np.fmod(a, b), a >> three, (a << five) ^ ~b]
    rows += [np.maximum(a, b), a - b < a, ones]
    expected = np.stack([np.asarray(row, dtype) for row in rows])
    check(SOURCE, "integers", {"A": a, "B": b}, {"Y": expected}, define={"dtype": dtype})


@pytest.mark.parametrize(
    ("source", "target", "values", "expected"),
    [
        ("float32", "int8", [-3.9, 3.9, 200, -INF, NAN], [-3, 3, 127, -128, 0]),
        ("float16", "uint32", [-1, 2.5, INF, NAN], [0, 2, 2**32 - 1, 0]),
        ("float64", "int64", [1e30, -1e30, NAN], [2**63 - 1, -(2**63), 0]),
        ("float32", "bool", [0, -0.0, 1e-45, NAN], [0, 0, 1, 1]),
        ("int32", "uint8", [-1, 256, 300], [255, 0, 44]),
        ("int32", "float16", [2049, 2051, 65519, 65520], [2048, 2052, 65504, INF]),
        ("int32", "bfloat16", [257, 2**24 + 2**16 + 1], [256, 2**24 + 2**17]),
        ("int64", "float32", [2**60 + 2**36 + 1], [2.0**60 + 2.0**37]),
        ("float64", "float16", [1 + 2**-11 + 2**-40, 2**-25, NAN], [1 + 2**-10, 0, NAN]),
        ("float64", "bfloat16", [1 + 2**-8 + 2**-40, 1 + 2**-8], [1 + 2**-7, 1]),
        (
            "float32",
            "float8_e4m3fn",
            [17, 19, 1e9, -INF, 2**-9, NAN],
            [16, 20, 448, -448, 2**-9, NAN],
        ),
        ("float32", "float8_e5m2", [9, 11, INF, 2**-17, NAN], [8, 12, 57344, 0, NAN]),
    ],
)
def test_casts(check, source, target, values, expected):
    inputs, define = {"X": np.array(values, source)}, {"source": source, "target": target}
    check(SOURCE, "convert", inputs, {"Y": np.array(expected)}, define=define)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 1e-14)])
def test_functions(check, rng, dtype, tolerance):
    given = rng.uniform(-3, 3, 100).astype(dtype)
    x, size = given.astype(float), abs(given.astype(float))
    rows = [np.exp(x), np.exp2(x), np.log(size), np.log2(size), np.log1p(size), size**-0.5]
    rows += [np.tanh(x), np.sin(x), np.cos(x), [*map(math.erf, x)], size**x, 1 / (1 + np.exp(-x))]
    expected = {"Y": np.array(rows)}
    check(SOURCE, "functions", {"X": given}, expected, define={"dtype": dtype}, tolerance=tolerance)


def test_correct_rounding_and_special_values(check, rng):
    a, b = rng.uniform(0, 9, (2, 100)).astype("float32")
    a[:7], b[:7] = [2.5, 3.5, NAN, 1, 1e-40, INF, NAN], [0, 3.5, 1, NAN, 3, INF, NAN]
    with np.errstate(all="ignore"):
        rows = [a / b, np.sqrt(a), a * b + a, np.round(a), np.fmin(a, b), a != b]
    check(SOURCE, "correctly_rounded", {"A": a, "B": b}, {"Y": np.array(rows)})


def test_reductions_skip_nan_unless_told(check, rng):
    x = rng.uniform(-9, -1, (6, 40)).astype("float32")
    x[1, 0] = x[4, 39] = NAN
    check(SOURCE, "row_peaks", {"X": x}, {"Y": np.array([np.nanmax(x, 1), x.max(1)])})


@pytest.mark.parametrize("shift", [-2, 3])
def test_outside_a_tensor_is_zero(check, shift):
    x = np.arange(1, 61, dtype="int32").reshape(5, 12)
    wide = np.pad(x, 3)[:, 3 + shift : 15 + shift]
    rows = [wide[3 + shift : 8 + shift], wide[3:8], np.tile(x[-1, ::-1], (5, 1))]
    check(SOURCE, "edges", {"X": x}, {"Y": np.array(rows)}, args={"shift": shift})


def test_sums_are_taken_in_the_result_dtype(check, rng):
    x = rng.integers(-128, 128, (3, 21, 10), "int8")
    expected = {"Y": 1000 + x.sum(1), "Z": x[:, ::-1].cumsum(1)[:, ::-1]}
    check(SOURCE, "reduce_middle", {"X": x}, expected)


@pytest.mark.parametrize("shape", [(64, 32, 64), (5, 9, 3)], ids=str)
@pytest.mark.parametrize(
    ("dtype", "result"),
    [("float16", "float16"), ("float32", "float32"), ("float64", "float64"), ("int8", "int32")],
)
def test_transposed_gemm(check, rng, dtype, result, shape):
    m, n, k = shape
    a, b = rng.integers(-4, 5, (k, m)), rng.integers(-4, 5, (n, k))
    inputs, define = (
        {"A": a.astype(dtype), "B": b.astype(dtype)},
        {"dtype": dtype, "result": result},
    )
    check(SOURCE, "product", inputs, {"C": 2 + a.T @ b.T}, define=define)


def test_loops_that_differ_by_thread(check):
    def steps(x):
        if x == 1:
            return 0
        return 1 + (steps(x // 2) if x % 2 == 0 else 0 if x > 500 else steps(3 * x + 1))

    x = np.arange(1, 71, dtype="int32")
    check(SOURCE, "collatz", {"X": x}, {"Steps": np.array([steps(int(each)) for each in x])})


def test_shuffles(check, rng):
    x, t = rng.integers(-99, 99, 64, "int32"), np.arange(64)
    sources = [t ^ 5, t - 3 * (t % 8 >= 3), t + 3 * (t % 16 < 13), t // 8 * 8 + 1]
    rows = [*x[np.array(sources)], x.reshape(2, 32).sum(1).repeat(32)]
    check(SOURCE, "shuffles", {"X": x}, {"Y": np.array(rows)})


def test_blocks_meet_at_a_grid_barrier(check, rng):
    x = rng.integers(-99, 99, (2, 50), "int32")
    check(SOURCE, "centre", {"X": x, "Total": np.zeros(1, "int32")}, {"Y": 100 * x - x.sum()})


def test_a_grid_barrier_compiled_by_release_0_1_still_runs(target, rng, tmp_path):
    x, ptx = rng.integers(-99, 99, (2, 50), "int32"), SOURCE.parents[1] / "released/centre.ptx"
    results = target.run(ptx, {"X": x, "Total": np.zeros(1, "int32")}, ["Y"], tmp_path)
    np.testing.assert_array_equal(results["Y"], 100 * x - x.sum())


def test_a_grid_barrier_keeps_nothing_in_its_module():
    assert "\n.global" not in tlc(SOURCE, "-kcentre", "--arch=sm_80").replace(".visible ", "")


def test_launches_share_scratch(check, rng):
    x = rng.standard_normal(150).astype("float32")
    check(SOURCE, "two_launches", {"X": x}, {"Y": x[::-1].view("uint32")})


@pytest.mark.parametrize("rows", [0, 3, 4])
def test_an_extent_is_read_from_a_size_that_is_computed_from_it(check, rows):
    inputs = {"Starts": np.arange(rows + 1, dtype="int32") ** 2, "Quads": np.zeros(18, "int32")}
    expected = np.stack([np.diff(inputs["Starts"]), np.full(rows, 5)], 1).ravel()
    check(SOURCE, "lengths", inputs, {"Lengths": expected})


def test_a_size_that_no_extent_gives_is_refused(check):
    inputs = {"Starts": np.zeros(2, "int32"), "Quads": np.zeros(19, "int32")}
    with pytest.raises(TlcError, match=r"Quads has shape \(19,\), but the kernel takes \(18,\)"):
        check(SOURCE, "lengths", inputs, {})


def test_a_negated_half_of_an_int64_shifts_down(check, rng):
    halves, base = rng.integers(-(2**31), 2**31, (32, 2), "int32"), np.arange(32, dtype="int32")
    halves[:4] = [[0, 1], [1, 0], [-(2**31), 2**31 - 1], [2**31 - 1, -1]]
    low, high = halves.T
    expected = np.stack([(-low >> 3) + base, -high // 2 + 1, -low >> base, base - (-high < 0)])
    inputs = {"X": halves.view("int64").ravel(), "Base": base}
    check(SOURCE, "shifts_of_negations", inputs, {"Y": expected})


def test_warp_positions(check):
    t = np.arange(64)
    expected = np.stack([t // size * 100 + t % size for size in (32, 16)])
    check(SOURCE, "warp_positions", {"Y": np.zeros((2, 64), "int32")}, {"Y": expected})


def test_a_static_choice_promotes_the_arm_that_it_takes(check):
    inputs = {"X": np.uint8([255]), "Count": np.int32([7])}
    check(SOURCE, "static_choices", inputs, {"Y": np.int32([65025, 65025, 1, 65025, 7])})


@pytest.mark.parametrize("name", ["log", "log2", "log1p", "sin", "cos", "erf"])
def test_float32_functions_are_within_three_ulp_everywhere(device, rng, tmp_path, name):
    near_quarter_turns = [*np.arange(1, 200) * np.pi / 2, 7.729179e28, 1.5230803e20]
    edges = [0, -0.0, 1, -1, INF, -INF, NAN, 1e-45, -1e-45, 3.4028235e38, *near_quarter_turns]
    anywhere = rng.integers(0, 1 << 32, 20_000, "uint32").view("float32")
    x = np.concatenate([anywhere, np.float32([*rng.uniform(-5, 5, 10_000), *edges])])
    got = device.run(SOURCE, {"X": x}, ["Y"], tmp_path, ["-k", "one_function", f"-Dname={name}"])[
        "Y"
    ]
    with np.errstate(all="ignore"):
        exact = (np.vectorize(math.erf) if name == "erf" else getattr(np, name))(x.astype(float))
    is_special = ~np.isfinite(exact) | (exact == 0)
    np.testing.assert_array_equal(got[is_special], exact[is_special])
    np.testing.assert_array_equal(np.signbit(got[exact == 0]), np.signbit(exact[exact == 0]))
    got, exact = got[~is_special], exact[~is_special]
    assert (abs(got - exact) <= 3 * np.spacing(abs(exact).astype("float32")).astype(float)).all()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_narrow_arithmetic_that_is_widened_is_exact(check, rng, dtype):
    narrow = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 64), dtype, endpoint=True)
    a, b = narrow.astype("int64")
    wrapped, four = narrow[0] * narrow[1], np.array(4, dtype)
    rows = [a * b, (a + b) // 2, a - b, -a, (a + b) >> 1, a * b * a, a * b]
    rows += [wrapped, wrapped, (narrow[0] << four) >> four]
    inputs = {"A": narrow[0], "B": narrow[1]}
    check(SOURCE, "widened", inputs, {"Y": np.stack(rows)}, define={"dtype": dtype})


@pytest.mark.parametrize(
    ("dtype", "mask"),
    [("uint8", 0x6400), ("uint8", -2), ("int8", 0x80), ("int8", 0x8000), ("int32", 1 << 40)],
)
def test_mask_that_does_not_fit_widens(check, rng, dtype, mask):
    given = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 64, dtype, endpoint=True)
    a = given.astype("int64")
    expected = {"Y": np.stack([a & mask, a | mask, a ^ mask])}
    check(SOURCE, "masked", {"A": given}, expected, define={"dtype": dtype, "mask": mask})


def test_bytes_put_together(check):
    inputs = {"Q": np.array([12, 200], "uint8")}
    check(SOURCE, "assembled", inputs, {"Y": [200 * 256 + 12, 4096, 1024 + 12]})


def test_and_and_or_give_an_operand(check):
    a, b = [0, 2, -5, 9], [0.5, 1.5, 2.5, 0]
    rows = [(x or 7, x and y, (x > 0 and y) or -1, 1 if x and y else 2) for x, y in zip(a, b)]
    inputs = {"A": np.array(a, "int32"), "B": np.array(b, "float32")}
    check(SOURCE, "operands", inputs, {"Y": np.transpose(rows)})


def test_indices_from_the_end(check):
    x, tx, zeros = np.arange(1, 51, dtype="int32"), np.arange(32), np.zeros(32)
    rows = [x[-1 - tx], x[-1 - tx // 2], zeros, zeros, x[1:33], x[-32:]]
    check(SOURCE, "from_the_end", {"X": x}, {"Y": np.stack(rows)})


def test_tfloat32_keeps_ten_bits(check):
    ulp, quiet = 2.0**-10, np.array(0x7FFFFFFF, "uint32").view("float32")
    x = [1 + ulp / 4, 1 + ulp / 2, -1 - ulp / 2, 1 + 0.75 * ulp, 3.4028e38, -INF, quiet, 0]
    rounded = [1, 1 + ulp, -1 - ulp, 1 + ulp, INF, -INF, NAN, 0]
    check(SOURCE, "tensor_floats", {"X": np.array(x, "float32")}, {"Y": np.tile(rounded, (4, 1))})


def test_rounding_an_integer_is_exact(check):
    x = np.array([2**53 + 1, -(2**24) - 1, 2**62 + 7, 2**31 - 3])
    check(SOURCE, "whole_numbers", {"X": x}, {"Y": x})


@pytest.mark.parametrize(
    "bounds", [(3, 60, 7), (60, 3, -7), (3, 60, -7), (2**31 - 1, -(2**31), -(2**30)), (5, -1, -1)]
)
def test_run_time_step_of_either_sign(check, bounds):
    trips = range(*bounds)
    expected = {"Y": [len(trips), trips[-1] if trips else 0]}
    check(SOURCE, "stepped", {}, expected, args=dict(zip(("start", "stop", "step"), bounds)))


def test_largest_magnitude_starts_from_zero(check):
    x = np.array([[NAN] * 32, [-3] + [NAN, 2] * 15 + [1]], "float32")
    check(SOURCE, "largest_magnitudes", {"X": x}, {"Y": [0, 3]})


def test_reducer_updates_however_spelt(check, rng):
    x, rows = rng.integers(-99, 99, (4, 32), "int32"), np.array([2, 2, 0, 3], "int32")
    expected = (x - 2).sum(1) + np.bincount(rows, minlength=4) * sum(range(32))
    check(SOURCE, "reducer_spellings", {"X": x, "Row": rows}, {"Y": expected})


def test_a_tile_of_one_row_decides_a_run_time_extent(check, rng):
    x, ends = rng.integers(-99, 99, (6, 2, 8), "int32"), np.array([2, 5], "int32")
    check(SOURCE, "one_row_of_a_slice", {"X": x, "Ends": ends}, {"Y": x[2, 1] + x[2, 0, 3]})


def test_a_reducer_holds_all_updates_so_far(check, rng):
    x = rng.integers(-99, 99, (3, 4, 50), "int32")
    totals = 5 + (x.sum(2) + [0, 7, 0, 0]).cumsum(0)
    check(SOURCE, "running_reducer", {"X": x}, {"First": totals[:, 0], "All": totals})


def test_a_parallel_loop_stops_at_the_end_of_its_fragment(check, rng):
    x = rng.integers(-2, 3, (64, 64)).astype("float16")
    check(SOURCE, "loop_wider_than_its_fragment", {"X": x}, {"Y": 3 * (x @ x)})


def test_a_fragment_grows_to_hold_what_a_parallel_loop_stores(check, rng):
    x = rng.integers(-99, 99, 64, "int32")
    expected = {"Y": 2 * (x + 1), "Head": x[:8] + 1}
    check(SOURCE, "fragment_shorter_than_its_loops", {"X": x}, expected)
