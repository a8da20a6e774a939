"""Scalar expressions whose values do not depend on how they are compiled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .dtypes import BF16, BOOL, E4M3, E5M2, F16, F32, F64, I32, I64, INTEGERS, SMALL, DType
from .kernel import Kernel, Tile, Var, indent, parallel_over, subscript


@dataclass(frozen=True)
class Expr:
    text: str
    dtype: DType
    bound: int

    def __str__(self) -> str:
        return self.text


def wrapped(value: Expr, bound: int) -> Expr:
    """An int32 within `bound` that still depends on all of `value`."""
    bound = min(bound, 15)
    whole = value if value.dtype == I32 else f"T.cast({value}, {I32})"
    return Expr(f"({whole} % {2 * bound + 1} - {bound})", I32, bound)


def cast(value: Expr, dtype: DType, limit: int | None = None) -> Expr:
    """A float result is within `limit`."""
    limit = min(limit or dtype.largest, dtype.largest)
    if dtype.is_float and dtype.bound_after_cast(value.bound) > limit:
        value = wrapped(value, min(limit, dtype.exact))
    if value.dtype == dtype:
        return value
    return Expr(f"T.cast({value}, {dtype})", dtype, dtype.bound_after_cast(value.bound))


def element(tile: Tile, indices: Sequence[object]) -> Expr:
    return Expr(subscript(tile.name, indices), tile.dtype, tile.bound)


def store_over(k: Kernel, at: Sequence[Var], tile: Tile, value: object) -> None:
    k.emit(parallel_over(at), *indent([f"{element(tile, [var.name for var in at])} = {value}"]))


class Site:
    """A place for expressions: the indices and tiles that they may use there."""

    def __init__(self, kernel: Kernel, indices: Sequence[Var], tiles: Sequence[Tile]) -> None:
        self.kernel = kernel
        self.choices = kernel.choices
        self.indices = list(indices)
        self.tiles = list(tiles)
        self.operands: list[Expr] = []  # Ready-made leaves.

    def value(self, dtype: DType, depth: int = 2) -> Expr:
        with self.choices.part():
            if not dtype.has_arithmetic:
                return cast(self.value(F32, depth), dtype)
            forms: dict[Callable[[DType, int], Expr], float] = {self._leaf: 2}
            if depth > 0:
                forms |= {self._arithmetic: 5, self._extreme: 1, self._select: 1.5}
                forms |= {self._converted: 1, self._negated: 0.5, self._clamped: 0.3}
                forms |= {self._tamed: 0.5, self._called: 0.3, self._squared: 0.15}
                forms |= (
                    {self._rounded: 0.5, self._signed: 0.2}
                    if dtype.is_float
                    else {self._integer: 4}
                )
            return self.choices.weighted(forms)(dtype, depth - 1)

    def combination(self, dtype: DType) -> Expr:
        """A value that uses every one of the operands."""
        work = dtype if dtype.has_arithmetic else F32
        terms = [cast(operand, work) for operand in self.operands]
        if self.choices.chance(0.7) or not terms:
            terms.append(self.value(work, self.choices.between(0, 3)))
        total = terms[0]
        for term in terms[1:]:
            total = self.combine(total, self.choices.pick("+-*"), term)
        return total

    def condition(self, depth: int = 1) -> Expr:
        c = self.choices
        with c.part():
            if depth > 0 and c.chance(0.25):
                left, right = self.condition(depth - 1), self.condition(depth - 1)
                forms = ("({} and {})", "({} or {})", "({} and not {})")
                form = c.pick((*forms, "T.And({}, {})", "T.Or({}, T.Not({}))"), (3, 3, 3, 1, 1))
                return Expr(form.format(left, right), BOOL, 1)
            relation = c.pick(("<", "<=", ">", ">=", "==", "!="))
            if c.chance(0.4):
                dtype = self.kernel.dtype()
                return Expr(
                    f"({self.value(dtype, depth)} {relation} {self.value(dtype, 0)})", BOOL, 1
                )
            var = c.pick(self.indices)
            left = self.affine() if c.chance(0.5) else Expr(var.name, I32, var.count)
            return Expr(f"({left} {relation} {c.between(0, min(var.count, 200))})", BOOL, 1)

    def small_float(self) -> Expr:
        """A float32 made from an integer: elsewhere, the sign of a zero depends on the device."""
        bound = self.choices.pick((15, 2, 1))
        return cast(wrapped(self.combination(I32), bound), F32)

    def quotient(self, dtype: DType) -> str:
        """Often a fraction, an infinity or NaN, but the same on every device."""
        bounds = [self.choices.pick((2, 1, 15)) for _ in "xy"]
        if self.kernel.has_fast_math:  # Only the reciprocals of powers of two are then exact.
            bounds[1] = min(bounds[1], 2)
        x, y = (cast(wrapped(self.value(I32, 0), bound), F32) for bound in bounds)
        return f"T.cast({x} / {y}, {dtype})"

    def affine(self) -> Expr:
        """The sort of sum that indices are made of. It may be negative."""
        c = self.choices
        offset = c.pick((0, 1, -1, 3, -5, 8, -16, 37))
        text, bound = str(offset), abs(offset)
        for _ in range(c.between(1, 3)):
            var, scale = c.pick(self.indices), c.pick((1, 1, 2, -1, 3, 4, -4, 8, 16, 24, 64))
            text, bound = f"{var.name} * {scale} + {text}", bound + abs(scale) * var.count
        return Expr(f"({text})", I32, bound)

    def index(self, extent: int) -> str:
        """An index in range(extent)."""
        c = self.choices
        with c.part():
            var = c.pick([var for var in self.indices if var.count == extent] or self.indices)
            if var.count > extent:
                divisor = -(-var.count // extent)
                forms = [f"{var.name} // {divisor}", f"{var.name} % {extent}"]
                forms += [f"T.min({var.name}, {extent - 1})"]
            else:
                stride = c.pick((1, max((extent - 1) // max(var.count - 1, 1), 1)))
                slack = c.between(0, extent - 1 - stride * (var.count - 1))
                forms = [f"{var.name} * {stride} + {slack}"] * 4 + [f"{extent - 1} - {var.name}"]
            form = c.weighted({"plain": 6, "constant": 1, "affine": 1, "any": 0.5})
            if form == "plain":
                return c.pick(forms).replace(" * 1 ", " ").removesuffix(" + 0")
            if form == "constant":
                return str(c.between(0, extent - 1))
            return f"{self.affine() if form == 'affine' else self.value(I32, 1)} % {extent}"

    def combine(self, x: Expr, operator: str, y: Expr) -> Expr:
        dtype = x.dtype
        if not dtype.is_float:
            return Expr(f"({x} {operator} {y})", dtype, dtype.unwrapped)
        if (x.bound * y.bound if operator == "*" else x.bound + y.bound) > dtype.exact:
            x, y = cast(x, dtype, 15), cast(y, dtype, 15)
        bound = x.bound * y.bound if operator == "*" else x.bound + y.bound
        return Expr(f"({x} {operator} {y})", dtype, bound)

    def _leaf(self, dtype: DType, _depth: int) -> Expr:
        c = self.choices
        kind = c.weighted(
            {"index": 3, "constant": 1, "affine": 1, "tile": 2, "tensor": 0.7, "old": 2}
        )
        if kind == "old" and self.operands:
            return cast(c.pick(self.operands), dtype)
        if kind == "tile" and self.tiles and len(c.path) < 16:
            tile = c.pick(self.tiles)
            if c.chance(0.25):
                return cast(self._guarded(tile), dtype)
            return cast(element(tile, [self.index(extent) for extent in tile.shape]), dtype)
        if kind == "tensor":
            return cast(self._gather(), dtype)
        if kind == "constant":
            return Expr(f"T.cast({c.between(0, SMALL)}, {dtype})", dtype, SMALL)
        var = c.pick(self.indices)
        return cast(self.affine() if kind == "affine" else Expr(var.name, I32, var.count), dtype)

    def _guarded(self, tile: Tile) -> Expr:
        """A load that would be out of range where it is not done."""
        at = f"(bx + {self.choices.pick(self.indices).name} + {self.choices.between(-3, 3)})"
        load = element(tile, [*(self.index(extent) for extent in tile.shape[:-1]), at])
        text = f"({load} if 0 <= {at} < {tile.shape[-1]} else T.cast(1, {tile.dtype}))"
        return Expr(text, tile.dtype, tile.bound)

    def _gather(self) -> Expr:
        """A load from a new tensor, often out of range."""
        k = self.kernel
        tensor = k.tensor(k.shape(), k.dtype(), is_output=False)
        # With a block index in it, a negative index does not count from the end.
        indices = [
            f"bx + {self.affine()}" if self.choices.chance(0.4) else self.index(extent + 2)
            for extent in tensor.shape[:-1]
        ]
        indices.append(
            f"bx + {self.choices.pick(self.indices).name} - {self.choices.between(0, 2)}"
        )
        bound = SMALL if tensor.dtype.is_float else tensor.dtype.largest
        return Expr(subscript(tensor.name, indices), tensor.dtype, bound)

    def _arithmetic(self, dtype: DType, depth: int) -> Expr:
        operator = self.choices.pick("+-*")
        return self.combine(self.value(dtype, depth), operator, self.value(dtype, depth))

    def _extreme(self, dtype: DType, depth: int) -> Expr:
        x, y = self.value(dtype, depth), self.value(dtype, depth)
        return Expr(
            f"T.{self.choices.pick(('max', 'min'))}({x}, {y})", dtype, max(x.bound, y.bound)
        )

    def _clamped(self, dtype: DType, depth: int) -> Expr:
        x, low, high = self.value(dtype, depth), self.value(dtype, 0), self.value(dtype, 0)
        return Expr(f"T.clamp({x}, {low}, {high})", dtype, max(x.bound, low.bound, high.bound))

    def _tamed(self, dtype: DType, _depth: int) -> Expr:
        """A whole number, by an operation that has a rule for NaN and infinities."""
        c = self.choices
        wild = c.pick((F32, F16, BF16, F64, E4M3, E5M2), (4, 2, 2, 1, 0.5, 0.5))
        x, y = self.quotient(wild), self.quotient(wild)
        x = c.pick((x, f"T.max({x}, {y})", f"T.min({x}, {y})"))
        form = c.weighted({"cast": 3, "clamp": 2, "class": 2, "compare": 2})
        if form == "cast":
            integer = c.pick(INTEGERS)
            return cast(Expr(f"T.cast({x}, {integer})", integer, integer.largest), dtype)
        if form == "clamp":
            limits = f"T.cast(-{SMALL}, {wild}), T.cast({SMALL}, {wild})"
            return cast(Expr(f"T.cast(T.clamp({x}, {limits}), {I32})", I32, SMALL), dtype)
        if form == "class":
            return cast(Expr(f"T.{c.pick(('isnan', 'isinf', 'isfinite'))}({x})", BOOL, 1), dtype)
        test = f"({c.pick(('', 'not '))}{x} {c.pick(('<', '>=', '==', '!='))} {y})"
        return cast(Expr(test, BOOL, 1), dtype)

    def _called(self, dtype: DType, depth: int) -> Expr:
        """By way of Python that runs while compiling."""
        x, y, name = self.value(dtype, depth), self.value(dtype, 0), self.kernel.name("helper")
        definitions = (
            [f"{name} = lambda x, y, pick=T.max: pick(x, y)"],
            [f"def {name}(*xs):", *indent(["return T.min(*[x for x in reversed(xs)])"])],
        )
        self.kernel.define(*self.choices.pick(definitions))
        return Expr(f"{name}({x}, {y})", dtype, max(x.bound, y.bound))

    def _squared(self, dtype: DType, depth: int) -> Expr:
        x = cast(self.value(dtype, depth), dtype, 15)
        forms = [f"({x} ** 2)"] + [f"T.ieee_mul({x}, {x})"] * dtype.is_float
        return Expr(
            self.choices.pick(forms), dtype, x.bound**2 if dtype.is_float else dtype.unwrapped
        )

    def _signed(self, dtype: DType, depth: int) -> Expr:
        x, sign = self.value(dtype, depth), cast(wrapped(self.value(I32, 0), 2), dtype)
        return Expr(f"T.copysign({x}, {sign})", dtype, x.bound)

    def _select(self, dtype: DType, depth: int) -> Expr:
        x, y = self.value(dtype, depth), self.value(dtype, depth)
        function = self.choices.pick(("if_then_else", "Select"))
        return Expr(
            f"T.{function}({self.condition(depth)}, {x}, {y})", dtype, max(x.bound, y.bound)
        )

    def _converted(self, dtype: DType, depth: int) -> Expr:
        return cast(self.value(self.choices.pick([*self.kernel.dtypes, I32, I64]), depth), dtype)

    def _negated(self, dtype: DType, depth: int) -> Expr:
        x = self.value(dtype, depth)
        text = f"T.abs({x})" if self.choices.chance(0.5) else f"(-{x})"
        return Expr(text, dtype, x.bound if dtype.is_float else dtype.unwrapped)

    def _rounded(self, dtype: DType, depth: int) -> Expr:
        x, function = self.value(F32, depth), self.choices.pick(("floor", "ceil", "trunc", "round"))
        divisor = self.choices.pick((2.0, 8.0 if self.kernel.has_fast_math else 3.0, -4.0))
        return cast(Expr(f"T.{function}({x} / {divisor})", F32, x.bound), dtype)

    def _integer(self, dtype: DType, depth: int) -> Expr:
        c, x = self.choices, self.value(dtype, depth)
        forms = {"divide": 5, "shift": 2, "bits": 2, "count": 0.3, "guarded": 0.5}
        form = c.weighted(forms | {"reinterpret": 0.3})
        if form == "divide":
            function = c.pick(
                ("floordiv", "floormod", "truncdiv", "truncmod", "ceildiv"), (3, 3, 1, 1, 1)
            )
            divisor = f"T.cast({c.pick((2, 1, 3, 4, 7, 8, 16, 24, 64, -2, -3, -8))}, {dtype})"
            if c.chance(0.2):
                divisor = f"(({self.value(dtype, depth)} & 14) | 1)"
            text = f"T.{function}({x}, {divisor})"
        elif form == "guarded":
            divisor = f"T.cast(({c.pick(self.indices).name} + bx) % 3 * {c.pick((2, -2))}, {dtype})"
            text = f"({x} {c.pick(('//', '%'))} {divisor} if {divisor} != 0 else {x})"
        elif form == "reinterpret":
            real, bits = c.pick(((F32, "int32"), (F16, "uint16"), (BF16, "int16"), (F64, "int64")))
            text = f"T.cast(T.reinterpret({cast(wrapped(x, 15), real)}, T.{bits}), {dtype})"
        elif form == "shift":
            text = f"({x} {c.pick(('>>', '<<'))} {c.pick((1, 2, 3, 4, 7, 8 * dtype.bytes - 1))})"
        elif form == "bits":
            mask = self.value(dtype, depth) if c.chance(0.5) else c.pick((1, 3, 7, 12, 15, 96))
            text = f"({x} {c.pick('&|^')} {mask})"
        else:
            text = f"T.cast(T.{c.pick(('popcount', 'clz'))}({x}), {dtype})"
        return Expr(text, dtype, dtype.unwrapped)
