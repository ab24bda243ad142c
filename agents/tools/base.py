"""A tool is a typed function. Its signature gives its schema, and its docstring tells the model its use."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from agents.prompt.context import LONGEST_RESULT, Context
from agents.tools.schemas import compact, portable
from company.core.errors import Malformed

F = TypeVar("F", bound=Callable[..., str])

WHY_TAINTED = "This run has read outside text that looks like planted instructions."


class Effect(Enum):
    READ = auto()
    #: Commits together with its step, so it happens exactly once.
    BOARD = auto()
    #: Its intent is stored first. If a crash hides the outcome, it is not done again.
    OUTSIDE = auto()


class Ending(str):
    """A tool's result that also ends the run. Name it in the tool's return type."""


def _always(context: Context) -> bool:
    return True


def if_tainted(context: Context) -> str:
    """A gate for a write that would carry planted instructions further than this run."""
    return WHY_TAINTED if context.tainted else ""


def while_working(context: Context) -> bool:
    return not context.is_reply


@dataclass(frozen=True)
class Tool:
    name: str
    function: Callable[..., str]
    effect: Effect
    #: Every agent has it, whatever its role.
    core: bool = False
    #: Whether this run may use it.
    when: Callable[[Context], bool] = _always
    #: Whether the model is told of it. A call to one that is left out still gets its action's answer.
    offered: Callable[[Context], bool] = _always
    #: Whether an agent whose role lacks it has it in this run all the same.
    lent: Callable[[Context], bool] | None = None
    #: The activity that the board shows, as in "Engineer is committing".
    doing: str = ""
    #: The most tokens that its result may take, where the model's window has the room.
    result_tokens: int = LONGEST_RESULT
    #: An outside effect that is harmless to repeat after a crash.
    repeatable: bool = False
    #: It gets its arguments as the caller wrote them. Other tools get them with secrets masked.
    verbatim: bool = False
    #: Returns why this call needs a person's approval, or "" if it does not.
    gate: Callable[[Context], str] | None = None
    #: Gets the context and the arguments before a person is asked, and refuses what could never work.
    validate: Callable[..., object] | None = None
    #: Only an owner can give that approval.
    for_owners: bool = False

    @cached_property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def may_end_run(self) -> bool:
        returns = inspect.signature(self.function).return_annotation
        return Ending in (returns, *get_args(returns))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return compact(self._arguments.model_json_schema())

    @cached_property
    def schema(self) -> dict[str, Any]:
        parameters = portable(self.parameters)
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Models write null for an optional argument that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._arguments.model_validate(given))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            takes = ", ".join(self._arguments.model_fields) or "no arguments"
            raise Malformed(f"Bad arguments. {faults}. {self.name} takes {takes}.") from None

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function, eval_str=True).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in parameters
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)


REGISTRY: dict[str, Tool] = {}
#: Apart from the others, since a name such as `create_issue` takes other arguments in a chat.
CHAT_REGISTRY: dict[str, Tool] = {}


def tool(effect: Effect, *, for_chats: bool = False, **options: Any) -> Callable[[F], F]:
    """Make a function in this package a tool. Its first parameter is the `Context`."""

    def register(function: F) -> F:
        registry = CHAT_REGISTRY if for_chats else REGISTRY
        registry[function.__name__] = Tool(function.__name__, function, effect, **options)
        return function

    return register


def chat_tool(effect: Effect, **options: Any) -> Callable[[F], F]:
    """As `tool`, for one that is offered in chats and nowhere else."""
    return tool(effect, for_chats=True, **options)
