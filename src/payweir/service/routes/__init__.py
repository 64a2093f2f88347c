"""Every route."""

from litestar.handlers import HTTPRouteHandler

from payweir.service.routes import operations, payments

ROUTES: list[HTTPRouteHandler] = [*payments.ROUTES, *operations.ROUTES]
