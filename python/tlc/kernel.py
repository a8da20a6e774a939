"""Kernel, the object that a program calls."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tlc import _native
from tlc.arrays import ON_HOST, Readers, View, library_of
from tlc.collector import unseen_by_collector
from tlc.errors import ArgumentError, Error
from tlc.inspection import Estimate, Inspection, Profile, Resources
from tlc.jit_members import JitMembers, StrPath
from tlc.params import KernelParam, params_of
from tlc.planning import Argument, Plan, Planner, name_arguments, tensors_of
from tlc.profiler import Profiler
from tlc.settings import Define, snapshot
from tlc.source import FileSource, Module, Signature, Source, Tensors, open_device
from tlc.tensors import TensorSupplyType


def view_of(value: object) -> View | None:
    library = library_of(type(value))
    return library.view(value) if library else None


class Kernel(_native.Dispatcher, JitMembers):
    """Calling it compiles the kernel for the arrays' shapes, launches it and returns its outputs.

    Positional arguments are the kernel's inputs and run-time scalars. Keywords may also give
    settings for this call, and outputs to use in place of new ones.
    """

    _readers = Readers()
    # Gives what `like` would, to every kernel that takes no arrays. With None, those use NumPy.
    _make_like: Callable[[], object] = staticmethod(lambda: None)
    _tuner: Any = None  # Under @autotune, an autotuning.Tuner; until its settings are chosen.
    _choice: Any = None  # An autotuning.Choice.

    def __init__(self, source: Source, defines: Mapping[str, Define], like: object = None) -> None:
        self._source, self._defines, self._like = source, dict(defines), like
        self._planner = Planner(source)
        self._example: Tensors = ()  # The tensors that `compile` was given, without their memory.

    @property
    def settings(self) -> dict[str, Any]:
        return {name: define.value for name, define in self._defines.items()}

    def using(self, /, **settings: object) -> "Kernel":
        """The same kernel with more settings."""
        return self._variant(self._source, self._defines | _defines(settings), self._like)

    def like(self, array: object) -> "Kernel":
        """For a kernel that takes no arrays: run where this one is, and return its kind."""
        if not view_of(array):
            raise ArgumentError(f"like() takes an array, not {type(array).__name__}")
        return self._variant(self._source, self._defines, array)

    def skipping(self, *passes: str) -> "Kernel":
        """The same kernel, compiled without these optional passes too, as with --skip-pass."""
        source = self._source.skipping((*self._source.skipped_passes, *passes))
        return self._variant(source, self._defines, self._like)

    def _variant(self, source: Source, defines: Mapping[str, Define], like: object) -> "Kernel":
        kernel = Kernel(source, defines, like)
        kernel._tuner = self._tuner
        if source is self._source:
            kernel._planner = self._planner
        return kernel

    def _settled(self, /, *args: object, **keywords: object) -> "Kernel":
        """The kernel itself or, under @autotune, its best config for such a call."""
        return self._tuner.choose(self, args, keywords) if self._tuner else self

    def _chosen(self, field: str) -> Any:
        choice = self._choice or self._settled()._choice
        return choice and getattr(choice, field)

    config = property(lambda self: self._chosen("config"), doc="What @autotune has chosen.")
    latency = property(lambda self: self._chosen("latency"), doc="That config's milliseconds.")
    ref_latency = property(lambda self: self._chosen("ref_latency"), doc="The reference's.")

    def ptx(self, /, *args: object, **keywords: object) -> str:
        """The code for these arrays, if they do not overlap. Nothing is launched."""
        if self._tuner:
            return self._settled(*args, **keywords).ptx(*args, **keywords)
        arguments = self._arguments(args, keywords, view_of)
        gpu = next((each.view.gpu for each in arguments if each.view), ON_HOST)
        gpu = max(gpu, ON_HOST)
        signature = self._planner.signature(arguments, open_device(gpu).capability)
        return self._planner.module(signature, arguments, gpu).text

    def remarks(self, /, *args: object, **keywords: object) -> str:
        """Where the code for these arguments takes a slow path, and why. Nothing is launched."""
        return self._inspection(args, keywords).remarks()

    def resources(self, /, *args: object, **keywords: object) -> Resources:
        """The registers, spills and shared memory of the code for these arguments."""
        return self._inspection(args, keywords).resources()

    def estimate(self, /, *args: object, **keywords: object) -> Estimate:
        """The cost model's time for these arguments. No code is made, and nothing is launched."""
        return self._inspection(args, keywords).estimate()

    def profile(self, /, *args: object, **keywords: object) -> Profile:
        """Runs on the simulator, with copies of the arrays, and counts what each line does."""
        return self._inspection(args, keywords).profile()

    def _inspection(self, args: tuple[object, ...], keywords: Mapping[str, object]) -> Inspection:
        kernel = self._settled(*args, **keywords)
        arguments = kernel._arguments(args, keywords, view_of)
        return Inspection(kernel._planner, arguments, kernel._example, kernel._default_gpu())

    def compile(self, /, *args: object, **keywords: object) -> "Kernel":
        """The kernel for these settings, which then takes only its tensors and run-time scalars.

        Tensors may be left out, if settings give the T.const extents.
        """
        if self._tuner:
            return Kernel.compile(self._settled(*args, **keywords), *args, **keywords)
        arguments = self._arguments(args, keywords, view_of)
        settings = {each.name: each.value for each in arguments if each.name and not each.view}
        kernel = Kernel(self._source.called_by(None), _defines(settings), self._like)
        kernel._example = tuple(
            (name, view and view._replace(owner=None)) for name, view in tensors_of(arguments)
        )
        kernel._choice = self._choice
        kernel._signature()
        return kernel

    def _default_gpu(self) -> int:
        """Where the kernel is likely to run, for questions that come with no arrays."""
        torch = sys.modules.get("torch")
        for view in (*(view for _, view in self._example), view_of(self._like)):
            if view:
                return max(view.gpu, ON_HOST)
        has_gpu = torch and torch.version.cuda and torch._C._cuda_getDeviceCount()
        return int(torch.cuda.current_device()) if torch and has_gpu else ON_HOST

    @unseen_by_collector()
    def _signature(self) -> Signature:
        if self._tuner:
            return self._settled()._signature()
        capability = open_device(self._default_gpu()).capability
        return self._source.signature((*self._defines.values(),), self._example, capability)

    def _module(self) -> Module:
        if self._tuner:
            return self._settled()._module()
        signature = self._signature()
        run_time = signature.names - signature.consumed
        defines = tuple(self._defines[name] for name in sorted(self._defines.keys() - run_time))
        return self._planner.load(signature, defines, self._example, self._default_gpu())

    @property
    def params(self) -> list[KernelParam]:
        """The tensors and run-time scalars, in order, with the outputs among them."""
        return params_of(self._signature())

    @property
    def out_idx(self) -> list[int]:
        """The places in `params` of the outputs, in the order that a call returns them."""
        return list(self._signature().returns)

    def get_kernel_source(self, *_: object, **__: object) -> str:
        """The PTX."""
        return self._module().text

    def get_profiler(
        self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto
    ) -> Profiler:
        """What checks and times this kernel on random tensors of that kind. Needs PyTorch."""
        return Profiler(self, tensor_supply_type)

    def _arguments(
        self,
        args: tuple[object, ...],
        keywords: Mapping[str, object],
        view: Callable[[Any], View | None],
    ) -> list[Argument]:
        views = [(view(value), False) for value in (*args, *keywords.values())]
        return name_arguments(self._source, self._defines, args, keywords, views)

    @property
    def _plan(self) -> Callable[..., Plan]:
        """The extension calls this when no plan that it has fits a call.

        After a graph break, torch.compile would trace the planner as if it were the model. It
        traces any frame that has tensors, so the planner is hidden by a property, which has none.
        """
        if "torch._dynamo" not in sys.modules:
            return self._make_plan
        hidden: Callable[..., Plan] = sys.modules["torch"].compiler.disable(self._make_plan)
        return hidden

    @unseen_by_collector()
    def _make_plan(
        self, args: tuple[object, ...], keywords: dict[str, object], seen: list[tuple[Any, bool]]
    ) -> Plan:
        if self._tuner:
            return self._settled(*args, **keywords)._make_plan(args, keywords, seen)
        views = [(view and View(*view), overlaps) for view, overlaps in seen]
        arguments = name_arguments(self._source, self._defines, args, keywords, views)
        array = self._like
        if array is None and not any(each.view for each in arguments):
            array = self._make_like()
        like = None if array is None else Argument(None, array, view=view_of(array))
        return self._planner.plan(arguments, like)

    def __reduce__(self) -> Any:
        parts = self._source, self._source.skipped_passes, self._defines, self._like
        return _unpickled, parts, {"_tuner": self._tuner}

    def __deepcopy__(self, memo: object) -> "Kernel":
        return self  # Nothing about a kernel can be changed.

    def __repr__(self) -> str:
        source = self._source
        settings = "".join(f" {name}={value!r}" for name, value in self.settings.items())
        return (
            f"<tlc.Kernel {source.kernel + ' in ' if source.kernel else ''}{source.path}{settings}>"
        )


def _unpickled(
    source: Source, skipped_passes: tuple[str, ...], defines: Mapping[str, Define], like: object
) -> Kernel:
    # A function's source is pickled by its name, which says nothing of skipped passes.
    return Kernel(source.skipping(skipped_passes), defines, like)


def _defines(settings: Mapping[str, object]) -> dict[str, Define]:
    return {name: Define(name, snapshot(value)) for name, value in settings.items()}


def prepare_all(makers: Iterable[Callable[[], Kernel]], ignore_error: bool) -> list[Any]:
    """Makes each kernel, and its code, on every core. A failure may be ignored, and gives None."""
    from concurrent.futures import ThreadPoolExecutor

    def prepare(make: Callable[[], Kernel]) -> Kernel | None:
        try:
            kernel = make()
            kernel._module()
        except Error:
            if ignore_error:
                return None
            raise
        return kernel

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(prepare, makers))


def load(
    path: StrPath,
    kernel: str | None = None,
    /,
    *,
    include: Iterable[StrPath] = (),
    **settings: object,
) -> Kernel:
    """Reads a file of kernels. `kernel` chooses among several, and settings act as -D does.

    `include` lists folders to import from. Nothing is compiled until the first call.
    """
    folders = [include] if isinstance(include, (str, os.PathLike)) else include
    with open(path, "rb") as file:
        text = file.read()
    if os.fspath(path).lower().endswith(".ptx"):
        raise ArgumentError(f"{os.fspath(path)} is compiled already; load the kernel's source")
    if b"\0" in text:
        raise ArgumentError(f"{os.fspath(path)} has NUL bytes; a kernel's source is UTF-8 text")
    source = FileSource(os.path.abspath(path), text, kernel, tuple(map(os.path.abspath, folders)))
    return Kernel(source, _defines(settings))
