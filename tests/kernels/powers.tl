# Powers of two that are narrowed and summed, as a softmax's are, and near misses.
import tilelang
import tilelang.language as T


@tilelang.jit
def weigh(X, dtype=T.float16, then="nothing"):
    steps = T.const("steps")
    X: T.Tensor((steps, 16, 256), T.float32)
    Weights = T.empty((steps, 16, 256), dtype)
    Sums = T.empty((steps, 16), T.float32)
    Last = T.empty((16, 256), T.float32)
    with T.Kernel(1, threads=128):
        x = T.alloc_fragment((16, 256), T.float32)
        sums = T.alloc_fragment((16,), T.float32)
        for step in T.serial(steps):
            T.copy(X[step, :, :], x)
            for i, j in T.Parallel(16, 256):
                x[i, j] = T.exp2(x[i, j])
            T.reduce_sum(x, sums, dim=1)
            T.copy(sums, Sums[step, :])
            for i, j in T.Parallel(16, 256):
                Weights[step, i, j] = x[i, j] * 2.0**120 if then == "scale" else x[i, j]
        if then == "keep":
            T.copy(x, Last)
    return Weights, Sums, Last
