"""The parameters of routes that give a page of something."""

from typing import Annotated

from litestar.params import QueryParameter

Offset = Annotated[int, QueryParameter(ge=0, le=10**9, description="How many to pass over.")]
Limit = Annotated[int, QueryParameter(ge=1, le=1000, description="How many to give.")]
