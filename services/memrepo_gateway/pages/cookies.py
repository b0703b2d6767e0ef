"""The cookie that holds a viewer token."""

from fastapi import Request, Response

from memrepo_gateway.settings import GatewaySettings

_SECURE, _PLAIN = "__Secure-memrepo", "memrepo"


def token_in(request: Request) -> str | None:
    return request.cookies.get(_SECURE) or (None if _is_https(request) else request.cookies.get(_PLAIN))


def keep(response: Response, request: Request, path: str, token: str, seconds: int) -> None:
    """With no seconds, it takes the cookie away."""
    settings: GatewaySettings = request.app.state.settings
    shared = f"{token}; Path={path}; Max-Age={seconds}; HttpOnly"
    # Another site's frame gets only a secure cookie. Most browsers take one from http://127.0.0.1 too, and not all.
    if settings.origins or _is_https(request):
        reach = "SameSite=None; Partitioned" if settings.origins else "SameSite=Lax"
        response.headers.append("Set-Cookie", f"{_SECURE}={shared}; Secure; {reach}")
    if not _is_https(request):
        response.headers.append("Set-Cookie", f"{_PLAIN}={shared}; SameSite=Lax")


def _is_https(request: Request) -> bool:
    """The forwarded header needs no trust: whoever lies in it only loses their own cookie."""
    settings: GatewaySettings = request.app.state.settings
    told = settings.public_url or request.headers.get("x-forwarded-proto") or request.scope["scheme"]
    return told.startswith("https")
