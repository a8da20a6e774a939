import tilelang
import tilelang.language as T


# `carried` is one register, which a load sets before the loop and a negation sets in it.
@tilelang.jit
def carried_negation(X: T.Tensor((32, 32), T.int64), Y: T.Tensor((32, 32), T.int32), rows: T.int32):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        carried = T.alloc_var(T.int32, Y[0, t])
        for row in T.serial(rows):
            Y[row, t] = (carried >> 4) + 9
            carried = -T.int32(X[row, t])


@tilelang.jit
def loaded(Y: T.Tensor((32,), T.int32)):
    with T.Kernel(1, threads=32):
        t = T.get_thread_binding()
        Y[t] = (Y[t] >> 4) + 9


@tilelang.jit
def convert(X, Y, source, result):
    X: T.Tensor((1024,), source)
    Y: T.Tensor((1024,), result)
    with T.Kernel(1):
        T.copy(X, Y)


@tilelang.jit
def add(X, Y, dtype):
    X: T.Tensor((1024,), dtype)
    Y: T.Tensor((1024,), dtype)
    with T.Kernel(1):
        T.atomic_add(Y, X)


@tilelang.jit
def multiply(A, C, dtype):
    A: T.Tensor((64, 64), dtype)
    C: T.Tensor((64, 64), T.float32)
    with T.Kernel(1):
        a = T.alloc_shared((64, 64), dtype)
        c = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.gemm(a, a, c, transpose_B=True, clear_accum=True)
        T.copy(c, C)


@tilelang.jit
def held_operand(Q, K, stages, width, score_dtype=T.float32):
    Q: T.Tensor((128, 64), T.float16)
    K: T.Tensor((8, 64, 64), T.float16)
    O = T.empty((128, width), T.float32)
    with T.Kernel(1, threads=256):
        queries = T.alloc_fragment((128, 64), T.float16)
        keys = T.alloc_shared((64, 64), T.float16)
        values = T.alloc_shared((64, width), T.float16)
        scores = T.alloc_fragment((128, 64), score_dtype)
        weights = T.alloc_fragment((128, 64), T.float16)
        sums = T.alloc_fragment((128, width), T.float32)
        T.copy(Q, queries)
        T.clear(sums)
        for step in T.Pipelined(8, num_stages=stages):
            T.copy(K[step, :, :], keys)
            T.gemm(queries, keys, scores, clear_accum=True, policy=T.GemmWarpPolicy.FullRow)
            T.copy(scores, weights)
            T.copy(K[step, :, :width], values)
            T.gemm(weights, values, sums, policy=T.GemmWarpPolicy.FullRow)
        T.copy(sums, O)
    return O
