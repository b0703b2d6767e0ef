"""The dreaming service's settings. No error quotes those of the named models, since any part may be a key."""

from typing import Annotated, Literal, TypeVar

from pydantic import (
    BaseModel,
    Field,
    PositiveInt,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from memrepo_contracts.activity import MAX_COUNTED
from memrepo_runtime.settings import RuntimeSettings

T = TypeVar("T")

BaseUrl = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]
Seconds = Annotated[float, Field(gt=0)]
ContextTokens = Annotated[int, Field(ge=2_000)]
AnswerTokens = Annotated[int, Field(ge=100)]
Reasoning = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
OutputMode = Literal["auto", "tool", "native", "prompted"]

_CONTEXT_TOKENS, _ANSWER_TOKENS = 100_000, 16_000


class NamedModelSettings(BaseModel, extra="forbid"):
    """Each field but `env` is as the `dream_` setting of its name. Only a dream's budgets default to those settings."""

    model: str
    base_url: BaseUrl | None = None
    max_tokens: PositiveInt | None = None
    max_seconds: Seconds | None = None
    context_tokens: ContextTokens = _CONTEXT_TOKENS
    answer_tokens: AnswerTokens = _ANSWER_TOKENS
    reasoning: Reasoning | None = None
    output_mode: OutputMode = "auto"
    env: dict[str, str] = Field({}, repr=False)  # the provider's own variables, such as a region


_MODELS = TypeAdapter(dict[Annotated[str, StringConstraints(pattern="^[A-Za-z0-9._-]{1,64}$")], NamedModelSettings])
_KEYS = TypeAdapter(dict[str, SecretStr])


class DreamingSettings(RuntimeSettings):
    dream_stale_days: float = Field(90, ge=0, le=MAX_COUNTED)
    dream_stale_sessions: int = Field(20, ge=0, le=MAX_COUNTED)
    max_dreams_at_once: PositiveInt = 4
    max_waiting_dreams: PositiveInt = 256
    # A worker that is silent for this long counts as dead.
    dream_lease_seconds: float = Field(10, ge=1)

    dream_model: str | None = None
    dream_base_url: BaseUrl | None = None
    dream_api_key: SecretStr | None = None
    dream_max_tokens: PositiveInt = 400_000
    dream_max_seconds: Seconds = 900
    # All the tokens of one call, and the answer's share of them, which is at most a quarter.
    dream_context_tokens: ContextTokens = _CONTEXT_TOKENS
    dream_answer_tokens: AnswerTokens = _ANSWER_TOKENS
    # How hard the model thinks. If it is not set, the model decides.
    dream_reasoning: Reasoning | None = None
    # How the model is made to answer in JSON. `auto` starts with the way that suits the model, and falls back.
    dream_output_mode: OutputMode = "auto"

    # JSON objects, by the name that an organization chooses a model with.
    dream_models: str = Field("", repr=False)
    dream_model_keys: SecretStr = SecretStr("")

    @property
    def named_models(self) -> dict[str, NamedModelSettings]:
        return _parsed(_MODELS, self.dream_models)

    @property
    def model_names(self) -> list[str | None]:
        """The name of every model. None stands for the default one."""
        return [None, *self.named_models] if self.dream_model else [*self.named_models]

    def of_model(self, name: str) -> "DreamingSettings":
        """Return the settings with a named model in place of the default one, whose endpoint and key they lack."""
        own, keys = self.named_models[name], _parsed(_KEYS, self.dream_model_keys.get_secret_value())
        fields = {f"dream_{field}": value for field, value in own if field != "env"}
        fields["dream_max_tokens"] = own.max_tokens or self.dream_max_tokens
        fields["dream_max_seconds"] = own.max_seconds or self.dream_max_seconds
        # With no key at all, a cloud's client would send this machine's own identity to the endpoint.
        fields["dream_api_key"] = keys.get(name) or (SecretStr("none") if own.base_url and not own.env else None)
        return self.model_copy(update=fields)

    @field_validator("dream_models")
    @classmethod
    def _are_models(cls, value: str) -> str:
        try:
            _parsed(_MODELS, value)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(str(part)[:24] for part in fault["loc"][:2]) or "it"
            example = '{"eu": {"model": "openai:…", "base_url": "https://…"}}'
            raise ValueError(f"{where}: {fault['msg']}; write it like {example}, without keys") from None
        return value

    @field_validator("dream_model_keys")
    @classmethod
    def _are_keys(cls, value: SecretStr) -> SecretStr:
        try:
            _parsed(_KEYS, value.get_secret_value())
        except ValidationError:
            raise ValueError('must be JSON with the key of each named model, like {"eu": "…"}') from None
        return value


def _parsed(adapter: TypeAdapter[T], text: str) -> T:
    return adapter.validate_json(text.strip() or "{}")
