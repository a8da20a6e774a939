# Hand-written schedules of the kinds that examples/schedules.tl does not show.
import tilelang
import tilelang.language as T


# A producer gathers rows with cp.async, and its copies themselves arrive at the mbarrier.
@tilelang.jit
def gathered(X, Rows, W, spelling="calls"):
    X: T.Tensor((100, 64), T.float16)
    Rows: T.Tensor((4, 64), T.int32)
    W: T.Tensor((64, 64), T.float16)
    Y = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=256):
        x, w = T.alloc_shared((2, 64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        y = T.alloc_fragment((64, 64), T.float32)
        landed, free = T.alloc_barrier([128, 128]), T.alloc_barrier([128, 128])
        t = T.get_thread_binding()
        T.copy(W, w)
        if t >= 128:
            for k in T.serial(4):
                T.barrier_wait(free[k % 2], k // 2 + 1)
                for part in T.serial(4):
                    i, j = part * 16 + (t - 128) // 8, t % 8 * 8
                    row = Rows[k, i]
                    if spelling == "calls":
                        T.ptx_cp_async(T.access_ptr(x[k % 2, i, j], "w", 8), T.address_of(X[row, j]), 8, row != 7)
                    elif spelling == "offsets":
                        half = T.type_annotation(T.float16)
                        to = T.tvm_access_ptr(half, x.data, (k % 2 * 64 + i) * 64 + j, 8, 2)
                        T.ptx_cp_async(to, T.access_ptr(X, "r", offset=row * 64 + j), 8, row != 7)
                    else:
                        with T.attr("default", "async_scope", 1):
                            for v in T.vectorized(8):
                                x[k % 2, i, j + v] = X[100 if row == 7 else row, j + v]
                T.cp_async_barrier_noinc(landed[k % 2])
        else:
            T.clear(y)
            for k in T.serial(4):
                T.barrier_wait(landed[k % 2], k // 2)
                T.gemm(x[k % 2, :, :], w, y)
                T.barrier_arrive(free[k % 2])
            T.copy(y, Y)
    return Y


# All threads load one tile ahead, and read it backward.
@tilelang.jit
def ahead(X):
    X: T.Tensor((4, 512), T.float32)
    Y = T.empty((4, 512), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((2, 512), T.float32)
        T.async_copy(X[0, :], x[0, :])
        for k in T.serial(4):
            T.async_copy(X[k + 1, 0], x[(k + 1) % 2, :])
            T.ptx_wait_group(1)
            for i in T.Parallel(512):
                Y[k, i] = x[k % 2, 511 - i]
        T.ptx_wait_group(0)
    return Y


# Both roles stand inside one loop. A single thread loads, from a column that is known at run time.
@tilelang.jit
def in_one_loop(X, Start):
    X: T.Tensor((64, 256), T.float32)
    Start: T.Tensor((1,), T.int32)
    Y = T.empty((64, 32), T.float32)
    with T.Kernel(1, threads=256):
        x, y = T.alloc_shared((64, 32), T.float32), T.alloc_fragment((64, 32), T.float32)
        ready, done = T.alloc_barrier(1), T.alloc_barrier(128)
        with T.ws(1):
            T.clear(y)
        for k in T.serial(4):
            if T.get_warp_group_idx() == 0 and T.shuffle_elect(128):
                T.barrier_wait(done, k + 1)
                T.tma_copy(X[0, Start[0] + 32 * k], x, barrier=ready)
                T.mbarrier_arrive_expect_tx(ready, 0)
            with T.ws(1):
                T.mbarrier_wait_parity(ready, k)
                for i, j in T.Parallel(64, 32):
                    y[i, j] += x[i, j]
                T.mbarrier_arrive(done)
        with T.ws(1):
            T.copy(y, Y)
    return Y


# Two warps hand a running value back and forth, at barriers whose numbers they compute.
@tilelang.jit
def in_turns(X):
    X: T.Tensor((3, 64), T.int32)
    Y = T.empty((32,), T.int32)
    with T.Kernel(1, threads=64):
        total = T.alloc_shared((32,), T.int32)
        T.clear(total)
        T.sync_threads()
        for warp in (0, 1):
            if T.get_warp_idx() == warp:
                if warp:
                    T.named_barrier_arrive(3, 64)
                for k in T.serial(3):
                    T.sync_threads(3 + T.get_warp_idx(), 64)
                    for i in T.Parallel(32):
                        total[i] = 3 * total[i] + X[k, 32 * warp + i]
                    if k < 2 or not warp:
                        T.named_barrier_arrive(4 - T.get_warp_idx(), 64)
        T.copy(total, Y)
    return Y


# Two products are in flight at once. With stages, the compiler schedules the loop itself.
@tilelang.jit
def two_products(A, B, stages=0, columns=64):
    A: T.Tensor((64, 128), T.float16)
    B: T.Tensor((128, columns), T.float16)
    Y = T.empty((64, 64), T.float32)
    Z = T.empty((64, columns), T.float32)
    with T.Kernel(1, threads=128):
        a, b = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, columns), T.float16)
        y, z = T.alloc_fragment((64, 64), T.float32), T.alloc_fragment((64, columns), T.float32)
        for k in T.Pipelined(2, num_stages=stages):
            T.copy(A[0, 64 * k], a)
            T.copy(B[64 * k, 0], b)
            T.wgmma_gemm(a, a, y, transpose_B=True, clear_accum=k == 0)
            T.gemm(a, b, z, clear_accum=k == 0, wg_wait=-1)
            T.wait_wgmma(1)
            for i, j in T.Parallel(64, 64):
                y[i, j] = -y[i, j]
            T.warpgroup_wait(0)
        T.copy(y, Y)
        T.copy(z, Z)
    return Y, Z


# Each warp stores its own rows, into a tensor whose rows may be too ragged for the TMA.
@tilelang.jit
def stored_by_warps(X, width=32):
    X: T.Tensor((3, 64, 32), T.float32)
    Y = T.empty((3, 64, width), T.float32)
    with T.Kernel(1, threads=64):
        x = T.alloc_shared((2, 32, 32), T.float32)
        warp = T.get_warp_idx()
        for k in T.serial(3):
            T.tma_store_wait()
            for w, i, j in T.Parallel(2, 32, 32):
                x[w, i, j] = X[k, 32 * w + i, j] + k
            T.tma_copy(x[warp, :, :], Y[k, 32 * warp, 0], leader_scope_threads=32)
    return Y


# Each arm has a plain barrier, and the author means them to be one.
@tilelang.jit
def met_in_arms(X):
    X: T.Tensor((2, 64), T.int32)
    Y = T.empty((2, 64), T.int32)
    with T.Kernel(1, threads=160):
        x, t = T.alloc_shared((2, 64), T.int32), T.get_thread_binding()
        if t < 64:
            T.copy(X[0, :], x[0, :])
            T.sync_threads()
            T.copy(x[1, :], Y[0, :])
        elif t >= 128:
            T.sync_threads()
        else:
            x[1, t - 64] = X[1, t - 64]
            T.sync_threads()
            Y[1, t - 64] = x[0, t - 64]
    return Y


# Inside a role, ranges that do not wait for one another still run in order.
@tilelang.jit
def in_order_within_a_role(X):
    X: T.Tensor((2, 256), T.int32)
    Y = T.empty((256,), T.int32)
    with T.Kernel(1, threads=96):
        x, t = T.alloc_shared((256,), T.int32), T.get_thread_binding()
        if X[0, 0] < 100:
            ready = T.alloc_barrier(32)
            if t < 32:
                T.tma_copy(X[0, 0], x, barrier=ready)
                T.barrier_arrive(ready)
            else:
                T.barrier_wait(ready, 0)
                for warp in (1, 2):
                    if t // 32 == warp:
                        for i in T.Parallel(256):
                            x[i] = x[i] * 3 + warp
                T.copy(x, Y)
    return Y


# No one of these copies is large enough for cp.async.
@tilelang.jit
def by_elements(X, dtype, run: int):
    X: T.Tensor((32, 2 * run), dtype)
    Y = T.empty((32, 2 * run), dtype)
    with T.Kernel(1, threads=32):
        x, row = T.alloc_shared((32, 2 * run), dtype), T.get_thread_binding()
        for half in T.serial(2):
            for i in T.vectorized(run):
                T.ptx_cp_async(T.access_ptr(x[row, half * run + i], "w"), T.access_ptr(X[row, half * run + i], "r"), 1)
        T.ptx_commit_group()
        T.ptx_wait_group(0)
        for r, c in T.Parallel(32, 2 * run):
            Y[r, c] = x[31 - r, c]
    return Y


# One stage is written, and T.Pipelined asks for more. With `tally`, the mbarriers guard a second tile.
@tilelang.jit
def one_stage(A, B, stages=3, tally=False):
    A: T.Tensor((64, 448), T.float16)
    B: T.Tensor((448, 64), T.float16)
    C = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=256):
        a, b = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        c, step = T.alloc_fragment((64, 64), T.float32), T.alloc_shared((1,), T.float32)
        full, free = T.alloc_barrier(128), T.alloc_barrier(128)
        with T.ws(0):
            T.clear(c)
        for k in T.Pipelined(7, num_stages=stages):
            with T.ws(1):
                T.barrier_wait(free, (k + 1) % 2)
                T.tma_copy(A[0, 64 * k], a, barrier=full)
                T.tma_copy(B[64 * k, 0], b, barrier=full)
                if tally:
                    T.fill(step, k)
                T.barrier_arrive(full)
            with T.ws(0):
                T.barrier_wait(full, k % 2)
                T.gemm(a, b, c)
                if tally:
                    for i, j in T.Parallel(64, 64):
                        c[i, j] += step[0]
                T.barrier_arrive(free)
        with T.ws(0):
            T.copy(c, C)
    return C


# Each of two roles has an accumulator that starts undefined, and stores it through a shared tile
# at a column that a variable holds.
@tilelang.jit
def side_by_side(A, B, transposed=False):
    A: T.Tensor((2, 64, 128), T.float16)
    B: T.Tensor((3, 128, 64), T.float16)
    C = T.empty((2, 64, 192), T.float16)
    with T.Kernel(1, threads=256):
        a, b = T.alloc_shared((2, 2, 64, 64), T.float16), T.alloc_shared((3, 128, 64), T.float16)
        out, column = T.alloc_shared((2, 64, 64), T.float16), T.alloc_local((1,), T.int32)
        left, right = T.alloc_fragment((64, 64), T.float32), T.alloc_fragment((64, 64), T.float32)
        for role, k, i, j in T.Parallel(2, 2, 64, 64):
            a[role, k, i, j] = A[role, i, 64 * k + j]
        T.copy(B, b)
        with T.ws(0):
            multiply_row(a, b, left, out, column, C, 0, transposed)
        with T.ws(1):
            multiply_row(a, b, right, out, column, C, 1, transposed)
    return C


@T.macro
def multiply_row(a, b, sums, out, column, C, role, transposed):
    for n in T.serial(3):
        column[0] = 64 * n
        for k in T.serial(2):
            T.wgmma_gemm(a[role, k, :, :], b[n, 64 * k : 64 * k + 64, :], sums, clear_accum=k == 0)
        T.wait_wgmma(0)
        for i, j in T.Parallel(64, 64):
            if transposed:
                out[role, j, i] = sums[i, j]
            else:
                out[role, i, j] = sums[i, j]
        T.copy(out[role, :, :], C[role, 0:64, column[0] : column[0] + 64])


# Rows of 72 are padded to 96, by pairs that each have a predicate or by a loop that is annotated.
@tilelang.jit
def padded(X, spelling="pairs"):
    X: T.Tensor((16, 72), T.float16)
    Y = T.empty((16, 96), T.float16)
    with T.Kernel(1, threads=64):
        x = T.alloc_shared((16, 96), T.float16)
        if spelling == "pairs":
            for i, j in T.Parallel(16, 48):
                to, source = T.access_ptr(x[i, 2 * j], "w", 2), T.access_ptr(X, "r", offset=72 * i + 2 * j)
                T.ptx_cp_async(to, source, 2, 2 * j < 72)
        else:
            for i, j in T.Parallel(16, 96, annotations={"parallel_async_without_async_commit_wait": True}):
                x[i, j] = T.if_then_else(j < 72, X[i, j], 0)
        T.ptx_commit_group()
        T.ptx_wait_group(0)
        T.copy(x, Y)
    return Y


@tilelang.jit
def codes_from_any_column(X, Start):
    X: T.Tensor((8, 128), T.int4)
    Start: T.Tensor((1,), T.int32)
    Y = T.empty((8, 64), T.int32)
    with T.Kernel(1, threads=128):
        x, ready = T.alloc_shared((8, 64), T.int4), T.alloc_barrier(128)
        T.tma_copy(X[0, Start[0]], x, barrier=ready)
        T.barrier_arrive(ready)
        T.barrier_wait(ready, 0)
        T.copy(x, Y)
    return Y


@tilelang.jit
def runs_past_the_edge(X, Y, dtype: str = "int16", safe: int = 0):
    """Each thread moves two elements of a tile that is wider than the tensors. Row 1 is masked."""
    columns = T.dynamic("columns")
    X: T.Tensor((4, columns), dtype)
    Y: T.Tensor((4, columns), T.int32)
    Seen = T.empty((4, 16), dtype)
    with T.Kernel(1, threads=(8, 4)):
        x = T.alloc_shared((4, 16), dtype)
        c, r = 2 * T.get_thread_binding(0), T.get_thread_binding(1)
        if safe:
            T.annotate_safe_value({X: safe})
        T.ptx_cp_async(T.access_ptr(x[r, c], "w"), T.access_ptr(X[r, c], "r"), 2, r != 1)
        T.ptx_commit_group()
        T.ptx_wait_group(0)
        T.copy(x, Seen)
        T.stg64(Y[r, c], T.uint32x2(r, c))
    return Seen


@tilelang.jit
def copies_then_stores(X):
    """One warp's cp.async copies go out again by the TMA, which another warp starts."""
    X: T.Tensor((16, 32), T.float32)
    Y = T.empty((16, 32), T.float32)
    with T.Kernel(1, threads=64):
        x, full = T.alloc_shared((16, 32), T.float32), T.alloc_barrier(32)
        if T.get_thread_binding() < 32:
            T.async_copy(X, x)
            T.cp_async_barrier_noinc(full)
        else:
            T.barrier_wait(full, 0)
            T.tma_copy(x, Y)
            T.tma_store_wait(0)
    return Y


# Each step reads what the TMA has just stored, in a row of its own or always in the first.
@tilelang.jit
def reads_what_landed(X, stride=1):
    X: T.Tensor((8, 128), T.int32)
    Y = T.empty((8, 128), T.int32)
    with T.Kernel(1, threads=128):
        x, t = T.alloc_shared((128,), T.int32), T.get_thread_binding()
        old = X[0, 127 - t]
        for k in T.serial(8):
            x[t] = k + t
            T.fence_proxy_async()
            T.sync_threads()
            T.tma_copy(x, X[k * stride, :])
            T.tma_store_wait(0, read=False)
            T.sync_threads()
            Y[k, t] = X[k * stride, 127 - t] + old
    return Y


@tilelang.jit
def awaited_pages(X, Pages, way):
    """Y[k] = X[Pages[k]]. A page's number is there only once its iteration has waited for it."""
    X: T.Tensor((8, 128), T.float32)
    Pages: T.Tensor((32,), T.int32)
    Y, Posted = T.empty((4, 128), T.float32), T.empty((4,), T.int32)
    with T.Kernel(1, threads=64):
        pages, flags = T.alloc_shared((32,), T.int32), T.alloc_shared((4,), T.int32)
        x, full = T.alloc_shared((128,), T.float32), T.alloc_barrier([32] * 4)
        table = Posted if way == "tensor" else pages
        T.clear(flags)
        T.clear(pages)
        T.clear(Posted)
        if T.get_thread_binding() < 32:
            for k in T.serial(0 if way == "own_copy" else 4):
                T.copy(Pages[k : k + 1], table[k : k + 1])
                T.barrier_arrive(full[k])
                if way == "flag":
                    T.sync_threads()
                    T.atomic_store(flags[k], 1, memory_order="release")
        else:
            if way == "own_copy":
                T.tma_copy(Pages, pages, barrier=full[0])
                T.barrier_arrive(full[0])
            for k in T.Pipelined(4, num_stages=3):
                if way == "flag":
                    while T.atomic_load(flags[k], memory_order="acquire") == 0:
                        pass
                else:
                    T.barrier_wait(full[0 if way == "own_copy" else k], 0)
                T.copy(X[table[k], :], x)
                T.copy(x, Y[k, :])
    return Y, Posted


@tilelang.jit
def read_by_the_role_above(A, place):
    """Y = Z = A @ A. The role that copies Y to Z comes first in the text, and runs second."""
    A: T.Tensor((64, 64), T.float16)
    Y, Z = T.empty((64, 64), T.float16), T.empty((64, 64), T.float16)
    with T.Kernel(1, threads=256):
        a, y = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        if T.get_thread_binding() >= 128:
            T.sync_threads(1, 256)
            T.copy(y if place == "tile" else Y, Z)
        else:
            T.copy(A, a)
            T.gemm(a, a, sums, clear_accum=True)
            T.copy(sums, y)
            T.copy(y, Y)
            T.sync_threads(1, 256)
    return Y, Z


@tilelang.jit
def loaded_by_turns(X):
    """Two roles load one tile by turns, and the first stores what the second has loaded."""
    X: T.Tensor((2, 4, 128), T.float32)
    Y = T.empty((4, 128), T.float32)
    with T.Kernel(1, threads=64):
        x = T.alloc_shared((128,), T.float32)
        if T.get_thread_binding() < 32:
            for k in T.Pipelined(4, num_stages=2):
                T.copy(X[0, k, :], x)
                T.sync_threads(1, 64)
                T.sync_threads(1, 64)
                T.copy(x, Y[k, :])
        else:
            for k in T.Pipelined(4, num_stages=2):
                T.sync_threads(1, 64)
                T.copy(X[1, k, :], x)
                T.sync_threads(1, 64)
    return Y


@tilelang.jit
def flags_after_work(A, place, branches=False):
    """Y = A @ A. One warp flags that it has loaded A, and a warpgroup that it has done with it."""
    A: T.Tensor((64, 64), T.float16)
    Y, Flags = T.empty((64, 64), T.float32), T.empty((2,), T.int32)
    with T.Kernel(1, threads=160):
        a, sums = T.alloc_shared((64, 64), T.float16), T.alloc_fragment((64, 64), T.float32)
        flags, t = T.alloc_shared((2,), T.int32) if place == "tile" else Flags, T.get_thread_binding()
        T.clear(Flags)
        T.clear(flags)
        if t < 128:
            while T.atomic_load(flags[0], memory_order="acquire") == 0:
                pass
            T.gemm(a, a, sums, clear_accum=True)
            T.sync_threads()
            if t == 0:
                T.atomic_store(flags[1], 1, memory_order="release")
            T.copy(sums, Y)
        else:
            T.copy(A, a)
            if not branches or A[0, 0] < 100:
                T.sync_warp()
            else:
                T.sync_threads()
            if t == 128:
                T.atomic_store(flags[0], 1, memory_order="release")
            while T.atomic_load(flags[1], memory_order="acquire") == 0:
                pass
            T.clear(a)
    return Y, Flags
