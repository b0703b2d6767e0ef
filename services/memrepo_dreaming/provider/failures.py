"""Says what a client's exception means. The exception may quote the prompt or the key, so none of its text is kept."""

import re
from typing import Literal, NamedTuple

from pydantic_ai import exceptions as ai

REFUSED = "The model refused to answer."
TOO_LONG = "The prompt was too long for the model."

_POLICY_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
# pydantic-ai knows the hosted providers' words for an overflow. These are llama.cpp's and Ollama's.
_OVERFLOW = re.compile(r"exceed.{0,30}context[ _](?:size|length|window|limit)", re.IGNORECASE)
_HOPELESS = {
    ai.ModelQuotaExceededError: "The model's quota is used up",
    ai.ModelAuthenticationError: "The model's provider did not accept the key",
    ai.ModelNotFoundError: "The model's provider does not know that model or address",
}


class CallFailure(NamedTuple):
    """A `rejected` request may succeed in another output mode, and one that found the model `busy` or `down`, later."""

    kind: Literal["busy", "down", "rejected", "cap_name", "overflow", "refusal", "hopeless"]
    sentence: str
    status: int | None = None
    retry_after: float | None = None


def failure_of(error: Exception) -> CallFailure:
    if isinstance(error, ai.ContentFilterError):
        return CallFailure("refusal", REFUSED)
    if not isinstance(error, ai.ModelAPIError):
        return CallFailure("rejected", f"The model's client failed ({type(error).__name__}).")
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else None
    end = f" (HTTP {status})." if status else "."
    said = str(error.body) if status in (400, 422, 500) else ""
    if isinstance(error, ai.ModelContextWindowExceededError) or status == 413 or _OVERFLOW.search(said):
        return CallFailure("overflow", TOO_LONG, status)
    if error.provider_error_code in _POLICY_CODES:
        return CallFailure("refusal", REFUSED, status)
    if sentence := next((sentence for kind, sentence in _HOPELESS.items() if isinstance(error, kind)), None):
        return CallFailure("hopeless", sentence + end, status)
    if isinstance(error, ai.ModelRateLimitError | ai.ModelUnavailableError):
        return CallFailure("busy", f"The model stayed rate limited or overloaded{end}", status, error.retry_after)
    if isinstance(error, ai.ModelConnectionError) and not status:
        return CallFailure("down", "The model could not be reached.")
    if isinstance(error, ai.ModelServerError | ai.ModelEmptyResponseError) or status in (408, 409):
        return CallFailure("down", f"The model's endpoint kept failing{end}", status, error.retry_after)
    if not status:
        return CallFailure("rejected", "The model's endpoint sent a response that cannot be read.")
    kind: Literal["cap_name", "rejected"] = "cap_name" if "max_completion_tokens" in said else "rejected"
    return CallFailure(kind, f"The model's endpoint rejected the request{end}", status)
