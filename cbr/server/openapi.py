"""The OpenAPI description: what each call takes, answers and refuses, with this case base's own attributes."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from casebase.schema.attributes import HISTORY_KEY, Attribute
from casebase.schema.schema import Schema
from cbr.server import retries
from cbr.server.access import Access
from cbr.server.bodies import Body, Json, Values

_EXTRA = "x-covercbr"  # where a route keeps its part of the description until the document is made
_REFUSALS = {
    400: "The body cannot be read as JSON",
    401: "The token is missing or wrong",
    403: "The Host, the origin or a proxy is not allowed, or the server is read-only",
    404: "There is no such case or rejection",
    409: "The plan, the answer or the retain to undo is out of date",
    413: "The body is too large",
    422: "The input cannot be used",
    429: "Another check, evaluation or preview is under way",
    503: "The case base cannot be read or written",
}
_KEY_PARAMETER = {
    "name": retries.HEADER,
    "in": "header",
    "description": "A repeat with the same key gets the first answer, and changes nothing",
    "schema": {"type": "string", "minLength": 1, "maxLength": retries.MAX_KEY_LENGTH},
}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: Json) -> Json:
    return {"type": "array", "items": items}


def _or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def _with_notices(answer: Json) -> Json:
    """The ``answer`` to a query, which has notices only now and then."""
    return answer | {"properties": answer["properties"] | {"notices": _array({"type": "string"})}}


def _content(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


_IDS = _array({"type": "integer"})
_NUMBER_OR_NULL = {"type": ["integer", "null"]}
_RETENTION_OR_NULL = _or_null(_reference("Retention"))
_CHANCE = {"type": ["number", "null"], "description": "From 0 to 1, or null if a user's reuser gave none"}
_MATCHES = _array(_reference("Match"))
_PROPOSAL = _object(
    solution=_or_null(_reference("Solution")),
    confidence=_CHANCE,
    novel={"type": "boolean"},
    alternatives=_array(_object(solution=_reference("Solution"), chance=_CHANCE))
    | {"description": "The likely solutions, likeliest first. The answer is among them"},
    evidence={"type": "object", "description": "Why, as data, summed up under text"},
    intervals={"type": "object", "description": "For each number, its low and high end"},
    adjustments=_array({"type": "object"}),
    matches=_MATCHES
    | {
        "description": "The most similar cases, and the nearest with the answer's class if none of those has it"
    },
)
_SCHEMAS = {
    "Refusal": _object(error={"type": "string"}, field={"type": ["string", "null"]}),
    "Match": _object(
        id={"type": "integer"},
        similarity={"type": "number"},
        case=_reference("Case"),
        local={"type": "object"},
    ),
    "Retrieval": _with_notices(_object(matches=_MATCHES)),
    "Retrievals": _object(results=_array(_reference("Retrieval"))),
    "Proposal": _with_notices(_PROPOSAL),
    "Proposals": _object(results=_array(_reference("Proposal"))),
    "Question": _object(
        attribute={"type": "string"},
        member={
            "type": ["string", "integer", "null"],
            "description": "For a set, the member that it asks about",
        },
        text={"type": "string"},
        gain={
            "type": "number",
            "description": "What the answer is expected to tell of the solution, in bits",
        },
        cost={"type": "number"},
        replies=_array(
            _object(
                value={"type": ["string", "number", "boolean", "array"]},
                chance={"type": "number"},
                solution=_or_null(_reference("Solution")),
                confidence=_CHANCE,
            )
        ),
    ),
    "Turn": _object(questions=_array(_reference("Question")), proposal=_or_null(_reference("Proposal"))),
    "Contrast": _object(
        id={"type": "integer"},
        case=_reference("Case"),
        similarity={"type": "number"},
        changes=_reference("Problem"),
        solution=_reference("Solution"),
        confidence=_CHANCE,
    ),
    "WhyNot": _object(contrast=_or_null(_reference("Contrast")), reason={"type": ["string", "null"]}),
    "Retention": _object(
        change={"type": "integer"}, added=_IDS, confirmed=_IDS, retired=_IDS, rejections=_IDS
    ),
    "Retained": _object(id=_NUMBER_OR_NULL, retention=_RETENTION_OR_NULL),
    "Erased": _object(erased=_IDS),
    "Revised": _object(
        verdict={"enum": ["accepted", "corrected", "rejected"]},
        id=_NUMBER_OR_NULL,
        retention=_RETENTION_OR_NULL,
    ),
    "Record": _object(id={"type": "integer"}, case=_reference("Case"), history={"type": "object"}),
    "Removed": _object(removed=_IDS, batch=_NUMBER_OR_NULL),
    "Restored": _object(restored=_IDS, batch=_NUMBER_OR_NULL),
}


def described(
    body: type[Body] | None = None,
    *,
    answer: str | None = None,
    statuses: Mapping[int, str] | None = None,
    refusals: Iterable[int] = (),
    changes: bool = False,
) -> Json:
    """A route's ``openapi_extra``.

    ``answer`` names the schema of a success, and ``statuses`` words the successes if they are not just 200.
    ``refusals`` lists those beyond what any call, or any body, may get.
    """
    responses: Json = {}
    for status, meaning in (statuses or {200: "The answer"}).items():
        responses[str(status)] = {"description": meaning}
        if status != 204:
            responses[str(status)]["content"] = _content(_reference(answer) if answer else {"type": "object"})
    responses |= _refused(403, 503, *refusals)
    extra: Json = {"responses": responses, "parameters": [_KEY_PARAMETER] if changes else []}
    if body is not None:
        responses |= _refused(400, 413, 422)
    if body is not None and issubclass(body, Values):
        choices = {"type": "object", "properties": body.choices.model_json_schema()["properties"]}
        schema = _reference("Case") | {"properties": {HISTORY_KEY: choices}}
        extra["requestBody"] = {"required": True, "content": _content(schema)}
    elif body is not None and body.model_fields:
        schema = _with_references(body.model_json_schema())
        extra["requestBody"] = {"required": "required" in schema, "content": _content(schema)}
    return {_EXTRA: extra}


def document(app: FastAPI, schema: Schema, access: Access, prefix: str = "") -> Json:
    """The description of an application whose attributes are ``schema``, as served under ``prefix``."""
    result = get_openapi(title=app.title, version="1", routes=app.routes)
    for operations in result["paths"].values():
        for operation in operations.values():
            # FastAPI would merge its own idea of the responses with ours, so ours go in afterwards.
            extra = operation.pop(_EXTRA, None)
            if extra is not None:
                parameters = [*operation.get("parameters", []), *extra["parameters"]]
                responses = extra["responses"] | (_refused(401) if access.token else {})
                operation.update(extra, parameters=parameters, responses=dict(sorted(responses.items())))
    components = result.setdefault("components", {})
    schemas = components.setdefault("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas.update(
        _SCHEMAS, Problem=_values(schema.problem), Solution=_values(schema.solution), Case=_values(schema)
    )
    if access.token:
        components["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        result["security"] = [{"bearer": []}]
    address = (access.public.origin if access.public else "") + quote(prefix)
    if address:
        result["servers"] = [{"url": address}]
    return result


def _refused(*statuses: int) -> Json:
    content = _content(_reference("Refusal"))
    return {str(status): {"description": _REFUSALS[status], "content": content} for status in statuses}


def _values(attributes: Iterable[Attribute]) -> Json:
    properties = {attribute.name: dict(attribute.kind.json_schema) for attribute in attributes}
    return {"type": "object", "properties": properties}


def _with_references(schema: Any) -> Any:
    """Point a body's problem and solution at their components. Pydantic cannot refer to what it did not make."""
    if isinstance(schema, list):
        return [_with_references(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if schema in ({"title": "Problem"}, {"title": "Solution"}):
        return _reference(schema["title"])
    return {name: _with_references(item) for name, item in schema.items()}
