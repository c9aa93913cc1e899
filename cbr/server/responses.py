"""Answers as JSON, and the one form that every refusal takes."""

from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from casebase.errors import CbrError, InputError, UndoError, UnknownCaseError, shown

# What was wanted, by the type of pydantic's error. The braces are filled from the error's context.
_EXPECTED = {
    "dict_type": "a JSON object",
    "list_type": "a JSON array",
    "string_type": "a JSON string",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "float_type": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_parsing_size": "a shorter number",
    "greater_than_equal": "at least {ge:,}",
    "less_than_equal": "at most {le:,}",
    "too_long": "at most {max_length:,} items",
}


def json_response(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """An answer in JSON."""
    # A plug-in's evidence may hold such numbers.
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, media_type="application/json")


def refusal(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """A refusal. ``field`` names the field, parameter or attribute at fault."""
    return json_response({"error": message, "field": field}, status, headers)


def input_error(fault: Mapping[str, Any]) -> InputError:
    """Word one of the faults that pydantic lists as the library would."""
    context = fault.get("ctx", {})
    if isinstance(context.get("error"), InputError):  # raised by a validator of ours
        return context["error"]
    field = [step for step in fault["loc"] if isinstance(step, str)][-1]
    if fault["type"] == "missing":
        return InputError(f"{field} is required", field)
    if fault["type"] not in _EXPECTED:
        return InputError(f"{field}: {fault['msg']}", field)
    expected = _EXPECTED[fault["type"]].format(**context)
    return InputError(f"{field}: expected {expected}, got {shown(fault['input'])}", field)


def add_refusals(app: FastAPI) -> None:
    """Have the application answer the errors that it expects with refusals."""
    for kind in (CbrError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = input_error(error.errors()[0])
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, InputError):
        return refusal(422, str(error), error.field)
    if isinstance(error, UndoError):
        return refusal(409, str(error))
    return refusal(404 if isinstance(error, UnknownCaseError) else 503, str(error))
