# RUN: tlc %s --arch sm_80 -D dtype=int32 | FileCheck %s --check-prefix SIGNED
# RUN: tlc %s --arch sm_80 -D dtype=uint32 | FileCheck %s --check-prefix UNSIGNED
# RUN: tlc %s --arch sm_80 -D dtype=float32 | FileCheck %s --check-prefix SHUFFLED
# RUN: tlc %s --arch sm_75 -D dtype=int32 | FileCheck %s --check-prefix SHUFFLED
# RUN: tlc run %s --device sim --arch sm_80 -D dtype=int32 --check
import tilelang
import tilelang.language as T


# One instruction combines a whole warp's integers.
# SIGNED: redux.sync.max.s32
# SIGNED-NOT: shfl
# UNSIGNED: redux.sync.max.u32
# SHUFFLED-NOT: redux
# SHUFFLED-COUNT-5: shfl.sync.bfly
@tilelang.jit
def greatest(X, dtype):
    X: T.Tensor((1, 128), dtype)
    Y = T.empty((1,), dtype)
    with T.Kernel(1, threads=32):
        row = T.alloc_fragment((1, 128), dtype)
        most = T.alloc_fragment((1,), dtype)
        T.copy(X, row)
        T.reduce_max(row, most, dim=1)
        T.copy(most, Y)
    return Y
