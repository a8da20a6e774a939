"""Each mistake is reported on its own line of the source, in the author's terms."""

import textwrap

import pytest

FRAME = """\
@tilelang.jit
def k(X, N):
    n = T.dynamic("n")
    X: T.Tensor((n, 64), T.float32)
    N: T.Tensor((4,), T.int32)
    with T.Kernel(1) as b:
        s = T.alloc_shared((16, 16), T.float16)
        f = T.alloc_fragment((16, 16), T.float32)
"""
FIRST_LINE = 11

# The mistake is on the last line of each.
ERRORS = [
    ("T.fill(f, valu=1)", "T.fill: there is no parameter 'valu'; did you mean 'value'?"),
    ("T.fill(f)", "T.fill: 'value' is missing"),
    ("T.alloc_local(4, 'flaot32')", "'flaot32' is not a dtype; did you mean 'float32'?"),
    ("total = 1\nN[0] = totl", "'totl' is not defined; did you mean 'total'?"),
    ("N[0] = f.shap", "did you mean 'shape'?"),
    ("N[0] = N[1] / 2", "'/' on run-time integers is ambiguous"),
    ("N[4 / 2] = 1", "an index must be an integer, but is the float 2.0"),
    ("X[0, 0] %= 2", "at run time '%' needs integers, not float32"),
    ("N[0] = N[1] << 32", "int32 cannot be shifted by 32 bits"),
    ("for i, j in T.Parallel(16, 16): f[i, j - 1] = 0", "stores outside the fragment 'f'"),
    ("T.gemm(s, s, f)\nfor i in T.Parallel(32): X[0, i] = f[i, 0] = 1", "stores outside"),
    ("T.gemm(s, s, f)\nfor i in T.Parallel(16):\n    for j in range(17): f[i, j] = 0", "outside"),
    ("f = f * 2", "work on elements, in a T.Parallel loop"),
    ("X[0, 0] = f", "'f' is a whole buffer"),
    ("xs = [1, 2, 3]\nxs[::2] = [0]", "keeps its length of 2, but is given 1"),
    ("xs = [1]\nif N[0]:\n    del xs[:]", "cannot be changed under run-time control flow"),
    ("list(zip('ab', 'a', strict=True))", "the lengths differ"),
    ("list(zip('a', 'ab', strict=True))", "the lengths differ"),
    ("next(g := (next(g) for _ in 'ab'))", "while it is making one"),
    ("z = zip('a')\nif N[0]:\n    list(z)\nelse:\n    list(z)", "make it a list"),
    ("len(zip())", "must be a container, but is an iterator"),
    ("X[0:2, :] = 1", "only if it is one run of 2 to 64 elements; use T.copy or T.fill"),
    ("X[0, :4] = X[1, :2]", "a vector of 2 lanes meets one of 4"),
    ("if X[0, :4] > 0: pass", "a vector is no condition"),
    ("N[0] = N[:2] + 1", "must be a number, but is a run-time vector"),
    ("T.add2(N[:2], N[:4])", "each operand must be a vector of 2 lanes"),
    ("T.extract_lane(N[:2], 2)", "lane 2 is out of range: there are 2"),
    ("T.reinterpret(N[:2], T.int32)", "int32x2 and int32 differ in width"),
    ("T.atomic_addx4(X[0, :2], X[1, 0])", "the destination must be 4 elements of 'X'"),
    ("T.alloc_shared((4, 3), T.int4)", "two int4 share a byte, so the last extent must be even"),
    ("T.reduce_max(f, T.alloc_fragment(16, T.int4))", "int4 has no arithmetic"),
    (
        "T.gemm(q := T.view(s, (32, 32), 'float4_e2m1fn')[:16, :16], q, f)",
        "only Blackwell multiplies",
    ),
    (
        "T.cast(X[0, 0], T.float16, round='rs')",
        "round='rs' and rbits, its random bits, go together",
    ),
    ("T.cast(X[0, 0], T.float16, round='rz')", "round='rz' is reserved"),
    ("T.cast(N[0], T.float16, round='rs', rbits=1)", "not int32 to float16"),
    ("T.copy(X[0:32:2, :16], f)", "slice with a step is not supported"),
    ("T.copy(X[0:32, :16], f)", "'X' (32, 16) does not fit in 'f' (16, 16)"),
    ("T.copy(X[0, :], f)", "do not have the same number of extents other than 1"),
    ("T.copy(N[0], f)", "'N' has too few dimensions to hold 'f' (16, 16)"),
    ("T.gemm(X, s, f)", "A, 'X', is a global tensor"),
    ("T.gemm(s, f, f)", "A is float16 but B is float32"),
    ("T.gemm(s, s, s)", "C, 's', must be a fragment"),
    ("T.gemm(s[8:24, :], s, f)", "leaves 's', whose shape is (16, 16)"),
    ("T.reduce_sum(f, f, dim=2)", "dim is 2, but 'f' has shape (16, 16)"),
    ("T.reshape(f, (8, 8))", "float32 (8, 8) has 256 bytes"),
    ("T.view(X, (N[0], 2))", "must be known before the launch, but depends on 'N[0]'"),
    ("T.atomic_add(f[0, 0], 1)", "atomics work on global and shared memory"),
    ("T.reinterpret(N[0], T.float16)", "int32 and float16 differ in width"),
    ("T.shfl_xor(N[0], 1, 0xFFFFFFFF)", "the mask comes last"),
    ("T.infinity(T.int32)", "int32 has no infinity"),
    ("for i in T.Parallel(4):\n    T.clear(f)", "cannot be inside T.Parallel"),
    ("for i in T.Parallel(4):\n    break", "'break' cannot apply to it"),
    ("for i in T.Parallel(4, 4):\n    N[i] = (1, 2)[i]", "an index into a static sequence"),
    ("for i, j in range(4, 8): pass", "this loop has one variable"),
    ("T.fill(T.alloc_shared((4, 2), T.int32)[:, 2:4], 1)", "this slice leaves"),
    ("if T.alloc_shared(4, T.int32) == 0: pass", "'==' does not apply to a buffer and an int"),
    ("for i, j in T.Parallel(4): pass", "1 value is unpacked into 2 names"),
    ("for i in range(2):\n    N[i] = (1, 2)[i]", "loop over the list itself"),
    ("for i in (1, 2):\n    if N[i]:\n        break", "unrolled at compile time"),
    ("for i in range(2):\n    x = N[i]\nN[0] = x", "'x' is bound inside a run-time loop"),
    ("if N[0]:\n    x = 1\nelse:\n    x = 2\nN[0] = x", "'x' is changed inside a run-time 'if'"),
    ("xs = []\nif N[0]:\n    xs.append(1)", "cannot be changed under run-time control flow"),
    ("if N[0]:\n    return", "use T.thread_return()"),
    ("i = N[0]\nwhile i > 1: N[1] = i // 2", "it would never end"),
    ("i = 8\nwhile i > 1: i = i // 2", "Python would carry 'i'"),
    ("x = (1, 2) if N[0] else (3, 4)", "a condition that chooses a tuple must be known"),
    ("with T.Kernel(1): pass", "a T.Kernel cannot be inside another"),
    ("raise ValueError(f'no {n} for {f.dtype}')", "ValueError: no n for float32"),
    (
        "r = T.alloc_reducer(4, 'int32')\nfor i in T.Parallel(4):\n    r[i] = T.max(r[i], N[i])",
        "'r' can only be updated with its own operation",
    ),
    ("r = T.alloc_reducer(4, 'int32')\nfor i in T.Parallel(4): N[i] = r[i]", "T.finalize_reducer"),
    ("T.call_extern('int32', 'f')", "'f' is not supported: tlc compiles no CUDA source"),
    ("T.call_extern('int32', '__popc', 1, 2)", "'__popc' takes 1 argument, not 2"),
    ("T.rng_rand()", "T.rng_init must come first"),
    ("T.rng_init(0.5)", "the seed must be an integer"),
    ("T.rng_init(1)\nT.rng_rand_float(16)", "bit must be 32 or 64"),
    ("T.ieee_add(s[0, 0], s[0, 1], 'rz')", "float16 can be rounded only to nearest"),
    ("T.ldexp(X[0, 0], X[0, 1])", "the exponent must be an integer"),
    ("T.__ffs(X[0, 0])", "T.__ffs: it needs integers"),
    ("T.atomic_or(X[0, 0], 1)", "it needs integers, not float32"),
    ("T.atomic_load(N[0], 'release')", "a load cannot have the memory order 'release'"),
    ("T.atomic_store(N, 1)", "it needs a single element"),
    ("T.atomic_load(f[0, 0])", "'f' is in registers"),
    ("T.reduce_bitor(f, f[0, :])", "it needs integers, not float32"),
    ("T.warp_reduce_bitand(X[0, 0])", "it needs integers"),
    ("T.transpose(s[:8, :], f[:8, :])", "with its last two extents swapped"),
    ("T.copy(X[0, 0], f)\nT.annotate_safe_value({X: 1})", "before the launch's first use of 'X'"),
    ("for i in T.Parallel(4):\n    T.syncthreads_or(i)", "cannot be inside T.Parallel"),
    ("T.attr(0, 'pragma_import_c', '')", "the key 'pragma_import_c' is not supported"),
    ("T.tvm_thread_allreduce(1, b, True, N[0], b)", "it belongs inside 'with T.attr("),
    (
        (
            "with T.attr(T.comm_reducer(T.max, [0]), 'reduce_scope', 0):\n"
            "    T.tvm_thread_allreduce(1, b, True, N[0], b)"
        ),
        "must be threads' indices",
    ),
    ("T.alloc_tmem((8, 8), 'float32')", "'T.alloc_tmem' is not supported: it is for Blackwell"),
    *[
        (f"x, y = 0, 1\nfor i in {loop}:\n{body}", "Python would carry 'x' into the next iteration")
        for loop in ("range(4)", "T.Parallel(4)")
        for body in (
            "    x += N[i]",
            "    x = x + 1",
            "    N[i] = x\n    x = 5",
            "    x, y = y, x",
            "    N[i] = (x := x + 1)",
            "    N[i] = x\n    if N[0]:\n        x = 1",
            "    N[i] = x\n    if n < 9:\n        N[1] = x\n    else:\n        x = 1",
            "    if n < 9:\n        N[1] = x\n    else:\n        N[2] = x\n        x = 1",
            "    N[i] = x\n    for j in range(2):\n        x = j",
            "    def step():\n        nonlocal x\n        return x\n    x = step() + 1",
        )
    ],
    *[
        (
            f"r = T.alloc_reducer(4, 'int32')\nfor i in T.Parallel(4):\n    {update}",
            "can only be updated with its own operation, as in 'r[i] += x'",
        )
        for update in (
            "r[i] = r[i] * 2 + N[i]",
            "r[i] = N[i] - r[i]",
            "r[i] = r[i] + r[i]",
            "r[i] = r[0] + N[i]",
            "r[i] = r[i] + N[i] * r[i]",
            "r[i] = T.int8(r[i]) + N[i]",
            "old = r[i]; r[i] += 1; r[i] = old + 1",
        )
    ],
    (
        "r = T.alloc_reducer(4, 'int32')\nfor i in T.Parallel(4):\n    r[i] += 1; N[i] = r[i]",
        "reads the reducer 'r' before T.finalize_reducer",
    ),
    ("own = T.alloc_local(4, 'int32')\nT.atomic_add(N, own)", "every thread has its own 'own'"),
    ("T.alloc_barrier([1, 0])", "arrive_count must be from 1 to"),
    ("T.barrier_arrive(s[0, 0])", "'s' is no barrier; make one with T.alloc_barrier"),
    ("T.tma_copy(X[0, 0], s)", "it cannot convert float32 to float16"),
    ("T.tma_copy(N, T.alloc_shared(N.shape, N.dtype))", "a load needs barrier="),
    ("T.set_max_nreg(100, 1)", "a multiple of 8 from 24 to 256"),
    ("T.named_barrier_arrive(16, 64)", "barrier_id must be from 0 to 15"),
    ("T.ptx_cp_async(T.alloc_shared(4, X.dtype)[0], X[0, 0], 3)", "3 elements of float32 are 12"),
    ("with T.ws(): pass", "it needs the number of at least one warpgroup"),
    ("T.async_copy(s, X[0, 0])", "it copies from a tensor to a shared tile"),
    ("T.make_tensor(N[0], 4)", "an address is an int64 or a uint64, not int32"),
    ("T.ldg32(s[0, 0])", "'s' is not in global memory"),
    ("T.stg64(X[0, 0], T.ldg32(X[0, 0]))", "differ in width"),
    ("T.make_tensor(X, 4)", "the address must be a T.ptr"),
    ("T.make_tensor(s.data, 4)", "'s' is not in global memory"),
    ("T.make_tensor_from_addr(0, 4, storage_scope='shared')", "only in global memory"),
    ("T.reduce_sum(T.make_tensor_from_addr(0, 4), T.alloc_shared(1, 'float'), 0)", "copy it to"),
    ("T.alloc_local(4, T.float6_e2m3fn)", "the dtype 'T.float6_e2m3fn' is not supported"),
    ("T.alloc_local(4, 'bfloat16x3')", "the dtype 'bfloat16x3' is not supported"),
    ("T.cast(1, 'int8', sat='no')", "sat must be a bool"),
    ("import torch; torch.zeros(3)", "'torch.zeros' is not supported at compile time"),
    ("open('x')", "Python's 'open' is not supported"),
    ("class Config: pass", "a class or dataclass is not supported"),
    ("global g\nif n: g = 1", "the global 'g' cannot be changed under run-time control flow"),
    ("f.x = 1", "assignment to an attribute is not supported"),
]

WARNINGS = [
    ("T.copy(X[0:8, :16], f)", "the extents of 'X' (8, 16) and 'f' (16, 16) differ"),
    ("T.copy(f, X[0:n, :16])", "the end of the slice of 'X' is ignored"),
    ("for i, j in T.Parallel(32, 8): f[i, j] = 0", "(16, 16); the fragment is made larger"),
    ("T.gemm(s, s, f)\nfor i, j in T.Parallel(32, 8): f[i, j] = 0", "the loop stops at (16, 8)"),
]


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [("error", *case) for case in ERRORS] + [("warning", *case) for case in WARNINGS],
)
def test_message(evaluate, kind, body, message):
    done = evaluate(FRAME + textwrap.indent(body, " " * 8))
    place, _, text = done.stderr.splitlines()[0].partition(f" {kind}: ")
    assert message in text
    assert place.startswith(f"kernel.tl:{FIRST_LINE + body.count(chr(10))}:")
    assert done.returncode == (kind == "error")


def test_name_carried_into_the_other_arm(evaluate):
    body = "x = 0\nfor i in range(4):\n    if N[i]:\n        x = 1\n    else:\n        N[i] = x"
    done = evaluate(FRAME + textwrap.indent(body, " " * 8))
    assert done.stderr.startswith(f"kernel.tl:{FIRST_LINE + 3}:")
    assert "Python would carry 'x'" in done.stderr


# Each loop and condition, with the arms that can be taken after the other one has been.
ARMS = [
    ("range(8)", "i * 16 + 16 <= m", {"else"}),
    ("range(8)", "i > m", {"if"}),
    ("range(8, 0, -1)", "i > m", {"else"}),
    ("range(n)", "not i < m", {"if"}),
    ("T.Pipelined(8, num_stages=2)", "i < m and b < m or i < 2", {"else"}),
    ("range(8)", "m * m > 3", set()),
    ("T.Parallel(8)", "m > 3", set()),
    ("range(8)", "i == m", {"if", "else"}),
    ("range(8)", "i > 2 and i < m", {"if", "else"}),
    ("range(8)", "i < N[1]", {"if", "else"}),
    ("range(8)", "i % 4 < m", {"if", "else"}),
    ("range(8)", "i * m < 5", {"if", "else"}),
    ("range(8)", "i + m < 5", {"if", "else"}),  # The sum may wrap.
    ("range(8)", "i < v", {"if", "else"}),
    ("T.grid(2, 4)", "i[1] < m", {"if", "else"}),
]


@pytest.mark.parametrize("reader", ["if", "else"])
@pytest.mark.parametrize(("loop", "condition", "later"), ARMS)
def test_one_arm_changes_what_the_other_reads(evaluate, loop, condition, later, reader):
    arms = ["N[2] = x", "x = N[3]; N[2] = x; v += 2"]
    first, second = arms if reader == "if" else arms[::-1]
    body = f"x, m, v = 0, N[0], T.alloc_var(T.int32)\nfor i in {loop}:\n"
    body += f"    if {condition}:\n        {first}\n    else:\n        {second}"
    done = evaluate(FRAME + textwrap.indent(body, " " * 8))
    if reader in later:
        assert "Python would carry 'x'" in done.stderr
    else:
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "body",
    [
        "x = 0\nfor i in range(4):\n    x = N[i]\n    x += 1\n    N[i] = x",
        "x = 3\nfor i in range(4):\n    N[i] = x\n    x = 3",
        "x = 0\nN[0] = x\nfor i in range(4):\n    x = i\n    N[i] = x",
        "for i in range(2):\n for j in range(2):\n  N[i] = j\n  for i in range(2): pass",
        "own = T.alloc_local(4, 'int32')\nif T.get_thread_binding() == 0: T.atomic_add(N, own)",
        "own = T.alloc_local(4, 'int32')\nT.atomic_add(N[T.get_thread_binding()], own)",
    ],
)
def test_near_mistakes_are_accepted(evaluate, body):
    done = evaluate(FRAME + textwrap.indent(body, " " * 8))
    assert (done.returncode, done.stderr) == (0, "")


def test_what_a_loop_was_cut_short_of_cannot_be_read(evaluate):
    body = "T.gemm(s, s, f)\nfor i in T.Parallel(32): f[i, 0] = 1\n"
    body += "for i in T.Parallel(32): X[0, i] = f[i, 0]"
    said = evaluate(FRAME + textwrap.indent(body, " " * 8)).stderr
    assert "error: this loop reads outside the fragment 'f', whose shape is (16, 16)" in said
