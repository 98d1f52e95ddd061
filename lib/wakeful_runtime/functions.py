"""Turns the host's declarations into the functions that cells call, such as `local.send`."""

import sys
from collections.abc import Callable, Coroutine, Iterable
from inspect import Parameter, Signature
from pathlib import Path
from types import CoroutineType, ModuleType
from typing import Any, cast

from wakeful_runtime.channel import Channel, current_cell
from wakeful_runtime.halting import Halted, halt


class _Annotation(str):
    """Shows in a signature without quotes."""

    __slots__ = ()
    __repr__ = str.__str__


class HostFunctions:
    """Built once in the template, so that its kernels share the memory."""

    channel: Channel

    def __init__(self, declarations: Iterable[dict[str, Any]]) -> None:
        self._root = ModuleType("host")
        for declaration in declarations:
            *path, leaf = declaration["name"].split(".")
            module = self._module(path)
            function = self._function(declaration)
            function.__name__, function.__module__ = leaf, module.__name__
            setattr(module, leaf, function)

    def names(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self._root).items() if name[0] != "_"}

    def _module(self, path: list[str]) -> ModuleType:
        # Modules, because help() lists their functions with signatures and descriptions.
        module = self._root
        for depth, name in enumerate(path, start=1):
            module = vars(module).setdefault(name, ModuleType(".".join(path[:depth])))
            sys.modules.setdefault(module.__name__, module)
        return module

    def _function(self, declaration: dict[str, Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
        name, replies = declaration["name"], declaration["replies"]
        returns_path = declaration["returns_path"]
        signature = _signature(declaration["parameters"])
        names = tuple(signature.parameters)
        defaults = tuple(parameter.default for parameter in signature.parameters.values())
        required = sum(default is Parameter.empty for default in defaults)

        def function(*args: Any, **kwargs: Any) -> Coroutine[Any, Any, Any]:
            if kwargs or not required <= len(args) <= len(names):
                arguments = _bound(name, signature, args, kwargs)
            else:
                arguments = dict(zip(names, args + defaults[len(args) :], strict=True))
            return self._tracked_call(name, arguments, replies, returns_path)

        function.__qualname__ = name
        function.__doc__ = f"{declaration['description']}\n\nAsync: write `await {name}(...)`."
        vars(function)["__signature__"] = signature
        return function

    def _tracked_call(
        self, name: str, arguments: dict[str, Any], replies: bool, returns_path: bool
    ) -> Coroutine[Any, Any, Any]:
        """The call stays on its cell's list until it runs, so a missing `await` is noticed."""
        cell = current_cell.get()
        unawaited = cell.unawaited if cell else {}
        key = object()

        async def call() -> Any:
            unawaited.pop(key, None)
            try:
                value = self.channel.call(name, arguments, replies=replies)
                return Path(value) if returns_path else value
            except Halted:
                await halt()
            finally:
                sys.path_importer_cache.clear()  # The host may have installed a package.

        coroutine = unawaited[key] = cast("CoroutineType[Any, Any, Any]", call())
        coroutine.__qualname__ = name
        return coroutine


def _bound(
    name: str, signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{name}{signature}: {error}") from None
    bound.apply_defaults()
    return bound.arguments


def _signature(declared: Iterable[dict[str, Any]]) -> Signature:
    parameters = [
        Parameter(
            parameter["name"],
            Parameter.POSITIONAL_OR_KEYWORD,
            default=Parameter.empty if parameter["required"] else parameter["default"],
            annotation=_Annotation(parameter["annotation"]),
        )
        for parameter in declared
    ]
    return Signature(sorted(parameters, key=lambda each: each.default is not Parameter.empty))
