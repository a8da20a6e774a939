# ptxas may get a signed shift of a negation wrong, whether the author wrote it or LLVM did.
# RUN: tlc %s --arch sm_80 | FileCheck %s --implicit-check-not=shr.s32
import tilelang
import tilelang.language as T


# CHECK-COUNT-2: xor.b32 value
@tilelang.jit
def shifts(X: T.Tensor((2,), T.int64), Y: T.Tensor((2,), T.int32)):
    with T.Kernel(1, threads=1):
        Y[0] += -T.cast(X[0], T.int32) >> 3
        Y[1] -= T.cast(-T.cast(X[1], T.int32) < 0, T.int32)
