import tilelang
import tilelang.language as T


@tilelang.jit
def product(A, B, block_M=128, block_N=256, dtype=T.float16, trans_A=False, skew=0, edit="none",
            stages=4):
    batch, M, N, K = T.const("batch, M, N, K")
    A: T.Tensor((batch, K, M) if trans_A else (batch, M, K), dtype)
    B: T.Tensor((K, N), dtype)
    C = T.empty((batch, M, N), T.float32)
    block_K = 32 if dtype == T.float32 else 64

    with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), batch, threads=256) as (bx, by, z):
        a = T.alloc_shared((block_K, block_M) if trans_A else (block_M, block_K), dtype)
        b = T.alloc_shared((block_K, block_N), dtype)
        sums = T.alloc_fragment((block_M, block_N), T.float32)
        m, n = by * block_M, bx * block_N
        first = T.alloc_var(T.int32)
        first = (bx + by) % 2 * block_K if edit == "uneven starts" else 0
        T.clear(sums)
        for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=stages):
            k = step * block_K + (first // block_K * block_K if edit == "uneven starts" else 0)
            T.copy(A[z, k + skew, m] if trans_A else A[z, m, k + skew], a)
            T.copy(B[k, n], b)
            T.gemm(a, b, sums, transpose_A=trans_A)
        T.copy(sums, C[z, m, n])
    return C


@tilelang.jit
def with_residual(A, B, R, edit="none"):
    M, N, K = T.const("M, N, K")
    A: T.Tensor((M, K), T.float16)
    B: T.Tensor((K, N), T.float16)
    R: T.Tensor((M, N), T.float16)
    C = T.empty((M, N), T.float16)

    with T.Kernel(T.ceildiv(N, 256), T.ceildiv(M, 128), threads=256) as (bx, by):
        a = T.alloc_shared((128, 64), T.float16)
        b = T.alloc_shared((64, 256), T.float16)
        sums = T.alloc_fragment((128, 256), T.float32)
        m, n = by * 128, bx * 256
        T.clear(sums)
        for step in T.Pipelined(T.ceildiv(K, 64) * (by if edit == "no steps at first" else 1), num_stages=3):
            T.copy(A[m, step * 64], a)
            T.copy(B[step * 64, n], b)
            T.gemm(a, b, sums)
        if edit == "written first":
            for i, j in T.Parallel(128, 256):
                R[m + i, n + j] = sums[i, j]
        for i, j in T.Parallel(128, 256):
            sums[i, j] += R[m + i, n + j]
        T.copy(sums, C[m, n])
        if edit == "in place":
            T.copy(sums, R[m, n])
    return C


@tilelang.jit
def convolution(X, W):
    batch, size, channels = T.const("batch, size, channels")
    X: T.Tensor((batch, size, size, channels), T.float16)
    W: T.Tensor((9 * channels, 64), T.float16)
    Y = T.empty((batch * size * size, 64), T.float32)

    with T.Kernel(T.ceildiv(batch * size * size, 128), threads=256) as bx:
        x = T.alloc_shared((128, 64), T.float16)
        w = T.alloc_shared((64, 64), T.float16)
        sums = T.alloc_fragment((128, 64), T.float32)
        T.clear(sums)
        for k in T.Pipelined(9 * channels // 64, num_stages=3):
            T.im2col(X, x, bx, k, 3, 1, 1, 1)
            T.copy(W[k * 64, 0], w)
            T.gemm(x, w, sums)
        T.copy(sums, Y[bx * 128, 0])
    return Y


@tilelang.jit
def summed_operand(P, X, V):
    """Y = (P + the tiles of X) @ V. A loop of loads lies between the first reads of A and its gemm."""
    P: T.Tensor((64, 64), T.float16)
    X: T.Tensor((8, 64, 64), T.float16)
    V: T.Tensor((64, 64), T.float16)
    Y = T.empty((64, 64), T.float32)

    with T.Kernel(1, threads=128):
        p, x = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        v = T.alloc_shared((64, 64), T.float16)
        left, sums = T.alloc_fragment((64, 64), T.float16), T.alloc_fragment((64, 64), T.float32)
        T.copy(P, p)
        for i, j in T.Parallel(64, 64):
            left[i, j] = p[i, j]
        for k in T.Pipelined(8, num_stages=2):
            T.copy(X[k, :, :], x)
            for i, j in T.Parallel(64, 64):
                left[i, j] += x[i, j]
        T.copy(V, v)
        T.gemm(left, v, sums, clear_accum=True)
        T.copy(sums, Y)
    return Y


@tilelang.jit
def sum_beside_product(A, X):
    """Y = A @ A, and Z adds the tiles of X to that. They are like A's, but no gemm reads them."""
    A: T.Tensor((64, 64), T.float16)
    X: T.Tensor((8, 64, 64), T.float16)
    Y, Z = T.empty((64, 64), T.float32), T.empty((64, 64), T.float32)

    with T.Kernel(1, threads=128):
        a, x = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        y, z = T.alloc_fragment((64, 64), T.float32), T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, z, clear_accum=True)
        T.gemm(a, a, y, clear_accum=True)
        for k in T.Pipelined(8, num_stages=2):
            T.copy(X[k, :, :], x)
            for i, j in T.Parallel(64, 64):
                z[i, j] += x[i, j]
        T.copy(y, Y)
        T.copy(z, Z)
    return Y, Z
