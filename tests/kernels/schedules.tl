# Kernels that differ from the examples in shape and order, and should get the same schedules.
import tilelang
import tilelang.language as T


@tilelang.jit
def detour(A, B, rows=128, columns=128, threads=256, by_loop=False):
    M, N, K = T.const("M, N, K")
    A: T.Tensor((M, K), T.float16)
    B: T.Tensor((K, N), T.float16)
    C = T.empty((M, N), T.float16)
    with T.Kernel(T.ceildiv(M, rows), T.ceildiv(N, columns), threads=threads) as (x, y):
        out = T.alloc_shared((rows, columns), T.float16)
        sums = T.alloc_fragment((rows, columns), T.float32)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=3):
            b = T.alloc_shared((32, columns), T.float16)
            a = T.alloc_shared((rows, 32), T.float16)
            T.copy(B[k * 32, y * columns], b)
            T.copy(A[x * rows, k * 32], a)
            T.gemm(a, b, sums, clear_accum=k == 0)
        if by_loop:
            for i, j in T.Parallel(rows, columns):
                out[i, j] = sums[i, j]
        else:
            T.copy(sums, out)
        T.copy(out, C[x * rows, y * columns])
    return C


@tilelang.jit
def computed_operand(A, B):
    """C = A @ (2 B), where the threads make the doubled tile."""
    M, N, K = T.const("M, N, K")
    A: T.Tensor((M, K), T.float16)
    B: T.Tensor((K, N), T.float16)
    C = T.empty((M, N), T.float32)
    with T.Kernel(T.ceildiv(N, 64), T.ceildiv(M, 128), threads=256) as (x, y):
        a = T.alloc_shared((128, 32), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        sums = T.alloc_fragment((128, 64), T.float32)
        T.clear(sums)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=2):
            for i, j in T.Parallel(16, 64):
                b[2 * i + 1, j] = 2 * B[k * 32 + 2 * i + 1, x * 64 + j]
                b[2 * i, j] = 2 * B[k * 32 + 2 * i, x * 64 + j]
            T.copy(A[y * 128, k * 32], a)
            T.gemm(a, b, sums)
        T.copy(sums, C[y * 128, x * 64])
    return C


@tilelang.jit
def two_layers(X, Up, Down, threads=256):
    """Y = relu(X @ Up) @ Down, where block x stops after x tiles of the hidden layer."""
    M, H = T.const("M, H")
    rows = threads // 2
    X: T.Tensor((M, 64), T.float16)
    Up: T.Tensor((64, H), T.float16)
    Down: T.Tensor((H, 64), T.float16)
    Y = T.empty((M, 64), T.float32)
    with T.Kernel(T.ceildiv(M, rows), threads=threads) as block:
        x = T.alloc_shared((rows, 64), T.float16)
        up = T.alloc_shared((64, 32), T.float16)
        down = T.alloc_shared((32, 64), T.float16)
        hidden = T.alloc_fragment((rows, 32), T.float32)
        active = T.alloc_fragment((rows, 32), T.float16)
        y = T.alloc_fragment((rows, 64), T.float32)
        T.clear(y)
        T.copy(X[block * rows, 0], x)
        for h in T.Pipelined(T.min(block, H // 32), num_stages=2):
            T.copy(Down[h * 32, 0], down)
            T.copy(Up[0, h * 32], up)
            T.clear(hidden)
            T.gemm(x, up, hidden)
            for i, j in T.Parallel(rows, 32):
                active[i, j] = T.max(hidden[i, j], 0)
            T.gemm(active, down, y)
        T.copy(y, Y[block * rows, 0])
    return Y


@tilelang.jit
def divide_rows(X, D):
    M = T.const("M")
    X: T.Tensor((M, 1024), T.float32)
    D: T.Tensor((M,), T.float32)
    Y = T.empty((M, 1024), T.float32)
    with T.Kernel(M, threads=64) as row:
        for j in T.Parallel(1024):
            Y[row, j] = X[row, j] / D[row]
    return Y


@tilelang.jit
def searched(X, W, Ends):
    """Y = X @ W[g] for the first group g that ends after the block's rows begin."""
    M, G = T.const("M, G")
    X: T.Tensor((M, 128), T.float16)
    W: T.Tensor((G, 128, 64), T.float16)
    Ends: T.Tensor((G,), T.int32)
    Y = T.empty((M, 64), T.float32)
    with T.Kernel(M // 64, threads=128) as block:
        x = T.alloc_shared((64, 32), T.float16)
        w = T.alloc_shared((32, 64), T.float16)
        y = T.alloc_fragment((64, 64), T.float32)
        group = T.alloc_var(T.int32, init=-1)
        for g in T.serial(G):
            if block * 64 < Ends[g]:
                group = g
                break
        T.clear(y)
        if group >= 0:
            for k in T.Pipelined(4, num_stages=2):
                T.copy(X[block * 64, k * 32], x)
                T.copy(W[group, k * 32, 0], w)
                T.gemm(x, w, y)
        T.copy(y, Y[block * 64, 0])
    return Y


# The same tiles serve two loops, as where only the last trips need a mask, and a last step.
@tilelang.jit
def in_parts(A, B, split: T.int32, stages=(3, 2)):
    M, K = T.const("M, K")
    A: T.Tensor((M, K), T.float16)
    B: T.Tensor((K, 256), T.float16)
    C = T.empty((M, 256), T.float32)
    with T.Kernel(T.ceildiv(M, 128), threads=256) as bx:
        a, b = T.alloc_shared((128, 64), T.float16), T.alloc_shared((64, 256), T.float16)
        c = T.alloc_fragment((128, 256), T.float32)
        last = T.ceildiv(K, 64) - 1
        T.clear(c)
        for first, stop, count in ((0, split, stages[0]), (split, last, stages[1])):
            for k in T.Pipelined(first, stop, num_stages=count):
                T.copy(A[bx * 128, k * 64], a)
                T.copy(B[k * 64, 0], b)
                T.gemm(a, b, c)
        T.copy(A[bx * 128, last * 64], a)
        T.copy(B[last * 64, 0], b)
        T.gemm(a, b, c)
        T.copy(c, C[bx * 128, 0])
    return C


@tilelang.jit
def weights_in_a_fragment(A: T.Tensor((128, 256), T.float16), B: T.Tensor((256, 128), T.int8)):
    C = T.empty((128, 128), T.float32)
    with T.Kernel(1, threads=256):
        a, packed = T.alloc_shared((128, 64), T.float16), T.alloc_shared((64, 128), T.int8)
        b, c = T.alloc_fragment((64, 128), T.float16), T.alloc_fragment((128, 128), T.float32)
        T.clear(c)
        for k in T.Pipelined(4, num_stages=3):
            T.copy(A[0, k * 64], a)
            T.copy(B[k * 64, 0], packed)
            for i, j in T.Parallel(64, 128):
                b[i, j] = packed[i, j] >> 1
            T.gemm(a, b, c)
        T.copy(c, C)
    return C


# Y = X[Rows] @ W, where rows that are numbered -1 count as zeros.
@tilelang.jit
def gathered(X, Rows: T.Tensor((128,), T.int32), W):
    M, K = T.const("M, K")
    X: T.Tensor((M, K), T.float16)
    W: T.Tensor((K, 64), T.float16)
    Y = T.empty((128, 64), T.float32)
    with T.Kernel(2) as bx:
        x, w = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        y = T.alloc_fragment((64, 64), T.float32)
        T.clear(y)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=3):
            for i, j in T.Parallel(64, 64):
                row = Rows[bx * 64 + i]
                x[i, j] = X[row, k * 64 + j] if row != -1 else 0
            for i, j in T.Parallel(64, 64):
                w[i, j] = W[k * 64 + i, j]
            T.gemm(x, w, y)
        T.copy(y, Y[bx * 64, 0])
    return Y


@tilelang.jit
def turn(A, dtype=T.float16, way="read across", side=64, threads=128):
    M, N = T.const("M, N")
    A: T.Tensor((M, N), dtype)
    B = T.empty((N, M), dtype)
    with T.Kernel(T.ceildiv(N, side), T.ceildiv(M, side), threads=threads) as (x, y):
        tile = T.alloc_shared((side, side), dtype)
        if way == "read across":
            T.copy(A[y * side, x * side], tile)
        for i, j in T.Parallel(side, side):
            if way == "read across":
                B[x * side + j, y * side + i] = tile[i, j]
            elif way == "write across":
                tile[j, i] = A[y * side + i, x * side + j]
            else:
                B[x * side + j, y * side + i] = A[y * side + i, x * side + j]
        if way == "write across":
            T.copy(tile, B[x * side, y * side])
    return B


@tilelang.jit
def ragged_depth(A, B, depth, dtype=T.float16, a_in="shared", across=False):
    K = T.const("K")
    A: T.Tensor((K, 64) if across else (64, K), dtype)
    B: T.Tensor((K, 72) if across else (72, K), dtype)
    C = T.empty((64, 72), T.float16)
    with T.Kernel(1, threads=128):
        alloc_a = T.alloc_shared if a_in == "shared" else T.alloc_fragment
        a = alloc_a((depth, 64) if across else (64, depth), dtype)
        b = T.alloc_shared((depth, 72) if across else (72, depth), dtype)
        c = T.alloc_fragment((64, 72), T.int32 if dtype == T.int8 else T.float32)
        T.clear(c)
        for k in T.Pipelined(T.ceildiv(K, depth), num_stages=2):
            T.copy(A[k * depth, 0] if across else A[0, k * depth], a)
            T.copy(B[k * depth, 0] if across else B[0, k * depth], b)
            if a_in == "fragment":
                for i, j in T.Parallel(*a.shape):
                    a[i, j] = T.max(a[i, j], -9)
            T.gemm(a, b, c, transpose_A=across, transpose_B=not across)
        T.copy(c, C)
    return C


@tilelang.jit
def window(X, W, rows=32):
    L = T.const("L")
    X: T.Tensor((L, 256), T.bfloat16)
    W: T.Tensor((4, 256), T.bfloat16)
    Y = T.empty((L, 256), T.float32)
    with T.Kernel(T.ceildiv(L, rows), threads=128) as x:
        sums = T.alloc_fragment((rows, 256), T.float32)
        T.clear(sums)
        for k in T.serial(4):
            for i, j in T.Parallel(rows, 256):
                sums[i, j] += T.float32(X[x * rows + i + k, j]) * T.float32(W[k, j])
        T.copy(sums, Y[x * rows, 0])
    return Y


@tilelang.jit
def steady_operand(A, B):
    A: T.Tensor((64, 64), T.float16)
    B: T.Tensor((192, 64), T.float16)
    C = T.empty((64, 64), T.float32)
    with T.Kernel(1, threads=128):
        a, b = T.alloc_fragment((64, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.clear(c)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(B[k * 64, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)
    return C


@tilelang.jit
def wide_operands(A, B, a_across=False, b_across=False):
    A: T.Tensor((96, 64) if a_across else (64, 96), T.float32)
    B: T.Tensor((96, 128) if b_across else (128, 96), T.float32)
    C = T.empty((64, 128), T.float32)
    with T.Kernel(1, threads=256):
        a = T.alloc_shared((32, 64) if a_across else (64, 32), T.float32)
        b = T.alloc_shared((32, 128) if b_across else (128, 32), T.float32)
        c, top = T.alloc_fragment((64, 128), T.float32), T.alloc_fragment((64,), T.float32)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(A[k * 32, 0] if a_across else A[0, k * 32], a)
            T.copy(B[k * 32, 0] if b_across else B[0, k * 32], b)
            T.gemm(a, b, c, transpose_A=a_across, transpose_B=not b_across, clear_accum=k == 0)
        T.reduce_max(c, top, dim=1)
        for i, j in T.Parallel(64, 128):
            C[i, j] = c[i, j] - top[i]
    return C


@tilelang.jit
def running_sums(X, reverse=False):
    M, N = T.const("M, N")
    X: T.Tensor((M, N), T.int32)
    Y = T.empty((M, N), T.int32)
    with T.Kernel(1, threads=64):
        x = T.alloc_fragment((M, N), T.int32)
        T.copy(X, x)
        T.cumsum(x, dim=1, reverse=reverse)
        T.copy(x, Y)
    return Y


@tilelang.jit
def sums_of_one(X):
    X: T.Tensor((4, 64, 1), T.int32)
    Y = T.empty((1, 4, 64), T.int32)
    with T.Kernel(1, threads=64):
        x, y = T.alloc_fragment((4, 64, 1), T.int32), T.alloc_fragment((1, 4, 64), T.int32)
        T.copy(X, x)
        T.cumsum(x, y, dim=2)
        T.copy(y, Y)
    return Y


@tilelang.jit
def deep_operands(A, B, depth):
    A: T.Tensor((64, 256), T.float32)
    B: T.Tensor((256, 256), T.float32)
    C = T.empty((64, 256), T.float32)
    with T.Kernel(1, threads=128):
        a, b = T.alloc_shared((64, depth), T.float32), T.alloc_shared((depth, 256), T.float32)
        c = T.alloc_fragment((64, 256), T.float32)
        T.clear(c)
        for k in T.Pipelined(256 // depth, num_stages=2):
            T.copy(A[0, k * depth], a)
            T.copy(B[k * depth, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)
    return C


@tilelang.jit
def blur(X, rows):
    X: T.Tensor((128, 128), T.float32)
    Y = T.empty((128, 128), T.float32)
    with T.Kernel(128 // rows, threads=128) as x:
        sums = T.alloc_fragment((rows, 128), T.float32)
        T.clear(sums)
        for down in T.serial(3):
            for across in T.serial(3):
                for i, j in T.Parallel(rows, 128):
                    sums[i, j] += X[x * rows + i + down, j + across]
        T.copy(sums, Y[x * rows, 0])
    return Y


@tilelang.jit
def with_a_range(X, Up, Down, first=0, where="middle", threads=256):
    """Y = (X @ Up + bias) @ Down. One warpgroup sums columns of Up, or of X, for the bias."""
    M = T.const("M")
    rows = threads // 2
    X: T.Tensor((M, 64), T.float16)
    Up: T.Tensor((64, 192), T.float16)
    Down: T.Tensor((192, 64), T.float16)
    Y = T.empty((M, 64), T.float32)
    with T.Kernel(T.ceildiv(M, rows), threads=threads) as block:
        x, up = T.alloc_shared((rows, 64), T.float16), T.alloc_shared((64, 64), T.float16)
        down, bias = T.alloc_shared((64, 64), T.float16), T.alloc_shared((64,), T.float32)
        hidden = T.alloc_fragment((rows, 64), T.float32)
        active = T.alloc_fragment((rows, 64), T.float16)
        y = T.alloc_fragment((rows, 64), T.float32)
        tx = T.get_thread_binding()

        @T.macro
        def sum_columns(tile):
            if first <= tx < first + 128:
                terms, sums = T.alloc_fragment((64, 64), T.float32), T.alloc_fragment(64, T.float32)
                T.copy(tile, terms)
                T.reduce_sum(terms, sums, dim=0)
                T.copy(sums, bias)

        T.clear(y)
        T.copy(X[block * rows, 0], x)
        if where == "before":
            sum_columns(x[:64, :])
        for h in T.Pipelined(3, num_stages=2):
            T.copy(Up[0, h * 64], up)
            T.copy(Down[h * 64, 0], down)
            if where == "head":
                sum_columns(up)
            T.gemm(x, up, hidden, clear_accum=True)
            if where == "middle":
                sum_columns(x[:64, :])
            for i, j in T.Parallel(rows, 64):
                active[i, j] = hidden[i, j] + bias[j]
            T.gemm(active, down, y)
        T.copy(y, Y[block * rows, 0])
    return Y
