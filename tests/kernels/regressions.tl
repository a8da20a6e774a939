# Kernels that were once compiled wrongly. Each is checked against `ref` on random inputs.
import tilelang
import tilelang.language as T


@tilelang.jit
def reshape_splits_a_round_of_threads(X: T.Tensor((48, 192), T.float32)):
    Y = T.empty((96, 96), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((48, 192), T.float32)
        T.copy(X, x)
        T.copy(T.reshape(x, (96, 96)), Y)
    return Y


@tilelang.jit
def subscript_wraps_within_a_round_of_threads(X: T.Tensor((2, 130), T.float32)):
    Y = T.empty((260,), T.float32)
    with T.Kernel(1, threads=7):
        x = T.alloc_fragment((2, 130), T.float32)
        T.copy(X, x)
        for i, j in T.Parallel(130, 2):
            Y[2 * i + j] = x[i // 65, i % 65 * 2 + j]
    return Y


@tilelang.jit
def float_atomic_max_does_not_race(X: T.Tensor((4, 64), T.float32)):
    Y = T.empty((4,), T.float32)
    with T.Kernel(1, threads=64):
        peak = T.alloc_shared((4,), T.float32)
        T.fill(peak, -9)
        for i, j in T.Parallel(4, 64):
            T.atomic_max(peak[i], X[i, j])
        T.copy(peak, Y)
    return Y


@tilelang.jit
def halves_move_by_one_lane(X: T.Tensor((16,), T.float16)):
    Y = T.empty((17,), T.float16)
    with T.Kernel(1, threads=1):
        Y[0] = 0
        for i in T.Parallel(16):
            Y[i + 1] = X[i]
    return Y


@tilelang.jit
def both_gemms_share_one_stage(X: T.Tensor((192, 64), T.float16)):
    Y = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((64, 64), T.float16)
        scores = T.alloc_fragment((64, 64), T.float32)
        signs = T.alloc_fragment((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.clear(sums)
        for k in T.serial(3):
            T.copy(X[64 * k, 0], x)
            T.gemm(x, x, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(64, 64):
                signs[i, j] = scores[i, j] > 15
            T.gemm(signs, x, sums)
        T.copy(sums, Y)
    return Y


@tilelang.jit
def accumulator_indexed_at_run_time(X: T.Tensor((64, 64), T.float16)):
    Y = T.empty((4, 64, 8), T.float32)
    with T.Kernel(4, threads=128) as bx:
        x = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(X, x)
        T.gemm(x, x, sums, clear_accum=True)
        for i, j in T.Parallel(64, 8):
            Y[bx, i, j] = sums[i, 8 * bx + j]
    return Y


@tilelang.jit
def half_accumulator_set_by_single_elements(X: T.Tensor((64, 64), T.float16)):
    Y = T.empty((65, 32), T.float16)
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float16)
        for i, j in T.Parallel(64, 64):
            x[i, j] = X[i, j] > 0
        T.gemm(x, x, sums, clear_accum=True)
        for k in T.serial(32):  # The gemm stays in flight across these blocks of code.
            Y[64, k] = X[0, k]
        for i, j in T.Parallel(64, 64):
            for _ in T.serial((i + j) % 3):
                sums[i, j] += 1
        for i, j in T.Parallel(64, 32):
            Y[i, j] = sums[i, 2 * j] - sums[i, 2 * j + 1]
    return Y


@tilelang.jit
def only_the_else_arm_does_anything(X: T.Tensor((64,), T.float32)):
    Y = T.empty((64,), T.float32)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(64):
            Y[i] = X[i]
            if X[i] > 0:
                pass
            else:
                Y[i] = 7
    return Y


@tilelang.jit
def while_loop_beside_a_producer_keeps_its_barriers(X: T.Tensor((128, 64), T.float16)):
    Y = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((64, 64), T.float16)
        flipped = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        row = T.alloc_var(T.int32)
        T.clear(sums)
        while row < 128:
            for _ in T.Pipelined(2, num_stages=2):
                T.copy(X[row, 0], x)
                for i, j in T.Parallel(64, 64):
                    flipped[i, j] = X[63 - i, j]
                for i, j in T.Parallel(64, 64):
                    sums[i, j] += flipped[j, i]
                T.gemm(x, x, sums)
            row += 64
        T.copy(sums, Y)
    return Y


@tilelang.jit
def prefetch_leaves_a_staged_operand_in_its_loop(X: T.Tensor((128, 16), T.float32)):
    Y = T.empty((64, 16), T.float32)
    with T.Kernel(1, threads=128):
        ones = T.alloc_fragment((64, 64), T.float16)
        x = T.alloc_fragment((64, 16), T.float16)
        sums = T.alloc_fragment((64, 16), T.float32)
        T.clear(sums)
        T.fill(ones, 1)
        for k in T.serial(2):
            for i, j in T.Parallel(64, 16):
                x[i, j] = X[64 * k + i, j]
            T.gemm(ones, x, sums)
        T.copy(sums, Y)
    return Y


@tilelang.jit
def threads_agree_on_a_shuffled_count(X: T.Tensor((8, 32, 32), T.float32)):
    Y = T.empty((32, 32), T.float32)
    with T.Kernel(1):
        tile = T.alloc_shared((32, 32), T.float32)
        last = T.warp_reduce_max(T.get_lane_idx() % 8)
        T.copy(X[last, :, :], Y)
        for k in T.Pipelined(last, num_stages=2):
            T.copy(X[k, :, :], tile)
            for i, j in T.Parallel(32, 32):
                Y[i, j] += tile[j, i]
    return Y


@tilelang.jit
def threads_agree_on_a_reused_variable(X: T.Tensor((32, 32), T.float32)):
    Y = T.empty((32, 32), T.float32)
    with T.Kernel(1):
        tile = T.alloc_shared((32, 32), T.float32)
        count = T.alloc_var(T.int32)
        for i, j in T.Parallel(32, 32):
            count = i + j
            Y[i, j] = X[i, j] * count
        count = 3
        while count > 0:
            T.copy(Y, tile)
            for i, j in T.Parallel(32, 32):
                Y[i, j] = tile[j, i] + count
            count -= 1
    return Y


@tilelang.jit
def fragment_outlives_returned_threads(X: T.Tensor((128,), T.float32)):
    Y = T.empty((64,), T.float32)
    with T.Kernel(1):
        thread = T.get_thread_binding()
        x = T.alloc_fragment((128,), T.float32)
        T.copy(X, x)
        if thread >= 64:
            T.thread_return()
        Y[thread] = x[127 - thread]
    return Y


@tilelang.jit
def fragment_filled_by_thread_index(X: T.Tensor((128,), T.float32)):
    Y = T.empty((128,), T.float32)
    Z = T.empty((16,), T.float32)
    with T.Kernel(1):
        thread = T.get_thread_binding()
        x = T.alloc_fragment((128,), T.float32)
        rows = T.alloc_fragment((16, 8), T.float32)
        sums = T.alloc_fragment((16,), T.float32)
        x[thread] = X[thread]
        rows[thread // 8, thread % 8] = X[thread]
        T.reduce_sum(rows, sums)
        T.copy(x, Y)
        T.copy(sums, Z)
    return Y, Z


@tilelang.jit
def each_thread_copies_a_point(X: T.Tensor((128, 8), T.float32)):
    Y = T.empty((128,), T.float16)
    with T.Kernel(1):
        thread = T.get_thread_binding()
        T.copy(X[thread, 3], Y[thread])
    return Y


@tilelang.jit
def scan_needs_no_second_tile(X: T.Tensor((128, 256), T.int32)):
    Y = T.empty((128, 256), T.int32)
    with T.Kernel(1, threads=256):
        tile = T.alloc_shared((128, 256), T.int32)
        T.copy(X, tile)
        T.cumsum(tile, dim=1)
        T.copy(tile, Y)
    return Y


@tilelang.jit
def block_returns_after_its_store(A: T.Tensor((64, 64), T.float16)):
    C = T.empty((128, 64), T.float32)
    Y = T.empty((64,), T.float16)
    with T.Kernel(2) as bx:
        a = T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, c, clear_accum=True)
        T.copy(c, C[bx * 64, 0])
        if bx > 0:
            T.thread_return()
        T.copy(A[0, :], Y)
    return C, Y


@tilelang.jit
def block_awaits_anothers_store(A: T.Tensor((64, 128), T.float16)):
    C = T.empty((64, 64), T.float32)
    done = T.alloc_global((1,), T.int32)
    with T.Kernel(1):
        T.clear(done)
    with T.Kernel(2) as part:
        a = T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A[0, part * 64], a)
        T.gemm(a, a, c, clear_accum=True)
        if part == 0:
            T.copy(c, C)
            T.sync_threads()
            if T.get_thread_binding() == 0:
                T.atomic_add(done[0], 1, memory_order="release")
        else:
            while T.atomic_add(done[0], 0, memory_order="acquire", return_prev=True) == 0:
                pass
            for i, j in T.Parallel(64, 64):
                C[i, j] += c[i, j]
    return C


@tilelang.jit
def extremes_need_no_arithmetic(X: T.Tensor((8, 40), T.float32)):
    Any = T.empty((8,), T.bool)
    Least = T.empty((8,), T.float8_e4m3fn)
    with T.Kernel(1):
        x = T.alloc_fragment((8, 40), T.float8_e4m3fn)
        is_large = T.alloc_fragment((8, 40), T.bool)
        least = T.alloc_fragment((8,), T.float8_e4m3fn)
        has_large = T.alloc_fragment((8,), T.bool)
        for i, j in T.Parallel(8, 40):
            x[i, j] = X[i, j]
            is_large[i, j] = X[i, j] > 0.25 * i
        T.reduce_max(is_large, has_large)
        T.reduce_min(x, least)
        T.copy(has_large, Any)
        T.copy(least, Least)
    return Any, Least


@tilelang.jit
def idle_threads_give_library_functions_defined_arguments(X: T.Tensor((63, 4), T.float32)):
    Y = T.empty((63, 4), T.float32)
    with T.Kernel(1, threads=32):
        half = T.alloc_fragment((63, 2), T.float32)
        x = T.alloc_fragment((63, 4), T.float32)
        T.copy(X[0, 0], half)
        T.copy(half, x[:, 0:2])
        T.copy(half, x[:, 2:4])
        for i, j in T.Parallel(63, 4):
            Y[i, j] = T.sin(x[i, j]) + T.pow(T.abs(x[i, j]), x[i, j])
    return Y


@tilelang.jit
def no_store_is_in_flight_when_a_thread_returns(X: T.Tensor((64, 64), T.float16)):
    Y = T.empty((64, 64), T.float32)
    First = T.empty((1,), T.int32)
    with T.Kernel(1, threads=128):
        x = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(X, x)
        T.gemm(x, x, sums, clear_accum=True)
        T.copy(sums, Y)
        if T.get_thread_binding() > 0:
            T.thread_return()
        First[0] = 1
    return Y, First


@tilelang.jit
def extremes_of_nans(X):
    """With NaNs skipped, a row of nothing else reduces to an infinity."""
    X: T.Tensor((4, 128), T.float32)
    Y = T.empty((2, 4), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((4, 128), T.float32)
        y = T.alloc_fragment((4,), T.float32)
        for i, j in T.Parallel(4, 128):
            x[i, j] = T.sqrt(X[i, j] - 1000 * i)
        T.reduce_max(x, y)
        T.copy(y, Y[0, :])
        T.reduce_min(x, y)
        T.copy(y, Y[1, :])
    return Y


@tilelang.jit
def bytes_packed_beside_undefined_ones(First, Rest):
    """A word that is partly written is packed with a multiplication, and its written byte kept."""
    First: T.Tensor((31, 16), T.int8)
    Rest: T.Tensor((31, 31), T.int8)
    Y = T.empty((31, 32), T.int8)
    with T.Kernel(1, threads=32):
        first = T.alloc_fragment((31, 1), T.int8)
        rest = T.alloc_fragment((31, 31), T.int8)
        both = T.alloc_fragment((31, 32), T.int8)
        T.copy(First[0, 0], first)
        T.copy(Rest, rest)
        T.copy(first, both[:, 0:1])
        T.copy(rest, both[:, 1:32])
        T.copy(both, Y)
    return Y


@tilelang.jit
def an_empty_loop_has_no_negative_indices(X: T.Tensor((4,), T.int32)):
    Y = T.empty((4,), T.int32)
    with T.Kernel(1):
        T.copy(X, Y)
        for k in T.serial(2, 2):
            T.copy(X[2 - 2 * k : 4 - 2 * k], Y[0:2])
    return Y


@tilelang.jit
def an_empty_loop_has_no_backward_slices(X: T.Tensor((16,), T.int32)):
    Y = T.empty((8,), T.int32)
    with T.Kernel(1):
        T.copy(X[0:8], Y)
        for k in T.Pipelined(2, 2, num_stages=2):
            T.copy(X[(1 - k) * 8 : (1 - k) * 8 + 8], Y)
    return Y


@tilelang.jit
def condition_that_a_whole_range_meets(X):
    X: T.Tensor((2, 4), T.float32)
    Y = T.empty((2, 4), T.float32)
    with T.Kernel(1, threads=(250, 4)):
        t = T.get_thread_binding() + T.get_thread_binding(1) * 250
        if 0 <= t < 128:
            T.copy(X[0, :], Y[0, :])
        elif 128 <= t < 1000:
            T.copy(X[1, :], Y[1, :])
    return Y


@tilelang.jit
def product_stored_as_bools(A, B):
    """Rows of 72 bytes do not suit the TMA, so the lanes move the bools out of their slabs."""
    A: T.Tensor((64, 16), T.float16)
    B: T.Tensor((16, 64), T.float16)
    Y = T.empty((64, 72), T.bool)
    with T.Kernel(1, threads=128):
        a, b = T.alloc_shared((64, 16), T.float16), T.alloc_shared((16, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.copy(B, b)
        T.gemm(a, b, sums, clear_accum=True)
        for i, j in T.Parallel(64, 64):
            Y[i, j] = sums[i, j] > 0.5
        for i, j in T.Parallel(64, 8):
            Y[i, 64 + j] = False
    return Y
