"""Reads and sets the pages' cookies, such as the one that holds a viewer token."""

from fastapi import Request, Response

from memrepo_gateway.settings import GatewaySettings

_TOKEN, _SECURE = "memrepo", "__Secure-"


def token_in(request: Request) -> str | None:
    return read(request, _TOKEN)


def set_token(response: Response, request: Request, path: str, token: str, seconds: int) -> None:
    write(response, request, _TOKEN, path, token, seconds)


def read(request: Request, name: str) -> str | None:
    return request.cookies.get(_SECURE + name) or (None if _is_https(request) else request.cookies.get(name))


def write(response: Response, request: Request, name: str, path: str, value: str, seconds: int) -> None:
    """Set a cookie for the pages under `path`. With `seconds=0`, delete it."""
    settings: GatewaySettings = request.app.state.settings
    shared = f"{value}; Path={path}; Max-Age={seconds}; HttpOnly"
    # A frame on another site gets only a secure cookie. Most browsers accept one from http://127.0.0.1, but not all, so
    # over plain HTTP both kinds are set.
    if settings.origins or _is_https(request):
        same_site = "SameSite=None; Partitioned" if settings.origins else "SameSite=Lax"
        response.headers.append("Set-Cookie", f"{_SECURE}{name}={shared}; Secure; {same_site}")
    if not _is_https(request):
        response.headers.append("Set-Cookie", f"{name}={shared}; SameSite=Lax")


def _is_https(request: Request) -> bool:
    """Return True if the browser uses HTTPS. X-Forwarded-Proto is safe to trust: a lie only costs the liar's cookie."""
    settings: GatewaySettings = request.app.state.settings
    origin = settings.public_url or request.headers.get("x-forwarded-proto") or request.scope["scheme"]
    return origin.startswith("https")
