# RUN: tlc opt %s --arch sm_90a --passes ..hold-operands | FileCheck %s
# RUN: tlc run %s --arch sm_90a --device sim --check
# Neither a block that could share its SM, nor one with no registers to spare, holds its queries.
# RUN: tlc opt %s --arch sm_90a --passes ..hold-operands -D keys=32 | FileCheck %s --check-prefix=SHARED
# RUN: tlc opt %s --arch sm_90a --passes ..hold-operands -D keys=256 | FileCheck %s --check-prefix=SHARED
import tilelang
import tilelang.language as T


# CHECK: alloc @[[HELD:q.*]]: fragment f16[128, 64]
# CHECK: for 4
# CHECK: gemm @[[HELD]], @k
# SHARED-NOT: fragment f16[128, 64]
# SHARED: gemm @q, @k
@tilelang.jit
def layers(Q: T.Tensor((128, 64), T.float16), K: T.Tensor((1024, 64), T.float16), keys=128):
    O = T.empty((128, 64), T.float32)
    with T.Kernel(1, threads=256):
        q, k = T.alloc_shared((128, 64), T.float16), T.alloc_shared((keys, 64), T.float16)
        s, p = T.alloc_fragment((128, keys), T.float32), T.alloc_fragment((128, keys), T.float16)
        sums = T.alloc_fragment((128, 64), T.float32)
        T.copy(Q, q)
        T.clear(sums)
        for step in T.Pipelined(4, num_stages=2):
            T.copy(K[step * keys, 0], k)
            T.gemm(q, k, s, transpose_B=True, clear_accum=True)
            T.copy(s, p)
            T.gemm(p, k, sums)
        T.copy(sums, O)
    return O
