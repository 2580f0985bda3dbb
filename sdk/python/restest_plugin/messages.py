"""The protocol's messages. Each one that comes from restest keeps the whole of its JSON in `raw`."""

import json
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any, Literal

Json = dict[str, Any]


class Question:
    """One place of a request that needs a value."""

    def __init__(self, raw: Json, count: int, random: Random) -> None:
        self.raw = raw
        self.operation: str = raw["operation"]
        self.place: str = raw["place"]
        self.pointer: str = raw["pointer"]
        self.name: str = raw["name"]
        self.location: str = raw["in"]
        self.required: bool = raw["required"]
        self.schema: Json = raw["schema"]
        self.description: str | None = raw.get("description")
        self.count = count
        """How many values restest would like."""
        self.random = random
        """Draw from nothing else, and the run's seed repeats your choices."""


class Case:
    """What a request was meant to be."""

    def __init__(self, raw: Json) -> None:
        self.raw = raw
        self.operation: str = raw["operation"]
        self.intent: str = raw["intent"]
        self.parameters: Json = {parameter["name"]: parameter["value"] for parameter in raw["parameters"]}
        self.body: Any = (raw.get("body") or {}).get("value")


class Interaction:
    """One request, and what came of it."""

    def __init__(self, raw: Json) -> None:
        response = raw.get("response") or {}
        self.raw = raw
        self.id: int = raw["id"]
        self.case = Case(raw["case"])
        self.operation = self.case.operation
        self.status: int | None = response.get("status")
        """None when there was no reply."""
        self.accepted = self.status is not None and 200 <= self.status < 300
        self.headers: dict[str, str] = {name.lower(): value for name, value in response.get("headers", ())}
        self.text: str = response.get("body", {}).get("text", "")

    @cached_property
    def json(self) -> Any:
        """The reply's body, or None if it isn't JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None


class Row(Json):
    """Values that belong together, by place. A source yields one in place of a single value."""


@dataclass(frozen=True)
class Change:
    """One change to an accepted case: a new `value`, or `remove=True`."""

    place: str
    value: Any = None
    description: str = ""
    intent: Literal["refusal-expected", "acceptable", "unknown"] = "refusal-expected"
    pointer: str | None = None
    remove: bool = False

    def to_json(self) -> Json:
        action = {"remove": True} if self.remove else {"value": self.value}
        pointer = {} if self.pointer is None else {"pointer": self.pointer}
        return {"place": self.place, "intent": self.intent, "description": self.description, **action, **pointer}


@dataclass(frozen=True)
class Finding:
    """Findings with one kind, operation and `cause` are reported once. `related` are ids of earlier interactions."""

    kind: str
    message: str
    severity: Literal["error", "warning"] = "error"
    cause: str | None = None
    related: Sequence[int] = ()

    def to_json(self) -> Json:
        return {**vars(self), "related": list(self.related)}


class Unsigned:
    """A request as it will be sent, less its credentials."""

    def __init__(self, raw: Json) -> None:
        body = raw.get("body") or {}
        self.raw = raw
        self.method: str = raw["method"]
        self.url: str = raw["url"]
        self.headers: dict[str, str] = dict(raw["headers"])
        self.body: bytes = b64decode(body["base64"]) if "base64" in body else body.get("text", "").encode()
        self.user: str | None = raw.get("user")
        self.anonymous: bool = raw.get("anonymous", False)
        """It goes with no credentials, or with wrong ones, on purpose."""
        self.time: float = raw["time"]
        """Seconds since 1970."""


@dataclass(frozen=True)
class Signature:
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Grant:
    """A user's credentials. Every value is a secret."""

    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    lifetime_seconds: float | None = None

    def to_json(self) -> Json:
        places = {"headers": self.headers, "cookies": self.cookies, "query": self.query}
        return {**places, "lifetimeSeconds": self.lifetime_seconds}
