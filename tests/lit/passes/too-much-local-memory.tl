# RUN: not tlc %s --skip-pass cut-blocks 2>&1 | FileCheck %s
import tilelang
import tilelang.language as T


@tilelang.jit
def total(X):
    X: T.Tensor((1024, 1024), T.float32)
    Y = T.empty((1024,), T.float32)
    with T.Kernel(1, threads=4):
        # CHECK: [[@LINE+1]]:13: error: with its part of 'x', each thread would hold 1048576 bytes
        x = T.alloc_fragment((1024, 1024), T.float32)
        y = T.alloc_fragment((1024,), T.float32)
        T.copy(X, x)
        T.reduce_sum(x, y)
        T.copy(y, Y)
    return Y
