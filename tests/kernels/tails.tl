# Blocks that are worth cutting up, with edits that do or do not allow it.
import tilelang
import tilelang.language as T


@tilelang.jit
def product(A, B, C, Scale, edit="none", rows=128, columns=128):
    M, N, K = T.const("M, N, K")
    A: T.Tensor((M, K), T.int8)
    B: T.Tensor((N, K), T.int8)
    C: T.Tensor((M, N), T.int32)
    Scale: T.Tensor((M,), T.int32)
    with T.Kernel(T.ceildiv(N, columns), T.ceildiv(M, rows), threads=256) as (x, y):
        a, b = T.alloc_shared((rows, 128), T.int8), T.alloc_shared((columns, 128), T.int8)
        c = T.alloc_fragment((rows, columns), T.int32)
        scale = T.alloc_fragment((rows,), T.int32)
        row, column = y * rows, x * columns
        T.clear(c)
        # The tensors may be short of this depth, which keeps a test's arrays small.
        for k in T.Pipelined(64, num_stages=3):
            if k * 128 < K:
                T.copy(A[row, k * 128], a)
                T.copy(B[column, k * 128], b)
                T.gemm(a, b, c, transpose_B=True)
        T.copy(Scale[row], scale)
        if edit == "row maximum":
            T.reduce_max(c, scale, dim=1)
        for i, j in T.Parallel(rows, columns):
            if edit == "add":
                C[row + i, column + j] += c[i, j] * scale[i] + i - j
            elif edit == "mirror":
                C[row + i, column + j] = c[rows - 1 - i, j]
            elif edit == "last column":
                C[row + i, column + j] = c[i, j] - c[i, columns - 1]
            elif edit == "diagonal":
                C[row + i, column + j] = c[i, j] * scale[j] * scale[i]
            elif edit == "row maximum":
                C[row + i, column + j] = c[i, j] - scale[i]
        if edit == "none":
            T.copy(c, C[row, column])


@tilelang.jit
def products_summed(X, Y, axis=1, edit="none", rows=256, columns=256):
    M, N = T.dynamic("M"), T.const("N")
    X: T.Tensor((M, N), T.int32)
    Y: T.Tensor((M, N), T.int32)
    Sums = T.empty((M, 1) if axis else (T.ceildiv(M, rows), N), T.int32)
    with T.Kernel(T.ceildiv(M, rows), threads=128) as block:
        x, y, terms = (T.alloc_fragment((rows, columns), T.int32) for _ in range(3))
        sums = T.alloc_fragment((rows if axis else columns,), T.int32)
        T.clear(terms)
        for k in T.serial(T.ceildiv(N, columns)):
            T.copy(X[block * rows, k * columns], x)
            T.copy(Y[block * rows, k * columns], y)
            for i, j in T.Parallel(rows, columns):
                terms[i, j] += x[i, j] * y[rows - 1 - i if edit == "mirror" else i, j]
        T.reduce_sum(terms, sums, dim=axis)
        T.copy(sums, Sums[block * rows:(block + 1) * rows, 0] if axis else Sums[block, 0:columns])
    return Sums
