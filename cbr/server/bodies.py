"""Request bodies: their fields, their limits, and their OpenAPI schemas."""

from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import HTTPException, Request

from casebase.errors import InputError, shown, unknown
from casebase.schema import Attribute, Schema
from casebase.settings import check_number

MAX_BODY = 8 << 20
MAX_K = 1000
MAX_BATCH_MATCHES = 100_000
MAX_PAGE = 1000
MAX_CONDITIONS = 100

_TYPES: dict[str, Any] = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": int | float,
}


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


FIELDS: dict[str, dict[str, Any]] = {
    "problem": {"type": "object", **_reference("Problem")},
    "problems": {"type": "array", "items": _reference("Problem")},
    "solution": {"type": "object", **_reference("Solution")},
    "k": {"type": "integer", "minimum": 1, "maximum": MAX_K},
    "weights": {"type": "object", "additionalProperties": {"type": "number", "minimum": 0}},
    "where": {"type": ["object", "array", "string"], "examples": [{"year": {"min": 2008}}, ["year>=2008"]]},
    "min_similarity": {"type": "number", "minimum": 0, "maximum": 1},
    "diversity": {"type": "number", "minimum": 0, "maximum": 1},
    "retriever": {"type": "string"},
    "reject": {"type": "boolean"},
    "task": {"type": "string", "enum": ["dedupe", "denoise", "condense"]},
    "method": {"type": "string"},
    "tolerance": {"type": "number"},
    "plan": {"type": "string"},
    "ids": {"type": "array", "items": {"type": "integer"}},
    "batch": {"type": "integer"},
    "compare": {"type": "boolean"},
    "folds": {"type": "integer", "minimum": 2},
    "sample": {"type": "integer", "minimum": 1},
}
QUERY = ("k", "weights", "where", "min_similarity", "diversity", "retriever")


class Body:
    """The fields that one call takes. With none named, the body is a case's values."""

    def __init__(self, *optional: str, required: str | None = None) -> None:
        self._required, self._allowed = required, [*([required] if required else []), *optional]

    @property
    def openapi(self) -> dict[str, Any]:
        properties = {name: FIELDS[name] for name in self._allowed}
        schema: Any = {
            "type": "object",
            "properties": properties,
            "additionalProperties": False,
            "required": [self._required] * bool(self._required),
        }
        return {
            "requestBody": {
                "content": {"application/json": {"schema": schema if properties else _reference("Case")}}
            }
        }

    async def read(self, request: Request) -> dict[str, Any]:
        body = await _json_object(request)
        if not self._allowed:
            return body
        body = {name: value for name, value in body.items() if value is not None}
        for name, value in body.items():
            if name not in self._allowed:
                raise InputError(unknown("field", name, self._allowed), name)
            wanted = FIELDS[name]["type"]
            kinds = wanted if isinstance(wanted, list) else [wanted]
            if not any(isinstance(value, _TYPES[kind]) for kind in kinds):
                raise InputError(f"{name}: expected a JSON {' or '.join(kinds)}, got {shown(value)}", name)
        if self._required and self._required not in body:
            raise InputError(f"{self._required} is required", self._required)
        if "k" in body:
            check_number("k", body["k"], 1, MAX_K, whole=True)
        if isinstance(body.get("where"), list) and len(body["where"]) > MAX_CONDITIONS:
            raise InputError(f"where: the limit is {MAX_CONDITIONS} conditions", "where")
        return body


async def _json_object(request: Request) -> dict[str, Any]:
    data, declared = bytearray(), int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        data += chunk
        if max(declared, len(data)) > MAX_BODY:
            raise HTTPException(413, f"the body is larger than the limit of {MAX_BODY >> 20} MB")
    try:
        body = orjson.loads(data or b"{}")
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise InputError(f"expected a JSON object, got {type(body).__name__}", "body")
    return body


_VALUES: Mapping[str, dict[str, Any]] = {
    "number": {"type": ["number", "null"]},
    "boolean": {"type": ["boolean", "null"]},
    "code": {"type": ["integer", "string", "null"]},
    "date": {"type": ["string", "null"], "description": "An ISO 8601 date, or date and time"},
    "set": {"type": ["array", "null"], "items": {"type": ["string", "integer"]}},
    "place": {"type": ["array", "null"], "items": {"type": "number"}, "minItems": 2, "maxItems": 2},
    "vector": {"type": ["array", "null"], "items": {"type": "number"}},
    "auto": {},
}


def components(schema: Schema) -> dict[str, Any]:
    """The OpenAPI schemas of this case base's own attributes."""

    def described(attributes: list[Attribute]) -> dict[str, Any]:
        properties = {
            attribute.name: _VALUES.get(attribute.type, {"type": ["string", "null"]})
            for attribute in attributes
        }
        return {"type": "object", "properties": properties}

    return {
        "Problem": described(schema.problem),
        "Solution": described(schema.solution),
        "Case": described(list(schema)),
    }
