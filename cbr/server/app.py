"""The application and its routes. `Service` does the work behind them."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.routing import Route

from casebase.errors import InputError, shown
from casebase.keywords import checks_keywords
from casebase.store.documents import MAX_ID
from cbr.maintenance.browse import profile, stats
from cbr.maintenance.health import check
from cbr.maintenance.pages import page
from cbr.reasoner import Reasoner
from cbr.server import bodies
from cbr.server.access import Access
from cbr.server.bodies import MAX_CONDITIONS, MAX_PAGE, Body, CaseId, Json
from cbr.server.gathering import Gatherer
from cbr.server.guard import Guard
from cbr.server.openapi import described, document
from cbr.server.prefix import Prefix
from cbr.server.reading import read_bytes
from cbr.server.responses import add_refusals, json_response
from cbr.server.retaining import RetainQueue
from cbr.server.retries import HEADER, Retries
from cbr.server.service import Service
from cbr.server.workbench import add_workbench

# Queries and changes have threads of their own, so that changes which wait for the lock hold up no reader.
_QUERY_THREADS, _CHANGE_THREADS = 64, 8
_Limit = Annotated[int, Query(ge=0, le=MAX_PAGE)]
_Offset = Annotated[int, Query(ge=0, le=MAX_ID)]


@checks_keywords
def create_app(
    reasoner: Reasoner,
    *,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    public_url: str | None = None,
    read_only: bool = False,
) -> FastAPI:
    """An ASGI application that serves one case base, on its own or mounted under a prefix.

    Args:
        reasoner: It answers the queries, and its case base takes the changes.
        token: What clients must send as ``Authorization: Bearer TOKEN``. Without one, the application answers only
            direct requests from this machine.
        allow_hosts: Further names that clients reach it by. Any but a loopback name needs a token.
        public_url: Its address behind a proxy. This needs a token.
        read_only: Whether to refuse every change.

    >>> import cbr
    >>> from fastapi.testclient import TestClient
    >>> cases = cbr.CaseBase.in_memory([{"mass": 3, "size": "small"}, {"mass": 9, "size": "big"}], solution="size")
    >>> client = TestClient(create_app(cbr.Reasoner(cases), read_only=True))
    >>> client.post("/api/solve", json={"problem": {"mass": 8}}).json()["solution"]
    {'size': 'big'}
    """
    access = Access.checked(token, allow_hosts, public_url)
    # FastAPI's documentation pages load scripts from elsewhere, and its redirects miss a proxy's address.
    app = FastAPI(title="CoverCBR", openapi_url=None, redirect_slashes=False)
    service = Service(reasoner, read_only)
    _add_calls(app, service)
    _add_changes(app, service)
    _add_reads(app, service)
    _add_description(app, service, access)
    add_workbench(app)
    add_refusals(app)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Prefix, public_prefix=access.prefix)  # runs first
    return app


def _add_calls(app: FastAPI, service: Service) -> None:
    """The calls that take a body and change nothing."""
    threads = ThreadPoolExecutor(_QUERY_THREADS, "cbr-query")

    @app.get("/api/ping", status_code=204, openapi_extra=described(statuses={204: "The server is up"}))
    async def ping() -> Response:
        return Response(status_code=204)

    def post(path: str, summary: str, body: type[Body], call: Callable[..., Any], **details: Any) -> None:
        async def endpoint(request: Request) -> Response:
            data = await read_bytes(request)
            if isinstance(call, Gatherer):
                return json_response(await call(**body.parse(data)))
            return await run_in_threadpool(lambda: json_response(call(**body.parse(data))))

        if isinstance(call, Gatherer):  # the same endpoint, spared FastAPI's parameter handling
            app.router.add_route(path, endpoint, ["POST"], include_in_schema=False)
        app.post(path, name=summary, openapi_extra=described(body, **details))(endpoint)

    one, many = bodies.OneQuery, bodies.ManyQueries
    post("/api/solve", "Propose a solution", one, Gatherer(service.solve, threads), answer="Proposal")
    post(
        "/api/retrieve",
        "Find the most similar cases",
        one,
        Gatherer(service.retrieve, threads),
        answer="Retrieval",
    )
    post("/api/questions", "Choose the next questions", bodies.Consultation, service.questions, answer="Turn")
    post(
        "/api/contrast", "Find what would change the answer", bodies.WhyNot, service.contrast, answer="WhyNot"
    )
    post("/api/solve/batch", "Solve many problems", many, partial(service.batch, True), answer="Proposals")
    post(
        "/api/retrieve/batch",
        "Retrieve for many problems",
        many,
        partial(service.batch, False),
        answer="Retrievals",
    )
    post(
        "/api/evaluate",
        "Evaluate, or compare strategies",
        bodies.Evaluation,
        service.evaluate,
        refusals=[429],
    )
    post("/api/maintain", "Preview maintenance", bodies.Maintenance, service.preview, refusals=[429])


def _add_changes(app: FastAPI, service: Service) -> None:
    """The calls that change the case base. Each may be retried under an Idempotency-Key."""
    retries, threads = Retries(), ThreadPoolExecutor(_CHANGE_THREADS, "cbr-change")
    describe = partial(described, changes=True)

    async def change(
        request: Request,
        body: type[Body],
        call: Callable[..., Json],
        status_of: Callable[[Json], int] = lambda _: 200,
    ) -> Response:
        data = await _body_alone(request)

        def run() -> Response:
            result = call(**body.parse(data))
            return json_response(result, status_of(result))

        return await asyncio.get_running_loop().run_in_executor(threads, retries.once, request, data, run)

    def post(path: str, summary: str, body: type[Body], call: Callable[..., Json], **details: Any) -> None:
        @app.post(path, name=summary, openapi_extra=describe(body, **details))
        async def endpoint(request: Request) -> Response:
            return await change(request, body, call)

    post(
        "/api/revise",
        "Accept, correct or reject an answer",
        bodies.Verdict,
        service.revise,
        answer="Revised",
        refusals=[409],
    )
    post(
        "/api/undo",
        "Take back the latest retain",
        bodies.Undoing,
        service.undo,
        answer="Retention",
        refusals=[409],
    )
    post(
        "/api/restore",
        "Restore cases, a batch, or the latest batch",
        bodies.Restoration,
        service.restore,
        answer="Restored",
        refusals=[404],
    )
    post(
        "/api/maintain/apply",
        "Apply a preview",
        bodies.ChosenPlan,
        service.apply,
        answer="Removed",
        refusals=[409],
    )
    outcomes = {201: "The case was retained", 200: "The retention policy let the case go"}

    queue = RetainQueue(service.retain_all, threads)

    @app.post("/api/cases", openapi_extra=describe(bodies.NewValues, answer="Retained", statuses=outcomes))
    async def retain_a_case(request: Request) -> Response:
        if HEADER in request.headers:
            return await change(request, bodies.NewValues, service.retain, _status_of_a_retain)
        result = await queue(bodies.NewValues.parse(await _body_alone(request)))
        return json_response(result, _status_of_a_retain(result))

    # The same endpoint, ahead of the others and spared FastAPI's parameter handling.
    app.router.routes.insert(0, Route("/api/cases", retain_a_case, methods=["POST"], include_in_schema=False))

    @app.patch("/api/cases/{id}", openapi_extra=describe(bodies.Values, answer="Record", refusals=[404]))
    async def edit_a_case(id: CaseId, request: Request) -> Response:
        return await change(request, bodies.Values, partial(service.edit, id))

    @app.delete("/api/cases/{id}", openapi_extra=describe(Body, answer="Removed", refusals=[404]))
    async def retire_a_case(id: CaseId, request: Request) -> Response:
        return await change(request, Body, partial(service.remove, id))

    @app.post("/api/cases/{id}/restore", openapi_extra=describe(Body, answer="Restored", refusals=[404]))
    async def restore_a_case(id: CaseId, request: Request) -> Response:
        return await change(request, Body, partial(service.restore, [id]))

    @app.delete("/api/rejections/{id}", openapi_extra=describe(Body, answer="Erased", refusals=[404]))
    async def erase_a_rejection(id: CaseId, request: Request) -> Response:
        return await change(request, Body, partial(service.erase_rejection, id))


async def _body_alone(request: Request) -> bytes:
    # Ignoring a query string would have /api/restore?batch=3 restore the latest batch.
    for name in request.query_params:
        raise InputError(f"this call takes nothing in the query string, got {shown(name)}", name)
    return await read_bytes(request)


def _status_of_a_retain(result: Json) -> int:
    return 201 if result["id"] else 200


def _add_reads(app: FastAPI, service: Service) -> None:
    """The calls that take no body and change nothing."""

    # Any of these gives 422 when the model file has a mistake.
    @app.get("/api/cases", openapi_extra=described(refusals=[422]))
    def list_cases(
        where: Annotated[list[str] | None, Query(max_length=MAX_CONDITIONS)] = None,
        sort: str | None = None,
        limit: _Limit = 20,
        offset: _Offset = 0,
        retired: bool = False,
    ) -> Response:
        return json_response(
            page(service.cases, where, sort=sort, limit=limit, offset=offset, retired=retired).to_json()
        )

    @app.get("/api/cases/{id}", openapi_extra=described(answer="Record", refusals=[404, 422]))
    def read_a_case(id: CaseId) -> Response:
        return json_response(profile(service.reasoner, id).to_json())

    @app.get("/api/keys/{key:path}", openapi_extra=described(answer="Record", refusals=[404, 422]))
    def read_a_case_by_its_key(key: str) -> Response:
        return json_response(profile(service.reasoner, service.cases.by_key(key).id).to_json())

    @app.get("/api/rejections", openapi_extra=described(refusals=[422]))
    def list_rejections(limit: _Limit = 20, offset: _Offset = 0) -> Response:
        return json_response(service.rejections(limit, offset))

    @app.get("/api/model", openapi_extra=described(refusals=[422]))
    def read_the_model() -> Response:
        return json_response(service.model())

    @app.get("/api/stats", openapi_extra=described(refusals=[422]))
    def read_the_stats() -> Response:
        return json_response(stats(service.reasoner))

    @app.get("/api/check", openapi_extra=described(refusals=[422, 429]))
    def check_the_case_base() -> Response:
        with service.long_work():
            return json_response({"findings": [finding.to_json() for finding in check(service.cases)]})


def _add_description(app: FastAPI, service: Service, access: Access) -> None:
    def openapi(prefix: str = access.prefix) -> Json:
        return document(app, service.cases.schema, access, prefix)

    @app.get("/openapi.json", include_in_schema=False)
    def describe_the_api(request: Request) -> Response:
        return json_response(openapi(request.scope.get("root_path", "")))

    app.openapi = openapi  # type: ignore[method-assign]
