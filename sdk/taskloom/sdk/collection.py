"""What every kind of resource can do: be listed, fetched and deleted."""

import math
from collections.abc import Iterator
from typing import ClassVar, Self

from pydantic import PrivateAttr, TypeAdapter, ValidationError

from taskloom.sdk.connection import Connection
from taskloom.spec.errors import InputError
from taskloom.spec.resources import DatasetResource, Id, Page, Resource, WorkerResource

PAGE_SIZE = 100
IDS = TypeAdapter(Id)


class Handle(Resource):
    """A resource as it was last fetched, and the calls that act on it."""

    route: ClassVar[str]
    _connection: Connection = PrivateAttr()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    __str__ = __repr__

    def refresh(self) -> Self:
        return self._update("GET")

    def delete(self) -> None:
        """Raises `ConflictError` while it is in use."""
        self._connection.send("DELETE", self._path)

    @property
    def _path(self) -> str:
        return f"{self.route}/{self.id}"

    def _update(self, method: str, action: str = "", deadline: float = math.inf) -> Self:
        path = self._path + action
        latest = self._connection.read(type(self), method, path, repeatable=True, deadline=deadline)
        vars(self).update(vars(latest))
        return self


class Dataset(Handle, DatasetResource):
    route = "/datasets"


class Worker(Handle, WorkerResource):
    route = "/workers"


class Collection[Kind: Handle]:
    """All resources of one kind. Iterating gives the newest first, a page at a time."""

    def __init__(self, connection: Connection, kind: type[Kind]) -> None:
        self._connection = connection
        self._kind = kind

    def __iter__(self) -> Iterator[Kind]:
        return self._matching()

    def _matching(self, **filters: str) -> Iterator[Kind]:
        params = filters | {"limit": PAGE_SIZE}
        page_type = Page[self._kind]  # type: ignore[name-defined]
        while True:
            page = self._connection.read(page_type, "GET", self._kind.route, params=params)
            yield from map(self._bind, page.items)
            if page.next is None:
                return
            params["after"] = page.next

    def get(self, id: str | None) -> Kind:
        return self._bind(self._connection.read(self._kind, "GET", self._path(id)))

    def delete(self, id: str) -> None:
        self._connection.send("DELETE", self._path(id))

    def create(self, **request: object) -> Kind:
        """POST to the collection. `Client.upload`, `submit` and `compare` build the request."""
        return self._bind(self._connection.read(self._kind, "POST", self._kind.route, **request))

    def _bind(self, handle: Kind) -> Kind:
        handle._connection = self._connection
        return handle

    def _path(self, id: str | None) -> str:
        try:
            return f"{self._kind.route}/{IDS.validate_python(id)}"
        except ValidationError:
            raise InputError(f"{id!r} is not an id", self._kind.__name__.lower()) from None
