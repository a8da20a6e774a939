# Kernels that stream tensors through their blocks.
import tilelang
import tilelang.language as T


@tilelang.jit
def shares(X, N=197, rows=16, skip=0, dtype="float16"):
    """Each element's share of its row's sum, from row `skip` on."""
    M = T.const("M")
    X: T.Tensor((M, N), dtype)
    Y = T.empty((M, N), dtype)
    with T.Kernel(T.ceildiv(M, rows), threads=128) as bx:
        x = T.alloc_fragment((rows, N), T.float32)
        total = T.alloc_fragment((rows,), T.float32)
        T.copy(X[bx * rows + skip, 0], x)
        T.reduce_sum(x, total, dim=1)
        for i, j in T.Parallel(rows, N):
            x[i, j] /= T.max(total[i], 1)
        T.copy(x, Y[bx * rows, 0])
    return Y


@tilelang.jit
def shift(X, Bias, M=32, N=37, rows=16):
    """Each of B matrices gets a bias on its columns, and each row its number."""
    B = T.const("B")
    X: T.Tensor((B, M, N), T.int16)
    Bias: T.Tensor((N,), T.int16)
    with T.Kernel(T.ceildiv(M, rows), B, threads=64) as (bx, b):
        for i, j in T.Parallel(rows, N):
            X[b, bx * rows + i, j] += Bias[j] + bx * rows + i


@tilelang.jit
def twice(X, N=37, rows=16):
    M = T.const("M")
    X: T.Tensor((M, N), T.int16)
    Y = T.empty((M, N), T.int16)
    with T.Kernel(T.ceildiv(M, rows), threads=64) as bx:
        for i, j in T.Parallel(rows, N):
            Y[bx * rows + i, j] = 2 * X[bx * rows + i, j] + j
    return Y


@tilelang.jit
def transpose(X):
    M, N = T.const("M, N")
    X: T.Tensor((M, N), T.int16)
    Y = T.empty((N, M), T.int16)
    with T.Kernel(T.ceildiv(N, 32), T.ceildiv(M, 32), threads=64) as (bx, by):
        for i, j in T.Parallel(32, 32):
            Y[bx * 32 + j, by * 32 + i] = X[by * 32 + i, bx * 32 + j]
    return Y


@tilelang.jit
def histogram(X, Counts, block=128):
    N = T.const("N")
    X: T.Tensor((N,), T.uint8)
    Counts: T.Tensor((40,), T.int32)
    with T.Kernel(T.ceildiv(N, block), threads=32) as bx:
        counts = T.alloc_shared((32,), T.int32)
        T.clear(counts)
        for i in T.Parallel(block):
            if bx * block + i < N:
                T.atomic_add(counts[X[bx * block + i]], 1)
        for i in T.Parallel(32):
            if counts[i] > 0:
                T.atomic_add(Counts[i + 8], counts[i])


@tilelang.jit
def mixed(P, V, R, flip=False):
    """Y = 2 P @ V + R, where the threads make the left operand and P may be stored transposed."""
    M, K = T.const("M, K")
    P: T.Tensor((K, M) if flip else (M, K), T.float16)
    V: T.Tensor((K, 64), T.float16)
    R: T.Tensor((M, 64), T.float16)
    Y = T.empty((M, 64), T.float32)
    with T.Kernel(T.ceildiv(M, 64), threads=128) as bx:
        p, v = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        left = T.alloc_fragment((64, 64), T.float16)
        sums = T.alloc_fragment((64, 64), T.float32)
        T.clear(sums)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=2):
            T.copy(P[k * 64, bx * 64] if flip else P[bx * 64, k * 64], p)
            T.copy(V[k * 64, 0], v)
            for i, j in T.Parallel(64, 64):
                left[i, j] = 2 * (p[j, i] if flip else p[i, j])
            T.gemm(left, v, sums)
        for i, j in T.Parallel(64, 64):
            sums[i, j] += R[bx * 64 + i, j]
        T.copy(sums, Y[bx * 64, 0])
    return Y


@tilelang.jit
def copy_by_columns(X):
    M, N = T.const("M, N")
    X: T.Tensor((M, N), T.int16)
    Y = T.empty((M, N), T.int16)
    with T.Kernel(T.ceildiv(M, 32), T.ceildiv(N, 32), threads=64) as (bx, by):
        for i, j in T.Parallel(32, 32):
            Y[bx * 32 + i, by * 32 + j] = X[bx * 32 + i, by * 32 + j]
    return Y


@tilelang.jit
def picked_rows(X, Picks):
    """Block b takes the 16 rows that Picks[b] names, a number that it has from a shuffle."""
    X: T.Tensor((70, 37), T.int16)
    Picks: T.Tensor((5,), T.int32)
    Y = T.empty((70, 37), T.int16)
    with T.Kernel(5, threads=64) as bx:
        first = T.shfl_sync(Picks[bx], 0) * 16
        for i, j in T.Parallel(16, 37):
            Y[first + i, j] = X[first + i, j] + bx
    return Y
