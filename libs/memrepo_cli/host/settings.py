"""Reads a service's settings, and reports each wrong one by the name of its variable."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings

Settings = TypeVar("Settings", bound=RuntimeSettings)


def settings_of(model: type[Settings], subject: str, overrides: Mapping[str, Any]) -> Settings:
    """Read `model` from the environment, with those `overrides` that are its fields.

    If a value is missing or wrong, raise `CannotStart` with a message that says `subject` cannot start.
    """
    try:
        return model(**{field: value for field, value in overrides.items() if field in model.model_fields})
    except ValidationError as error:
        faults = (
            f"MEMREPO_{str(fault['loc'][0]).upper()}"
            + (" is not set" if fault["type"] == "missing" else f": {fault['msg'].removeprefix('Value error, ')}")
            for fault in error.errors()
        )
        raise CannotStart(f"{'; '.join(faults)}. {subject} cannot start until that is fixed.") from None
