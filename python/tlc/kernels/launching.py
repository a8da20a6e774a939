"""What an operator needs to launch a kernel: the kernel, and tensors laid out as it takes them.

A kernel has the extents of the model at compile time, and those of the batch at run time. So it is
compiled once for each layer's shape and dtypes, whatever lengths and views it then meets.
"""

import functools
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tlc.errors import DeviceError
from tlc.kernel import Kernel
from tlc.machine import Gpu, find_gpu, simulated_gpu
from tlc.planning import ALIGNMENT_BYTES
from tlc.source import FileSource

SOURCE = Path(__file__).with_name("source")


class _FastSource(FileSource):
    def compile(self, *arguments: Any, **options: Any) -> tuple[str, str]:
        return super().compile(*arguments, **options, fast_variant=True)


@functools.cache
def _kernel(file: str, name: str, is_fast: bool) -> Kernel:
    path = SOURCE / f"{file}.tl"
    source = _FastSource if is_fast else FileSource
    return Kernel(source(str(path), path.read_bytes(), name, ()), {})


def _dtypes(arguments: dict[str, object]) -> dict[str, torch.dtype]:
    return {key: value.dtype for key, value in arguments.items() if isinstance(value, Tensor)}


def launch(file: str, name: str, /, **arguments: object) -> None:
    """The kernel also gets the setting `dtypes`, with an entry for each tensor that is not None."""
    _kernel(file, name, False)(**arguments, dtypes=_dtypes(arguments))


def launch_gemm(file: str, name: str, /, **arguments: object) -> None:
    """As `launch`, for a kernel with gemms.

    Most of the time that such a kernel takes to compile goes on its code for unaligned rows and for
    huge sizes. That is left out until a call needs it.
    """
    try:
        _kernel(file, name, True)(**arguments, dtypes=_dtypes(arguments))
    except DeviceError as error:
        if "was not compiled for these extents" not in str(error):
            raise
        launch(file, name, **arguments)


def estimate(device: torch.device, file: str, name: str, /, **settings: object) -> float:
    """The cost model's seconds for a launch. The settings give all extents and strides."""
    kernel = _kernel(file, name, True).like(torch.empty(0, device=device))
    return kernel.estimate(**settings).seconds


_real_gpu = functools.cache(find_gpu)


def gpu_of(x: Tensor) -> Gpu:
    return _real_gpu(x.device.index) if x.is_cuda else simulated_gpu()


def parts(y: Tensor, splits: int | None) -> Tensor | None:
    """Room for the partial sums of a product `y`. A product that is not split does not use it."""
    if splits is None:
        return None
    return y.new_empty((splits, len(y) if splits > 1 else 1, y.shape[1]), dtype=torch.float32)


def _aligned(x: Tensor) -> Tensor:
    """A tensor off the 16-byte boundary would need code of its own, so it is copied."""
    return x.clone(memory_format=torch.contiguous_format) if x.data_ptr() % ALIGNMENT_BYTES else x


def dense(x: Tensor | None, *shape: int) -> Tensor | None:
    """For a T.Tensor, under another shape if one is given."""
    if x is None:
        return None
    return _aligned((x.reshape(shape) if shape else x).contiguous())


def column(x: Tensor | None) -> Tensor | None:
    """For a table of any length, which gets a last extent of 1.

    A kernel's fast code would otherwise take only lengths that are a multiple of 16 bytes.
    """
    return None if x is None else _aligned(x.contiguous())[..., None]


def strided(x: Tensor) -> Tensor:
    """For a T.StridedTensor whose last stride is 1. Most views need no copy."""
    return _aligned(x if x.stride(-1) == 1 and 0 not in x.stride() else x.contiguous())


def flattened(x: Tensor, kept: int = 1) -> Tensor:
    """With one leading dimension before the last `kept`, in place of any number of them."""
    return x.reshape(math.prod(x.shape[:-kept]), *x.shape[-kept:])


def rows(x: Tensor | None) -> Tensor | None:
    """As a matrix with any stride from row to row."""
    return None if x is None else strided(flattened(x))
