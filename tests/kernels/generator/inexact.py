"""Tiles whose floats are not whole numbers. They go straight to an output, and nothing reads them.

A function's last bit may differ between devices. Fed to a cast, a branch or a subtraction, that
could grow into any difference at all; stored at once, it can be held to a tight tolerance.
"""

from .dtypes import BF16, F16, F32, F64, DType
from .expressions import store_over
from .kernel import Kernel, Tolerance, Want, indent, parallel_over
from .tiles import site_with_operands
from .windows import window

FUNCTIONS = ["exp", "exp2", "log", "log2", "log1p", "sqrt", "rsqrt", "pow"]
FUNCTIONS += ["tanh", "erf", "sin", "cos", "sigmoid"]
FUNCTIONS += ["log10", "atan", "sinh", "asinh"]


def _float(k: Kernel) -> DType:
    return k.choices.pick((F32, F16, BF16, F64), (5, 2, 1, 1))


def _tolerance(k: Kernel, dtype: DType) -> Tolerance:
    # Of PTX's approximations, tanh is the loosest, and lg2, sin and cos have absolute errors.
    if k.has_fast_math and dtype != F64:
        return Tolerance(dtype.exact // 2**11 + 1, floor=1)
    # Narrow floats are computed in float32, so only their final rounding can differ.
    return Tolerance(1 if dtype.bytes == 2 else 4)


def approximation(k: Kernel) -> None:
    """A function of exact arguments, some of which are outside its domain."""
    c, shape, dtype = k.choices, k.shape(), _float(k)
    at = k.indices_over(shape)
    site, function = site_with_operands(k, at), c.pick(FUNCTIONS)
    arguments = [
        f"T.cast({site.small_float()} * {c.pick((0.125, 0.5, 1.0))}, {dtype})"
        for _ in range(2 if function == "pow" else 1)
    ]
    target = window(k, shape, dtype, is_output=True, overlaps=False)
    k.tolerances[target.tensor.name] = _tolerance(k, dtype)
    store = f"{target.element(at)} = T.{function}({', '.join(arguments)})"
    k.emit(parallel_over(at), *indent([store]))


def nonfinite_extremes(k: Kernel) -> None:
    """A reduction over NaN and infinities, which has one answer in any order."""
    c, dtype, shape = k.choices, _float(k), (k.extent(), k.extent())
    if not k.fits(shape):
        return
    at, axis = k.indices_over(shape), c.pick((1, 0))
    value = site_with_operands(k, at).quotient(dtype)
    source = k.allocate(Want(shape, dtype, k.scope(0.25)), 0)
    extremes = k.allocate(Want((shape[1 - axis],), dtype, k.scope(0.25)), 0)
    store_over(k, at, source, value)
    function, options = c.pick(("max", "min", "absmax")), f"nan_propagate={c.chance(0.4)}"
    k.emit(f"T.reduce_{function}({source.name}, {extremes.name}, dim={axis}, {options})")
    target = window(k, extremes.shape, k.dtype(), is_output=True, overlaps=False)
    k.emit(f"T.copy({extremes.name}, {target.region})")
