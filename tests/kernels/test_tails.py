"""The blocks of a partial last wave, and those too large for their registers, are cut up."""

import re
from pathlib import Path

import numpy as np
import pytest

from .launch import assignments, tlc

SOURCE = Path(__file__).with_name("tails.tl")


def tiles(**define):
    """The rows and columns of each launch's accumulator."""
    words = ["-k", "product", "--arch", "sm_90a", "--emit", "plan", *assignments("-D", define)]
    plan = tlc(SOURCE, *words)
    return [(int(m), int(n)) for m, n in re.findall(r"(\d+) by (\d+) by 128 on", plan)]


@pytest.mark.parametrize(
    ("blocks", "want"),
    [
        ((12, 11), [(128, 128)]),
        ((12, 12), [(128, 128), (64, 64)]),
        ((12, 21), [(128, 128)]),
        ((100, 100), [(128, 128)]),
        ((2, 3), [(64, 64)]),
    ],
)
def test_only_a_tail_that_matters_is_cut(blocks, want):
    assert tiles(M=128 * blocks[0], N=128 * blocks[1], K=8192) == want


@pytest.mark.parametrize(
    ("edit", "want"),
    [
        ("add", (64, 64)),
        ("mirror", (256, 64)),
        ("last column", (64, 256)),
        ("diagonal", (256, 256)),
        ("row maximum", (256, 256)),
    ],
)
def test_a_tile_is_cut_only_where_its_work_falls_apart(edit, want):
    assert tiles(M=256, N=256, K=8192, rows=256, columns=256, edit=edit) == [want]


@pytest.mark.parametrize(
    ("edit", "shape"),
    [("none", (200, 300)), ("add", (200, 300)), ("add", (1500, 1444)), ("none", (130, 8600))],
)
def test_a_cut_product_is_right(check, rng, edit, shape):
    a, b = (rng.integers(-9, 9, (rows, 128)).astype("int8") for rows in shape)
    old, scale = rng.integers(-9, 9, shape).astype("int32"), rng.integers(9, size=shape[0])
    want = a.astype(float) @ b.T
    if edit == "add":
        i, j = np.ogrid[: shape[0], : shape[1]]
        want = old + want * scale[:, None] + i % 128 - j % 128
    define = {"M": shape[0], "N": shape[1], "K": 128, "edit": edit}
    assert tiles(**define)[-1] == (64, 64)
    inputs = {"A": a, "B": b, "C": old, "Scale": scale.astype("int32")}
    check(SOURCE, "product", inputs, {"C": want}, define=define)


@pytest.mark.parametrize(
    ("define", "shape"),
    [
        ({}, "16, 256"),
        ({"axis": 0}, "256, 64"),
        ({"rows": 200}, "25, 256"),
        ({"rows": 64}, "64, 256"),
        ({"edit": "mirror"}, "256, 256"),
    ],
    ids=["rows", "columns", "odd", "fits", "mixed"],
)
def test_a_reduced_fragment_is_cut_to_fit_in_registers(define, shape):
    words = ["-k", "products_summed", "--passes", "..cut-blocks", *assignments("-D", define)]
    assert f"@terms: fragment i32[{shape}]" in tlc("opt", SOURCE, "-DN=128", *words)


@pytest.mark.parametrize(("axis", "N"), [(1, 128), (1, 300), (0, 200)])
def test_a_cut_reduction_is_right(check, rng, axis, N):
    x, y = rng.integers(-9, 9, (2, 300, N)).astype("int32")
    want = (x * y).sum(1, keepdims=True) if axis else np.add.reduceat(x * y, [0, 256])
    check(SOURCE, "products_summed", {"X": x, "Y": y}, {"Sums": want}, define={"axis": axis})
