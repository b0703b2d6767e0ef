"""Lets each client method be written once, as a coroutine, for both the blocking client and the asyncio one.

Such a coroutine may await only its `Io` and other coroutines of this kind. The blocking `Io` never suspends, so the
coroutine runs to its end without an event loop. To call one method from another, go through the class that defines it,
as in `await NoteCalls.save(self, …)`: on a blocking instance, `self.save` is not a coroutine.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast, overload

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    """Marks a class whose `call` and `listing` methods block, and need no `await`."""


def run_blocking(work: Awaitable[T]) -> T:
    """Run a coroutine that never suspends, and return its result."""
    try:
        work.__await__().send(None)
    except StopIteration as done:
        return cast(T, done.value)
    raise RuntimeError("A blocking call tried to wait for an event loop.")


class call(Generic[P, T]):
    """Decorates a coroutine method, so that it is a plain method on a `Blocking` class."""

    def __init__(self, body: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @wraps(body)
        def blocking(*args: Any, **kwargs: Any) -> T:
            return run_blocking(body(*args, **kwargs))

        self._forms: tuple[Any, Any] = (body, blocking)

    @overload
    def __get__(self, instance: None, owner: type) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, instance: object, owner: type) -> Any:
        return self._forms[issubclass(owner, Blocking)].__get__(instance, owner)


class listing(Generic[P, T]):
    """Decorates an async generator method, so that it is a plain generator on a `Blocking` class."""

    def __init__(self, body: Callable[Concatenate[Any, P], AsyncGenerator[T, None]]) -> None:
        @wraps(body)
        def blocking(*args: Any, **kwargs: Any) -> Generator[T, None, None]:
            items = body(*args, **kwargs)
            try:
                while True:
                    yield run_blocking(anext(items))
            except StopAsyncIteration:
                return
            finally:
                run_blocking(items.aclose())

        self._forms: tuple[Any, Any] = (body, blocking)

    @overload
    def __get__(self, instance: None, owner: type) -> Callable[Concatenate[Any, P], AsyncGenerator[T, None]]: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, Generator[T, None, None]]: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Callable[P, AsyncGenerator[T, None]]: ...
    def __get__(self, instance: object, owner: type) -> Any:
        return self._forms[issubclass(owner, Blocking)].__get__(instance, owner)
