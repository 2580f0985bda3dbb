"""Registers a plugin's functions, and answers the protocol's calls with them."""

import json
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, ClassVar, TypeVar

from .check import Api, turn
from .messages import Case, Change, Finding, Grant, Interaction, Json, Question, Row, Signature, Unsigned

Start = TypeVar("Start", bound=Callable[[], None])
Source = TypeVar("Source", bound=Callable[[Question], Iterable[Any] | None])
Operator = TypeVar("Operator", bound=Callable[[Case, Random], Iterable[Change] | None])
Oracle = TypeVar("Oracle", bound=Callable[[Interaction], Iterable[Finding] | None])
Listener = TypeVar("Listener", bound=Callable[[Interaction], None])
Check = TypeVar("Check", bound=Callable[[Api], None])
Signer = TypeVar("Signer", bound=Callable[[Unsigned], Signature])
Login = TypeVar("Login", bound=Callable[[str | None], Grant])


Result = TypeVar("Result")
PACKAGE = Path(__file__).parent


def returned(wanted: type[Result], result: object) -> Result:
    if not isinstance(result, wanted):
        raise TypeError(f"the function must return a {wanted.__name__}")
    return result


class Plugin:
    """Decorate functions with its methods, such as `source` or `check`, then call `run()`.

    `operations` narrows what the plugin is told about; `once` says that each of its values may be sent only once.
    """

    building: ClassVar[bool] = False
    latest: ClassVar["Plugin | None"] = None

    def __init__(
        self, name: str, version: str | None = None, operations: Sequence[str] | None = None, once: bool = False
    ) -> None:
        self.name, self.version, self.operations, self.once = name, version, operations, once
        self.config: Any = None
        self.seed = 0
        self.api: Json = {}
        self._functions: dict[str, Callable[..., Any]] = {}
        self._checks: dict[str, Callable[[Api], None]] = {}
        self.users: Sequence[str] = ()
        """Those that `login` is asked about, the run's own first. With none, there is one with no name."""
        Plugin.latest = self

    def start(self, function: Start) -> Start:
        """Runs once `config`, `seed` and `api` are set. An exception ends the run before it starts."""
        self._functions["start"] = function
        return function

    def source(self, function: Source) -> Source:
        self._functions["source"] = function
        return function

    def operator(self, function: Operator) -> Operator:
        self._functions["operator"] = function
        return function

    def oracle(self, function: Oracle) -> Oracle:
        self._functions["oracle"] = function
        return function

    def check(self, name: str) -> Callable[[Check], Check]:
        if not isinstance(name, str) or name in self._checks:
            raise ValueError('give each check a name of its own, as in @plugin.check("NAME")')

        def register(function: Check) -> Check:
            self._checks[name] = function
            return function

        return register

    def signer(self, function: Signer) -> Signer:
        self._functions["signer"] = function
        return function

    def login(self, function: Login) -> Login:
        self._functions["login"] = function
        return function

    def listener(self, function: Listener) -> Listener:
        self._functions["listener"] = function
        return function

    def call(self, method: str, params: Json) -> Any:
        """Answers one call of the protocol. Unit tests can use it too."""
        functions = self._functions
        match method:
            case "initialize":
                return self._initialize(params)
            case "suggest" if "source" in functions:
                question = Question(params["question"], params["count"], Random(params["random"]))
                answers = list(islice(functions["source"](question) or (), question.count))
                rows = [answer for answer in answers if isinstance(answer, Row)]
                values = [answer for answer in answers if not isinstance(answer, Row)]
                return {"values": values, "rows": rows, "once": self.once}
            case "mutate" if "operator" in functions:
                changes = functions["operator"](Case(params["case"]), Random(params["random"]))
                return {"changes": [change.to_json() for change in changes or ()]}
            case "judge" if "oracle" in functions:
                findings = functions["oracle"](Interaction(params["interaction"]))
                return {"findings": [finding.to_json() for finding in findings or ()]}
            case "check" if params["name"] in self._checks:
                return turn(self._checks[params["name"]], params["steps"])
            case "sign" if "signer" in functions:
                return vars(returned(Signature, functions["signer"](Unsigned(params))))
            case "login" if "login" in functions:
                return returned(Grant, functions["login"](params.get("user"))).to_json()
            case "event" if "listener" in functions and params["kind"] == "interaction":
                return functions["listener"](Interaction(params["interaction"]))
            case "event" | "shutdown":
                return None
        raise NotImplementedError(f"this plugin has no `{method}`")

    def _initialize(self, params: Json) -> Json:
        self.config, self.seed, self.api = params.get("config"), int(params["seed"]), params["api"]
        self._functions.get("start", lambda: None)()
        roles = [role for role in ("source", "operator", "oracle", "signer", "login") if role in self._functions]
        return {
            "protocol": 1,
            "name": self.name,
            "version": self.version,
            "provides": [*roles, "check"] if self._checks else roles,
            "checks": list(self._checks),
            "users": list(self.users),
            "listens": ["interaction"] if "listener" in self._functions else [],
            "operations": None if self.operations is None else list(self.operations),
        }

    def answer(self, method: str, params: Json) -> tuple[bool, str]:
        """Whether the call worked, and its result as JSON or else the error."""
        try:
            return True, json.dumps(self.call(method, params), allow_nan=False)
        except Exception as error:
            if not isinstance(error, NotImplementedError):
                traceback.print_exc()
            own = [one for one in traceback.extract_tb(error.__traceback__) if Path(one.filename).parent != PACKAGE]
            where = f" at {Path(own[0].filename).name}:{own[0].lineno}" if own else ""
            return False, f"{type(error).__name__}{where}: {error}"

    def run(self) -> None:
        """Serves on standard input and output. While a component is being built, it does nothing."""
        if Plugin.building:
            return
        # `print` then goes to the log, not into the protocol.
        output, sys.stdout = sys.stdout, sys.stderr
        for line in sys.stdin.buffer:
            message = json.loads(line)
            worked, text = self.answer(message["method"], message.get("params") or {})
            if "id" in message:
                outcome = f'"result":{text}' if worked else f'"error":{{"code":-32000,"message":{json.dumps(text)}}}'
                print(f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},{outcome}}}', file=output, flush=True)
