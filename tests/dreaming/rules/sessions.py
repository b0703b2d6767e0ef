"""Sessions in which only the user speaks."""

from datetime import date

from memrepo_dreaming.rules import Reading, Turn, read

DAY = date(2026, 3, 10)


def reading(*messages: str, has_project: bool = True) -> Reading:
    return read([Turn("user", message, DAY) for message in messages], has_project=has_project)


def learned(*messages: str, has_project: bool = True) -> list[str]:
    return [lesson.text for lesson in reading(*messages, has_project=has_project).lessons]
