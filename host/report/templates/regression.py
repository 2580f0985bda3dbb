import base64
import json
import os
import secrets
import time  # noqa: F401
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import pytest
import requests

BASE_PATH = ""
TIMEOUT_SECONDS = 30
ABSENT = object()


def setting(variable: str) -> str:
    if not os.environ.get(variable):
        pytest.fail(f"set {variable}", pytrace=False)
    return os.environ[variable]


def origin() -> str:
    address = urlsplit(setting("RESTEST_URL"))
    return f"{address.scheme}://{address.netloc}"


def base() -> str:
    """An address without a path keeps the run's base path."""
    return origin() + (urlsplit(setting("RESTEST_URL")).path or BASE_PATH).rstrip("/")


def send(
    method: str,
    url: str,
    headers: dict[str, str],
    body: str | bytes | None = None,
    credentials: Sequence[tuple[str, str, str, str]] = (),
) -> requests.Response:
    for place, name, prefix, variable in credentials:
        secret = prefix + setting(variable)
        if place == "basic":
            headers["authorization"] = "Basic " + base64.b64encode(setting(variable).encode()).decode()
        elif place == "query":
            url += f"{'&' if '?' in url else '?'}{in_url(name)}={in_url(secret)}"
        elif place == "cookie" or name == "cookie":
            pair = f"{name}={secret}" if place == "cookie" else secret
            headers["cookie"] = f"{headers['cookie']}; {pair}" if "cookie" in headers else pair
        else:
            headers[name] = secret
    data = body.encode() if isinstance(body, str) else body
    request = requests.Request(method, origin(), headers=headers, data=data).prepare()
    # Preparing would respell the address, and the spelling may be what sets the fault off.
    request.url = url
    with requests.Session() as session:
        options = session.merge_environment_settings(url, {}, None, None, None)
        try:
            return session.send(request, allow_redirects=False, timeout=TIMEOUT_SECONDS, **options)
        except requests.RequestException as error:
            failure = type(error).__name__
    # A traceback would show the credentials.
    pytest.fail(f"no reply from {origin()}: {failure}", pytrace=False)


def shown(reply: requests.Response) -> str:
    return f"{reply.request.method} {urlsplit(reply.url).path} answered {reply.status_code} {reply.text[:300]!r}"


def has_status(reply: requests.Response, *ranges: tuple[int, int]) -> bool:
    return any(first <= reply.status_code <= last for first, last in ranges)


def at(reply: requests.Response, *path: str | int) -> Any:
    try:
        value = reply.json()
        for step in path:
            value = value[step]
    except (ValueError, LookupError, TypeError):
        return ABSENT
    return value


def has_type(value: Any, name: str) -> bool:
    names = {str: "string", int: "integer number", float: "number", bool: "boolean", list: "array", dict: "object"}
    return name in names.get(type(value), "").split()


def numbers(rows: Any, *names: str) -> list[float]:
    values = rows if isinstance(rows, list) else []
    for name in names:
        values = [value.get(name) for value in values if isinstance(value, dict)]
    return [value for value in values if has_type(value, "number")]


def fresh(alphabet: str, length: int) -> str:
    return "".join(secrets.choice(alphabet) for _ in range(length))


def text_of(value: Any) -> str:
    assert value is not ABSENT, "setting up failed: a reply lacks a value that a later step needs"
    return value if isinstance(value, str) else json.dumps(value)


def in_url(value: Any) -> str:
    return quote(text_of(value), safe="")


def in_json(value: Any) -> str:
    return json.dumps(text_of(value))[1:-1]


def path_of(address: str) -> str:
    return urlsplit(address)._replace(scheme="", netloc="").geturl()


def segment(address: str, from_the_end: int) -> str:
    return unquote(urlsplit(address).path.rstrip("/").split("/")[-1 - from_the_end])
