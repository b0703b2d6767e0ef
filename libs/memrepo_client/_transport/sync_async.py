"""Each call is written once, as a coroutine, and is either awaited or run to its end.

Such a coroutine awaits nothing but its `Io` and others like it. The blocking `Io` never suspends, so no event loop is
needed. One call reaches another through the class that defines it, as in `await Notes.save(self, …)`.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast, overload

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    """Marks a class whose calls return their results."""


def finish(work: Awaitable[T]) -> T:
    try:
        work.__await__().send(None)
    except StopIteration as done:
        return cast(T, done.value)
    raise RuntimeError("A blocking call tried to wait for an event loop.")


class call(Generic[P, T]):
    def __init__(self, body: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @wraps(body)
        def blocking(*args: Any, **kwargs: Any) -> T:
            return finish(body(*args, **kwargs))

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
    def __init__(self, body: Callable[Concatenate[Any, P], AsyncGenerator[T, None]]) -> None:
        @wraps(body)
        def blocking(*args: Any, **kwargs: Any) -> Generator[T, None, None]:
            items = body(*args, **kwargs)
            try:
                while True:
                    yield finish(anext(items))
            except StopAsyncIteration:
                return
            finally:
                finish(items.aclose())

        self._forms: tuple[Any, Any] = (body, blocking)

    @overload
    def __get__(self, instance: None, owner: type) -> Callable[Concatenate[Any, P], AsyncGenerator[T, None]]: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, Generator[T, None, None]]: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Callable[P, AsyncGenerator[T, None]]: ...
    def __get__(self, instance: object, owner: type) -> Any:
        return self._forms[issubclass(owner, Blocking)].__get__(instance, owner)
