import os
import pty
import re
import subprocess

import numpy as np
import pytest

from tests.puzzle.conftest import learner as learner

SOURCE = """\
import tilelang
import tilelang.language as T
SCALE = 2

@T.macro
def bump(total: T.Ref, by):
    total += by

@tilelang.jit
def k(A):
    A: T.Tensor((64, 8), T.float32)
    B = T.empty((64, 8), T.float32)
    with T.Kernel(4, threads=32) as bx:
        row = bx * 16
        first = row
        tx = T.get_thread_binding()
        tile = T.alloc_shared((16, 8), T.float32)
        marks = T.alloc_fragment((4,), T.int32)
        total = T.alloc_var(T.int32)
        unused = A[tx, 1]
        T.copy(A[row, 0], tile)
        for k in T.serial(3):
            bump(total, k + tx)
        for i, j in T.Parallel(16, 8):
            x = tile[i, j]
            if j < 5:
                B[row + i, j] = x * SCALE
        for n in (10, 20):
            marks[n // 10] = -1
        T.sync_threads()
    return B
"""


def answers(transcript):
    """What each command printed, after what came before the first."""
    return [part.split("\n", 1)[1] for part in ("\n" + transcript).split("(tlc) ")]


@pytest.fixture
def debug(command, tmp_path):
    (tmp_path / "k.tl").write_text(SOURCE)
    np.save(tmp_path / "a.npy", np.arange(512, dtype=np.float32).reshape(64, 8))

    def run(script, *words, status=0):
        words = words or ("--in", "A=a.npy")
        done = command("run", "k.tl", "--debug", *words, input=script, status=status)
        return answers(done.stdout)

    return run


def places(said):
    return [re.search(r"k\.tl:(\d+), block (\d+)", each).groups() for each in said]


def test_it_stops_in_the_chosen_block_with_that_blocks_tile(debug):
    said = debug("block 2\nbreak 22\ncontinue\nprint first\nprint tile[1:3, 2:4]\nquit\n")
    assert said[3].startswith("Breakpoint 1: k.tl:22, block 2, threads 0-31\n")
    assert said[4] == "first = 32\n"
    assert said[5].split("\n", 1)[1].split() == ["2", "3", "1:", "266", "267", "2:", "274", "275"]


def test_step_enters_loops_and_macros_and_next_does_not(debug):
    said = debug("b 22; c; d; s; s; s; n; restart; n 9; n; q")
    assert places(said[4:8]) == [("23", "0"), ("7", "0"), ("23", "0"), ("23", "0")]
    assert "k = 1" in said[6] and "k = 2" in said[7]
    assert places(said[9:11]) == [("24", "0"), ("28", "0")]


def test_values_are_shown_by_thread_or_for_one(debug):
    said = debug("b 24; c; p total; thread 5; p total, unused, A[tx, 0] + SCALE; q")
    rows = [line.split(":")[1].split() for line in said[3].splitlines()[1:]]
    assert [int(value) for row in rows for value in row] == [3 + 3 * tx for tx in range(32)]
    assert said[5] == "total = 18\nunused = 41\nA[tx, 0] + SCALE = 42\n"


def test_a_condition_picks_the_iteration(debug):
    said = debug("b 27 if bx == 3 and x == 8 * (row + 9) + 4; c; p i, j; where; q")
    assert "block 3, thread 12, i = 9, j = 4" in said[2]
    assert said[3] == "i = 9\nj = 4\n"
    assert re.findall(r"(?m)^.\s+(\d+) \|", said[4]) == ["24", "26", "27"]


def test_a_watch_names_the_line_and_the_writer(debug):
    said = debug("watch B[35, 2]; c; c; p B[35, 4:6]")
    assert "B[35, 2] was ?, and this line has made it 564\n" in said[2]
    assert "k.tl:27, block 2, thread 26, i = 3, j = 2" in said[2]
    assert "The kernel has ended" in said[3]
    assert said[4].splitlines()[1].split() == ["4:", "568", "?"]


def test_an_unwritten_integer_is_told_from_minus_one_in_every_block(debug):
    said = debug("block 1; b 29; c; p n, marks; c; p n, marks; q")
    assert said[4].splitlines()[::2] == ["n = 10", "  0:  ?  ?  ?  ?"]
    assert said[6].splitlines()[::2] == ["n = 20", "  0:   ?  -1   ?   ?"]


def test_a_block_that_has_passed_runs_again(debug):
    assert places(debug("block 3; n 3; block 1; q")[1:4:2]) == [("14", "3"), ("14", "1")]


def test_the_kernel_ends_by_itself_with_the_results_of_a_plain_run(debug, tmp_path):
    debug("b 27; c; s 3", "--in", "A=a.npy", "--out", "B=b.npy")
    assert np.array_equal(
        np.load(tmp_path / "b.npy")[:, :5], 2 * np.load(tmp_path / "a.npy")[:, :5]
    )


def test_a_fault_leaves_the_values_to_look_at(debug, write_kernel):
    write_kernel("s = T.alloc_shared((32,), T.float32)\nat = t + 1\ns[at] = A[t]\nB[t] = s[t]")
    said = debug("c; thread 31; p at, s[at]; s", "--seed", "0", status=1)
    assert "s[32] is out of range" in said[1] and "k.tl:11, block 0" in said[1]
    assert said[3] == "at = 32\ns[32] is outside the shared float32[32]\n"
    assert "the run is over" in said[4]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("jump", "is no command"),
        ("p x", "has no value here"),
        ("p nothing", "nothing here is named"),
        ("p A[", "is no Python expression"),
        ("p A + 1", "needs one element"),
        ("p A[0, 0, 0]", "too many subscripts"),
        ("p A[0.5]", "must be an integer"),
        ("p A[::0]", "step must be positive"),
        ("p 1 // 0", "divides by zero"),
        ("p 1 << 64", "a shift must be"),
        ("p " + "1+" * 600 + "1", "at most 1000 bytes"),
        ("block 4", "the last is block 3"),
        ("block -1", "say which"),
        ("thread 32", "the last is 31"),
        ("break 99", "no statement at or after"),
        ("break 99999999999999999999", "say where"),
        ("watch bx", "only one element"),
        ("watch B[64, 0]", "outside its buffer"),
        ("delete 3", "has the number 3"),
        ("step 0", "say how many"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_command_is_explained_and_changes_nothing(debug, line, complaint):
    said = debug(f"{line}\nstep\nquit\n")
    assert said[1].startswith("error: ") and complaint in said[1]
    assert places(said[2:3]) == [("15", "0")]


def test_a_script_may_have_comments_and_windows_line_ends(debug):
    assert debug("\ufeffblock 1 # the second\r\n\r\nprint bx\r\nq\r\n")[2] == "bx = 1\n"


@pytest.mark.parametrize("words", [["--device", "sim"], ["--check"], ["--profile"]], ids=str)
def test_options_that_need_another_device_are_refused(debug, words):
    debug("", *words, status=2)


def test_on_a_terminal_an_empty_line_steps_again(tlc, tmp_path):
    (tmp_path / "k.tl").write_text(SOURCE)
    ours, theirs = pty.openpty()
    os.write(ours, b"step\n\nquit\n")
    done = subprocess.run(
        [tlc, "run", "k.tl", "--debug"], cwd=tmp_path, stdin=theirs, capture_output=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert re.findall(rb"k\.tl:(\d+)", done.stdout) == [b"14", b"15", b"16"]


def test_each_role_sees_its_own_copy_of_a_fragment(debug, write_kernel):
    body = """
    f = T.alloc_fragment((32,), T.float32)
    if t < 32:
        T.fill(f, 1)
        T.copy(f, B[0:32])
    else:
        T.fill(f, 2)
        T.copy(f, B[32:64])
    """
    write_kernel(body, threads=64)
    said = debug("b 12; b 15; c; p f[0]; c; p f[0]; q", "--seed", "0")
    assert "threads 0-31" in said[3] and "threads 32-63" in said[5]
    assert (said[4], said[6]) == ("f[0] = 1\n", "f[0] = 2\n")


def test_a_puzzle_is_debugged_at_the_shape_that_failed(learner):
    learner.solve(1, ("first = bx * block_N", "first = bx * block_N + 1"))
    said = learner(1, "--debug", input="locals\nquit\n", status=1)
    shape = re.search(r"wrong at (.*)", said)[1]
    assert f", at {shape}.\nDebugging " in said
    name, value = shape.split()[0].split("=")
    assert re.search(rf"(?m)^  {name} +{value}$", said)


# T.print


@pytest.mark.parametrize("device", ["ref", "sim", pytest.param("cuda", marks=pytest.mark.gpu)])
class TestPrint:
    @pytest.fixture
    def printed(self, command, write_kernel, tmp_path, device):
        def run(body, blocks=1):
            write_kernel(body + "\nB[t] = 0")
            path = tmp_path / "k.tl"
            path.write_text(path.read_text().replace("Kernel(1,", f"Kernel({blocks},"))
            np.save(tmp_path / "a.npy", np.arange(4096, dtype=np.float32))
            words = ("--device", device, "--in", "A=a.npy", "--out", "B=b.npy")
            return command("run", "k.tl", *words).stdout.splitlines()

        return run

    def test_a_line_names_its_iteration_and_element(self, printed):
        lines = printed("for i, j in T.Parallel(2, 3):\n    T.print(A[8 * i + j], msg='100%')")
        assert sorted(lines) == [
            f"block (0, 0, 0) i={i} j={j}: 100% A[{8 * i + j}] = {8 * i + j}"
            for i in range(2)
            for j in range(3)
        ]

    def test_an_element_that_has_changed_since_is_not_named(self, printed):
        body = "s = T.alloc_shared((1,), T.float32)\nfor i in T.Parallel(1):\n"
        body += "    s[i] = 3\n    x = s[i]\n    T.print(x)\n    s[i] = 4\n    T.print(x)"
        assert printed(body) == ["block (0, 0, 0) i=0: s[0] = 3", "block (0, 0, 0) i=0: 3"]

    def test_each_print_has_one_ration_for_the_whole_grid(self, printed):
        body = "for i in T.Parallel(4096):\n    T.print(i, msg='a')\n    T.print(i, msg='b')"
        lines = printed(body, blocks=9)
        assert [sum(f": {name} " in line for line in lines) for name in "ab"] == [64, 64]
        notices = sorted(line for line in lines if line.startswith("..."))
        assert [notice.split()[4] for notice in notices] == ["10", "11"]

    def test_a_condition_reaches_any_iteration(self, printed):
        body = "for i in T.Parallel(4096):\n    if A[i] == 4000:\n        T.print(A[i] + 1)"
        assert printed(body) == ["block (0, 0, 0) i=4000: 4001"]

    def test_a_print_outside_a_parallel_loop_has_no_ration(self, printed):
        assert len(printed("T.print(t)", blocks=4)) == 128


def test_each_launch_has_a_new_ration(command, write_kernel):
    write_kernel("for i in T.Parallel(4096):\n    T.print(i)\n    B[i] = A[i]")
    said = command("run", "k.tl", "--device", "sim", "--bench").stdout
    assert said.count(" i=") == 2 * 64 and said.count("stops after 64 lines") == 2


@pytest.mark.ptxas
def test_ptxas_takes_a_rationed_print(command, write_kernel, tmp_path):
    write_kernel("for i in T.Parallel(4096):\n    T.print(A[i])\n    B[i] = A[i]")
    command("k.tl", "--arch", "sm_80", "-o", "k.ptx")
    subprocess.run(["ptxas", "-arch=sm_80", "k.ptx", "-o", os.devnull], cwd=tmp_path, check=True)
