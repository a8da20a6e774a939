"""The kernel language. scripts/copy_reference.py copies each docstring from docs/language.md.

A run-time scalar is `Any` here, since it mixes freely with Python's numbers. The keywords that are
only hints are taken by `**hints`.
"""

import builtins as _python
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeAlias, TypeVar, overload

from tlc.dtypes import DType

_Scalar: TypeAlias = Any
_Int: TypeAlias = _python.int
_Bool: TypeAlias = _python.bool
_Shape: TypeAlias = Sequence[_Scalar] | _Int
_Loop: TypeAlias = Iterable[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

class _Buffer:
    shape: tuple[_Scalar, ...]
    strides: tuple[_Scalar, ...]
    dtype: DType
    data: Any
    def scope(self) -> str: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __setitem__(self, index: Any, value: _Scalar) -> None: ...

# Dtypes. They are `Any` because they also annotate parameters and cast: `T.float32(x)`.
bool: Any
"""bool: `bool`.

See docs/language.md, under Dtypes.
"""
int8: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
int16: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
int32: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
int64: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
uint8: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
uint16: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
uint32: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
uint64: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
float8_e4m3fn: Any
"""float8: `float8_e4m3fn` (`float8_e4m3`), `float8_e5m2`. Arithmetic goes through float32.

See docs/language.md, under Dtypes.
"""
float8_e4m3: Any
"""float8: `float8_e4m3fn` (`float8_e4m3`), `float8_e5m2`. Arithmetic goes through float32.

See docs/language.md, under Dtypes.
"""
float8_e8m0fnu: Any
"""scale: `float8_e8m0fnu`: a power of two from 2⁻¹²⁷ to 2¹²⁷, or NaN. A cast to it rounds the
magnitude up, and saturates. With an integer or another float of 8 bits or fewer, it promotes to
float32.

See docs/language.md, under Dtypes.
"""
int4: Any
"""packed integers: `int4`, `uint4`. Two share a byte.

See docs/language.md, under Dtypes.
"""
uint4: Any
"""packed integers: `int4`, `uint4`. Two share a byte.

See docs/language.md, under Dtypes.
"""
float4_e2m1fn: Any
"""float4: `float4_e2m1fn`, which is packed too. Its values are 0, 0.5, 1, 1.5, 2, 3, 4, 6 and
their negatives. A cast to it rounds to nearest even and saturates, and a NaN gives 6.

See docs/language.md, under Dtypes.
"""
float8_e5m2: Any
"""float8: `float8_e4m3fn` (`float8_e4m3`), `float8_e5m2`. Arithmetic goes through float32.

See docs/language.md, under Dtypes.
"""
float16: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
bfloat16: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
float32: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
float64: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
short: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
int: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
long: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
uint: Any
"""integers: `int8`, `int16` (`short`), `int32` (`int`), `int64` (`long`), `uint8`, `uint16`,
`uint32` (`uint`), `uint64`.

See docs/language.md, under Dtypes.
"""
half: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
float: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""
tfloat32: Any
"""`tfloat32`: Stored and computed as float32. A cast to it, or a store or copy into it from
another dtype, rounds to 10 bits of fraction, with ties away from zero.

See docs/language.md, under Dtypes.
"""
double: Any
"""floats: `float16` (`half`), `bfloat16`, `float32` (`float`), `float64` (`double`).

See docs/language.md, under Dtypes.
"""

dtype = DType
"""`T.dtype(name)` and `tilelang.DataType(name)` convert a name. A dtype has `.bits`, `.lanes`,
`.bytes` and `.itemsize`, and the methods of its name's string. A run-time scalar has `.dtype`.

See docs/language.md, under Dtypes.
"""

# Kernels and their parameters.

Tensor: Any
"""`T.Tensor(shape, dtype="float32")`, `T.Tensor[shape, dtype]`, `T.Buffer`: A dense row-major
tensor in global memory. Any shape may be a tuple, a list or one integer.

See docs/language.md, under Parameters.
"""
Buffer: Any
"""`T.Tensor(shape, dtype="float32")`, `T.Tensor[shape, dtype]`, `T.Buffer`: A dense row-major
tensor in global memory. Any shape may be a tuple, a list or one integer.

See docs/language.md, under Parameters.
"""
StridedTensor: Any
"""`T.StridedTensor(shape, strides, dtype=)`: A tensor in global memory with these strides,
counted in elements.

See docs/language.md, under Parameters.
"""
SharedBuffer: Any
"""`T.SharedBuffer`, `T.FragmentBuffer`, `T.LocalBuffer`: On a macro's parameter: unchecked.

See docs/language.md, under Parameters.
"""
FragmentBuffer: Any
"""`T.SharedBuffer`, `T.FragmentBuffer`, `T.LocalBuffer`: On a macro's parameter: unchecked.

See docs/language.md, under Parameters.
"""
LocalBuffer: Any
"""`T.SharedBuffer`, `T.FragmentBuffer`, `T.LocalBuffer`: On a macro's parameter: unchecked.

See docs/language.md, under Parameters.
"""
Var: Any
"""`T.PrimExpr`, `T.Var`: For `isinstance`: any run-time scalar; a loop's index or a run-time
parameter. `tir` has them too. On a macro's parameter, `T.Var` means `T.Ref`.

See docs/language.md, under Parameters.
"""
PrimExpr: Any
"""`T.PrimExpr`, `T.Var`: For `isinstance`: any run-time scalar; a loop's index or a run-time
parameter. `tir` has them too. On a macro's parameter, `T.Var` means `T.Ref`.

See docs/language.md, under Parameters.
"""
Ref: Any
"""`T.Ref`: On a macro's parameter: takes a variable or an element by reference.

See docs/language.md, under Parameters.
"""

@overload
def prim_func(func: _Function) -> _Function:
    """`@T.prim_func`: A kernel whose parameters are annotated in its signature. It sees every
    name, list and dict as it was when the function was defined.

    See docs/language.md, under Kernels.
    """

@overload
def prim_func(**options: object) -> Callable[[_Function], _Function]:
    """`@T.prim_func`: A kernel whose parameters are annotated in its signature. It sees every
    name, list and dict as it was when the function was defined.

    See docs/language.md, under Kernels.
    """

@overload
def macro(func: _Function) -> _Function:
    """`@T.macro`, `@T.inline`: Kernel code that is inlined where it is called. Buffers and
    regions pass by reference, scalars by value. It may allocate, recurse on static values and
    return values, but not `return` under run-time control flow. It cannot be called under a
    run-time `and`, `or` or `x if c else y`.

    See docs/language.md, under Kernels.
    """

@overload
def macro(**options: object) -> Callable[[_Function], _Function]:
    """`@T.macro`, `@T.inline`: Kernel code that is inlined where it is called. Buffers and
    regions pass by reference, scalars by value. It may allocate, recurse on static values and
    return values, but not `return` under run-time control flow. It cannot be called under a
    run-time `and`, `or` or `x if c else y`.

    See docs/language.md, under Kernels.
    """

def inline(func: _Function) -> _Function:
    """`@T.macro`, `@T.inline`: Kernel code that is inlined where it is called. Buffers and
    regions pass by reference, scalars by value. It may allocate, recurse on static values and
    return values, but not `return` under run-time control flow. It cannot be called under a
    run-time `and`, `or` or `x if c else y`.

    See docs/language.md, under Kernels.
    """

def meta_class(cls: _Function) -> _Function:
    """`@T.meta_class`: On a class whose objects hold a kernel's state, such as variables: each
    method that assigns to a subscript becomes a macro. Classes need Python.

    See docs/language.md, under Kernels.
    """

def is_float4(value: Any) -> bool:
    """`T.is_float4(value)` and `T.is_float4_e2m1fn` say whether a dtype is float4, with or
    without lanes. `T.is_float4_e2m1_unpacked` is always false, since only Blackwell has that
    dtype. A dtype has all three as methods too.

    See docs/language.md, under Dtypes.
    """

def is_float4_e2m1fn(value: Any) -> bool:
    """`T.is_float4(value)` and `T.is_float4_e2m1fn` say whether a dtype is float4, with or
    without lanes. `T.is_float4_e2m1_unpacked` is always false, since only Blackwell has that
    dtype. A dtype has all three as methods too.

    See docs/language.md, under Dtypes.
    """

def is_float4_e2m1_unpacked(value: Any) -> bool:
    """`T.is_float4(value)` and `T.is_float4_e2m1fn` say whether a dtype is float4, with or
    without lanes. `T.is_float4_e2m1_unpacked` is always false, since only Blackwell has that
    dtype. A dtype has all three as methods too.

    See docs/language.md, under Dtypes.
    """

def const(name: str, dtype: str = ...) -> Any:
    """`T.const("m, n", dtype=)`: Static extents. Each takes its value from a setting such as
    `-D m=64`, or from the input tensor of which it is a whole extent or stride. With neither,
    it acts as `T.dynamic`.

    See docs/language.md, under Parameters.
    """

def dynamic(name: str, dtype: str = ...) -> Any:
    """`T.dynamic("m, n", dtype=)`, `T.symbolic`, `tvm.te.var`: Extents that are read from the
    tensors at launch, so each must be an extent or stride of one, alone or with constants added
    and multiplied: `batch + 1`. `int32` or `int64`.

    See docs/language.md, under Parameters.
    """

symbolic = dynamic
"""`T.dynamic("m, n", dtype=)`, `T.symbolic`, `tvm.te.var`: Extents that are read from the
tensors at launch, so each must be an extent or stride of one, alone or with constants added and
multiplied: `batch + 1`. `int32` or `int64`.

See docs/language.md, under Parameters.
"""

def empty(*extents: Any, shape: _Shape = ..., dtype: str = ...) -> _Buffer:
    """`T.empty(shape, dtype=)`, `T.empty(m, n, dtype=)`: An uninitialised output. The function
    must return all of them, and nothing else; callers get them in that order.

    See docs/language.md, under Parameters.
    """

def alloc_global(*extents: Any, shape: _Shape = ..., dtype: str = ...) -> _Buffer:
    """`T.alloc_global(shape, dtype)`: Uninitialised scratch that the runtime provides.

    See docs/language.md, under Parameters.
    """

def Kernel(
    *grid: _Scalar, threads: _Int | Sequence[_Int] = 128, cluster_dims: _Int | Sequence[_Int] = ...
) -> AbstractContextManager[Any]:
    """`with T.Kernel(*grid, threads=128) as (bx, by, bz):` launches a grid of up to three
    extents, which may be run-time. An empty grid runs nothing. `threads` is static: a number,
    or `(x, y, z)`, with a product from 1 to 1024. Several launches in one function run in
    order.

    See docs/language.md, under Launches.
    """

# Clusters.

def ClusterKernel(
    *grid: _Scalar,
    threads: _Int | Sequence[_Int] = 128,
    cluster_dims: _Int | Sequence[_Int] = ...,
    name: str = ...,
) -> AbstractContextManager[Any]:
    """`T.ClusterKernel(*grid, cluster_dims=, threads=)`: `T.Kernel`, which takes `cluster_dims`
    too: a number, or `(x, y, z)`, with a product of at most 16. The grid still counts blocks,
    and must be whole clusters. Not every GPU runs clusters of over 8.

    See docs/language.md, under Clusters.
    """

def get_cluster_dims() -> list[_Int]:
    """`T.get_cluster_dims()`, `T.get_cluster_size()`: A cluster's three extents, and their
    product. Without clusters, all are 1.

    See docs/language.md, under Clusters.
    """

def get_cluster_size() -> _Int:
    """`T.get_cluster_dims()`, `T.get_cluster_size()`: A cluster's three extents, and their
    product. Without clusters, all are 1.

    See docs/language.md, under Clusters.
    """

def get_cluster_id(dim: _Int = 0) -> _Scalar:
    """`T.get_cluster_id(dim=0)`, `T.get_cluster_extent(dim=0)`, `T.get_cluster_ids()`,
    `T.get_cluster_extents()`: The cluster's index along an axis, and the number of clusters
    along it; and lists of those.

    See docs/language.md, under Clusters.
    """

def get_cluster_extent(dim: _Int = 0) -> _Scalar:
    """`T.get_cluster_id(dim=0)`, `T.get_cluster_extent(dim=0)`, `T.get_cluster_ids()`,
    `T.get_cluster_extents()`: The cluster's index along an axis, and the number of clusters
    along it; and lists of those.

    See docs/language.md, under Clusters.
    """

def get_cluster_ids() -> list[_Scalar]:
    """`T.get_cluster_id(dim=0)`, `T.get_cluster_extent(dim=0)`, `T.get_cluster_ids()`,
    `T.get_cluster_extents()`: The cluster's index along an axis, and the number of clusters
    along it; and lists of those.

    See docs/language.md, under Clusters.
    """

def get_cluster_extents() -> list[_Scalar]:
    """`T.get_cluster_id(dim=0)`, `T.get_cluster_extent(dim=0)`, `T.get_cluster_ids()`,
    `T.get_cluster_extents()`: The cluster's index along an axis, and the number of clusters
    along it; and lists of those.

    See docs/language.md, under Clusters.
    """

def block_rank_in_cluster() -> Any:
    """`T.block_rank_in_cluster()`: The block's rank, counted along x first.

    See docs/language.md, under Clusters.
    """

def cluster_arrive() -> None:
    """`T.cluster_arrive()`, `T.cluster_wait()`, `T.cluster_sync()`: The halves of a barrier for
    all threads of the cluster, and both together. What any thread did before arriving is
    visible after the wait.

    See docs/language.md, under Clusters.
    """

def cluster_arrive_relaxed() -> None:
    """`T.cluster_arrive_relaxed()`: An arrival at the cluster's barrier that makes nothing
    visible.

    See docs/language.md, under Clusters.
    """

def cluster_wait() -> None:
    """`T.cluster_arrive()`, `T.cluster_wait()`, `T.cluster_sync()`: The halves of a barrier for
    all threads of the cluster, and both together. What any thread did before arriving is
    visible after the wait.

    See docs/language.md, under Clusters.
    """

def cluster_sync() -> None:
    """`T.cluster_arrive()`, `T.cluster_wait()`, `T.cluster_sync()`: The halves of a barrier for
    all threads of the cluster, and both together. What any thread did before arriving is
    visible after the wait.

    See docs/language.md, under Clusters.
    """

def alloc_barrier(arrive_count: _Int | Sequence[_Int]) -> _Buffer:
    """`T.alloc_barrier(arrive_count)`: One mbarrier, or one for each count in a list. Name one
    as `b` or `b[i]`, where `i` may be a run-time value. They are ready when the kernel begins.

    See docs/language.md, under mbarriers.
    """

def barrier_arrive(mbarrier: Any) -> None:
    """`T.barrier_arrive(b)`, `T.mbarrier_arrive(b)`: Each thread that gets here arrives once,
    so a count is a number of threads. What the thread has written becomes visible to those that
    wait.

    See docs/language.md, under mbarriers.
    """

def mbarrier_arrive(mbarrier: Any, cta_id: _Scalar | None = None) -> None:
    """`T.barrier_arrive(b)`, `T.mbarrier_arrive(b)`: Each thread that gets here arrives once,
    so a count is a number of threads. What the thread has written becomes visible to those that
    wait.

    See docs/language.md, under mbarriers.
    """

def barrier_wait(mbarrier: Any, parity: _Scalar) -> None:
    """`T.barrier_wait(b, parity)`, `T.mbarrier_wait_parity(b, parity)`: Waits until the phase
    of that parity is over. Only the lowest bit of `parity` counts.

    See docs/language.md, under mbarriers.
    """

def mbarrier_wait_parity(mbarrier: Any, parity: _Scalar) -> None:
    """`T.barrier_wait(b, parity)`, `T.mbarrier_wait_parity(b, parity)`: Waits until the phase
    of that parity is over. Only the lowest bit of `parity` counts.

    See docs/language.md, under mbarriers.
    """

def mbarrier_expect_tx(mbarrier: Any, tx: _Scalar) -> None:
    """`T.mbarrier_expect_tx(b, bytes)`, `T.mbarrier_arrive_expect_tx(b, bytes)`: Each thread
    makes the phase wait for that many more bytes. The second also arrives. `T.tma_copy` counts
    its own bytes.

    See docs/language.md, under mbarriers.
    """

def mbarrier_arrive_expect_tx(mbarrier: Any, tx: _Scalar) -> None:
    """`T.mbarrier_expect_tx(b, bytes)`, `T.mbarrier_arrive_expect_tx(b, bytes)`: Each thread
    makes the phase wait for that many more bytes. The second also arrives. `T.tma_copy` counts
    its own bytes.

    See docs/language.md, under mbarriers.
    """

def named_barrier_arrive(barrier_id: _Scalar, thread_count: _Int) -> None:
    """`T.named_barrier_arrive(id, count)`: Arrives at the hardware barrier `id` without
    waiting. Other threads wait there with `T.sync_threads(id, count)`. In both, `id` may be a
    run-time value.

    See docs/language.md, under mbarriers.
    """

def tma_copy(
    src: Any,
    dst: Any,
    *,
    barrier: Any = None,
    cluster_mask: _Int | None = None,
    leader_scope_threads: _Int | None = None,
    **hints: object,
) -> None:
    """`T.tma_copy(src, dst, *, barrier=, leader_scope_threads=)`: A `T.copy` between a tensor
    and a shared tile of one dtype, started by the range's first thread, or by the first of each
    `leader_scope_threads`. A load keeps the phase of `barrier` open until it has landed, and
    neither arrives nor waits. A store is one group, for `T.tma_store_wait`. If the TMA cannot
    make the copy, the range's threads do, and `--remarks` says why.

    See docs/language.md, under Copies that are awaited later.
    """

def tma_store_arrive() -> None:
    """`T.tma_store_wait(count=0, read=True)`, `T.tma_store_arrive()`: The first waits until all
    but the newest `count` groups of stores have read their tiles or, with `read=False`, have
    landed. The second adds an empty group. A kernel waits for its last stores by itself.

    See docs/language.md, under Copies that are awaited later.
    """

def tma_store_wait(count: _Int = 0, read: _Bool = True) -> None:
    """`T.tma_store_wait(count=0, read=True)`, `T.tma_store_arrive()`: The first waits until all
    but the newest `count` groups of stores have read their tiles or, with `read=False`, have
    landed. The second adds an empty group. A kernel waits for its last stores by itself.

    See docs/language.md, under Copies that are awaited later.
    """

def async_copy(src: Any, dst: Any, **hints: object) -> None:
    """`T.async_copy(src, dst)`: A `T.copy` from a tensor to a shared tile with `cp.async`, as
    one group.

    See docs/language.md, under Copies that are awaited later.
    """

def ptx_cp_async(
    dst_access_ptr: Any, src_access_ptr: Any, num_elems: _Int, predicate: _Scalar | None = None
) -> None:
    """`T.ptx_cp_async(dst, src, num_elems, predicate=)`: One thread copies that many elements
    between two addresses: a power of two, and at most 16 bytes in all. With a false predicate
    it writes zeros.

    See docs/language.md, under Copies that are awaited later.
    """

def ptx_commit_group() -> None:
    """`T.ptx_commit_group()`, `T.ptx_wait_group(n)`: The first ends the thread's group of
    `cp.async` copies. The second waits until all but the newest `n` groups have landed.

    See docs/language.md, under Copies that are awaited later.
    """

def ptx_wait_group(num: _Int) -> None:
    """`T.ptx_commit_group()`, `T.ptx_wait_group(n)`: The first ends the thread's group of
    `cp.async` copies. The second waits until all but the newest `n` groups have landed.

    See docs/language.md, under Copies that are awaited later.
    """

def cp_async_barrier_noinc(barrier: Any) -> None:
    """`T.cp_async_barrier_noinc(b)`: Each thread arrives at an mbarrier once its `cp.async`
    copies so far have landed.

    See docs/language.md, under Copies that are awaited later.
    """

def access_ptr(
    base: Any,
    access_type: str | _Int = "r",
    *extents: _Scalar,
    offset: _Scalar = 0,
    **hints: object,
) -> Any:
    """`T.access_ptr(base, access_type="r", *extents, offset=0)`, `T.address_of(element)`: The
    address of an element, or of the first one of a buffer or region, plus `offset` elements. It
    can only be passed to a call.

    See docs/language.md, under Copies that are awaited later.
    """

def address_of(obj: Any) -> Any:
    """`T.access_ptr(base, access_type="r", *extents, offset=0)`, `T.address_of(element)`: The
    address of an element, or of the first one of a buffer or region, plus `offset` elements. It
    can only be passed to a call.

    See docs/language.md, under Copies that are awaited later.
    """

def tvm_access_ptr(ptype: Any, data: Any, offset: _Scalar, extent: _Scalar, rw_mask: _Int) -> Any:
    """`T.tvm_access_ptr(ptype, data, offset, extent, rw_mask)`, `T.type_annotation(dtype)`: The
    address of the element `offset` of a buffer's `.data`, counting in row-major order. The
    second gives `ptype`.

    See docs/language.md, under Copies that are awaited later.
    """

def type_annotation(dtype: str) -> Any:
    """`T.tvm_access_ptr(ptype, data, offset, extent, rw_mask)`, `T.type_annotation(dtype)`: The
    address of the element `offset` of a buffer's `.data`, counting in row-major order. The
    second gives `ptype`.

    See docs/language.md, under Copies that are awaited later.
    """

def fence_proxy_async() -> None:
    """`T.fence_proxy_async()`: Orders the thread's writes to shared memory before the reads of
    the TMA and of `wgmma`. It is never needed.

    See docs/language.md, under Copies that are awaited later.
    """

def wgmma_gemm(
    A: Any,
    B: Any,
    C: Any,
    transpose_A: _Bool = False,
    transpose_B: _Bool = False,
    policy: _Int = ...,
    clear_accum: _Scalar = False,
    **hints: object,
) -> None:
    """`T.wgmma_gemm(A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=)`,
    `T.wgmma_mma`: A `T.gemm` that runs on, as one group, until it is awaited. Until then `C`
    must not be touched, nor `A` and `B` changed. `T.gemm(..., wg_wait=-1)` is the same. A plain
    `T.gemm` waits for all groups.

    See docs/language.md, under Gemms that are awaited later.
    """

def wait_wgmma(id: _Int) -> None:
    """`T.wait_wgmma(n)`, `T.warpgroup_wait(n)`: Waits until all but the newest `n` groups are
    done.

    See docs/language.md, under Gemms that are awaited later.
    """

def warpgroup_wait(num_mma: _Int) -> None:
    """`T.wait_wgmma(n)`, `T.warpgroup_wait(n)`: Waits until all but the newest `n` groups are
    done.

    See docs/language.md, under Gemms that are awaited later.
    """

def warpgroup_commit_batch() -> None:
    """`T.warpgroup_commit_batch()`: Adds an empty group.

    See docs/language.md, under Gemms that are awaited later.
    """

def warpgroup_arrive() -> None:
    """`T.warpgroup_arrive()`, `T.warpgroup_fence_operand(C)`: No effect: tlc knows which
    registers each gemm uses.

    See docs/language.md, under Gemms that are awaited later.
    """

def warpgroup_fence_operand(
    buffer_or_ptr: Any, offset: _Scalar = 0, num_regs: _Int | None = None, dtype: str | None = None
) -> None:
    """`T.warpgroup_arrive()`, `T.warpgroup_fence_operand(C)`: No effect: tlc knows which
    registers each gemm uses.

    See docs/language.md, under Gemms that are awaited later.
    """

def set_max_nreg(reg_count: _Int, is_inc: _Int) -> None:
    """`T.set_max_nreg(count, is_inc)`, `T.inc_max_nreg(count)`, `T.dec_max_nreg(count)`: Gives
    each thread of whole warpgroups that many registers: a multiple of 8 from 24 to 256. Counts
    that the block cannot honour are ignored, with a remark.

    See docs/language.md, under Roles.
    """

def inc_max_nreg(reg_count: _Int) -> None:
    """`T.set_max_nreg(count, is_inc)`, `T.inc_max_nreg(count)`, `T.dec_max_nreg(count)`: Gives
    each thread of whole warpgroups that many registers: a multiple of 8 from 24 to 256. Counts
    that the block cannot honour are ignored, with a remark.

    See docs/language.md, under Roles.
    """

def dec_max_nreg(reg_count: _Int) -> None:
    """`T.set_max_nreg(count, is_inc)`, `T.inc_max_nreg(count)`, `T.dec_max_nreg(count)`: Gives
    each thread of whole warpgroups that many registers: a multiple of 8 from 24 to 256. Counts
    that the block cannot honour are ignored, with a remark.

    See docs/language.md, under Roles.
    """

def get_warp_group_idx(warp_size: _Int = 32, warps_per_group: _Int = 4) -> _Scalar:
    """`T.get_warp_group_idx(warp_size=32, warps_per_group=4)`: The linear thread index `//` the
    size of a warpgroup.

    See docs/language.md, under Roles.
    """

def shuffle_elect(thread_extent: _Int) -> _Scalar:
    """`T.shuffle_elect(n)`: True in the first thread of each `n`. With 0, in the block's first.

    See docs/language.md, under Roles.
    """

def PersistentTileScheduler(
    num_m_tiles: _Scalar,
    num_n_tiles: _Scalar,
    num_workers: _Scalar | None = None,
    swizzle_size: _Int = 1,
    column_major: _Bool = True,
    cluster_size: _Int = 1,
    stateful: _Bool = True,
    name: str | None = None,
) -> Any:
    """`T.PersistentTileScheduler(num_m_tiles, num_n_tiles, num_workers=, swizzle_size=1,
    column_major=True, cluster_size=1, stateful=True)`: An order in which a few blocks work
    through a plane of tiles. It goes down M first, or along N if `column_major` is false, in
    strips of `swizzle_size` tiles. By default there is a worker for each SM, or for each
    cluster of them.

    See docs/language.md, under Roles.
    """

def alloc_cluster_barrier(arrive_count: _Int | Sequence[_Int]) -> _Buffer:
    """`T.alloc_cluster_barrier(arrive_count)`: `T.alloc_barrier`, for mbarriers at which peers
    arrive. With `T.mbarrier_arrive(b, cta_id=rank)`, each thread arrives at `b` in the block of
    that rank.

    See docs/language.md, under Clusters.
    """

def copy_cluster(
    src: Any,
    dst: Any,
    *,
    dst_block: _Scalar | None = None,
    cluster_mask: _Int | None = None,
    remote_barrier: Any = None,
    eviction_policy: str | None = None,
    coalesced_width: _Int | None = None,
    annotations: Any = None,
    loop_layout: Any = None,
) -> None:
    """`T.copy_cluster(src, dst, dst_block=, remote_barrier=, cluster_mask=)`: With `dst_block`,
    copies to the shared tile `dst` of that rank, and then arrives once at that block's
    `remote_barrier`, if there is one. With `cluster_mask`, a multicast that is complete when it
    returns.

    See docs/language.md, under Clusters.
    """

# Pointers.

def ptr(dtype: str = ..., storage_scope: str = ..., *, is_size_var: bool = ...) -> Any:
    """`T.ptr`, `T.handle`: On a parameter: an address, for which the caller passes a tensor of
    any dtype and shape or, from Python, an integer. As the dtype of a tensor: `int64`, for a
    table of addresses such as PyTorch's `data_ptr()`.

    See docs/language.md, under Pointers.
    """

handle = ptr
"""`T.ptr`, `T.handle`: On a parameter: an address, for which the caller passes a tensor of any
dtype and shape or, from Python, an integer. As the dtype of a tensor: `int64`, for a table of
addresses such as PyTorch's `data_ptr()`.

See docs/language.md, under Pointers.
"""

def make_tensor(ptr: Any, shape: _Shape, dtype: str = "float32", strides: _Shape = ...) -> _Buffer:
    """`T.make_tensor(ptr, shape, dtype="float32", strides=)`, `T.make_tensor_from_addr(addr,
    shape, dtype=, strides=)`: A global tensor at an address: a `T.ptr`, a tensor's `.data`, an
    entry of a table or any 64-bit integer. The shape and strides may be run-time values, and it
    may be made anew in each iteration of a loop.

    See docs/language.md, under Pointers.
    """

def make_tensor_from_addr(
    addr: Any,
    shape: _Shape,
    dtype: str = "float32",
    strides: _Shape = ...,
    storage_scope: str = "global",
) -> _Buffer:
    """`T.make_tensor(ptr, shape, dtype="float32", strides=)`, `T.make_tensor_from_addr(addr,
    shape, dtype=, strides=)`: A global tensor at an address: a `T.ptr`, a tensor's `.data`, an
    entry of a table or any 64-bit integer. The shape and strides may be run-time values, and it
    may be made anew in each iteration of a loop.

    See docs/language.md, under Pointers.
    """

# Wide accesses.

def ldg32(src: Any, pred: Any = None) -> Any:
    """`T.ldg32(src, pred=)`, `T.ldg64`, `T.ldg128`, `T.ldg256`: That many bits of a global
    tensor, from the first element of a point or a slice on, as a `uint32` or a vector of them.
    Zeros if `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def stg32(dst: Any, value: Any, pred: Any = None) -> None:
    """`T.stg32(dst, value, pred=)`, `T.stg64`, `T.stg128`, `T.stg256`: Stores the bits of a
    value of that width to a global tensor, unless `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def ldg64(src: Any, pred: Any = None) -> Any:
    """`T.ldg32(src, pred=)`, `T.ldg64`, `T.ldg128`, `T.ldg256`: That many bits of a global
    tensor, from the first element of a point or a slice on, as a `uint32` or a vector of them.
    Zeros if `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def stg64(dst: Any, value: Any, pred: Any = None) -> None:
    """`T.stg32(dst, value, pred=)`, `T.stg64`, `T.stg128`, `T.stg256`: Stores the bits of a
    value of that width to a global tensor, unless `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def ldg128(src: Any, pred: Any = None) -> Any:
    """`T.ldg32(src, pred=)`, `T.ldg64`, `T.ldg128`, `T.ldg256`: That many bits of a global
    tensor, from the first element of a point or a slice on, as a `uint32` or a vector of them.
    Zeros if `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def stg128(dst: Any, value: Any, pred: Any = None) -> None:
    """`T.stg32(dst, value, pred=)`, `T.stg64`, `T.stg128`, `T.stg256`: Stores the bits of a
    value of that width to a global tensor, unless `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def ldg256(src: Any, pred: Any = None) -> Any:
    """`T.ldg32(src, pred=)`, `T.ldg64`, `T.ldg128`, `T.ldg256`: That many bits of a global
    tensor, from the first element of a point or a slice on, as a `uint32` or a vector of them.
    Zeros if `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def stg256(dst: Any, value: Any, pred: Any = None) -> None:
    """`T.stg32(dst, value, pred=)`, `T.stg64`, `T.stg128`, `T.stg256`: Stores the bits of a
    value of that width to a global tensor, unless `pred` is false.

    See docs/language.md, under Wide accesses.
    """

def lds32(src: Any) -> Any:
    """`T.lds32(src)`, `T.lds64`, `T.lds128`: That many bits of a shared tile, as a `uint32` or
    a vector of them.

    See docs/language.md, under Wide accesses.
    """

def sts32(dst: Any, value: Any) -> None:
    """`T.sts32(dst, value)`, `T.sts64`, `T.sts128`: Stores the bits of a value of that width to
    a shared tile.

    See docs/language.md, under Wide accesses.
    """

def lds64(src: Any) -> Any:
    """`T.lds32(src)`, `T.lds64`, `T.lds128`: That many bits of a shared tile, as a `uint32` or
    a vector of them.

    See docs/language.md, under Wide accesses.
    """

def sts64(dst: Any, value: Any) -> None:
    """`T.sts32(dst, value)`, `T.sts64`, `T.sts128`: Stores the bits of a value of that width to
    a shared tile.

    See docs/language.md, under Wide accesses.
    """

def lds128(src: Any) -> Any:
    """`T.lds32(src)`, `T.lds64`, `T.lds128`: That many bits of a shared tile, as a `uint32` or
    a vector of them.

    See docs/language.md, under Wide accesses.
    """

def sts128(dst: Any, value: Any) -> None:
    """`T.sts32(dst, value)`, `T.sts64`, `T.sts128`: Stores the bits of a value of that width to
    a shared tile.

    See docs/language.md, under Wide accesses.
    """

# Buffers.

def alloc_shared(shape: _Shape, dtype: str, scope: str = ...) -> _Buffer:
    """`T.alloc_shared(shape, dtype)`: One array for the block, in shared memory.

    See docs/language.md, under Buffers.
    """

def alloc_fragment(shape: _Shape, dtype: str, scope: str = ...) -> _Buffer:
    """`T.alloc_fragment(shape, dtype)`: One array for the block, spread over its threads'
    registers. Any subscript works; the loop's own variables are fastest.

    See docs/language.md, under Buffers.
    """

def alloc_local(shape: _Shape, dtype: str, scope: str = ...) -> _Buffer:
    """`T.alloc_local(shape, dtype)`: One array for each thread, which does its own copies,
    fills, reductions and atomics. A fragment acts so too if threads write their own values to
    it, not at their own index, and no parallel loop or gemm touches it.

    See docs/language.md, under Buffers.
    """

def alloc_buffer(shape: _Shape, dtype: str = ..., scope: str = ...) -> _Buffer:
    """`T.alloc_buffer(shape, dtype, scope=)`, `T.allocate`: A shared, fragment or local buffer,
    by the name of its scope: `"shared"`, `"shared.dyn"`, `"local.fragment"` or `"local"`.

    See docs/language.md, under Buffers.
    """

def alloc_var(dtype: str, init: _Scalar = 0, scope: str = ...) -> _Scalar:
    """`v = T.alloc_var(dtype, init=0)` makes a variable for each thread. Then `v = e` and `v +=
    e` cast and store, from any inner block, and `w = v` is a snapshot.

    See docs/language.md, under Names in kernel code.
    """

def view(src: Any, shape: _Shape = ..., dtype: str = ...) -> _Buffer:
    """`T.reshape(src, shape)`, `T.view(src, shape=, dtype=)`: All of the same bytes under
    another shape or dtype. A view with run-time extents may be smaller; a call that makes it
    larger is refused.

    See docs/language.md, under Buffers.
    """

def reshape(src: Any, shape: _Shape) -> _Buffer:
    """`T.reshape(src, shape)`, `T.view(src, shape=, dtype=)`: All of the same bytes under
    another shape or dtype. A view with run-time extents may be smaller; a call that makes it
    larger is refused.

    See docs/language.md, under Buffers.
    """

# Control flow.

def serial(start: _Scalar, stop: _Scalar = ..., step: _Scalar = ..., **hints: object) -> _Loop:
    """`range`, `T.serial(start, stop=, step=)`, `T.Serial`, `T.parallel`: A run-time loop in
    each thread, even with static bounds. `T.parallel` warns that it is not `T.Parallel`. A
    negative step counts down; a run-time step must not be 0. Outside a launch, `range` is
    static.

    See docs/language.md, under Control flow.
    """

Serial = serial
"""`range`, `T.serial(start, stop=, step=)`, `T.Serial`, `T.parallel`: A run-time loop in each
thread, even with static bounds. `T.parallel` warns that it is not `T.Parallel`. A negative step
counts down; a run-time step must not be 0. Outside a launch, `range` is static.

See docs/language.md, under Control flow.
"""
parallel = serial
"""`range`, `T.serial(start, stop=, step=)`, `T.Serial`, `T.parallel`: A run-time loop in each
thread, even with static bounds. `T.parallel` warns that it is not `T.Parallel`. A negative step
counts down; a run-time step must not be 0. Outside a launch, `range` is static.

See docs/language.md, under Control flow.
"""

def unroll(start: _Scalar, stop: _Scalar = ..., step: _Scalar = ..., **hints: object) -> _Loop:
    """`T.unroll(…)`, `T.Unroll`, `T.vectorized(…)`, `T.Vectorized`: As `T.serial`, with a
    request to unroll. The variable is still run-time.

    See docs/language.md, under Control flow.
    """

Unroll = unroll
"""`T.unroll(…)`, `T.Unroll`, `T.vectorized(…)`, `T.Vectorized`: As `T.serial`, with a request
to unroll. The variable is still run-time.

See docs/language.md, under Control flow.
"""
vectorized = unroll
"""`T.unroll(…)`, `T.Unroll`, `T.vectorized(…)`, `T.Vectorized`: As `T.serial`, with a request
to unroll. The variable is still run-time.

See docs/language.md, under Control flow.
"""
Vectorized = unroll
"""`T.unroll(…)`, `T.Unroll`, `T.vectorized(…)`, `T.Vectorized`: As `T.serial`, with a request
to unroll. The variable is still run-time.

See docs/language.md, under Control flow.
"""

def grid(*extents: _Scalar) -> _Loop:
    """`T.grid(*extents)`: Nested serial loops.

    See docs/language.md, under Control flow.
    """

def Pipelined(start: _Scalar, stop: _Scalar = ..., num_stages: _Int = 0, **hints: object) -> _Loop:
    """`T.Pipelined(start, stop=, num_stages=0)`: Gives the results of `T.serial`, with the
    copies of up to `num_stages` iterations in flight. A long loop without gemms, on a grid
    smaller than the GPU, may get four. A long loop of gemms that its loads hold up may get more
    too.

    See docs/language.md, under Control flow.
    """

def Parallel(*extents: _Scalar, **hints: object) -> _Loop:
    """`T.Parallel(*extents)`: Each iteration runs once, on some thread, in any order, and must
    not touch what another writes. The body may hold scalar code, serial loops and more
    `T.Parallel`, but nothing that needs the whole block.

    See docs/language.md, under Control flow.
    """

def Persistent(
    domain: Sequence[_Scalar], wave_size: _Scalar, index: _Scalar, group_size: _Int = 8
) -> _Loop:
    """`T.Persistent(domain, wave_size, index, group_size=8)`: The coordinates of tiles `index`,
    `index + wave_size`, … of `domain`. Tiles are numbered row by row within strips of
    `group_size` columns.

    See docs/language.md, under Control flow.
    """

def ws(*warp_group_idx: int) -> AbstractContextManager[None]:
    """`with T.ws(*warp_group_idx):`, or `T.WarpSpecialize`, is the same as an `if` for the
    threads of those warpgroups, which have 128 threads each. A negative number stands for all
    threads.

    See docs/language.md, under Thread ranges.
    """

def If(condition: _Scalar) -> AbstractContextManager[None]:
    """`with T.If(c):` around `with T.Then():` and `with T.Else():`: The same as a run-time
    `if`.

    See docs/language.md, under Control flow.
    """

def Then() -> AbstractContextManager[None]:
    """`with T.If(c):` around `with T.Then():` and `with T.Else():`: The same as a run-time
    `if`.

    See docs/language.md, under Control flow.
    """

def Else() -> AbstractContextManager[None]:
    """`with T.If(c):` around `with T.Then():` and `with T.Else():`: The same as a run-time
    `if`.

    See docs/language.md, under Control flow.
    """

def loop_break() -> None:
    """`break`, `T.loop_break()`, `T.break_loop()`, `continue`, `T.continue_loop()`: For the
    innermost serial loop; not for `T.Parallel`.

    See docs/language.md, under Control flow.
    """

def thread_return() -> None:
    """`T.thread_return()`: Ends the thread.

    See docs/language.md, under Threads.
    """

def device_assert(condition: _Scalar, msg: str = ...) -> None:
    """`assert c, msg`, `T.device_assert(c, msg=)`: At run time, prints and traps. A static
    `assert` or `raise` is a compile error. Outside a launch, a run-time assertion is checked
    when the next launch starts.

    See docs/language.md, under Control flow.
    """

def print(obj: object = ..., msg: str = ...) -> None:
    """`T.print(obj=, msg=)`: A scalar or a local buffer from each thread; any other buffer once
    for each block. In a `T.Parallel`, each line names its iteration, and a launch prints at
    most 64.

    See docs/language.md, under Threads.
    """

def evaluate(value: object) -> None:
    """`T.evaluate(e)`: Runs `e` and drops its value.

    See docs/language.md, under Scalars.
    """

# Tile operations. A point such as `A[i, j]` stands for the tile whose corner it is.

class GemmWarpPolicy:
    """`T.gemm(A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=)`: `C += A @ B`, or
    `=` when `clear_accum`, which may be run-time. A and B are shared or fragments, and C is a
    fragment. `policy` is a hint: `T.GemmWarpPolicy.Square`, `.FullRow` or `.FullCol`.

    See docs/language.md, under Tile operations.
    """

    Square: _Int
    FullRow: _Int
    FullCol: _Int

def copy(src: Any, dst: Any, **hints: object) -> None:
    """`T.copy(src, dst)`: Copies between any scopes, and casts.

    See docs/language.md, under Tile operations.
    """

def fill(buffer: Any, value: _Scalar, **hints: object) -> None:
    """`T.fill(buffer, value)`, `T.clear(buffer)`: Sets a buffer or region.

    See docs/language.md, under Tile operations.
    """

def clear(buffer: Any) -> None:
    """`T.fill(buffer, value)`, `T.clear(buffer)`: Sets a buffer or region.

    See docs/language.md, under Tile operations.
    """

def gemm(
    A: Any,
    B: Any,
    C: Any,
    transpose_A: _Bool = False,
    transpose_B: _Bool = False,
    policy: _Int = ...,
    clear_accum: _Scalar = False,
    **hints: object,
) -> None:
    """`T.gemm(A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=)`: `C += A @ B`, or
    `=` when `clear_accum`, which may be run-time. A and B are shared or fragments, and C is a
    fragment. `policy` is a hint: `T.GemmWarpPolicy.Square`, `.FullRow` or `.FullCol`.

    See docs/language.md, under Tile operations.
    """

def reduce_sum(
    buffer: Any,
    out: Any,
    dim: _Int = -1,
    clear: _Bool = True,
    *,
    nan_propagate: _Bool = False,
    **hints: object,
) -> None:
    """`T.reduce_sum(buffer, out, dim=-1, clear=True)`, `T.reduce_max`, `T.reduce_min`,
    `T.reduce_absmax`, `T.reduce_abssum`: `out` lacks `dim` or has 1 there. The work is in
    `out`'s dtype and in any order. `clear=False` also combines `out`'s old value. NaN is
    skipped (a row of them gives an infinity, or 0 for `T.reduce_absmax`), unless
    `nan_propagate=True`.

    See docs/language.md, under Tile operations.
    """

reduce_max = reduce_sum
"""`T.reduce_sum(buffer, out, dim=-1, clear=True)`, `T.reduce_max`, `T.reduce_min`,
`T.reduce_absmax`, `T.reduce_abssum`: `out` lacks `dim` or has 1 there. The work is in `out`'s
dtype and in any order. `clear=False` also combines `out`'s old value. NaN is skipped (a row of
them gives an infinity, or 0 for `T.reduce_absmax`), unless `nan_propagate=True`.

See docs/language.md, under Tile operations.
"""
reduce_min = reduce_sum
"""`T.reduce_sum(buffer, out, dim=-1, clear=True)`, `T.reduce_max`, `T.reduce_min`,
`T.reduce_absmax`, `T.reduce_abssum`: `out` lacks `dim` or has 1 there. The work is in `out`'s
dtype and in any order. `clear=False` also combines `out`'s old value. NaN is skipped (a row of
them gives an infinity, or 0 for `T.reduce_absmax`), unless `nan_propagate=True`.

See docs/language.md, under Tile operations.
"""
reduce_absmax = reduce_sum
"""`T.reduce_sum(buffer, out, dim=-1, clear=True)`, `T.reduce_max`, `T.reduce_min`,
`T.reduce_absmax`, `T.reduce_abssum`: `out` lacks `dim` or has 1 there. The work is in `out`'s
dtype and in any order. `clear=False` also combines `out`'s old value. NaN is skipped (a row of
them gives an infinity, or 0 for `T.reduce_absmax`), unless `nan_propagate=True`.

See docs/language.md, under Tile operations.
"""

def cumsum(
    src: Any, dst: Any = ..., dim: _Int = 0, reverse: _Bool = False, **hints: object
) -> None:
    """`T.cumsum(src, dst=, dim=0, reverse=)`, `T.cummax`: Inclusive running sums or maxima, in
    place without `dst`.

    See docs/language.md, under Tile operations.
    """

def im2col(
    img: Any,
    col: Any,
    nhw_step: _Scalar,
    c_step: _Scalar,
    kernel: _Int,
    stride: _Int,
    dilation: _Int,
    pad: _Int,
    **hints: object,
) -> None:
    """`T.im2col(img, col, nhw_step, c_step, kernel, stride, dilation, pad)`, `T.c2d_im2col`:
    Loads into `col` one tile of an NHWC image's patch matrix, whose rows are `(n, oh, ow)` and
    columns `(kh, kw, c)`.

    See docs/language.md, under Tile operations.
    """

c2d_im2col = im2col
"""`T.im2col(img, col, nhw_step, c_step, kernel, stride, dilation, pad)`, `T.c2d_im2col`: Loads
into `col` one tile of an NHWC image's patch matrix, whose rows are `(n, oh, ow)` and columns
`(kh, kw, c)`.

See docs/language.md, under Tile operations.
"""

# Atomics and reducers.

def atomic_add(
    dst: Any, value: Any, memory_order: str = ..., return_prev: _Bool = False, **hints: object
) -> _Scalar:
    """`T.atomic_add(dst, value, memory_order=, return_prev=)`, `T.atomic_max`, `T.atomic_min`,
    `T.atomic_or`: On global or shared integers of 32 or 64 bits, and (but for the last) floats
    of 16 or more. If either side is a buffer or region, element by element with the extents of
    `T.copy(value, dst)`; a scalar `value` is broadcast. Each thread adds its own local buffer,
    so `dst` must then depend on the thread's index, or one thread be singled out by `if tx ==
    0`. The order is `"relaxed"`, or another of C++'s names.

    See docs/language.md, under Atomics and reducers.
    """

atomic_max = atomic_add
"""`T.atomic_add(dst, value, memory_order=, return_prev=)`, `T.atomic_max`, `T.atomic_min`,
`T.atomic_or`: On global or shared integers of 32 or 64 bits, and (but for the last) floats of
16 or more. If either side is a buffer or region, element by element with the extents of
`T.copy(value, dst)`; a scalar `value` is broadcast. Each thread adds its own local buffer, so
`dst` must then depend on the thread's index, or one thread be singled out by `if tx == 0`. The
order is `"relaxed"`, or another of C++'s names.

See docs/language.md, under Atomics and reducers.
"""
atomic_min = atomic_add
"""`T.atomic_add(dst, value, memory_order=, return_prev=)`, `T.atomic_max`, `T.atomic_min`,
`T.atomic_or`: On global or shared integers of 32 or 64 bits, and (but for the last) floats of
16 or more. If either side is a buffer or region, element by element with the extents of
`T.copy(value, dst)`; a scalar `value` is broadcast. Each thread adds its own local buffer, so
`dst` must then depend on the thread's index, or one thread be singled out by `if tx == 0`. The
order is `"relaxed"`, or another of C++'s names.

See docs/language.md, under Atomics and reducers.
"""

def atomic_addx2(dst: Any, value: Any, return_prev: _Bool = False) -> None:
    """`T.atomic_addx2(dst, value, return_prev=)`, `T.atomic_addx4`: Adds 2 or 4 neighbouring
    elements. Each side is a slice or its first point, and `value` may also be a vector. Each
    element is atomic by itself.

    See docs/language.md, under Atomics and reducers.
    """

atomic_addx4 = atomic_addx2
"""`T.atomic_addx2(dst, value, return_prev=)`, `T.atomic_addx4`: Adds 2 or 4 neighbouring
elements. Each side is a slice or its first point, and `value` may also be a vector. Each
element is atomic by itself.

See docs/language.md, under Atomics and reducers.
"""

def alloc_reducer(
    shape: _Shape,
    dtype: str,
    op: Literal["sum", "max", "min", "bitand", "bitor", "bitxor"] = "sum",
    **hints: object,
) -> _Buffer:
    """`T.alloc_reducer(shape, dtype, op="sum")`: A fragment that any iterations of a parallel
    loop may update; `op` may be `"max"`, `"min"`, `"bitand"`, `"bitor"` or `"bitxor"`.

    See docs/language.md, under Atomics and reducers.
    """

def reducer_init(reducer: Any, init: _Scalar = ...) -> None:
    """`T.reducer_init(r, init=)`: Fills it with the identity, or with `init`, which counts once
    in each element. `T.fill` does the same.

    See docs/language.md, under Atomics and reducers.
    """

def reducer_update(element: Any, value: _Scalar) -> None:
    """`T.reducer_update(r[i], v)`: Also written `r[i] += v` or `r[i] = T.max(r[i], v)`. In a
    parallel loop, any other use of the old value is an error.

    See docs/language.md, under Atomics and reducers.
    """

def finalize_reducer(reducer: Any, dst: Any = ..., **hints: object) -> None:
    """`T.finalize_reducer(r, dst=)`: Makes it readable as a fragment, and copies it to `dst`.

    See docs/language.md, under Atomics and reducers.
    """

# Scalars.

def abs(x: _Scalar) -> _Scalar:
    """`T.min`, `T.max`, `T.abs`, `T.fabs`, `T.clamp(x, low, high)`, and Python's `min`, `max`,
    `abs`: A NaN loses to a number. Static for static operands.

    See docs/language.md, under Scalars.
    """

def exp(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def exp2(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def log(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def log2(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def log1p(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def sqrt(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def rsqrt(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def sin(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def cos(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def tanh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def erf(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def sigmoid(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def floor(x: _Scalar) -> _Scalar:
    """`T.floor`, `T.ceil`, `T.trunc`, `T.nearbyint`, `T.round(x, rounding_mode=)`: A whole
    number of the same dtype. The last two tie to even, unless the mode is
    `"ties-away-from-zero"`.

    See docs/language.md, under Scalars.
    """

def ceil(x: _Scalar) -> _Scalar:
    """`T.floor`, `T.ceil`, `T.trunc`, `T.nearbyint`, `T.round(x, rounding_mode=)`: A whole
    number of the same dtype. The last two tie to even, unless the mode is
    `"ties-away-from-zero"`.

    See docs/language.md, under Scalars.
    """

def trunc(x: _Scalar) -> _Scalar:
    """`T.floor`, `T.ceil`, `T.trunc`, `T.nearbyint`, `T.round(x, rounding_mode=)`: A whole
    number of the same dtype. The last two tie to even, unless the mode is
    `"ties-away-from-zero"`.

    See docs/language.md, under Scalars.
    """

def round(x: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.floor`, `T.ceil`, `T.trunc`, `T.nearbyint`, `T.round(x, rounding_mode=)`: A whole
    number of the same dtype. The last two tie to even, unless the mode is
    `"ties-away-from-zero"`.

    See docs/language.md, under Scalars.
    """

def isnan(x: _Scalar) -> _Scalar:
    """`T.isnan`, `T.isinf`, `T.isfinite`: As in C.

    See docs/language.md, under Scalars.
    """

def isinf(x: _Scalar) -> _Scalar:
    """`T.isnan`, `T.isinf`, `T.isfinite`: As in C.

    See docs/language.md, under Scalars.
    """

def isfinite(x: _Scalar) -> _Scalar:
    """`T.isnan`, `T.isinf`, `T.isfinite`: As in C.

    See docs/language.md, under Scalars.
    """

def popcount(x: _Scalar) -> _Scalar:
    """`T.popcount`, `T.clz`: Set bits; leading zeros.

    See docs/language.md, under Scalars.
    """

def clz(x: _Scalar) -> _Scalar:
    """`T.popcount`, `T.clz`: Set bits; leading zeros.

    See docs/language.md, under Scalars.
    """

def bitwise_not(x: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def pow(x: _Scalar, y: _Scalar) -> _Scalar:
    """`x ** y`, `T.pow`: A static integer `y >= 0` multiplies (for floats, up to 64).

    See docs/language.md, under Scalars.
    """

def copysign(x: _Scalar, y: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def shift_left(x: _Scalar, y: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def shift_right(x: _Scalar, y: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def bitwise_and(x: _Scalar, y: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def bitwise_or(x: _Scalar, y: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def bitwise_xor(x: _Scalar, y: _Scalar) -> _Scalar:
    """`& | ^ ~ << >>`, `T.bitwise_and`, `T.bitwise_or`, `T.bitwise_xor`, `T.bitwise_not`,
    `T.shift_left`, `T.shift_right`: `>>` keeps the sign of a signed type. A count outside the
    width is undefined, or an error if static.

    See docs/language.md, under Scalars.
    """

def ieee_add(x: _Scalar, y: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_sub(x: _Scalar, y: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_mul(x: _Scalar, y: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def floordiv(a: _Scalar, b: _Scalar) -> _Scalar:
    """`//`, `%`, `T.floordiv`, `T.floormod`: Round toward minus infinity, as in Python. At run
    time, for integers only, and a divisor of 0 gives no defined value.

    See docs/language.md, under Scalars.
    """

def floormod(a: _Scalar, b: _Scalar) -> _Scalar:
    """`//`, `%`, `T.floordiv`, `T.floormod`: Round toward minus infinity, as in Python. At run
    time, for integers only, and a divisor of 0 gives no defined value.

    See docs/language.md, under Scalars.
    """

def truncdiv(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.truncdiv`, `T.truncmod`: Round toward zero, as in C.

    See docs/language.md, under Scalars.
    """

def truncmod(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.truncdiv`, `T.truncmod`: Round toward zero, as in C.

    See docs/language.md, under Scalars.
    """

def ceildiv(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.ceildiv(a, b)`, `T.cdiv`, `tilelang.cdiv`, `T.align_up(a, b)`: The true ceiling for
    any signs, without overflow; and that times `b`.

    See docs/language.md, under Scalars.
    """

def cdiv(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.ceildiv(a, b)`, `T.cdiv`, `tilelang.cdiv`, `T.align_up(a, b)`: The true ceiling for
    any signs, without overflow; and that times `b`.

    See docs/language.md, under Scalars.
    """

def align_up(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.ceildiv(a, b)`, `T.cdiv`, `tilelang.cdiv`, `T.align_up(a, b)`: The true ceiling for
    any signs, without overflow; and that times `b`.

    See docs/language.md, under Scalars.
    """

def min(a: _Scalar, b: _Scalar, *more: _Scalar) -> _Scalar:
    """`T.min`, `T.max`, `T.abs`, `T.fabs`, `T.clamp(x, low, high)`, and Python's `min`, `max`,
    `abs`: A NaN loses to a number. Static for static operands.

    See docs/language.md, under Scalars.
    """

def max(a: _Scalar, b: _Scalar, *more: _Scalar) -> _Scalar:
    """`T.min`, `T.max`, `T.abs`, `T.fabs`, `T.clamp(x, low, high)`, and Python's `min`, `max`,
    `abs`: A NaN loses to a number. Static for static operands.

    See docs/language.md, under Scalars.
    """

def And(*conditions: _Scalar) -> _Scalar:
    """`T.And(a, b)`, `T.Or(a, b)`, `T.Not(a)`, `x in (a, b)`: Logic without short-circuit.

    See docs/language.md, under Control flow.
    """

def Or(*conditions: _Scalar) -> _Scalar:
    """`T.And(a, b)`, `T.Or(a, b)`, `T.Not(a)`, `x in (a, b)`: Logic without short-circuit.

    See docs/language.md, under Control flow.
    """

def Not(a: _Scalar) -> _Scalar:
    """`T.And(a, b)`, `T.Or(a, b)`, `T.Not(a)`, `x in (a, b)`: Logic without short-circuit.

    See docs/language.md, under Control flow.
    """

def clamp(dst: _Scalar, min_val: _Scalar, max_val: _Scalar) -> _Scalar:
    """`T.min`, `T.max`, `T.abs`, `T.fabs`, `T.clamp(x, low, high)`, and Python's `min`, `max`,
    `abs`: A NaN loses to a number. Static for static operands.

    See docs/language.md, under Scalars.
    """

def if_then_else(cond: _Scalar, t: _Scalar, f: _Scalar) -> _Scalar:
    """`a if c else b`, `T.if_then_else(c, a, b)`: Only the chosen arm runs. The arms are
    promoted to one dtype.

    See docs/language.md, under Control flow.
    """

def Select(condition: _Scalar, true_value: _Scalar, false_value: _Scalar) -> _Scalar:
    """`T.Select(c, a, b)`: Gives `a` if `c` holds, else `b`, promoted to one dtype. Both arms
    run.

    See docs/language.md, under Control flow.
    """

def cast(
    value: _Scalar, dtype: str, round: str = "", sat: bool = True, rbits: _Scalar | None = None
) -> _Scalar:
    """`T.cast(x, dtype)`, `T.Cast(dtype, x)`, `x.astype(dtype)`, `T.float32(x)`, `tir.const(x,
    dtype)`: To a float: nearest even, and float8 saturates. Float to integer: toward zero,
    saturating, with 0 for NaN. Between integers: wraps. To bool: `!= 0`.

    See docs/language.md, under Scalars.
    """

def reinterpret(value: _Scalar, dtype: str) -> _Scalar:
    """`T.reinterpret(x, dtype)`: The same bits at the same width. Either side may be a vector,
    whose first lane has the lowest bits.

    See docs/language.md, under Scalars.
    """

def Cast(dtype: str, value: _Scalar) -> _Scalar:
    """`T.cast(x, dtype)`, `T.Cast(dtype, x)`, `x.astype(dtype)`, `T.float32(x)`, `tir.const(x,
    dtype)`: To a float: nearest even, and float8 saturates. Float to integer: toward zero,
    saturating, with 0 for NaN. Between integers: wraps. To bool: `!= 0`.

    See docs/language.md, under Scalars.
    """

def infinity(dtype: str) -> _Scalar:
    """`T.infinity(dtype)`, `T.max_value(dtype)`, `T.min_value(dtype)`: Infinity; the largest
    and the most negative finite value.

    See docs/language.md, under Scalars.
    """

def max_value(dtype: str) -> _Scalar:
    """`T.infinity(dtype)`, `T.max_value(dtype)`, `T.min_value(dtype)`: Infinity; the largest
    and the most negative finite value.

    See docs/language.md, under Scalars.
    """

def min_value(dtype: str) -> _Scalar:
    """`T.infinity(dtype)`, `T.max_value(dtype)`, `T.min_value(dtype)`: Infinity; the largest
    and the most negative finite value.

    See docs/language.md, under Scalars.
    """

def index_to_coordinates(index: _Scalar, shape: _Shape) -> list[_Scalar]:
    """`T.index_to_coordinates(index, shape)`: Row-major coordinates.

    See docs/language.md, under Scalars.
    """

# Threads.

def get_thread_binding(dim: _Int = 0) -> _Scalar:
    """`T.get_thread_binding(dim=0)`, `T.get_block_binding(dim=0)`: `threadIdx` and `blockIdx`.

    See docs/language.md, under Threads.
    """

def get_block_binding(dim: _Int = 0) -> _Scalar:
    """`T.get_thread_binding(dim=0)`, `T.get_block_binding(dim=0)`: `threadIdx` and `blockIdx`.

    See docs/language.md, under Threads.
    """

def get_lane_idx(warp_size: int | None = None) -> _Scalar:
    """`T.get_lane_idx(warp_size=32)`, `T.get_warp_idx(warp_size=32)`, `T.get_warp_idx_sync`:
    The linear thread index `%` and `//` that size.

    See docs/language.md, under Threads.
    """

def get_warp_idx(warp_size: int | None = None) -> _Scalar:
    """`T.get_lane_idx(warp_size=32)`, `T.get_warp_idx(warp_size=32)`, `T.get_warp_idx_sync`:
    The linear thread index `%` and `//` that size.

    See docs/language.md, under Threads.
    """

def thread_binding(
    start: _Scalar, stop: _Scalar = ..., thread: str = ..., **hints: object
) -> _Scalar:
    """`T.thread_binding(0, n, thread="threadIdx.x")`: `threadIdx`, to bind or to loop over; `n`
    is the block's extent.

    See docs/language.md, under Threads.
    """

def sync_threads(barrier_id: _Scalar = ..., arrive_count: _Int = ...) -> None:
    """`T.sync_threads(barrier_id=, arrive_count=)`, `T.sync_warp(mask=)`, `T.sync_grid()`: A
    barrier for the block or the current range, or for `arrive_count` threads; for the warp; for
    all blocks.

    See docs/language.md, under Threads.
    """

def sync_warp(mask: _Scalar = ...) -> None:
    """`T.sync_threads(barrier_id=, arrive_count=)`, `T.sync_warp(mask=)`, `T.sync_grid()`: A
    barrier for the block or the current range, or for `arrive_count` threads; for the warp; for
    all blocks.

    See docs/language.md, under Threads.
    """

def sync_grid() -> None:
    """`T.sync_threads(barrier_id=, arrive_count=)`, `T.sync_warp(mask=)`, `T.sync_grid()`: A
    barrier for the block or the current range, or for `arrive_count` threads; for the warp; for
    all blocks.

    See docs/language.md, under Threads.
    """

def dp4a(A: Any, B: Any, C: Any) -> None:
    """`T.dp4a(A[i], B[j], C[k])`: Adds the dot product of four pairs of bytes to `C[k]`.

    See docs/language.md, under Threads.
    """

def shfl_sync(value: _Scalar, srcLane: _Scalar, width: _Int = 32, mask: _Scalar = ...) -> _Scalar:
    """`T.shfl_sync(value, srcLane, width=, mask=)`, `T.shfl_xor(value, delta, …)`, `T.shfl_up`,
    `T.shfl_down`: CUDA's shuffles, with the mask last.

    See docs/language.md, under Threads.
    """

def shfl_xor(value: _Scalar, delta: _Scalar, width: _Int = 32, mask: _Scalar = ...) -> _Scalar:
    """`T.shfl_sync(value, srcLane, width=, mask=)`, `T.shfl_xor(value, delta, …)`, `T.shfl_up`,
    `T.shfl_down`: CUDA's shuffles, with the mask last.

    See docs/language.md, under Threads.
    """

def shfl_up(value: _Scalar, delta: _Scalar, width: _Int = 32, mask: _Scalar = ...) -> _Scalar:
    """`T.shfl_sync(value, srcLane, width=, mask=)`, `T.shfl_xor(value, delta, …)`, `T.shfl_up`,
    `T.shfl_down`: CUDA's shuffles, with the mask last.

    See docs/language.md, under Threads.
    """

def shfl_down(value: _Scalar, delta: _Scalar, width: _Int = 32, mask: _Scalar = ...) -> _Scalar:
    """`T.shfl_sync(value, srcLane, width=, mask=)`, `T.shfl_xor(value, delta, …)`, `T.shfl_up`,
    `T.shfl_down`: CUDA's shuffles, with the mask last.

    See docs/language.md, under Threads.
    """

def tvm_warp_shuffle(
    mask: _Scalar, value: _Scalar, offset: _Scalar, width: _Int, warp_size: _Int
) -> _Scalar:
    """`T.tvm_warp_shuffle(mask, value, n, width, 32)`, `T.tvm_warp_shuffle_up`,
    `T.tvm_warp_shuffle_down`: CUDA's shuffles, with the mask first.

    See docs/language.md, under Threads.
    """

tvm_warp_shuffle_up = tvm_warp_shuffle
"""`T.tvm_warp_shuffle(mask, value, n, width, 32)`, `T.tvm_warp_shuffle_up`,
`T.tvm_warp_shuffle_down`: CUDA's shuffles, with the mask first.

See docs/language.md, under Threads.
"""
tvm_warp_shuffle_down = tvm_warp_shuffle
"""`T.tvm_warp_shuffle(mask, value, n, width, 32)`, `T.tvm_warp_shuffle_up`,
`T.tvm_warp_shuffle_down`: CUDA's shuffles, with the mask first.

See docs/language.md, under Threads.
"""

def warp_reduce_sum(value: _Scalar) -> _Scalar:
    """`T.warp_reduce_sum(value)`, `T.warp_reduce_max`, `T.warp_reduce_min`,
    `T.warp_reduce_bitand`, `T.warp_reduce_bitor`: Every lane gets the result.

    See docs/language.md, under Threads.
    """

def warp_reduce_max(value: _Scalar) -> _Scalar:
    """`T.warp_reduce_sum(value)`, `T.warp_reduce_max`, `T.warp_reduce_min`,
    `T.warp_reduce_bitand`, `T.warp_reduce_bitor`: Every lane gets the result.

    See docs/language.md, under Threads.
    """

def warp_reduce_min(value: _Scalar) -> _Scalar:
    """`T.warp_reduce_sum(value)`, `T.warp_reduce_max`, `T.warp_reduce_min`,
    `T.warp_reduce_bitand`, `T.warp_reduce_bitor`: Every lane gets the result.

    See docs/language.md, under Threads.
    """

# Layouts and hints.

def Layout(shape: _Shape, forward_fn: Callable[..., Any]) -> Any:
    """On a **global** tensor, `T.annotate_layout({G: T.Layout(shape, fn)})` is no hint. For the
    rest of the launch, element `idx` of `G` lies at the row-major position of `fn(*idx)` in the
    box that `fn`'s values fill. The tensor's shape must be static.

    See docs/language.md, under Hints.
    """

def Fragment(
    shape: Any,
    forward_fn: Callable[..., Any] | None = None,
    forward_thread_fn: Callable[..., Any] | None = None,
    replicate: int = 1,
    forward_index_fn: Callable[..., Any] | None = None,
) -> Any:
    """`T.Fragment(shape, forward_fn=, forward_thread_fn=, replicate=1, forward_index_fn=)` says
    which thread holds each element. `forward_fn(*index)` gives a thread and a register, and
    `forward_thread_fn(*index)` only the thread. With `replicate` above 1, each also takes the
    replica's number. Threads count from the first of the current range.

    See docs/language.md, under Fixed layouts.
    """

def annotate_layout(layout_map: Mapping[Any, Any]) -> None:
    """`T.annotate_layout({f: T.Fragment(…)})` fixes the layout of a fragment. A parallel loop
    that indexes `f` by its own variables runs each iteration on the thread that holds the
    element, and a thread runs its iterations in row-major order. So iterations of one thread
    may update one element, or carry a variable. `T.Parallel(…, loop_layout=T.Fragment(…))`
    fixes one loop in the same way. The loop's extents must be static.

    See docs/language.md, under Fixed layouts.
    """

def comm_reducer(combiner: Any, identity: Any) -> Any:
    """`T.tvm_thread_allreduce(count, *values, predicate, *destinations, *indices)` combines
    values over the threads that differ only in the given indices, and each of those threads
    gets the result. In a range of threads, only the range's own count. A thread whose predicate
    is false brings the identity. The function and its identities come from a
    `T.comm_reducer(combiner, identity)`, through a `T.attr` with the key `"reduce_scope"`.

    See docs/language.md, under Threads.
    """

def attr(node: Any, attr_key: str, value: _Scalar) -> AbstractContextManager[None]:
    """`with T.attr("default", "async_scope", 1):`: Each assignment of a tensor's element to a
    shared tile within it is such a copy.

    See docs/language.md, under Copies that are awaited later.
    """

def tvm_thread_allreduce(count: Any, *arguments: Any, dtype: Any = ...) -> None:
    """`T.tvm_thread_allreduce(count, *values, predicate, *destinations, *indices)` combines
    values over the threads that differ only in the given indices, and each of those threads
    gets the result. In a range of threads, only the range's own count. A thread whose predicate
    is false brings the identity. The function and its identities come from a
    `T.comm_reducer(combiner, identity)`, through a `T.attr` with the key `"reduce_scope"`.

    See docs/language.md, under Threads.
    """

def atomic_or(
    dst: Any, value: _Scalar, memory_order: str = ..., return_prev: _Bool = ..., **hints: object
) -> _Scalar:
    """`T.atomic_add(dst, value, memory_order=, return_prev=)`, `T.atomic_max`, `T.atomic_min`,
    `T.atomic_or`: On global or shared integers of 32 or 64 bits, and (but for the last) floats
    of 16 or more. If either side is a buffer or region, element by element with the extents of
    `T.copy(value, dst)`; a scalar `value` is broadcast. Each thread adds its own local buffer,
    so `dst` must then depend on the thread's index, or one thread be singled out by `if tx ==
    0`. The order is `"relaxed"`, or another of C++'s names.

    See docs/language.md, under Atomics and reducers.
    """

def atomic_load(src: Any, memory_order: str = ...) -> _Scalar:
    """`T.atomic_load(src, memory_order="seq_cst")`, `T.atomic_store(dst, src,
    memory_order="seq_cst")`: Reads or writes one global or shared element, such as a flag
    between blocks. A tensor that is loaded so counts as written.

    See docs/language.md, under Atomics and reducers.
    """

def atomic_store(dst: Any, src: Any, memory_order: str = ...) -> None:
    """`T.atomic_load(src, memory_order="seq_cst")`, `T.atomic_store(dst, src,
    memory_order="seq_cst")`: Reads or writes one global or shared element, such as a flag
    between blocks. A tensor that is loaded so counts as written.

    See docs/language.md, under Atomics and reducers.
    """

def __ffs(value: _Scalar) -> _Scalar:
    """`T.__ffs(value)`: The place of the lowest set bit, counted from 1, or 0 if there is none.

    See docs/language.md, under Scalars.
    """

def __fns(mask: _Scalar, base: _Scalar, offset: _Scalar) -> _Scalar:
    """`T.__fns(mask, base, offset)`: The place of the `offset`-th set bit from bit `base`
    upward, or downward if `offset` is negative. `0xFFFFFFFF` if there is none.

    See docs/language.md, under Scalars.
    """

WarpSpecialize = ws
"""`with T.ws(*warp_group_idx):`, or `T.WarpSpecialize`, is the same as an `if` for the threads
of those warpgroups, which have 128 threads each. A negative number stands for all threads.

See docs/language.md, under Thread ranges.
"""

def break_loop() -> None:
    """`break`, `T.loop_break()`, `T.break_loop()`, `continue`, `T.continue_loop()`: For the
    innermost serial loop; not for `T.Parallel`.

    See docs/language.md, under Control flow.
    """

def continue_loop() -> None:
    """`break`, `T.loop_break()`, `T.break_loop()`, `continue`, `T.continue_loop()`: For the
    innermost serial loop; not for `T.Parallel`.

    See docs/language.md, under Control flow.
    """

def call_extern(dtype: Any, func_name: str, *args: Any) -> _Scalar:
    """`T.call_extern(dtype, func_name, *args)` and `T.call_pure_extern` call one of CUDA's own
    scalar functions. The arguments are converted as in C, and the result is cast to `dtype`.
    Any other name is refused, since tlc compiles no CUDA source. Below, `_rX` is `_rn`, `_rz`,
    `_ru` or `_rd`.

    See docs/language.md, under CUDA's functions.
    """

def call_pure_extern(dtype: Any, func_name: str, *args: Any) -> _Scalar:
    """`T.call_extern(dtype, func_name, *args)` and `T.call_pure_extern` call one of CUDA's own
    scalar functions. The arguments are converted as in C, and the result is cast to `dtype`.
    Any other name is refused, since tlc compiles no CUDA source. Below, `_rX` is `_rn`, `_rz`,
    `_ru` or `_rd`.

    See docs/language.md, under CUDA's functions.
    """

def annotate_safe_value(safe_value_map: Any) -> None:
    """`T.annotate_safe_value({G: value})`: In this launch, loads and copies read `value`
    outside the global tensor `G`, in place of 0. It must come before the launch's first use of
    `G`.

    See docs/language.md, under Buffers.
    """

def annotate_restrict_buffers(*buffers: Any) -> None:
    """`T.annotate_restrict_buffers(*buffers)` names tensors that may overlap. tlc then compiles
    the kernel so that all may.

    See docs/language.md, under Fixed layouts.
    """

def annotate_pass_configs(configs: Any) -> None:
    """`T.annotate_pass_configs(configs)` and `T.annotate_compile_flags(flags)` give, from
    inside a kernel's function, what the arguments of `tilelang.jit` would. Only fast math
    counts.

    See docs/language.md, under Fixed layouts.
    """

def annotate_compile_flags(flags: Any) -> None:
    """`T.annotate_pass_configs(configs)` and `T.annotate_compile_flags(flags)` give, from
    inside a kernel's function, what the arguments of `tilelang.jit` would. Only fast math
    counts.

    See docs/language.md, under Fixed layouts.
    """

def annotate_l2_hit_ratio(l2_hit_ratio_map: Any) -> None:
    """These are accepted and have no effect: `T.annotate_l2_hit_ratio`,
    `T.annotate_min_blocks_per_sm`, `T.prefetch_l1`, `T.prefetchu_l1` and `T.prefetch_l2`.

    See docs/language.md, under Hints.
    """

def annotate_min_blocks_per_sm(n: _Int) -> None:
    """These are accepted and have no effect: `T.annotate_l2_hit_ratio`,
    `T.annotate_min_blocks_per_sm`, `T.prefetch_l1`, `T.prefetchu_l1` and `T.prefetch_l2`.

    See docs/language.md, under Hints.
    """

def prefetch_l1(addr: Any) -> None:
    """These are accepted and have no effect: `T.annotate_l2_hit_ratio`,
    `T.annotate_min_blocks_per_sm`, `T.prefetch_l1`, `T.prefetchu_l1` and `T.prefetch_l2`.

    See docs/language.md, under Hints.
    """

def prefetchu_l1(addr: Any) -> None:
    """These are accepted and have no effect: `T.annotate_l2_hit_ratio`,
    `T.annotate_min_blocks_per_sm`, `T.prefetch_l1`, `T.prefetchu_l1` and `T.prefetch_l2`.

    See docs/language.md, under Hints.
    """

def prefetch_l2(addr: Any, **hints: object) -> None:
    """These are accepted and have no effect: `T.annotate_l2_hit_ratio`,
    `T.annotate_min_blocks_per_sm`, `T.prefetch_l1`, `T.prefetchu_l1` and `T.prefetch_l2`.

    See docs/language.md, under Hints.
    """

def pdl_trigger() -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def exp10(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def log10(x: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def tan(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def asin(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def acos(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def atan(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def atan2(x1: _Scalar, x2: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def sinh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def cosh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def asinh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def acosh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def atanh(x: _Scalar) -> _Scalar:
    """`T.sin`, `T.cos`, `T.tan`, `T.asin`, `T.acos`, `T.atan`, `T.atan2`, `T.sinh`, `T.cosh`,
    `T.tanh`, `T.asinh`, `T.acosh`, `T.atanh`: Trigonometric and hyperbolic functions, with
    dtypes as for `T.exp`.

    See docs/language.md, under Scalars.
    """

def hypot(x1: _Scalar, x2: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def fmod(x: _Scalar, y: _Scalar) -> _Scalar:
    """`T.exp`, `T.exp2`, `T.exp10`, `T.log`, `T.log2`, `T.log10`, `T.log1p`, `T.sqrt`,
    `T.rsqrt`, `T.erf`, `T.sigmoid`, `T.hypot`, `T.fmod`, `T.copysign`: As in C. They keep a
    float's dtype, computing in at least float32. Integers become float32.

    See docs/language.md, under Scalars.
    """

def nearbyint(x: _Scalar) -> _Scalar:
    """`T.floor`, `T.ceil`, `T.trunc`, `T.nearbyint`, `T.round(x, rounding_mode=)`: A whole
    number of the same dtype. The last two tie to even, unless the mode is
    `"ties-away-from-zero"`.

    See docs/language.md, under Scalars.
    """

def __exp(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __exp10(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __log(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __log2(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __log10(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __sin(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __cos(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def __tan(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def fast_rcp(x: _Scalar) -> _Scalar:
    """`T.__exp`, `T.__exp10`, `T.__log`, `T.__log2`, `T.__log10`, `T.__sin`, `T.__cos`,
    `T.__tan`, `T.fast_rcp`: The GPU's approximations, as under fast math, for this call alone.

    See docs/language.md, under Scalars.
    """

def fma(x: _Scalar, y: _Scalar, z: _Scalar) -> _Scalar:
    """`T.fma(x, y, z)`, `T.fmul(x, y)`: `x * y + z` with one rounding; a product that is never
    fused.

    See docs/language.md, under Scalars.
    """

def fmul(x: _Scalar, y: _Scalar) -> _Scalar:
    """`T.fma(x, y, z)`, `T.fmul(x, y)`: `x * y + z` with one rounding; a product that is never
    fused.

    See docs/language.md, under Scalars.
    """

def ieee_fmaf(x: _Scalar, y: _Scalar, z: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_fdiv(x: _Scalar, y: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_fsqrt(x: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_frcp(x: _Scalar, rounding_mode: str = ...) -> _Scalar:
    """`T.ieee_add(x, y, rounding_mode=)`, `T.ieee_sub`, `T.ieee_mul`, `T.ieee_fdiv`,
    `T.ieee_fmaf(x, y, z, …)`, `T.ieee_frcp(x, …)`, `T.ieee_fsqrt`: Never fused, and correctly
    rounded even under fast math. The mode is `"rn"` (to nearest) or, for float32 and float64,
    `"rz"` (toward zero), `"ru"` (up) or `"rd"` (down).

    See docs/language.md, under Scalars.
    """

def ieee_frsqrt(x: _Scalar) -> _Scalar:
    """`T.ieee_frsqrt(x)`: `1 / sqrt(x)`, computed in float64.

    See docs/language.md, under Scalars.
    """

def clamp_symmetric(x: _Scalar, limit: _Scalar) -> _Scalar:
    """`T.clamp_symmetric(x, limit)`: Clamps a float between `-limit` and `limit`. A NaN stays
    one.

    See docs/language.md, under Scalars.
    """

def ldexp(x1: _Scalar, x2: _Scalar) -> _Scalar:
    """`T.ldexp(x1, x2)`, `T.nextafter(x1, x2)`: `x1` times 2 to the integer `x2`; the float
    next to `x1` in the direction of `x2`.

    See docs/language.md, under Scalars.
    """

def nextafter(x1: _Scalar, x2: _Scalar) -> _Scalar:
    """`T.ldexp(x1, x2)`, `T.nextafter(x1, x2)`: `x1` times 2 to the integer `x2`; the float
    next to `x1` in the direction of `x2`.

    See docs/language.md, under Scalars.
    """

def rng_init(seed: _Scalar, seq: _Scalar = ..., off: _Scalar = ..., generator: str = ...) -> None:
    """`T.rng_init(seed, seq=, off=0, generator=)`: Starts the thread's stream: sequence `seq`
    of that seed, after `off` draws. `seq` defaults to `threadIdx.x + blockIdx.x * blockDim.x`.
    The generator is `"curandStatePhilox4_32_10_t"`, or `"curandStateXORWOW_t"` or
    `"curandStateMRG32k3a_t"`, which take far longer to start.

    See docs/language.md, under Random numbers.
    """

def rng_rand() -> _Scalar:
    """`T.rng_rand()`: The stream's next uint32.

    See docs/language.md, under Random numbers.
    """

def rng_rand_float(bit: _Int = ..., dist: str = ...) -> _Scalar:
    """`T.rng_rand_float(bit=32, dist="uniform")`: A float32 or float64 that is uniform above 0
    and up to 1, or with `dist="normal"` has mean 0 and variance 1. Normal numbers agree with
    cuRAND's to within the error of its sine.

    See docs/language.md, under Random numbers.
    """

def Add(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Sub(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Mul(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def FloorDiv(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def FloorMod(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Div(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Mod(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Min(a: _Scalar, b: _Scalar, *more: Any) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def Max(a: _Scalar, b: _Scalar, *more: Any) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def EQ(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def NE(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def LT(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def LE(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def GT(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def GE(a: _Scalar, b: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def IntImm(dtype: Any, value: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def FloatImm(dtype: Any, value: _Scalar) -> _Scalar:
    """`T.Add`, `T.Sub`, `T.Mul`, `T.Div`, `T.Mod`, `T.FloorDiv`, `T.FloorMod`, `T.Min`,
    `T.Max`, `T.EQ`, `T.NE`, `T.LT`, `T.LE`, `T.GT`, `T.GE`, `T.IntImm(dtype, value)`,
    `T.FloatImm`: TVM's names for the operators and for typed constants. `T.Div` and `T.Mod`
    round integers toward zero.

    See docs/language.md, under Scalars.
    """

def fabs(x: _Scalar) -> _Scalar:
    """`T.min`, `T.max`, `T.abs`, `T.fabs`, `T.clamp(x, low, high)`, and Python's `min`, `max`,
    `abs`: A NaN loses to a number. Static for static operands.

    See docs/language.md, under Scalars.
    """

def likely(cond: _Scalar) -> _Scalar:
    """`T.likely(x)`, `T.meta_var(x)`: Give `x`.

    See docs/language.md, under Scalars.
    """

def meta_var(value: _Scalar) -> Any:
    """`T.likely(x)`, `T.meta_var(x)`: Give `x`.

    See docs/language.md, under Scalars.
    """

def any_of(buffer: Any) -> _Scalar:
    """`T.any_of(region)`, `T.all_of(region)`: Whether any or every element of a buffer or
    region is not zero. Each thread reads all of them.

    See docs/language.md, under Buffers.
    """

def all_of(buffer: Any) -> _Scalar:
    """`T.any_of(region)`, `T.all_of(region)`: Whether any or every element of a buffer or
    region is not zero. Each thread reads all of them.

    See docs/language.md, under Buffers.
    """

def __ldg(load_or_buf: Any, index: Any = ...) -> _Scalar:
    """`T.__ldg(A[i])`, `T.__ldg(A, i)`: `A[i]`. tlc finds for itself which loads may use the
    read-only cache.

    See docs/language.md, under Buffers.
    """

def allocate(shape: Any, dtype: Any = ..., scope: str = ...) -> _Buffer:
    """`T.alloc_buffer(shape, dtype, scope=)`, `T.allocate`: A shared, fragment or local buffer,
    by the name of its scope: `"shared"`, `"shared.dyn"`, `"local.fragment"` or `"local"`.

    See docs/language.md, under Buffers.
    """

def get_thread_extent(dim: _Int = ...) -> _Scalar:
    """`T.get_thread_extent(dim=0)`, `T.get_block_extent(dim=0)`: `blockDim` and `gridDim`.

    See docs/language.md, under Threads.
    """

def get_block_extent(dim: _Int = ...) -> _Scalar:
    """`T.get_thread_extent(dim=0)`, `T.get_block_extent(dim=0)`: `blockDim` and `gridDim`.

    See docs/language.md, under Threads.
    """

def get_thread_bindings() -> list[_Scalar]:
    """`T.get_thread_bindings()`, `T.get_thread_extents()`, `T.get_block_bindings()`,
    `T.get_block_extents()`: Lists of the indices and extents along all three axes. There are
    only as many block indices as the grid has extents.

    See docs/language.md, under Threads.
    """

def get_thread_extents() -> list[_Scalar]:
    """`T.get_thread_bindings()`, `T.get_thread_extents()`, `T.get_block_bindings()`,
    `T.get_block_extents()`: Lists of the indices and extents along all three axes. There are
    only as many block indices as the grid has extents.

    See docs/language.md, under Threads.
    """

def get_block_bindings() -> list[_Scalar]:
    """`T.get_thread_bindings()`, `T.get_thread_extents()`, `T.get_block_bindings()`,
    `T.get_block_extents()`: Lists of the indices and extents along all three axes. There are
    only as many block indices as the grid has extents.

    See docs/language.md, under Threads.
    """

def get_block_extents() -> list[_Scalar]:
    """`T.get_thread_bindings()`, `T.get_thread_extents()`, `T.get_block_bindings()`,
    `T.get_block_extents()`: Lists of the indices and extents along all three axes. There are
    only as many block indices as the grid has extents.

    See docs/language.md, under Threads.
    """

def get_warp_idx_sync(warp_size: _Scalar = ...) -> _Scalar:
    """`T.get_lane_idx(warp_size=32)`, `T.get_warp_idx(warp_size=32)`, `T.get_warp_idx_sync`:
    The linear thread index `%` and `//` that size.

    See docs/language.md, under Threads.
    """

def tvm_storage_sync(storage_scope: str) -> None:
    """`T.tvm_storage_sync(storage_scope)`: `T.sync_threads()` for `"shared"`, and
    `T.sync_warp()` for `"warp"`.

    See docs/language.md, under Threads.
    """

def warp_reduce_bitand(value: _Scalar) -> _Scalar:
    """`T.warp_reduce_sum(value)`, `T.warp_reduce_max`, `T.warp_reduce_min`,
    `T.warp_reduce_bitand`, `T.warp_reduce_bitor`: Every lane gets the result.

    See docs/language.md, under Threads.
    """

def warp_reduce_bitor(value: _Scalar) -> _Scalar:
    """`T.warp_reduce_sum(value)`, `T.warp_reduce_max`, `T.warp_reduce_min`,
    `T.warp_reduce_bitand`, `T.warp_reduce_bitor`: Every lane gets the result.

    See docs/language.md, under Threads.
    """

def reduce_abssum(
    buffer: Any, out: Any, dim: _Int = ..., clear: _Bool = ..., **hints: object
) -> None:
    """`T.reduce_sum(buffer, out, dim=-1, clear=True)`, `T.reduce_max`, `T.reduce_min`,
    `T.reduce_absmax`, `T.reduce_abssum`: `out` lacks `dim` or has 1 there. The work is in
    `out`'s dtype and in any order. `clear=False` also combines `out`'s old value. NaN is
    skipped (a row of them gives an infinity, or 0 for `T.reduce_absmax`), unless
    `nan_propagate=True`.

    See docs/language.md, under Tile operations.
    """

def reduce_bitand(
    buffer: Any, out: Any, dim: _Int = ..., clear: _Bool = ..., **hints: object
) -> None:
    """`T.reduce_bitand(buffer, out, dim=-1, clear=True)`, `T.reduce_bitor`, `T.reduce_bitxor`:
    As `T.reduce_sum`, with `&`, `|` or `^` of integers or bools.

    See docs/language.md, under Tile operations.
    """

def reduce_bitor(
    buffer: Any, out: Any, dim: _Int = ..., clear: _Bool = ..., **hints: object
) -> None:
    """`T.reduce_bitand(buffer, out, dim=-1, clear=True)`, `T.reduce_bitor`, `T.reduce_bitxor`:
    As `T.reduce_sum`, with `&`, `|` or `^` of integers or bools.

    See docs/language.md, under Tile operations.
    """

def reduce_bitxor(
    buffer: Any, out: Any, dim: _Int = ..., clear: _Bool = ..., **hints: object
) -> None:
    """`T.reduce_bitand(buffer, out, dim=-1, clear=True)`, `T.reduce_bitor`, `T.reduce_bitxor`:
    As `T.reduce_sum`, with `&`, `|` or `^` of integers or bools.

    See docs/language.md, under Tile operations.
    """

def reduce(
    buffer: Any, out: Any, reduce_type: str, dim: _Int, clear: _Bool, **hints: object
) -> None:
    """`T.reduce(buffer, out, reduce_type, dim, clear)`: The reduction whose name ends in
    `reduce_type`, such as `"sum"`.

    See docs/language.md, under Tile operations.
    """

def cummax(
    src: Any, dst: Any = ..., dim: _Int = ..., reverse: _Bool = ..., **hints: object
) -> None:
    """`T.cumsum(src, dst=, dim=0, reverse=)`, `T.cummax`: Inclusive running sums or maxima, in
    place without `dst`.

    See docs/language.md, under Tile operations.
    """

def transpose(src: Any, dst: Any, **hints: object) -> None:
    """`T.transpose(src, dst)`: `dst[…, j, i] = src[…, i, j]`, between buffers or regions that
    are not global.

    See docs/language.md, under Tile operations.
    """

def ballot(predicate: _Scalar) -> _Scalar:
    """`T.ballot(predicate)`, `T.ballot_sync(predicate, mask=)`: A uint64 with a bit for each
    lane in which the predicate holds.

    See docs/language.md, under Threads.
    """

def ballot_sync(predicate: _Scalar, mask: _Scalar = ...) -> _Scalar:
    """`T.ballot(predicate)`, `T.ballot_sync(predicate, mask=)`: A uint64 with a bit for each
    lane in which the predicate holds.

    See docs/language.md, under Threads.
    """

def any_sync(predicate: _Scalar, mask: _Scalar = ...) -> _Scalar:
    """`T.any_sync(predicate, mask=)`, `T.all_sync`: An int32: whether the predicate holds in
    any or all lanes of the mask.

    See docs/language.md, under Threads.
    """

def all_sync(predicate: _Scalar, mask: _Scalar = ...) -> _Scalar:
    """`T.any_sync(predicate, mask=)`, `T.all_sync`: An int32: whether the predicate holds in
    any or all lanes of the mask.

    See docs/language.md, under Threads.
    """

def match_any_sync(value: _Scalar, mask: _Scalar = ...) -> _Scalar:
    """`T.match_any_sync(value, mask=)`, `T.match_all_sync`: A uint32 with a bit for each lane
    whose value has the same bits. The second gives 0 unless all do.

    See docs/language.md, under Threads.
    """

def match_all_sync(value: _Scalar, mask: _Scalar = ...) -> _Scalar:
    """`T.match_any_sync(value, mask=)`, `T.match_all_sync`: A uint32 with a bit for each lane
    whose value has the same bits. The second gives 0 unless all do.

    See docs/language.md, under Threads.
    """

def activemask() -> _Scalar:
    """`T.activemask()`, `T.tvm_warp_activemask()`: A uint64 or a uint32 with a bit for each
    lane that is running this call now.

    See docs/language.md, under Threads.
    """

def tvm_warp_activemask() -> _Scalar:
    """`T.activemask()`, `T.tvm_warp_activemask()`: A uint64 or a uint32 with a bit for each
    lane that is running this call now.

    See docs/language.md, under Threads.
    """

def syncthreads_or(predicate: _Scalar) -> _Scalar:
    """`T.syncthreads_or(predicate)`, `T.syncthreads_and`, `T.syncthreads_count`: A barrier that
    gives an int32: whether the predicate holds in any thread, in all, or in how many.

    See docs/language.md, under Threads.
    """

def syncthreads_and(predicate: _Scalar) -> _Scalar:
    """`T.syncthreads_or(predicate)`, `T.syncthreads_and`, `T.syncthreads_count`: A barrier that
    gives an int32: whether the predicate holds in any thread, in all, or in how many.

    See docs/language.md, under Threads.
    """

def syncthreads_count(predicate: _Scalar) -> _Scalar:
    """`T.syncthreads_or(predicate)`, `T.syncthreads_and`, `T.syncthreads_count`: A barrier that
    gives an int32: whether the predicate holds in any thread, in all, or in how many.

    See docs/language.md, under Threads.
    """

def use_swizzle(panel_size: _Int, order: str = ..., enable: _Bool = True) -> None:
    """`T.use_swizzle(panel_size, enable=)` asks for blocks to run in strips, for the L2 cache.

    See docs/language.md, under Hints.
    """

def assume(cond: _Scalar) -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def pdl_sync() -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def no_set_max_nreg() -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def disable_warp_group_reg_alloc() -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def annotate_producer_reg_dealloc(*args: object, **options: object) -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def annotate_consumer_reg_alloc(*args: object, **options: object) -> None:
    """These are accepted and have no effect: `T.assume`, `T.pdl_sync`, `T.pdl_trigger`,
    `T.no_set_max_nreg`, `T.disable_warp_group_reg_alloc`, `T.annotate_producer_reg_dealloc` and
    `T.annotate_consumer_reg_alloc`.

    See docs/language.md, under Hints.
    """

def wgmma_mma(
    A: Any,
    B: Any,
    C: Any,
    transpose_A: _Bool = False,
    transpose_B: _Bool = False,
    policy: Any = ...,
    clear_accum: _Scalar = False,
    **hints: object,
) -> None:
    """`T.wgmma_gemm(A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=)`,
    `T.wgmma_mma`: A `T.gemm` that runs on, as one group, until it is awaited. Until then `C`
    must not be touched, nor `A` and `B` changed. `T.gemm(..., wg_wait=-1)` is the same. A plain
    `T.gemm` waits for all groups.

    See docs/language.md, under Gemms that are awaited later.
    """

def Ramp(base: Any, stride: Any, lanes: int) -> Any:
    """`T.Ramp(base, stride, lanes)`: The vector `base`, `base + stride`, and so on. As an
    index, a vector loads or stores an element for each lane.

    See docs/language.md, under Vectors.
    """

def Broadcast(value: Any, lanes: int) -> Any:
    """`T.Broadcast(value, lanes)`: The value in every lane.

    See docs/language.md, under Vectors.
    """

def Shuffle(vectors: Any, indices: Any) -> Any:
    """`T.Shuffle(vectors, indices)`, `T.extract_lane(vector, lane)`: The lanes at static
    positions, counted through a list of vectors and scalars; and one lane of a vector.

    See docs/language.md, under Vectors.
    """

def extract_lane(vector: Any, lane: int) -> Any:
    """`T.Shuffle(vectors, indices)`, `T.extract_lane(vector, lane)`: The lanes at static
    positions, counted through a list of vectors and scalars; and one lane of a vector.

    See docs/language.md, under Vectors.
    """

def add2(x: Any, y: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def sub2(x: Any, y: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def mul2(x: Any, y: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def max2(x: Any, y: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def min2(x: Any, y: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def abs2(x: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """

def fma2(x: Any, y: Any, z: Any) -> Any:
    """`T.add2(x, y)`, `T.sub2`, `T.mul2`, `T.max2`, `T.min2`, `T.abs2(x)`, `T.fma2(x, y, z)`:
    Arithmetic on vectors of two lanes.

    See docs/language.md, under Vectors.
    """
