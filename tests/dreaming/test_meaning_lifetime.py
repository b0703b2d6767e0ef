from datetime import date

import pytest

from memrepo_dreaming.meaning.lifetime import is_preference, why_over

ADDED = date(2026, 2, 10)
LATER = date(2026, 6, 1)


@pytest.mark.parametrize(
    "text",
    [
        "Code freeze until 2026-03-01",
        "Out of office through 3 March 2026",
        "On vacation from March 2 to March 6",
        "The demo is on March 5",
        "The demo is on Thursday, March 5, 2026 at 3pm.",
        "The deadline is 5 March",
        "Deadline: 2026-03-01",
        "The report is due by March 5th",
        "The trial expires on 2026-03-01",
        "The office is closed until 3/4/2026",
        "Call with Kim on 5 March",
        "No deploys until 2026-03-01",
        "Test cluster is down until the end of March 2026",
        "Im Urlaub bis zum 3. März 2026",
        "Der Termin ist am 03.03.2026",
        "En congé jusqu'au 3 mars 2026",
        "De vacaciones hasta el 3 de marzo de 2026",
        "2026年3月3日まで休暇",
    ],
)
def test_an_entry_ends_with_its_date(text: str) -> None:
    assert why_over(text, ADDED, LATER)
    assert not why_over(text, ADDED, date(2026, 2, 20))
    assert not is_preference(text)


@pytest.mark.parametrize(
    "text",
    [
        "Migrated on 2026-01-05",
        "Decided on 2026-03-01 to drop the queue",
        "Has led billing since 2026-03-01",
        "The demo was on March 5",
        "Worked at Acme until 2026-03-01",
        "Last audit: 2026-03-01",
        "Migration on 2026-01-05",
        "Birthday is on March 5",
        "The offsite is on March 5 every year",
        "The fiscal year ends on March 31",
        "Code freeze until 2026-03-01; Kim owns releases",
        "Kim owns releases and is away until 2026-03-01",
        "Away until 2026-03-01, then works from Porto",
        "Invoices until 2026-03-01 are in the old system",
        "The API version is 2026-03-01",
        "Pin the image until v2026.03.01",
        "The freeze lasts until 2026-02-30",
        "Currently lives in Oslo",
        "Currently works at Acme",
        "Currently uses Postgres 15",
        "Currently working on a novel",
        "Currently waiting for a transplant",
        "Debugging the build needs Docker",
        "Waiting for CI wastes time",
        "Fixing tests first saves a rebase",
        "WIP limit: 3",
        "Lead at Acme until March 2019",
        "Kim taught at night school until 2026-03-01",
        "Working on CI infrastructure at Acme",
        "Refactoring the parser broke the importer",
        "Currently debugging login; the staging host is stg1",
        "Dev server is running on port 3001",
        "Prod is currently running Postgres 15",
        "The app runs as pid 1",
        "CI is down right now; Kim owns the runners",
        "The default due date is tomorrow",
        "Interview with USA Today",
        "The report runs through today",
        "Standup meeting on Monday",
        "The shop is closed Saturday until Monday",
        "Reads tomorrow's agenda in the evening",
        "Met Bob today",
        "Starts at Acme tomorrow",
        "Meeting with Bob tomorrow; he owns billing",
    ],
)
def test_a_record_or_a_lasting_fact_never_ends(text: str) -> None:
    assert why_over(text, ADDED, LATER) is None


@pytest.mark.parametrize(
    "text",
    [
        "Currently debugging the login redirect",
        "Currently working on the checkout refactor",
        "Working on PR #12",
        "I'm fixing the flaky upload test",
        "WIP",
        "WIP: split the parser",
        "Waiting for CI",
        "Waiting for review from Kim",
        "**Next step:** run the migration",
        "TODO today: update the changelog",
        "Left off at the retry logic",
        "Nächster Schritt: Tests anpassen",
        "Dev server is running on port 3001 right now (pid 4411)",
        "The worker is running in the background, pid 9120",
        "Staging is down at the moment",
        "CI is currently failing",
    ],
)
def test_the_state_of_a_task_ends_after_a_week(text: str) -> None:
    assert why_over(text, ADDED, date(2026, 2, 17)) == "It was the state of a task on 2026-02-10."
    assert not why_over(text, ADDED, date(2026, 2, 16))
    assert not why_over(text, None, LATER)
    assert not is_preference(text)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Meeting with Bob tomorrow at 3pm", date(2026, 2, 11)),
        ("Call with Kim this afternoon", ADDED),
        ("The demo is next Friday", date(2026, 2, 20)),
        ("Out of office until Friday", date(2026, 2, 13)),
        ("On vacation next week", date(2026, 2, 22)),
    ],
)
def test_a_relative_date_counts_from_when_the_entry_was_added(text: str, day: date) -> None:
    assert why_over(text, ADDED, LATER) == f"Its date, {day}, has passed."
    assert not why_over(text, ADDED, day)
    assert not why_over(text, None, LATER)
    assert not is_preference(text)


def test_a_date_has_a_day_of_grace() -> None:
    assert not why_over("Code freeze until 2026-03-01", None, date(2026, 3, 2))
    assert why_over("Code freeze until 2026-03-01", None, date(2026, 3, 3)) == "Its date, 2026-03-01, has passed."


def test_a_freeze_is_over_however_late_it_was_written_down() -> None:
    assert why_over("Code freeze until 2020-03-01", ADDED, LATER)


def test_a_date_without_a_year_is_the_next_after_the_entry_was_added() -> None:
    assert not why_over("Away until January 5", date(2026, 12, 20), date(2026, 12, 31))
    assert why_over("Away until January 5", date(2026, 12, 20), date(2027, 1, 8))
    assert not why_over("Away until January 5", None, date(2030, 1, 1))


@pytest.mark.parametrize(
    "text",
    [
        "Prefers bun over npm",
        "Always run ruff before committing",
        "Run ruff before committing",
        "We use uv here",
        "uv, not pip",
        "No emoji",
        "Don't touch the vendor folder",
        "Style: keep functions short",
        "Allergic to peanuts",
        "Doesn't eat pork",
        "Goes by Sam",
        "Wants short answers until 2026-03-01",
        "Bevorzugt kurze Antworten",
        "Ne jamais pousser sur main",
        "Prefiere respuestas cortas",
        "Предпочитает чай",
        "喜欢简短的回答",
        "短い回答が好き",
        "짧은 답변을 선호함",
        "用中文回答",
        "Duze mich",
        "Fasse dich kurz",
        "Tutoie-moi",
        "Háblame de tú",
        "Odpowiadaj po polsku",
        "Vastaa suomeksi",
        "Пишіть коротко",
        "Απάντα στα ελληνικά",
        "敬語で答えて",
        "반말로 해",
        "ตอบเป็นภาษาไทย",
    ],
)
def test_a_preference_is_known(text: str) -> None:
    assert is_preference(text)


@pytest.mark.parametrize(
    "text",
    [
        "The 2019 importer read CSV files",
        "The legacy cluster has 3 nodes",
        "The old portal used SOAP",
        "Test coverage is 80%",
        "Kim leads billing",
        "Der alte Cluster hat drei Knoten",
        "旧集群有三个节点",
        "Legacy importer",
        "The café is in Zürich",
        "Kim visits Zürich",
        "Старый кластер был в Риге",
        "旧サーバーは東京にあった",
    ],
)
def test_a_plain_fact_is_no_preference(text: str) -> None:
    assert not is_preference(text)
