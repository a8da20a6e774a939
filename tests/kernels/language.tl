# Kernels that pin down the language's meaning. test_language.py has their answers.
import tilelang
import tilelang.language as T


@tilelang.jit
def integers(A, B, dtype):
    N = T.const("N")
    A: T.Tensor((N,), dtype)
    B: T.Tensor((N,), dtype)
    Y = T.empty((10, N), dtype)
    with T.Kernel(1, threads=64):
        for i in T.Parallel(N):
            a, b = A[i], B[i]
            Y[0, i] = a + b
            Y[1, i] = a * b
            Y[2, i] = a // b
            Y[3, i] = a % b
            Y[4, i] = T.truncmod(a, b)
            Y[5, i] = a >> 3
            Y[6, i] = (a << 5) ^ ~b
            Y[7, i] = T.max(a, b)
            Y[8, i] = a - b < a
            Y[9, i] = T.popcount(a)
    return Y


@tilelang.jit
def convert(X, source, target):
    N = T.const("N")
    X: T.Tensor((N,), source)
    Y = T.empty((N,), target)
    with T.Kernel(1, threads=64):
        T.copy(X, Y)
    return Y


@tilelang.jit
def functions(X, dtype):
    N = T.const("N")
    X: T.Tensor((N,), dtype)
    Y = T.empty((12, N), dtype)
    with T.Kernel(1, threads=64):
        for i in T.Parallel(N):
            x = X[i]
            Y[0, i], Y[1, i], Y[2, i] = T.exp(x), T.exp2(x), T.log(T.abs(x))
            Y[3, i], Y[4, i], Y[5, i] = T.log2(T.abs(x)), T.log1p(T.abs(x)), T.rsqrt(T.abs(x))
            Y[6, i], Y[7, i], Y[8, i] = T.tanh(x), T.sin(x), T.cos(x)
            Y[9, i], Y[10, i], Y[11, i] = T.erf(x), T.pow(T.abs(x), x), T.sigmoid(x)
    return Y


@tilelang.jit
def correctly_rounded(A, B):
    N = T.const("N")
    A: T.Tensor((N,), T.float32)
    B: T.Tensor((N,), T.float32)
    Y = T.empty((6, N), T.float32)
    with T.Kernel(1, threads=64):
        for i in T.Parallel(N):
            a, b = A[i], B[i]
            Y[0, i], Y[1, i], Y[2, i] = a / b, T.sqrt(a), T.ieee_add(T.ieee_mul(a, b), a)
            Y[3, i], Y[4, i], Y[5, i] = T.round(a), T.min(a, b), a != b
    return Y


@tilelang.jit
def row_peaks(X):
    X: T.Tensor((6, 40), T.float32)
    Y = T.empty((2, 6), T.float32)
    with T.Kernel(1, threads=64):
        x = T.alloc_fragment((6, 40), T.float32)
        peak = T.alloc_fragment((6,), T.float32)
        T.copy(X, x)
        T.reduce_max(x, peak)
        T.copy(peak, Y[0, :])
        T.reduce_max(x, peak, nan_propagate=True)
        T.copy(peak, Y[1, :])
    return Y


@tilelang.jit
def edges(X, shift: T.int32):
    X: T.Tensor((5, 12), T.int32)
    Y = T.empty((3, 5, 12), T.int32)
    with T.Kernel(1, threads=32):
        tile = T.alloc_shared((5, 12), T.int32)
        T.copy(X[shift, shift], tile)
        T.copy(tile, Y[0, :, :])
        for i, j in T.Parallel(5, 12):
            Y[1, i, j] = X[i, j + shift]
            Y[2, i, j] = X[-1, -j - 1]
    return Y


@tilelang.jit
def reduce_middle(X):
    X: T.Tensor((3, 21, 10), T.int8)
    Y = T.empty((3, 10), T.int32)
    Z = T.empty((3, 21, 10), T.int32)
    with T.Kernel(1, threads=96):
        x = T.alloc_shared((3, 21, 10), T.int8)
        total = T.alloc_fragment((3, 10), T.int32)
        running = T.alloc_fragment((3, 21, 10), T.int32)
        T.copy(X, x)
        T.fill(total, 1000)
        T.reduce_sum(x, total, dim=1, clear=False)
        T.copy(total, Y)
        T.copy(x, running)
        T.cumsum(running, dim=1, reverse=True)
        T.copy(running, Z)
    return Y, Z


@tilelang.jit
def product(A, B, dtype, result):
    M, N, K = T.const("M, N, K")
    A: T.Tensor((K, M), dtype)
    B: T.Tensor((N, K), dtype)
    C = T.empty((M, N), result)
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((K, M), dtype)
        b = T.alloc_shared((N, K), dtype)
        c = T.alloc_fragment((M, N), result)
        T.copy(A, a)
        T.copy(B, b)
        T.fill(c, 2)
        T.gemm(a, b, c, transpose_A=True, transpose_B=True)
        T.copy(c, C)
    return C


@tilelang.jit
def collatz(X):
    N = T.const("N")
    X: T.Tensor((N,), T.int32)
    Steps = T.empty((N,), T.int32)
    with T.Kernel(1, threads=N):
        tx = T.get_thread_binding()
        x = T.alloc_var(T.int32, init=X[tx])
        steps = T.alloc_var(T.int32)
        while x != 1:
            steps += 1
            if x % 2 == 0:
                x = x // 2
                continue
            if x > 500:
                break
            x = 3 * x + 1
        Steps[tx] = steps
    return Steps


@tilelang.jit
def shuffles(X):
    X: T.Tensor((64,), T.int32)
    Y = T.empty((5, 64), T.int32)
    with T.Kernel(1, threads=64):
        tx = T.get_thread_binding()
        x = X[tx]
        Y[0, tx] = T.shfl_xor(x, 5)
        Y[1, tx] = T.shfl_up(x, 3, width=8)
        Y[2, tx] = T.shfl_down(x, 3, width=16)
        Y[3, tx] = T.shfl_sync(x, 9, width=8)
        Y[4, tx] = T.warp_reduce_sum(x)
    return Y


@tilelang.jit
def centre(X, Total):
    X: T.Tensor((2, 50), T.int32)
    Total: T.Tensor((1,), T.int32)
    Y = T.empty((2, 50), T.int32)
    with T.Kernel(2, threads=32) as bx:
        for j in T.Parallel(50):
            T.atomic_add(Total[0], X[bx, j])
        T.sync_grid()
        for j in T.Parallel(50):
            Y[bx, j] = 100 * X[bx, j] - Total[0]
    return Y


@tilelang.jit
def two_launches(X):
    n = T.dynamic("n")
    X: T.Tensor((n,), T.float32)
    Y = T.empty((n,), T.uint32)
    Reversed = T.alloc_global((n,), T.float32)
    with T.Kernel(T.ceildiv(n, 64)) as bx:
        for i in T.Parallel(64):
            Reversed[bx * 64 + i] = X[n - 1 - (bx * 64 + i)]
    with T.Kernel(T.ceildiv(n, 32)) as bx:
        for i in T.Parallel(32):
            Y[bx * 32 + i] = T.reinterpret(Reversed[bx * 32 + i], T.uint32)
    return Y


@tilelang.jit
def lengths(Starts, Quads):
    rows, quads = T.dynamic("rows, quads")
    Starts: T.Tensor((rows + 1,), T.int32)
    Quads: T.Tensor((4 * quads - 2,), T.int32)
    Lengths = T.empty((2 * rows,), T.int32)
    with T.Kernel(rows, threads=32) as row:
        Lengths[2 * row] = Starts[row + 1] - Starts[row]
        Lengths[2 * row + 1] = quads
    return Lengths


@tilelang.jit
def warp_positions(Y: T.Tensor((2, 64), T.int32)):
    with T.Kernel(1, threads=64):
        Y[0, T.get_thread_binding()] = T.get_warp_idx(None) * 100 + T.get_lane_idx()
        Y[1, T.get_thread_binding()] = T.get_warp_idx(16) * 100 + T.get_lane_idx(warp_size=16)


@tilelang.jit
def one_function(X, name):
    N = T.const("N")
    X: T.Tensor((N,), T.float32)
    Y = T.empty((N,), T.float32)
    function = dict(log=T.log, log2=T.log2, log1p=T.log1p, sin=T.sin, cos=T.cos, erf=T.erf)[name]
    with T.Kernel(T.ceildiv(N, 1024)) as b:
        tile = T.alloc_shared((1024,), T.float32)
        for i in T.Parallel(T.min(1024, N - b * 1024)):  # The rest stays undefined.
            tile[i] = X[b * 1024 + i]
        for i in T.Parallel(1024):
            tile[i] = function(tile[i])
        T.copy(tile, Y[b * 1024])
    return Y


@tilelang.jit
def static_choices(X: T.Tensor((1,), T.uint8), Count: T.Tensor((1,), T.int32), absent=None):
    Y = T.empty((5,), T.int32)
    with T.Kernel(1, threads=1):
        x, total = X[0], T.alloc_fragment((), T.int32)
        Y[0] = T.if_then_else(True, x, 0) * x
        Y[1] = T.Select(False, 0, x) * x
        Y[2] = (_byte := T.if_then_else(absent is None, x, absent[0]) * x)
        total[()] = T.if_then_else(True, x, T.atomic_add(Count[0], 1, return_prev=True)) * x
        Y[3], Y[4] = total[()], Count[0]
    return Y


@tilelang.jit
def shifts_of_negations(X, Base):
    X: T.Tensor((32,), T.int64)
    Base: T.Tensor((32,), T.int32)
    Y = T.empty((4, 32), T.int32)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            low, high = T.cast(X[i], T.int32), T.cast(X[i] >> 32, T.int32)
            Y[0, i] = (-low >> 3) + Base[i]
            Y[1, i] = -high // 2 + 1
            Y[2, i] = -low >> (Base[i] & 31)
            Y[3, i] = T.if_then_else(-high < 0, -1, 0) + Base[i]
    return Y


@tilelang.jit
def widened(A, B, dtype):
    A: T.Tensor((64,), dtype)
    B: T.Tensor((64,), dtype)
    Y = T.empty((10, 64), T.int64)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(64):
            a, b = A[i], B[i]
            named = a * b
            rows = [a * b, (a + b) // 2, a - b, -a, (a + b) >> 1, a * b * a, T.float64(a * b)]
            rows += [named, T.cast(a * b, dtype), (a << 4) >> 4]
            for row in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
                Y[row, i] = rows[row]
    return Y


@tilelang.jit
def masked(A, dtype, mask):
    A: T.Tensor((64,), dtype)
    Y = T.empty((3, 64), T.int64)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(64):
            both, either, one = A[i] & mask, A[i] | mask, mask ^ A[i]
            Y[0, i], Y[1, i], Y[2, i] = both, either, one
    return Y


@tilelang.jit
def assembled(Q: T.Tensor((2,), T.uint8)):
    Y = T.empty((3,), T.float32)
    with T.Kernel(1, threads=1):
        word, bit = Q[1] << 8 | Q[0], 1 << Q[0]
        Y[0], Y[1], Y[2] = word, bit, T.reinterpret(Q[0] | 0x6400, T.float16)
    return Y


@tilelang.jit
def operands(A: T.Tensor((4,), T.int32), B: T.Tensor((4,), T.float32)):
    Y = T.empty((4, 4), T.float32)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(4):
            Y[0, i], Y[1, i] = A[i] or 7, A[i] and B[i]
            Y[2, i], Y[3, i] = A[i] > 0 and B[i] or -1, 1 if A[i] and B[i] else 2
    return Y


@tilelang.jit
def from_the_end(X):
    n = T.dynamic("n")
    X: T.Tensor((n,), T.int32)
    Y = T.empty((6, 32), T.int32)
    with T.Kernel(1, threads=32) as block:
        tx = T.get_thread_binding()
        Y[0, tx], Y[1, tx] = X[-1 - tx], X[-(tx // 2 + 1) - block * n]
        Y[2, tx], Y[3, tx] = X[tx - 32], X[block - 1]
        tile = T.alloc_fragment((32,), T.int32)
        T.copy(X[1:], tile)
        T.copy(tile, Y[4, :])
        T.copy(X[-32:], tile)
        T.copy(tile, Y[5, :])
    return Y


@tilelang.jit
def tensor_floats(X: T.Tensor((8,), T.float32)):
    Y = T.empty((4, 8), T.float32)
    with T.Kernel(1, threads=32):
        copied = T.alloc_shared((8,), T.tfloat32)
        stored = T.alloc_fragment((8,), "tfloat32")
        T.copy(X, copied)
        for i in T.Parallel(8):
            stored[i] = X[i]
            Y[0, i], Y[1, i] = T.tfloat32(X[i]), X[i].astype(copied.dtype)
        T.copy(copied, Y[2, :])
        T.copy(stored, Y[3, :])
    return Y


@tilelang.jit
def whole_numbers(X: T.Tensor((4,), T.int64)):
    Y = T.empty((4,), T.int64)
    with T.Kernel(1, threads=1):
        Y[0], Y[1], Y[2], Y[3] = T.floor(X[0]), T.ceil(X[1]), T.round(X[2]), T.trunc(X[3])
    return Y


@tilelang.jit
def stepped(start: T.int32, stop: T.int32, step: T.int32):
    Y = T.empty((2,), T.int64)
    with T.Kernel(1, threads=1):
        count, last = T.alloc_var(T.int32), T.alloc_var(T.int32)
        for i in range(start, stop, step):
            count += 1
            last = i
        Y[0], Y[1] = count, last
    return Y


@tilelang.jit
def largest_magnitudes(X: T.Tensor((2, 32), T.float32)):
    Y = T.empty((2,), T.float32)
    with T.Kernel(1, threads=32):
        x, largest = T.alloc_fragment((2, 32), T.float32), T.alloc_fragment((2,), T.float32)
        T.copy(X, x)
        T.reduce_absmax(x, largest, dim=1)
        T.copy(largest, Y)
    return Y


@tilelang.jit
def reducer_spellings(X: T.Tensor((4, 32), T.int32), Row: T.Tensor((4,), T.int32)):
    Y = T.empty((4,), T.int32)
    with T.Kernel(1, threads=32):
        r = T.alloc_reducer((4,), T.int32)
        T.fill(r, 0)
        for i, j in T.Parallel(4, 32):
            old = r[i]
            r[i] = 1 + (X[i, j] + old) - 3
            r[Row[i]] += T.int64(j)
        T.finalize_reducer(r, Y)
    return Y


@tilelang.jit
def one_row_of_a_slice(X: T.Tensor((6, 2, 8), T.int32), Ends: T.Tensor((2,), T.int32)):
    Y = T.empty((8,), T.int32)
    with T.Kernel(1):
        row, first = T.alloc_fragment((1, 8), T.int32), T.alloc_fragment((1,), T.int32)
        T.copy(X[Ends[0] : Ends[1], 1, :], row)
        T.copy(X[Ends[0] : Ends[1], 0, 3], first)
        for j in T.Parallel(8):
            Y[j] = row[0, j] + first[0]
    return Y


@tilelang.jit
def running_reducer(X: T.Tensor((3, 4, 50), T.int32)):
    First, All = T.empty((3,), T.int32), T.empty((3, 4), T.int32)
    with T.Kernel(1):
        r = T.alloc_reducer((4,), T.int32)
        T.fill(r, 5)
        for step in T.serial(3):
            for i, j in T.Parallel(4, 50):
                T.reducer_update(r[i], X[step, i, j])
            First[step] = r[0]
            T.reducer_update(r[1], 7)
            T.finalize_reducer(r)
            T.copy(r, All[step, :])
    return First, All


@tilelang.jit
def loop_wider_than_its_fragment(X):
    X: T.Tensor((64, 64), T.float16)
    Y = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.copy(X, tile)
        T.gemm(tile, tile, sums, clear_accum=True)
        for i, j in T.Parallel(64, 128):
            sums[i, j] *= 3
        T.copy(sums, Y)
    return Y


@tilelang.jit
def fragment_shorter_than_its_loops(X):
    X: T.Tensor((64,), T.int32)
    Y = T.empty((64,), T.int32)
    Head = T.empty((8,), T.int32)
    with T.Kernel(1, threads=32):
        kept = T.alloc_fragment((8,), T.int32)
        for i in T.Parallel(64):
            kept[i] = X[i] + 1
        for i in T.Parallel(64):
            Y[i] = 2 * kept[i]
        T.copy(kept, Head)
    return Y, Head
