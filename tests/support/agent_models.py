"""Scripted models that save one entry, for the manual's examples. Each imports its framework only when it is used."""

BUN = "Prefers bun over npm"
SAVE = ("memory_remember", {"text": BUN})


def pydantic_ai_model():
    from pydantic_ai import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    return FunctionModel(
        lambda messages, _: ModelResponse([TextPart("Noted.") if messages[1:] else ToolCallPart(*SAVE)])
    )


def openai_agents_model():
    from agents import set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)
    return ScriptedModel([[function_call(*SAVE, call_id="1")], [assistant_message("Noted.")]])
