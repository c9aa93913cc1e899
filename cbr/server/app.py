"""The routes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from casebase.errors import CbrError, InputError, UnknownCaseError
from casebase.store.documents import MAX_ID
from cbr.maintenance.browse import page, profile, stats
from cbr.maintenance.health import check
from cbr.reasoner import Reasoner
from cbr.server.bodies import MAX_CONDITIONS, MAX_PAGE, QUERY, Body, components
from cbr.server.gathering import Gatherer
from cbr.server.guard import Guard
from cbr.server.service import Service

_STATIC = Path(__file__).parent / "static"


def _json(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


async def _refusal(_: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return _json({"error": f"{first['loc'][-1]}: {first['msg']}", "field": first["loc"][-1]}, 422)
    if isinstance(error, HTTPException):
        return _json({"error": error.detail, "field": None}, error.status_code)
    status = 422 if isinstance(error, InputError) else 404 if isinstance(error, UnknownCaseError) else 503
    return _json({"error": str(error), "field": getattr(error, "field", None)}, status)


def create_app(
    reasoner: Reasoner, *, token: str | None = None, allow_hosts: Iterable[str] = (), read_only: bool = False
) -> FastAPI:
    """An ASGI application that serves one case base."""
    # FastAPI's own documentation pages load scripts from elsewhere, so they are left out.
    app = FastAPI(title="CoverCBR", docs_url=None, redoc_url=None)
    service = Service(reasoner, read_only)
    _add_calls(app, service)
    _add_reads(app, service)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(Guard, token=token, hosts=allow_hosts)
    for kind in (CbrError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    def openapi() -> dict[str, Any]:
        document = get_openapi(title=app.title, version="1", routes=app.routes)
        document.setdefault("components", {}).setdefault("schemas", {}).update(
            components(reasoner.cases.schema)
        )
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    return app


def _add_calls(app: FastAPI, service: Service) -> None:
    threads = ThreadPoolExecutor(64)

    @app.get("/api/ping", status_code=204)
    async def ping() -> Response:
        return Response(status_code=204)

    def post(path: str, summary: str, body: Body, call: Callable[..., Any]) -> None:
        async def endpoint(request: Request) -> Response:
            given = await body.read(request)
            if isinstance(call, Gatherer):
                return _json(await call(**given))
            return await run_in_threadpool(lambda: _json(call(**given)))

        if isinstance(call, Gatherer):  # the same endpoint, spared FastAPI's parameter handling
            app.router.add_route(path, endpoint, ["POST"], include_in_schema=False)
        app.post(path, name=summary, openapi_extra=body.openapi)(endpoint)

    one, many = Body(*QUERY, required="problem"), Body(*QUERY, required="problems")
    post("/api/solve", "Propose a solution", one, Gatherer(service.solve, threads))
    post("/api/retrieve", "Find the most similar cases", one, Gatherer(service.retrieve, threads))
    post("/api/solve/batch", "Solve many problems", many, partial(service.batch, True))
    post("/api/retrieve/batch", "Retrieve for many problems", many, partial(service.batch, False))
    post(
        "/api/revise",
        "Accept, correct or reject an answer",
        Body(*QUERY, "solution", "reject", required="problem"),
        service.revise,
    )
    post("/api/restore", "Restore cases, a batch, or the latest batch", Body("ids", "batch"), service.restore)
    post(
        "/api/evaluate",
        "Evaluate, or compare strategies",
        Body("method", "folds", "sample", "compare", "retriever"),
        service.evaluate,
    )
    post(
        "/api/maintain",
        "Preview maintenance",
        Body("method", "k", "tolerance", "min_similarity", required="task"),
        service.preview,
    )
    post("/api/maintain/apply", "Apply a preview", Body(required="plan"), service.apply)
    values = Body()

    @app.post("/api/cases", status_code=201, openapi_extra=values.openapi)
    async def retain_a_case(request: Request) -> Response:
        result = await run_in_threadpool(service.retain, await values.read(request))
        return _json(result, 201 if result["id"] else 200)

    @app.patch("/api/cases/{id}", openapi_extra=values.openapi)
    async def edit_a_case(id: int, request: Request) -> Response:
        return _json(await run_in_threadpool(service.edit, id, await values.read(request)))

    @app.delete("/api/cases/{id}")
    def retire_a_case(id: int) -> Response:
        return _json(service.remove(id))

    @app.post("/api/cases/{id}/restore")
    def restore_a_case(id: int) -> Response:
        return _json(service.restore([id]))


def _add_reads(app: FastAPI, service: Service) -> None:
    @app.get("/api/cases")
    def list_cases(
        where: Annotated[list[str] | None, Query(max_length=MAX_CONDITIONS)] = None,
        sort: str | None = None,
        limit: Annotated[int, Query(ge=0, le=MAX_PAGE)] = 20,
        offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
        retired: bool = False,
    ) -> Response:
        return _json(
            page(service.cases, where, sort=sort, limit=limit, offset=offset, retired=retired).to_json()
        )

    @app.get("/api/cases/{id}")
    def read_a_case(id: int) -> Response:
        return _json(profile(service.reasoner, id).to_json())

    @app.get("/api/model")
    def read_the_model() -> Response:
        return _json(service.model())

    @app.get("/api/stats")
    def read_the_stats() -> Response:
        return _json(stats(service.reasoner))

    @app.get("/api/check")
    def check_the_case_base() -> Response:
        with service.long_work():
            return _json({"findings": [finding.to_json() for finding in check(service.cases)]})

    @app.get("/", include_in_schema=False)
    def workbench() -> Response:
        return FileResponse(_STATIC / "index.html")
