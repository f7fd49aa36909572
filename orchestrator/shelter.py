"""Keeps a run's clean-up out of reach of asyncio's own cancellation."""

import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

import anyio

from workers.mishaps import first_leaf

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")


def sheltered(function: Callable[_Params, Awaitable[_Result]]) -> Callable[_Params, Coroutine[Any, Any, _Result]]:
    """`task.cancel()` goes through every shield. In a task of its own, the work is cancelled anyio's way instead."""

    @functools.wraps(function)
    async def in_own_task(*args: _Params.args, **keywords: _Params.kwargs) -> _Result:
        results: list[_Result] = []

        async def work() -> None:
            results.append(await function(*args, **keywords))

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(work)
        except BaseExceptionGroup as group:
            if (real := group.split(anyio.get_cancelled_exc_class())[1]) is None:
                raise
            error = first_leaf(real)
        else:
            await anyio.lowlevel.checkpoint_if_cancelled()
            return results[0]
        # Outside the handler, so that the error keeps its own cause.
        raise error

    return in_own_task
