# RUN: tlc opt %S/sink-gemms.tl --arch sm_90a --passes ..preload-vectors | FileCheck %s
# CHECK: alloc @[[EARLY:peak.*]]: fragment f32[64]
# CHECK: gemm {{.*}}, @s
# CHECK: gemm {{.*}}, @dp
# CHECK: load f32 @[[EARLY]][
