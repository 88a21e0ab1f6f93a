"""What the routes of one gateway share."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from taskloom.service.comparison_results import store_results
from taskloom.service.lanes import Lanes
from taskloom.service.loaded import Loaded
from taskloom.service.metrics import Metrics
from taskloom.store.store import Store
from taskloom.store.sweeper import Sweeper


class Gateway:
    def __init__(self, store: Store, is_closing: Callable[[], bool]) -> None:
        self.store = store
        self.settings = store.settings
        self.is_closing = is_closing
        self.lanes = Lanes(store.settings)
        self.loaded = Loaded(store)
        self.metrics = Metrics(store)
        self.sweeper = Sweeper(store, lambda: store_results(store))


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _this_gateway(request: Request) -> Gateway:
    # FastAPI would hand a plain function to a thread.
    return gateway_of(request)


ThisGateway = Annotated[Gateway, Depends(_this_gateway)]
