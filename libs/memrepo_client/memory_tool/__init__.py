"""Anthropic's memory tool, `memory_20250818`, backed by a drive. Start at `_tools.py`.

It needs the `anthropic` extra.
"""

try:
    from memrepo_client.memory_tool._tools import AsyncMemoryTool, MemoryTool
except ModuleNotFoundError as error:
    if error.name != "anthropic":
        raise
    raise ModuleNotFoundError("The memory tool needs the anthropic package: pip install anthropic") from error

__all__ = ["AsyncMemoryTool", "MemoryTool"]
