"""Living in the program of a library caller: being cancelled by it, and calling its functions."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

import anyio
import anyio.to_thread

from workers.contract.exceptions import first_leaf

_Params = ParamSpec("_Params")
_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")


def in_own_task(function: Callable[_Params, Awaitable[_Result]]) -> Callable[_Params, Coroutine[Any, Any, _Result]]:
    """Run `function` in a child task, and raise its error without an exception group around it.

    asyncio's `task.cancel()` ignores anyio's shields, and would cut the clean-up short. A child task is cancelled
    through its group's cancel scope instead, which respects them.
    """

    @functools.wraps(function)
    async def wrapper(*args: _Params.args, **keywords: _Params.kwargs) -> _Result:
        results: list[_Result] = []

        async def work() -> None:
            results.append(await function(*args, **keywords))

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(work)
        except BaseExceptionGroup as group:
            _, failures = group.split(anyio.get_cancelled_exc_class())
            if failures is None:
                raise
            error = first_leaf(failures)
        else:
            await anyio.lowlevel.checkpoint_if_cancelled()
            return results[0]
        # Outside the handler, so that the error keeps its own cause.
        raise error

    return wrapper


async def call_back(function: Callable[[_Argument], _Result | Awaitable[_Result]], argument: _Argument) -> _Result:
    """A plain function may block, on a person or a network, so it is called in a thread."""
    # In a list, since trio refuses a coroutine as the result of a thread.
    [returned] = await anyio.to_thread.run_sync(lambda: [function(argument)], abandon_on_cancel=True)
    return await returned if inspect.isawaitable(returned) else returned
