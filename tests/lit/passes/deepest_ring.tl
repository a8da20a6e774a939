# RUN: tlc %s --arch sm_90a --emit plan | FileCheck %s
import tilelang
import tilelang.language as T


# The first loop's rings are deepened together, but b starts with the stages of the second loop.
# CHECK: b is loaded by the producer and the TMA; 16 stages
# CHECK: terms is loaded by the producer and the TMA; 9 stages
@tilelang.jit
def two_loops(A, B):
    A: T.Tensor((64, 1024), T.float16)
    B: T.Tensor((2048, 16), T.float16)
    C = T.empty((64, 16), T.float32)
    with T.Kernel(1, threads=128):
        a, terms = T.alloc_shared((64, 32), T.float16), T.alloc_shared((64, 16), T.float16)
        b, later_b = T.alloc_shared((32, 16), T.float16), T.alloc_shared((32, 16), T.float16)
        sums = T.alloc_fragment((64, 16), T.float32)
        T.clear(sums)
        T.copy(A[0, 0], a)
        for k in T.serial(64):
            T.copy(B[k * 32, 0], b)
            T.gemm(a, b, sums)
            T.copy(A[0, k * 16], terms)
            for i, j in T.Parallel(64, 16):
                sums[i, j] += terms[i, j]
        for k in T.Pipelined(64, num_stages=8):
            T.copy(B[k * 32, 0], later_b)
            T.gemm(a, later_b, sums)
        T.copy(sums, C)
    return C
