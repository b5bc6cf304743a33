"""What a schedule, rule or solver has in common when it is a function of the user's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from pydantic import ConfigDict

from solvers.components import Component
from solvers.errors import InputError, OwnCodeError
from solvers.usercode.arguments import Arguments, check_call
from solvers.usercode.function import UserFunction, as_user_function
from solvers.usercode.loader import describe_error


class Own(Component):
    """Written as a table with `object`, whose other keys are the function's keyword arguments."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    #: What the function gets by position.
    inputs: ClassVar[tuple[str, ...]]
    #: What it gets by keyword, if it has a parameter of that name.
    optional_inputs: ClassVar[tuple[str, ...]] = ()

    function: UserFunction
    arguments: Arguments

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        function = as_user_function(values["object"])
        arguments = Arguments.parse({key: values[key] for key in values if key != "object"})
        own = cls.model_construct(function=function, arguments=arguments)
        if function.signature is not None:
            keywords = dict.fromkeys(own.wanted_inputs) | arguments
            check_call(function.signature, function.name, cls.inputs, keywords)
        return own

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.function.name

    @property
    def wanted_inputs(self) -> list[str]:
        return [name for name in self._defaults() if name in self.optional_inputs]

    def spec(self) -> dict[str, Any]:
        return {"object": self.function.reference, **self.arguments}

    def parameters(self) -> dict[str, Any]:
        defaults = {
            name: default
            for name, default in self._defaults().items()
            if isinstance(default, int | float | str) and name not in self.optional_inputs
        }
        return defaults | self.arguments.flat()

    def keywords(self) -> dict[str, Any]:
        return self.arguments.for_call()

    def _shown(self) -> dict[str, Any]:
        return self.arguments.flat()

    def _defaults(self) -> dict[str, Any]:
        """The parameters after the inputs, each with its default."""
        signature = self.function.signature
        listed = list(signature.parameters.values()) if signature else []
        return {parameter.name: parameter.default for parameter in listed[len(self.inputs) :]}

    @contextmanager
    def blamed(self, hint: str = "") -> Iterator[None]:
        """Turn what the function raises into one message that points at its line."""
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            advice = f"\n{hint}" if hint and isinstance(error, TypeError | ValueError) else ""
            raise OwnCodeError(f"{self} raised {describe_error(error)}{advice}") from error
