"""The HTTP application."""

from importlib.metadata import version

from litestar import Litestar, Response
from litestar.datastructures import State
from litestar.di import Provide
from litestar.openapi import OpenAPIConfig

from payweir.service.access import actor_of, guard
from payweir.service.bodies import LARGEST_BODY, JsonRequest, Request
from payweir.service.description import openapi_document
from payweir.service.problems import MEDIA_TYPE, Problem, refusal_of
from payweir.service.routes import ROUTES
from payweir.service.service import Service


def application(service: Service) -> Litestar:
    """A handler may take the parameters `service` and `actor`."""

    async def the_service() -> Service:
        return service

    def refuse(request: Request, error: Exception) -> Response[Problem]:
        problem, headers = refusal_of(error, request.scope.get("path_template"), service.metrics)
        return Response(problem, status_code=problem.status, headers=headers, media_type=MEDIA_TYPE)

    dependencies = {"service": Provide(the_service), "actor": Provide(actor_of)}
    # Litestar's own description comes with pages that load scripts from elsewhere, so a twin only gives it.
    config = OpenAPIConfig("payweir", version("payweir"), use_handler_docstrings=True)
    twin = Litestar(ROUTES, dependencies=dependencies, logging_config=None, openapi_config=config)
    return Litestar(
        ROUTES,
        request_class=JsonRequest,
        guards=[guard],
        dependencies=dependencies,
        exception_handlers={Exception: refuse},
        request_max_body_size=LARGEST_BODY,
        state=State({"service": service, "openapi": openapi_document(twin)}),
        logging_config=None,
        openapi_config=None,
    )
