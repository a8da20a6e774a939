# Kernels that stream whole rows through a block. M may be left to the launch.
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
