"""One route for each operation of the curator interface."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from oxagen_curator.context import Context
from oxagen_curator.server.roles import least_role, permits
from oxagen_curator.service import LocalCurator
from oxagen_curator.tokens import authenticate
from oxagen_steering.errors import BadInput, Forbidden, OxagenError, Unauthenticated
from oxagen_steering.operations import NAMES, PREFIX, STATUS_OF_ERROR, Failure, Operation, operation

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(server: Context) -> FastAPI:
    """`server` lends its database, home folder and clock. Workspace and person come from each request's token."""
    app = FastAPI(title="Oxagen", version="1", docs_url=None, redoc_url=None)
    app.add_exception_handler(OxagenError, lambda _request, error: failure_reply(error))
    app.add_exception_handler(RequestValidationError, _malformed)
    failures: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in STATUS_OF_ERROR.values()}
    for called in map(operation, NAMES):
        described = f"{called.summary}\n\nLeast role: {least_role(called.name)}.".strip()
        app.post(
            f"{PREFIX}/{called.name}",
            name=called.name,
            description=described,
            response_model=called.reply,
            responses=failures,
        )(_endpoint(server, called))
    return app


def _endpoint(server: Context, called: Operation) -> Callable[..., Response]:
    def admit(credentials: Credentials) -> LocalCurator:
        if credentials is None:
            raise Unauthenticated("This needs a token.", "Send it as `Authorization: Bearer TOKEN`.")
        token = authenticate(server.database, credentials.credentials)
        if not permits(token.role, called.name):
            raise Forbidden(f"That takes a {least_role(called.name)} token, and this is a {token.role} token.")
        return LocalCurator(replace(server, workspace_id=token.workspace_id, person=token.person, role=token.role))

    def answer(arguments: Any, curator: Annotated[LocalCurator, Depends(admit)]) -> Response:
        result = getattr(curator, called.name)(**dict(arguments))
        return Response(called.reply(result=result).model_dump_json(), media_type="application/json")

    answer.__annotations__["arguments"] = called.arguments
    return answer


def failure_reply(error: Exception) -> Response:
    assert isinstance(error, OxagenError)
    kind = next(kind for kind in STATUS_OF_ERROR if isinstance(error, kind))
    failure = Failure(error=kind.__name__, cause=error.cause, next_step=error.next_step)
    return Response(failure.model_dump_json(), STATUS_OF_ERROR[kind], media_type="application/json")


def _malformed(_request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return failure_reply(BadInput(f"The request is malformed at {where}: {first['msg']}.", "See /openapi.json."))
