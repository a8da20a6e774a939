# Linear layers for a few rows, as in a step of decoding, where all the time goes on reading the
# weights. A block multiplies its columns' weights by the transposed input, because a tensor core's
# second operand may be as narrow as 8.
#
# The TMA takes longer to fill a missing row of a tile than to load a real one. So each function has a
# launch for each of several `tilings`, and all are empty but the one whose rows fit most tightly.
import tilelang
import tilelang.language as T
from linear import opening


def blocks_of(tiling, tilings, M, N):
    fewer = max([0] + [other["block_M"] for other in tilings if other["block_M"] < tiling["block_M"]])
    return T.Select(T.And(fewer < M, M <= tiling["block_M"]), T.ceildiv(N, tiling["block_N"]), 0)


# A block's columns of X @ W^T for each W of `weights`, each as a function of a row and a column. With
# a Gain, rms_norm(X, Gain) stands for X. The norm's factor is the same along a row, so it is applied
# to the sums, and X is read only once.
@T.macro
def products(X, Gain, eps, weights, column, block_M, block_N, block_K, num_stages, threads):
    K = X.shape[1]
    x = T.alloc_shared((block_M, block_K), X.dtype)
    tiles = [T.alloc_shared((block_N, block_K), X.dtype) for _ in weights]
    results = [T.alloc_fragment((block_N, block_M), T.float32) for _ in weights]
    for sums in results:
        T.clear(sums)
    if Gain is not None:
        gain = T.alloc_shared((block_K,), X.dtype)
        scaled = T.alloc_shared(x.shape, X.dtype)
        squares = T.alloc_fragment(x.shape, T.float32)
        T.clear(squares)
    for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
        for W, w in zip(weights, tiles):
            T.copy(W[column, step * block_K], w, eviction_policy="evict_first")
        T.copy(X[0, step * block_K], x)
        if Gain is not None:
            T.copy(Gain[step * block_K], gain)
            for i, k in T.Parallel(block_M, block_K):
                scaled[i, k] = x[i, k] * gain[k]
                squares[i, k] += T.float32(x[i, k]) ** 2
        for w, sums in zip(tiles, results):
            T.gemm(w, x if Gain is None else scaled, sums, transpose_B=True)

    staged = [T.alloc_shared(sums.shape, T.float32) for sums in results]
    for sums, tile in zip(results, staged):
        T.copy(sums, tile)
    if Gain is None:
        return [lambda i, j, tile=tile: tile[j, i] for tile in staged]
    totals = T.alloc_shared((block_M,), T.float32)
    T.reduce_sum(squares, totals, dim=1)
    return [lambda i, j, tile=tile: tile[j, i] * T.rsqrt(totals[i] * (1 / K) + eps) for tile in staged]


# As `products`, for one W that is too narrow to give each SM the 64 rows that wgmma needs. Each row of
# the dense X and W is read as two, and only the products of matching halves are kept.
@T.macro
def product_of_halves(X, W, column, block_M, block_N, block_K, num_stages, threads):
    X_halves, W_halves = [T.reshape(A, (2 * A.shape[0], A.shape[1] // 2)) for A in (X, W)]
    halves, = products(X_halves, None, 0, [W_halves], 2 * column, 2 * block_M, 2 * block_N, block_K,
                       num_stages, threads)
    return lambda i, j: halves(2 * i, 2 * j) + halves(2 * i + 1, 2 * j + 1)


# Y = X @ W^T + Bias + Residual
@tilelang.jit
def project_few(X, W, Bias, Residual, Y, in_halves, tilings, dtypes):
    N, K = T.const("N, K")
    M, x_stride, w_stride, residual_stride = T.dynamic("M, x_stride, w_stride, residual_stride")
    dtype = dtypes["X"]
    X: T.Tensor((M, K), dtype) if in_halves else T.StridedTensor((M, K), (x_stride, 1), dtype)
    W: T.Tensor((N, K), dtype) if in_halves else T.StridedTensor((N, K), (w_stride, 1), dtype)
    Bias: T.Tensor((N,), dtypes.get("Bias", T.float32))
    Residual: T.StridedTensor((M, N), (residual_stride, 1), dtypes.get("Residual", T.float32))
    Y: T.Tensor((M, N), dtypes["Y"])

    for tiling in tilings:
        with T.Kernel(blocks_of(tiling, tilings, M, N), threads=tiling["threads"]) as bx:
            column, shape = bx * tiling["block_N"], (tiling["block_M"], tiling["block_N"])
            # What the epilogue needs is loaded while the first tiles are on their way.
            bias, residual = T.alloc_fragment(shape, Bias.dtype), T.alloc_fragment(shape, Residual.dtype)
            for i, j in T.Parallel(*shape):
                bias[i, j] = Bias[column + j] if "Bias" in dtypes else 0
                residual[i, j] = Residual[i, column + j] if "Residual" in dtypes else 0
            if in_halves:
                product = product_of_halves(X, W, column, **tiling)
            else:
                product, = products(X, None, 0, [W], column, **tiling)
            for i, j in T.Parallel(*shape):
                Y[i, column + j] = product(i, j) + bias[i, j] + residual[i, j]


# Y = activation(X @ Gate^T) * (X @ Up^T)
@tilelang.jit
def gated_few(X, Gain, Gate, Up, Y, eps: T.float32, activation, tilings, dtypes):
    N, K = T.const("N, K")
    M, x_stride, gate_stride, up_stride = T.dynamic("M, x_stride, gate_stride, up_stride")
    dtype = dtypes["X"]
    X: T.StridedTensor((M, K), (x_stride, 1), dtype)
    Gain: T.Tensor((K,), dtype)
    Gate: T.StridedTensor((N, K), (gate_stride, 1), dtype)
    Up: T.StridedTensor((N, K), (up_stride, 1), dtype)
    Y: T.Tensor((M, N), dtype)

    for tiling in tilings:
        with T.Kernel(blocks_of(tiling, tilings, M, N), threads=tiling["threads"]) as bx:
            column = bx * tiling["block_N"]
            gated, raised = products(X, Gain if "Gain" in dtypes else None, eps, [Gate, Up], column,
                                     **tiling)
            for i, j in T.Parallel(tiling["block_M"], tiling["block_N"]):
                f, _ = opening(gated(i, j), activation, dtype)
                Y[i, column + j] = gated(i, j) * f * raised(i, j)
