"""Who may call what: keys, and the checks that keep other sites' pages out."""

import hashlib
import hmac
import ipaddress
from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from taskloom.service.lanes import INFERENCE_PATHS
from taskloom.store.settings import Settings

Role = Literal["anyone", "serve", "full"]
OPEN_PATHS = ("/", "/healthz", "/readyz", "/openapi.json", "/favicon.ico")
OPEN_FOLDER = "/assets/"


def authorize(request: Request, settings: Settings) -> Role:
    """The caller's role, if it may make this request."""
    _refuse_other_sites(request, settings)
    if settings.api_key is None:
        return "full"
    path = request.scope["path"]
    if path in OPEN_PATHS or path.startswith(OPEN_FOLDER):
        return "anyone"
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    given = key.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    is_full, is_serve = _matches(given, settings.api_key), _matches(given, settings.serve_key)
    if is_full:
        return "full"
    if not is_serve:
        message = "send a valid key as `Authorization: Bearer <key>`, or set TASKLOOM_API_KEY"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    if path not in INFERENCE_PATHS:
        raise HTTPException(403, "this key may only call /upsample, /predict and /suggest")
    return "serve"


def _matches(given: bytes, key: SecretStr | None) -> bool:
    if key is None:
        return False
    # Digests, so that the time taken does not give away even the key's length.
    digests = (hashlib.sha256(each).digest() for each in (given, key.get_secret_value().encode()))
    return hmac.compare_digest(*digests)


def _refuse_other_sites(request: Request, settings: Settings) -> None:
    headers = request.headers
    host = headers.get("host", "").lower()
    # A hostile name that resolves to loopback makes its page same-origin; only Host shows that.
    if settings.api_key is None and not _is_loopback(_hostname(f"//{host}")):
        raise HTTPException(403, "without a key, this server answers only to localhost")
    if (origin := headers.get("origin")) is not None:
        foreign = origin.lower() not in (f"http://{host}", f"https://{host}")
        foreign = foreign and _hostname(origin) not in settings.allowed_hosts
    else:
        # Browsers send no Origin for images and scripts. Following a link here is harmless.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        foreign = foreign and request.scope["path"] != "/"
    if foreign:
        raise HTTPException(403, "pages of another origin may not call this server")


def _hostname(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"
