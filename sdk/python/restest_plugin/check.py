"""What a check works with. Its function is run again from the start after each turn, with the replies so far."""

from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from .messages import Interaction, Json


@dataclass(frozen=True)
class Request:
    """An operation, and the values that matter, by place. restest fills the others."""

    operation: str
    values: Mapping[str, Any] = field(default_factory=dict)
    user: str | None = None


class Stop(BaseException):
    """Ends the function for now. It isn't an `Exception`, so that a check's own `except` lets it by."""

    def __init__(self, turn: Json) -> None:
        self.turn = turn


Note = Callable[[str, object, bool], None]


def watched(value: Any, pointer: str, note: Note) -> Any:
    """The value, with each number and text in it made to note what it is compared with."""
    if isinstance(value, dict):
        escaped = {name: name.replace("~", "~0").replace("/", "~1") for name in value}
        return {name: watched(member, f"{pointer}/{escaped[name]}", note) for name, member in value.items()}
    if isinstance(value, list):
        return [watched(item, f"{pointer}/{position}", note) for position, item in enumerate(value)]
    if type(value) not in (int, float, str):
        return value

    def compare(_: object, other: object) -> bool:
        is_equal = bool(value == getattr(other, "plain", other))
        note(pointer, other, is_equal)
        return is_equal

    members = {"__eq__": compare, "__hash__": lambda _: hash(value), "plain": value}
    return type(type(value).__name__, (type(value),), members)(value)


def equals(pointer: str, value: object) -> Json:
    return {"that": "equals", "pointer": pointer, "value": {"value": value}}


class Reply(Interaction):
    def __init__(self, raw: Json, note: Note) -> None:
        super().__init__(raw)
        self._note = note

    @cached_property
    def json(self) -> Any:
        return watched(Interaction(self.raw).json, "", self._note)


class Api:
    """What a check does must follow from the replies alone: no clock, no chance, and no state of its own."""

    def __init__(self, steps: list[Json]) -> None:
        self._steps = steps
        self._taken = 0
        self._last: Reply | None = None
        self._comparisons: list[Json | None] = []
        """Those since the last reply or `expect`. Each that was false, and that a test can state, is kept."""

    def _take(self, requests: Sequence[Request], may_fail: bool) -> list[Reply]:
        if not all(isinstance(one, Request) and isinstance(one.user, str | None) for one in requests):
            raise TypeError("give each request as Request(operation, values, user), where the user is a name")
        if self._taken + len(requests) > len(self._steps):
            raise Stop({"calls": [{**vars(one), "values": dict(one.values), "mayFail": may_fail} for one in requests]})
        first, self._taken, self._comparisons = self._taken, self._taken + len(requests), []
        return [self._reply(position) for position in range(first, self._taken)]

    def _reply(self, position: int) -> Reply:
        def note(pointer: str, other: object, is_equal: bool) -> None:
            can_be_stated = position + 1 == self._taken and type(other) in (int, float, str) and not is_equal
            self._comparisons.append(equals(pointer, other) if can_be_stated else None)

        self._last = Reply(self._steps[position], note)
        return self._last

    def together(self, requests: Sequence[Request]) -> list[Reply]:
        """Sends them at once, and returns any replies."""
        return self._take(requests, may_fail=True)

    def send(self, operation: str, values: Mapping[str, Any] | None = None, user: str | None = None) -> Reply:
        """Returns any reply."""
        return self._take([Request(operation, values or {}, user)], may_fail=True)[0]

    def call(self, operation: str, values: Mapping[str, Any] | None = None, user: str | None = None) -> Reply:
        """Gives the attempt up, with no finding, unless the reply is a 2xx."""
        reply = self._take([Request(operation, values or {}, user)], may_fail=False)[0]
        if not reply.accepted:
            self.give_up(f"{operation} answered {reply.status}")
        return reply

    def give_up(self, why: str) -> NoReturn:
        """The attempt says nothing, either way."""
        raise Stop({"untried": why})

    def expect(self, holds: bool, message: str, once_fixed: list[Json] | None = None) -> None:
        """`once_fixed` is what a regression test will ask of the last reply. After `value == 70`, it is that."""
        comparisons, self._comparisons = self._comparisons, []
        if not holds:
            the_only_one = [one for one in comparisons if one and len(comparisons) == 1]
            expected = the_only_one if once_fixed is None else once_fixed
            raise Stop({"finding": {"kind": "", "severity": "error", "message": message, "expect": expected}})

    def expect_at(self, reply: Reply, pointer: str, value: str | float | bool) -> None:
        """The reply has this value at a JSON Pointer."""
        if not pointer.startswith("/"):
            raise ValueError(f"a pointer starts with a slash, as in /{pointer}")
        found = Interaction(reply.raw).json
        try:
            for name in (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]):
                found = found[int(name) if isinstance(found, list) else name]
        except (LookupError, TypeError, ValueError):
            found = None
        once_fixed = [equals(pointer, value)] if reply is self._last else []
        self.expect(found == value, f"`{pointer}` is {found!r}, not {value!r}", once_fixed)

    def expect_refused(self, reply: Reply, message: str) -> None:
        """The reply is a 4xx."""
        once_fixed: list[Json] = [{"that": "status", "within": [[400, 499]]}] if reply is self._last else []
        self.expect(400 <= (reply.status or 0) < 500, message, once_fixed)


def turn(function: Callable[[Api], object], steps: list[Json]) -> Json:
    try:
        returned = function(Api(steps))
    except Stop as stop:
        return stop.turn
    if isinstance(returned, bool | Awaitable | Generator):
        raise TypeError("a check is a plain function that gives its verdict with `api.expect`")
    return {}
