# RUN: tlc %s -k widen | FileCheck %s --check-prefix WIDEN
# RUN: tlc run %s -k widen --device sim --check
# RUN: tlc %s -k row_sums | FileCheck %s --check-prefix SUMS
# RUN: tlc run %s -k row_sums --device sim --check
import tilelang
import tilelang.language as T


# Every bfloat16 is a tfloat32 already, so nothing is rounded.
# WIDEN: .entry
# WIDEN-NOT: setp.{{.*}}f32
@tilelang.jit
def widen(X):
    X: T.Tensor((128,), T.bfloat16)
    Y = T.empty((128,), T.tfloat32)
    with T.Kernel(1):
        T.copy(X, Y)
    return Y


# A thread has four terms and the reducer's old value, which takes four additions.
# SUMS-COUNT-4: add{{.*}}.f32
# SUMS-NOT: add{{.*}}.f32
@tilelang.jit
def row_sums(X):
    X: T.Tensor((32, 4), T.float32)
    Y = T.empty((32,), T.float32)
    with T.Kernel(1, threads=32):
        sums = T.alloc_reducer(32, T.float32)
        T.clear(sums)
        for i, j in T.Parallel(32, 4):
            sums[i] += X[i, j]
        T.finalize_reducer(sums)
        T.copy(sums, Y)
    return Y
