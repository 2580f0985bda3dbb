"""What a check works with. Its function is run again from the start after each turn, with the replies so far."""

from collections.abc import Callable, Mapping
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

    def equals(_: object, other: object) -> bool:
        is_equal = bool(value == getattr(other, "plain", other))
        note(pointer, other, is_equal)
        return is_equal

    members = {"__eq__": equals, "__hash__": lambda _: hash(value), "plain": value}
    return type(type(value).__name__, (type(value),), members)(value)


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
        self._unmet: Json | None = None

    def together(self, *requests: Request) -> list[Reply]:
        """Sends them at once, and returns any replies."""
        if self._taken + len(requests) > len(self._steps):
            calls = [{"operation": one.operation, "values": dict(one.values), "user": one.user} for one in requests]
            raise Stop({"calls": calls})
        first, self._taken, self._unmet = self._taken, self._taken + len(requests), None
        return [self._reply(position) for position in range(first, self._taken)]

    def _reply(self, position: int) -> Reply:
        def note(pointer: str, other: object, is_equal: bool) -> None:
            can_be_stated = position + 1 == self._taken and type(other) in (int, float, str) and not is_equal
            self._unmet = {"that": "equals", "pointer": pointer, "value": {"value": other}} if can_be_stated else None

        return Reply(self._steps[position], note)

    def send(self, operation: str, values: Mapping[str, Any] | None = None, user: str | None = None) -> Reply:
        """Returns any reply."""
        return self.together(Request(operation, values or {}, user))[0]

    def call(self, operation: str, values: Mapping[str, Any] | None = None, user: str | None = None) -> Reply:
        """Gives the attempt up, with no finding, unless the reply is a 2xx."""
        reply = self.send(operation, values, user)
        if not reply.accepted:
            self.give_up(f"{operation} answered {reply.status}")
        return reply

    def give_up(self, why: str) -> NoReturn:
        """The attempt says nothing, either way."""
        raise Stop({"untried": why})

    def expect(self, holds: bool, message: str, once_fixed: list[Json] | None = None) -> None:
        """`once_fixed` is what a regression test will ask of the last reply. After `value == 70`, it is that."""
        unmet, self._unmet = self._unmet, None
        if not holds:
            expected = once_fixed if once_fixed is not None else [unmet] if unmet else []
            raise Stop({"finding": {"kind": "", "severity": "error", "message": message, "expect": expected}})

    def expect_at(self, reply: Reply, pointer: str, value: str | float | bool) -> None:
        """The reply, which must be the last, has this value at a JSON Pointer."""
        found = Interaction(reply.raw).json
        try:
            for name in (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]):
                found = found[int(name) if isinstance(found, list) else name]
        except (LookupError, TypeError, ValueError):
            found = None
        once_fixed = [{"that": "equals", "pointer": pointer, "value": {"value": value}}]
        self.expect(found == value, f"`{pointer}` is {found!r}, not {value!r}", once_fixed)

    def expect_refused(self, reply: Reply, message: str) -> None:
        """The reply, which must be the last, is a 4xx."""
        self.expect(400 <= (reply.status or 0) < 500, message, [{"that": "status", "within": [[400, 499]]}])


def turn(function: Callable[[Api], None], steps: list[Json]) -> Json:
    try:
        function(Api(steps))
    except Stop as stop:
        return stop.turn
    return {}
