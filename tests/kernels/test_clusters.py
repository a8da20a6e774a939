"""Clusters: ranks, their barrier, multicasts and a peer's shared memory."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from .launch import Device, TlcError, tlc

SOURCE = Path(__file__).with_name("clusters.tl")
REF, SIM = Device("ref"), Device("sim", "sm_90a")
KERNELS = re.findall(r"^def (\w+)", SOURCE.read_text(), re.M)


@pytest.fixture(params=[REF, SIM, pytest.param(Device("cuda"), marks=pytest.mark.gpu)], ids=str)
def device(request):
    """Those that have clusters."""
    return request.param


def small(rng, *shape, dtype="float16"):
    return rng.integers(-2, 3, shape).astype(dtype)


@pytest.mark.parametrize("dims", [(2, 3, 1), (1, 2, 2), (4, 2, 2)])
def test_ranks_count_along_x_first(check, dims):
    z, y, x = np.ogrid[:2, :6, :4]
    want = x % dims[0] + dims[0] * (y % dims[1] + dims[1] * (z % dims[2]))
    inputs = {"X": np.full((2, 6, 4), -1, "int32")}
    check(SOURCE, "ranks", inputs, {"X": want}, define={"dims": dims})


def test_a_grid_must_be_whole_clusters(device, tmp_path):
    with pytest.raises(TlcError, match="3 blocks along x, which do not make whole clusters of 2"):
        device.run(SOURCE, {"X": np.zeros((2, 6, 3), "int32")}, [], tmp_path, ["-k", "ranks"])


def test_the_barrier_orders_global_memory(check, rng):
    x = small(rng, 8, 96, dtype="int32")
    want = 2 * x.reshape(2, 4, 96).sum(1).repeat(4, 0)[:, ::-1]
    check(SOURCE, "through_memory", {"X": x}, {"Y": want})


@pytest.mark.parametrize("columns", [64, 31])
def test_tiles_pass_from_block_to_block(check, rng, columns):
    x = small(rng, 8, 16, columns)
    want = x.reshape(2, 4, -1)
    for _ in range(3):
        want = np.roll(want, 1, axis=1) + np.arange(4)[:, None]
    check(SOURCE, "relay", {"X": x}, {"Y": want.reshape(x.shape)}, define={"columns": columns})


def test_a_pair_of_blocks_shares_its_loads(check, rng):
    a, b = small(rng, 256, 256), small(rng, 256, 64)
    check(SOURCE, "paired_product", {"A": a, "B": b}, {"C": a.astype(float) @ b})


# The TMA can take neither rows of 49 elements nor a tile that starts at column 3.
@pytest.mark.parametrize("columns", [48, 49])
@pytest.mark.parametrize("mask", [0b1111, 0b1010, 0b0100])
def test_a_multicast_brings_the_lowest_ranks_tile(check, rng, mask, columns):
    x, starts = small(rng, 8, 8, columns, dtype="float32"), np.array([0, 3, 32], "int32")
    ranks = [rank for rank in range(4) if mask >> rank & 1]
    sources = [block // 4 * 4 + ranks[0] if block % 4 in ranks else block for block in range(8)]
    padded = np.pad(x, [(0, 0), (0, 0), (0, 32)])[sources]
    want = np.stack([padded[:, :, start : start + 32] for start in starts], axis=1)
    check(SOURCE, "broadcast", {"X": x, "Starts": starts}, {"Y": want}, define={"mask": mask})


def test_a_gemm_reads_what_a_peer_has_stored(check, rng):
    a, b = small(rng, 2, 64, 64), small(rng, 2, 64, 64)
    check(SOURCE, "swapped_product", {"A": a, "B": b}, {"C": a.astype(float) @ b[::-1]})


def test_a_plain_kernel_keeps_its_ranks(check, rng):
    a, b = small(rng, 256, 128), small(rng, 128, 256)
    want = a.astype(float) @ b + np.arange(256) // 64 % 2
    check(SOURCE, "plain_product", {"A": a, "B": b}, {"C": want})


def compiled(kernel, *options, arch="sm_90a"):
    return tlc(SOURCE, "-k", kernel, "--arch", arch, *options)


def test_the_planner_leaves_the_blocks_in_place_and_says_so():
    plan = compiled("plain_product", "-Dsize=4096", "--emit", "plan")
    assert "loaded by the producer" in plan and "one for each tile\n" in plan
    assert "this kernel's blocks run as they are launched: they run in clusters" in plan


def test_the_fast_instructions_are_used():
    assert ".multicast::cluster" in compiled("paired_product")
    assert set(re.findall(r"st\.shared::cluster\S*", compiled("relay"))) == {
        "st.shared::cluster.v4.b32"
    }


@pytest.mark.parametrize("kernel, passes_data", [("relay", True), ("paired_product", False)])
def test_an_arrival_has_the_clusters_scope_where_it_may_hand_data_over(kernel, passes_data):
    ptx = compiled(kernel)
    assert ("mbarrier.arrive.release.cluster" in ptx) == passes_data
    assert ("parity.acquire.cluster" in ptx) == passes_data


def test_no_loader_can_overlook_the_clusters():
    ptx = compiled("ranks")
    assert '"version": 2' in ptx and ".reqnctapercluster 2, 3, 1" in ptx
    assert '"version": 1' in compiled("ranks", "-Ddims=1", arch="sm_80")


def test_clusters_are_refused_before_hopper():
    with pytest.raises(TlcError, match="clusters need sm_90 or later, but .* for sm_89"):
        compiled("ranks", arch="sm_89")


@pytest.mark.ptxas
@pytest.mark.parametrize("arch", ["sm_90", "sm_90a"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_ptxas_takes_it(kernel, arch, tmp_path):
    (tmp_path / "k.ptx").write_text(compiled(kernel, arch=arch))
    subprocess.run(["ptxas", "-arch", arch, "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)


def broken(folder, old, new):
    """The source with one change. An `old` that is a comment stands for the statement before it."""
    text = SOURCE.read_text()
    pattern = rf"\S.*  {old}$" if old.startswith("#") else re.escape(old)
    text, count = re.subn(pattern, new, text, flags=re.M)
    assert count == 1
    (folder / "broken.tl").write_text(text)
    return folder / "broken.tl"


@pytest.mark.parametrize(
    "kernel, old, new, says",
    [
        ("through_memory", "# written", "T.cluster_arrive_relaxed()", r"data race: .* X\["),
        ("through_memory", "# written", "pass", "waits at the cluster's barrier, but has not"),
        ("through_memory", "# visible", "pass", r"data race: .* X\["),
        ("through_memory", "# visible", "T.cluster_sync()", "again, with no wait in between"),
        ("relay", "# room", "pass", r"data race: .* inbox\["),
        ("relay", "# delivered", "pass", "data race|undefined value|early exit"),
        ("relay", "# taken", "pass", r"(?s)deadlock.*in rank 0, .*in rank 3, "),
        ("relay", "# last", "pass", r"early exit: .* accesses empty\[0\] of block \d"),
        ("relay", "(rank + 1) % 4", "rank + 1", "names rank 4, in a cluster of 4"),
        ("paired_product", "# free", "pass", "missing wait|data race"),
        ("paired_product", "# loaded", "pass", "missing wait|data race|undefined"),
        ("paired_product", "# end", "pass", "early exit"),
        ("paired_product", "[256, 256]", "[257, 257]", "deadlock"),
        ("paired_product", "[256, 256]", "[128, 128]", "missing wait|data race|deadlock"),
        ("swapped_product", "# swapped", "pass", "data race|undefined value|early exit"),
    ],
)
def test_the_simulator_reports_a_broken_kernel(tmp_path, kernel, old, new, says):
    with pytest.raises(TlcError, match=says) as report:
        tlc("run", broken(tmp_path, old, new), "-k", kernel, *SIM.options)
    assert re.match(r".*broken\.tl:\d+", str(report.value))


@pytest.mark.parametrize(
    "kernel, old, new, says",
    [
        ("through_memory", "# written", "pass", "waits at the cluster's barrier, but has not"),
        ("relay", "# taken", "pass", "deadlock"),
        ("relay", "(rank + 1) % 4", "rank + 1", "names rank 4, in a cluster of 4"),
        ("relay", "(rank + 1) % 4", "4", "dst_block is 4, but the cluster's ranks are 0 to 3"),
        ("relay", "# last", "T.sync_grid()", "cannot wait for its whole grid"),
        ("relay", "remote_barrier=full[0]", "cluster_mask=3", "either cluster_mask, or dst_block"),
        ("paired_product", "=0b11)", "=0b101)", "cluster_mask is 0x5, but the cluster's ranks"),
        ("swapped_product", "2, cluster_dims=2", "3, cluster_dims=2", "whole clusters of 2"),
        ("ranks", "(2, 3, 1)", "(4, 3, 2)", "a cluster has from 1 to 16 blocks"),
    ],
)
def test_ref_or_the_compiler_reports_a_mistake(tmp_path, kernel, old, new, says):
    with pytest.raises(TlcError, match=says):
        tlc("run", broken(tmp_path, old, new), "-k", kernel, *REF.options)


def test_the_simulator_reports_a_peer_that_may_not_have_started(tmp_path):
    ptx = re.sub(r"barrier\.cluster\S*;", "", compiled("swapped_product"), count=2)
    (tmp_path / "k.ptx").write_text(ptx)
    with pytest.raises(TlcError, match="of rank 1, which may not have started"):
        tlc("run", tmp_path / "k.ptx", "--device", "sim")


@pytest.mark.parametrize("start, scope", [(0, "shared"), (6, "local.fragment")])
def test_packed_elements_go_to_a_peer(check, rng, start, scope):
    x = rng.integers(-8, 8, (2, 8, 64))
    packed = (x[..., 0::2] & 15 | x[..., 1::2] << 4).astype("int8")
    define = {"start": start, "scope": scope}
    check(SOURCE, "swapped_codes", {"X": packed}, {"Y": x[::-1, :, 3:35]}, define=define)


def test_a_peer_takes_no_half_bytes():
    with pytest.raises(TlcError, match="this part of 'inbox' must be whole bytes"):
        tlc(SOURCE, "-k", "swapped_codes", "--arch", "sm_90a", "-D", "start=1")


def test_a_multicast_refuses_a_safe_value(tmp_path):
    loop = "        for turn in T.serial(3):\n"
    source = broken(tmp_path, loop, "        T.annotate_safe_value({X: 1})\n" + loop)
    with pytest.raises(TlcError, match="cannot give its safe value"):
        tlc(source, "-k", "broadcast", "--arch", "sm_90a")


def test_a_gemm_is_over_when_its_block_arrives(check, rng):
    a = small(rng, 2, 64, 64)
    total = (a.astype(float) @ a).sum(0)
    check(SOURCE, "swapped_operands", {"A": a}, {"Y": np.stack([total, total])})
