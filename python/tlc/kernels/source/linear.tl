# Linear layers, whose weights W[N, K] have a row for each output, and their gradients.
import tilelang
import tilelang.language as T
from products import add_parts, multiply_add, share_of


# Y = X @ W^T + Bias + Residual. The `backward` product, X @ W, gives the gradient of a layer's input.
@tilelang.jit
def project(X, W, Bias, Residual, Y, Parts, backward, block_M, block_N, block_K, num_stages, threads,
            dtypes):
    N, K = T.const("N, K")
    M, x_stride, w_stride, residual_stride = T.dynamic("M, x_stride, w_stride, residual_stride")
    X: T.StridedTensor((M, K), (x_stride, 1), dtypes["X"])
    W: T.StridedTensor((K, N) if backward else (N, K), (w_stride, 1), dtypes["X"])
    Bias: T.Tensor((N,), dtypes.get("Bias", T.float32))
    Residual: T.StridedTensor((M, N), (residual_stride, 1), dtypes.get("Residual", T.float32))
    Y: T.Tensor((M, N), dtypes["Y"])
    Parts: T.Tensor((*T.dynamic("splits, part_rows"), N), T.float32)
    splits = Parts.shape[0] if "Parts" in dtypes else 1

    def store(row, column, total):
        y = total + Bias[column] if "Bias" in dtypes else total
        Y[row, column] = y + Residual[row, column] if "Residual" in dtypes else y

    grid = T.ceildiv(M, block_M), T.ceildiv(N, block_N), splits
    with T.Kernel(*grid, threads=threads) as (bx, by, split):
        row, column = bx * block_M, by * block_N
        x = T.alloc_shared((block_M, block_K), X.dtype)
        w = T.alloc_shared((block_K, block_N) if backward else (block_N, block_K), X.dtype)
        sums = T.alloc_fragment((block_M, block_N), T.float32)
        T.clear(sums)
        first, last = share_of(T.ceildiv(K, block_K), split, splits)
        for step in T.Pipelined(first, last, num_stages=num_stages):
            k = step * block_K
            T.copy(X[row, k], x)
            T.copy(W[k, column] if backward else W[column, k], w)
            multiply_add(x, w, sums, transpose_B=not backward)
        if splits == 1:
            for i, j in T.Parallel(block_M, block_N):
                store(row + i, column + j, sums[i, j])
        else:
            T.copy(sums, Parts[split, row, column])
    if "Parts" in dtypes:
        add_parts(Parts, store)


# dW = dY^T @ X
@tilelang.jit
def weight_gradient(dY, X, dW, block_M, block_N, block_K, num_stages, threads, dtypes):
    N, K = T.const("N, K")
    M, dy_stride, x_stride = T.dynamic("M, dy_stride, x_stride")
    dY: T.StridedTensor((M, N), (dy_stride, 1), dtypes["X"])
    X: T.StridedTensor((M, K), (x_stride, 1), dtypes["X"])
    dW: T.Tensor((N, K), dtypes["X"])

    with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(K, block_K), threads=threads) as (bx, by):
        dy = T.alloc_shared((block_M, block_N), X.dtype)
        x = T.alloc_shared((block_M, block_K), X.dtype)
        sums = T.alloc_fragment((block_N, block_K), T.float32)
        T.clear(sums)
        for step in T.Pipelined(T.ceildiv(M, block_M), num_stages=num_stages):
            T.copy(dY[step * block_M, bx * block_N], dy)
            T.copy(X[step * block_M, by * block_K], x)
            multiply_add(dy, x, sums, transpose_A=True)
        T.copy(sums, dW[bx * block_N, by * block_K])


def opening(x, activation, dtype):
    """Each activation is x * f(x), where f rises from 0 to 1. This gives f(x) and its slope."""
    if activation == "gelu":  # The normal distribution, and its density.
        return 0.5 + 0.5 * T.erf(x * 0.70710678), 0.39894228 * T.exp(-0.5 * x * x)
    if activation == "silu":
        inner, inner_slope = x, 1
    else:  # In "gelu_tanh", (1 + tanh(z)) / 2 is sigmoid(2 * z).
        inner, inner_slope = x * (1.59576912 + 0.07135482 * x * x), 1.59576912 + 0.21406445 * x * x
    # The GPU's approximations are far finer than a result of 16 bits.
    f = T.sigmoid(inner) if dtype == T.float32 else T.fast_rcp(1 + T.__exp(-inner))
    return f, f * (1 - f) * inner_slope


# Y = activation(X @ Gate^T) * (X @ Up^T). Given dY in place of Y, it computes both products again,
# so that the forward pass need not store them, and gives their gradients.
@tilelang.jit
def gated(X, Gate, Up, Y, dY, dGated, dRaised, activation, block_M, block_N, block_K, num_stages,
          threads, dtypes):
    N, K = T.const("N, K")
    M, x_stride, gate_stride, up_stride = T.dynamic("M, x_stride, gate_stride, up_stride")
    dtype = dtypes["X"]
    X: T.StridedTensor((M, K), (x_stride, 1), dtype)
    Gate: T.StridedTensor((N, K), (gate_stride, 1), dtype)
    Up: T.StridedTensor((N, K), (up_stride, 1), dtype)
    Y: T.Tensor((M, N), dtype)
    dY: T.Tensor((M, N), dtype)
    dGated: T.Tensor((M, N), dtype)
    dRaised: T.Tensor((M, N), dtype)

    with T.Kernel(T.ceildiv(M, block_M), T.ceildiv(N, block_N), threads=threads) as (bx, by):
        row, column = bx * block_M, by * block_N
        x = T.alloc_shared((block_M, block_K), dtype)
        gate, up = [T.alloc_shared((block_N, block_K), dtype) for _ in range(2)]
        gated, raised = [T.alloc_fragment((block_M, block_N), T.float32) for _ in range(2)]
        T.clear(gated)
        T.clear(raised)
        for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
            T.copy(X[row, step * block_K], x)
            T.copy(Gate[column, step * block_K], gate)
            T.copy(Up[column, step * block_K], up)
            multiply_add(x, gate, gated, transpose_B=True)
            multiply_add(x, up, raised, transpose_B=True)
        for i, j in T.Parallel(block_M, block_N):
            f, slope = opening(gated[i, j], activation, dtype)
            if "Y" in dtypes:
                Y[row + i, column + j] = gated[i, j] * f * raised[i, j]
            else:
                dy = dY[row + i, column + j]
                dGated[row + i, column + j] = dy * raised[i, j] * (f + gated[i, j] * slope)
                dRaised[row + i, column + j] = dy * gated[i, j] * f
