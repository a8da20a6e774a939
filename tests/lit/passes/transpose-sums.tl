# RUN: tlc opt %s --arch sm_90a --passes ..transpose-sums | FileCheck %s
# RUN: tlc opt %s --arch sm_90a --passes ..transpose-sums -D wide=128 | FileCheck %s --check-prefix ROOMY
# DEFINE: %{run} = tlc run %s --device sim --arch sm_90a --check
# RUN: %{run}
# RUN: %{run} -D transpose_a=True
# RUN: %{run} -D transpose_b=True -D rows=16 -D wide=768
import tilelang
import tilelang.language as T


# Beside a wide accumulator, mma.sync would have no registers for its operands.
# CHECK: alloc [[FEW:@few[.0-9]*]]: fragment f32[512, 32]
# CHECK: gemm @b, @a, false, [[FEW]] {transpose_a, transpose_b, policy=full_row}
# ROOMY: gemm @a, @b, false, @few
@tilelang.jit
def two_products(A, B, C, D, rows=32, wide=640, transpose_a=False, transpose_b=False):
    a_shape = (32, rows) if transpose_a else (rows, 32)
    b_shape = (512, 32) if transpose_b else (32, 512)
    A: T.Tensor(a_shape, T.float16)
    B: T.Tensor(b_shape, T.float16)
    C: T.Tensor((64, 16), T.float16)
    D: T.Tensor((wide, 16), T.float16)
    Few = T.empty((rows, 512), T.float32)
    Wide = T.empty((64, wide), T.float32)
    with T.Kernel(1, threads=256):
        a, b = T.alloc_shared(a_shape, T.float16), T.alloc_shared(b_shape, T.float16)
        c, d = T.alloc_shared((64, 16), T.float16), T.alloc_shared((wide, 16), T.float16)
        few = T.alloc_fragment((rows, 512), T.float32)
        many = T.alloc_fragment((64, wide), T.float32)
        for tensor, tile in (A, a), (B, b), (C, c), (D, d):
            T.copy(tensor, tile)
        T.gemm(c, d, many, transpose_B=True, clear_accum=True)
        T.fill(few, 1)
        T.gemm(a, b, few, transpose_A=transpose_a, transpose_B=transpose_b)
        for i, j in T.Parallel(rows, 512):
            few[i, j] = few[i, j] * 2 + i
        T.copy(few, Few)
        T.copy(many, Wide)
    return Few, Wide
