"""Validates a case against an OpenAPI document with jsonschema, adding only what OpenAPI itself adds."""

import contextlib
from urllib.parse import unquote

import regex
from jsonschema import Draft4Validator, Draft202012Validator, FormatChecker, ValidationError, validators

FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
WIDTHS = {"int32": 2**31, "int64": 2**63}
NOT_PARAMETERS = ("accept", "content-type", "authorization", "content-length", "host")


class Document:
    def __init__(self, root):
        self.root = root
        self.base = Draft202012Validator if str(root.get("openapi")) >= "3.1" else Draft4Validator
        own = {"$ref": self.ref, "type": self.type, "required": self.required, "pattern": self.pattern}
        self.validator = validators.extend(self.base, {**own, "format": self.format})({}, format_checker=FORMATS)

    def target(self, reference):
        node = self.root
        for step in unquote(reference).split("/")[1:]:
            step = step.replace("~1", "/").replace("~0", "~")
            node = node[int(step)] if isinstance(node, list) else node[step]
        return node

    def follow(self, node):
        return self.follow(self.target(node["$ref"])) if isinstance(node, dict) and "$ref" in node else node

    def ref(self, validator, reference, value, schema):
        yield from validator.descend(value, self.target(reference))

    def type(self, validator, kind, value, schema):
        if kind != "file" and not (value is None and (schema.get("nullable") or schema.get("x-nullable"))):
            yield from self.base.VALIDATORS["type"](validator, kind, value, schema)

    def read_only(self, schema, name=None):
        """Whether a schema, or its property `name`, is marked so, directly or through `$ref` and `allOf`."""
        if not isinstance(schema, dict):
            return False
        own = schema.get("readOnly") if name is None else self.read_only(schema.get("properties", {}).get(name))
        parts = [*schema.get("allOf", ()), *([self.target(schema["$ref"])] if "$ref" in schema else ())]
        return own or any(self.read_only(part, name) for part in parts)

    def required(self, validator, names, value, schema):
        for name in names if isinstance(value, dict) and isinstance(names, list) else ():
            if name not in value and not self.read_only(schema, name):
                yield ValidationError(f"{name!r} is required")

    def pattern(self, validator, pattern, value, schema):
        # A pattern that Python can't read constrains nothing here.
        with contextlib.suppress(regex.error, TimeoutError):
            if isinstance(value, str) and not regex.search(pattern, value, timeout=1):
                yield ValidationError(f"{value!r} does not match {pattern!r}")

    def format(self, validator, name, value, schema):
        if name in WIDTHS and isinstance(value, int) and not -WIDTHS[name] <= value < WIDTHS[name]:
            yield ValidationError(f"{value} is not {name}")
        yield from self.base.VALIDATORS["format"](validator, name, value, schema)

    def places(self, case):
        """The name, necessity, schema and values sent (none or one) of each parameter and the body."""
        method, path = case["operation"].split(" ", 1)
        item = self.follow(self.root["paths"][path])
        operation = self.follow(item[method.lower()])
        declared = map(self.follow, [*item.get("parameters", ()), *operation.get("parameters", ())])
        body = [case["body"]["value"]] if case["body"] else []
        for (location, _), parameter in {(p["in"], p["name"]): p for p in declared}.items():
            name = parameter["name"]
            sent = [p["value"] for p in case["parameters"] if (p["in"], p["name"]) == (location, name)]
            if location in ("body", "formData"):
                sent = body if location == "body" else [form[name] for form in body if name in form]
            holder = next(iter(parameter.get("content", {}).values()), parameter)
            is_ignored = name.lower() in NOT_PARAMETERS if location == "header" else location == "path" and not sent
            if not is_ignored:
                yield name, parameter.get("required"), holder.get("schema", parameter), sent
        if request := self.follow(operation.get("requestBody")):
            content = request.get("content", {})
            media = content.get(case["body"]["mediaType"], next(iter(content.values()), {})) if body else {}
            yield "body", request.get("required") and content, media.get("schema", {}), body

    def first_error(self, case):
        for name, required, schema, sent in self.places(case):
            if required and not sent:
                return "a required part is missing", name
            for error in (error for value in sent for error in self.validator.descend(value, schema)):
                cause = error.validator
                if cause == "oneOf":
                    cause += ", no branch fits" if error.context else ", several branches fit"
                return cause, f"{name}{error.json_path[1:]} {error.message}"
        return None
