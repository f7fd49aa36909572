"""Calls a function of the library's caller, such as a gate or a sender, which may be plain or async."""

import inspect
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio.to_thread

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")


async def call_back(function: Callable[[_Argument], _Result | Awaitable[_Result]], argument: _Argument) -> _Result:
    """A plain function may block, on a person or a network, so it is called in a thread."""
    # In a list, since trio refuses a coroutine as the result of a thread.
    [returned] = await anyio.to_thread.run_sync(lambda: [function(argument)], abandon_on_cancel=True)
    return await returned if inspect.isawaitable(returned) else returned
