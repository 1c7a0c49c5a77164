"""Matches what a case has with what a function takes."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter
from typing import Any

from .errors import Fault, Misfit, Skip

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Function:
    def __init__(self, name: str, function: Callable[..., Any], file: str) -> None:
        self.name = name
        self.function = function
        # A framework's module takes anything, and passes it on.
        described = inspect.unwrap(getattr(function, "forward", function))
        # So does the `apply` of an autograd function, after a context.
        owner = getattr(function, "__self__", None)
        is_apply = inspect.isclass(owner) and hasattr(owner, "forward") and name.endswith(".apply")
        if is_apply:
            described = owner.forward  # type: ignore[union-attr]
        try:
            self.parameters = list(inspect.signature(described).parameters.values())
        except (ValueError, TypeError):  # It is written in C.
            self.parameters = [Parameter("inputs", Parameter.VAR_POSITIONAL)]
        if is_apply and self.parameters and self.parameters[0].name == "ctx":
            del self.parameters[0]
        self.required = {each.name for each in self.parameters if each.default is Parameter.empty}
        self.names = {each.name for each in self.parameters if each.kind not in VARIADIC}
        self.takes_any_keyword = any(each.kind is Parameter.VAR_KEYWORD for each in self.parameters)
        code = getattr(described, "__code__", None)
        self.place = f"{code.co_filename}:{code.co_firstlineno}" if code else file

    def __str__(self) -> str:
        stars = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}
        names = [stars.get(each.kind, "") + each.name for each in self.parameters]  # type: ignore[call-overload]
        return f"`{self.name}({', '.join(names)})`"

    def __call__(self, inputs: Sequence[object], keywords: Mapping[str, object]) -> Any:
        try:
            args, kwargs = self.arrange(inputs, keywords)
        except Misfit as misfit:  # Some operators take any number of inputs.
            raise Skip(str(misfit)) from None
        return self.function(*args, **kwargs)

    def arrange(
        self, inputs: Sequence[object], keywords: Mapping[str, object]
    ) -> tuple[list[object], dict[str, object]]:
        """The inputs go to the parameters that no keyword names, so `out` may come first."""
        args: list[object] = []
        kwargs, rest = dict(keywords), list(inputs)
        has_gap = False
        for parameter in self.parameters:
            by_position = parameter.kind in POSITIONAL and not has_gap
            if parameter.kind is Parameter.VAR_POSITIONAL:
                args, rest = args + rest, []
            elif parameter.name in keywords:
                if by_position:
                    args.append(kwargs.pop(parameter.name))
            elif by_position and rest:
                args.append(rest.pop(0))
            elif parameter.default is Parameter.empty and parameter.kind not in VARIADIC:
                raise Misfit(f"{self} gets nothing for `{parameter.name}`")
            else:
                has_gap = True
        if rest:
            raise Misfit(f"{self} takes {len(inputs) - len(rest)} of the {len(inputs)} inputs")
        return args, kwargs

    def input_names(self, keywords: Collection[str]) -> list[str]:
        positional = [each.name for each in self.parameters if each.kind in POSITIONAL]
        return [name for name in positional if name not in keywords]

    def parameter_for(self, optional: str, place: int, keywords: Collection[str]) -> str | None:
        """The one that takes an optional input. `eps=1e-5` in its place is not meant for it."""
        if optional in self.names:
            return optional
        inputs = [p for p in self.parameters if p.kind in POSITIONAL and p.name not in keywords]
        if place < len(inputs):
            default = inputs[place].default
            return inputs[place].name if default is None or default is Parameter.empty else None
        return "*" if any(p.kind is Parameter.VAR_POSITIONAL for p in self.parameters) else None

    def check(self, form: Mapping[str, Any], optional: str) -> tuple[list[str], bool]:
        """Gives the form's keywords that it names, and whether it omits the last input."""
        offered = [*form["keywords"], *form["outputs"], "dtype", "device"]
        named = [name for name in offered if name in self.names]
        inputs = self.input_names(named) if form["open_inputs"] else form["inputs"]
        parameter = optional and self.parameter_for(optional, len(inputs) - 1, named)
        try:
            by_name = [*named, parameter] if parameter and parameter != "*" else named
            self.arrange(inputs[:-1] if optional else inputs, dict.fromkeys(by_name))
            lacking = [name for name in form["needed"] if name not in named]
            if lacking and self.names.isdisjoint(form["outputs"]):
                raise Misfit(f"{self} must take `{lacking[0]}`")
        except Misfit as misfit:
            first = f"({', '.join(form['inputs'])}), and then " if form["inputs"] else ""
            offer = f"It is given {first}by name any of: {', '.join(offered)}"
            raise Fault("load", f"{self.place}: {misfit}. {offer}") from None
        return named, parameter is None
