# RUN: tlc opt %s --passes ..cut-blocks | FileCheck %s
# RUN: tlc opt %s --passes ..cut-blocks -D threads=512 | FileCheck %s --check-prefix FITS
# RUN: tlc %s --remarks -o %t.ptx 2>&1 | FileCheck %s --check-prefix REMARK
import tilelang
import tilelang.language as T


# CHECK: kernel 64, 1, 1
# CHECK: alloc @x: fragment f32[16, 256]
# CHECK: alloc @sums: fragment f32[16]
# FITS: alloc @x: fragment f32[128, 256]
# REMARK: remark: this fragment would not fit in registers, so each block is cut into 8
# REMARK-NOT: local memory
@tilelang.jit
def row_sums(X, threads=128):
    X: T.Tensor((1024, 256), T.float32)
    Y = T.empty((1024,), T.float32)
    with T.Kernel(8, threads=threads) as block:
        x = T.alloc_fragment((128, 256), T.float32)
        sums = T.alloc_fragment((128,), T.float32)
        T.copy(X[block * 128, 0], x)
        T.reduce_sum(x, sums)
        T.copy(sums, Y[block * 128])
    return Y
