import pytest

from memrepo_dreaming.meaning.contradiction import announces_change, matters, replaces


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("Never squash commits", "Always squash commits"),
        ("Squash commits", "Don't squash commits"),
        ("Kim does not lead billing", "Kim leads billing"),
        ("Kim is not on call", "Kim is on call"),
        ("Hates coriander", "Loves coriander"),
        ("Avoid mocks", "Use mocks"),
        ("Don't use npm, use bun", "Uses npm"),
        ("Prefers bun over npm", "Uses npm"),
        ("Prefers bun over npm", "I prefer npm to bun"),
        ("Use bun instead of npm because it is faster", "Prefers npm"),
        ("We use uv, not pip", "Uses pip"),
        ("We use uv here, not pip", "Uses pip"),
        ("In this repo, use uv instead of pip", "Uses pip"),
        ("使用bun而不是npm", "使用npm"),
        ("npmではなくbunを使う", "npmを使う"),
        ("Use bun instead of npm in the billing repo", "Uses npm in the billing repo"),
        ("Use Helix as the editor", "Use Kate as the editor"),
        ("The default branch is main", "The default branch is master"),
        ("The default branch is `trunk`", "The default branch is main"),
        ("My timezone is UTC+1", "Timezone is Europe/Lisbon"),
        ("Timezone: CET", "Timezone: PST"),
        ("Favourite colour is green", "Favourite colour is blue"),
        ("Service 1 port is 81", "Service 1 port is 80"),
        ("Lives in Porto", "I live in Lisbon"),
        ("Start branch names with 'fix/'", "Start branch names with 'bug/'"),
        ("Use kebab-case for file names", "Use snake_case for file names"),
        ("Use 4 spaces for indentation", "Use 2 spaces for indentation"),
        ("Verwendet bun statt npm", "Verwendet npm"),
        ("Ich mag keinen Kaffee", "Mag Kaffee"),
        ("Utilise bun au lieu de npm", "J'utilise npm"),
        ("N'utilise pas npm", "Utilise npm"),
        ("Usa bun en lugar de npm", "Usa npm"),
    ],
)
def test_a_plain_contradiction_replaces_once_the_order_is_known(newer: str, older: str) -> None:
    assert replaces(newer, older)
    assert set(matters(newer)) & set(matters(older))
    assert not announces_change(newer, older)


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("Has moved from npm to bun", "Uses npm"),
        ("The user has moved from npm to bun.", "The user uses npm."),
        ("We switched to bun from npm", "Prefers npm"),
        ("The project has migrated from npm to bun", "Uses npm"),
        ("Switched from npm to bun on 2026-03-09", "Uses npm"),
        ("Replaced flake8 with ruff", "Uses flake8"),
        ("Uses bun now, not npm", "Uses npm"),
        ("No longer uses npm", "Uses npm"),
        ("Doesn't drink coffee anymore", "Drinks coffee"),
        ("Kim no longer leads billing", "Kim leads billing"),
        ("Moved from Lisbon to Porto", "Lives in Lisbon"),
        ("The default branch changed from master to main", "The default branch is master"),
        ("Ist von npm zu bun gewechselt", "Nutzt npm"),
        ("Nutzt npm nicht mehr", "Nutzt npm"),
        ("Est passé de npm à bun", "Utilise npm"),
        ("N'utilise plus npm", "Utilise npm"),
        ("Ha cambiado de npm a bun", "Usa npm"),
        ("Ya no usa npm", "Usa npm"),
        ("Has moved from npm to bun", "Uses npm as the package manager"),
        ("Migrated from Jenkins to GitHub Actions", "Uses Jenkins for CI"),
        ("Replaced flake8 with ruff", "We use flake8 for linting"),
        ("No longer uses Vim", "Uses Vim as my main editor"),
        ("Now uses bun, no longer npm", "Uses npm"),
        ("Uses bun and no longer npm", "Uses npm"),
        ("已从npm迁移到bun", "使用npm"),
        ("我们从 npm 切换到了 bun。", "用户使用 npm 作为包管理器"),
        ("不再使用npm", "使用npm"),
        ("npmからbunに移行した", "npmを使用"),
        ("npmからbunへ乗り換えました。", "npmを使っています"),
        ("npm에서 bun으로 전환했다", "npm을 사용함"),
    ],
)
def test_a_change_that_is_announced_needs_no_dates(newer: str, older: str) -> None:
    assert announces_change(newer, older)
    assert not announces_change(older, newer)
    assert set(matters(newer)) & set(matters(older))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Kim leads billing", "Kim runs the CI"),
        ("Uses Python", "Uses Go"),
        ("It is fast", "It is not fast"),
        ("Lives in Zürich", "Lives in Zurich"),
        ("The API limit is 100 requests", "The API limit is 5 MB"),
        ("Prefers music to work", "Prefers work"),
        ("Likes tea", "Likes coffee"),
        ("Use pytest for tests", "Use hypothesis for tests"),
        ("The importer is slow", "The importer is written in Go"),
        ("Kim is a reviewer", "Kim is a manager"),
        ("Service 1 port is 80", "Service 2 port is 81"),
        ("The default branch is main", "The default branch is protected"),
        ("The default branch is main", "The default branch is linear"),
        ("The main database is Postgres", "The main database is 40 GB"),
        ("The main database is Postgres", "The main database is PostgreSQL"),
        ("Preferred language is Python", "Preferred language is German"),
        ("Lives in Lisbon", "Lives in Portugal"),
        ("Lives in Lisbon", "Lives in a flat"),
        ("Tests live in Git", "Tests live in Jenkins"),
        ("Use Kim as a reviewer", "Use Sam as a reviewer"),
        ("Uses 64-bit builds", "Uses 32-bit builds"),
        ("Start commit messages with a verb", "Start commit messages with a capital"),
        ("Start the server with `--debug`", "Start the server with `make up`"),
        ("Start tags with 'v'", "End tags with '-rc'"),
        ("Uses bun instead of npm in the billing repo", "Uses npm"),
        ("Uses bun instead of npm in CI", "Uses npm on the laptop"),
        ("Moved from npm to bun in the billing repo", "Uses npm"),
        ("Kim has moved from npm to bun", "Uses npm"),
        ("Prefers bun over npm", "The project uses npm"),
        ("Prefers bun over npm", "Prefers npm over yarn"),
        ("Prefers to deploy to AWS", "Uses AWS"),
        ("Prefers links to docs", "Prefers docs"),
        ("Plans to move from npm to bun", "Uses npm"),
        ("Has not moved from npm to bun", "Uses npm"),
        ("Might switch from npm to bun", "Uses npm"),
        ("Does not prefer Java", "Uses Java"),
        ("Does not always squash", "Never squash"),
        ("Some tests are flaky", "Some tests are not flaky"),
        ("The build did not pass", "The build did pass"),
        ("The build is red on 2026-01-05", "The build is not red on 2026-01-05"),
        ("The API should validate input", "The API does not validate input"),
        ("Never use npm, except in CI", "Uses npm"),
        ("Uses npm; but only in CI", "Never use npm"),
        ("Never use npm", "Do not use npm"),
        ("Utilise plus de tests", "Utilise de tests"),
        ("Has moved from npm to bun", "Uses npm for the billing repo"),
        ("Has moved from npm to bun", "Uses npm in CI"),
        ("Has moved from npm to bun", "Uses npm for legacy builds"),
        ("Has moved from npm to bun", "Uses npm as the package manager in billing"),
        ("Has moved from npm to bun", "Uses npm as a fallback"),
        ("Has moved from npm to bun", "Kim uses npm as the package manager"),
        ("Migrated from Jenkins to Drone for deploys", "Uses Jenkins for CI"),
        ("Prefers bun over npm", "Uses npm for CI"),
        ("We use uv here, not pip", "Uses pip on the laptop"),
        ("Prefers uv over pip", "We use pip here"),
        ("Uses bun, no longer in beta", "Uses beta"),
        ("计划从npm迁移到bun", "使用npm"),
        ("从npm迁移到bun", "使用npm"),
        ("已从npm迁移到bun", "旧项目使用npm"),
        ("npmからbunに移行したい", "npmを使用"),
        ("npmからbunに移行していない", "npmを使用"),
        ("使用bun", "使用npm"),
    ],
)
def test_what_can_be_true_together_is_not_replaced(one: str, other: str) -> None:
    assert not replaces(one, other)
    assert not replaces(other, one)


@pytest.mark.parametrize(
    "older",
    [
        "Uses npm and Docker",
        "Uses npm; the registry is internal",
        "Uses npm because the CI image has no bun",
        "Uses npm (pinned to version 9)",
        "Uses npm, which Kim chose",
        "Uses npm, not yarn",
    ],
)
def test_an_entry_with_a_second_fact_stays(older: str) -> None:
    assert not replaces("Has moved from npm to bun", older)
    assert not replaces("No longer uses npm", older)


def test_of_two_announced_changes_neither_is_known_to_be_the_later() -> None:
    assert replaces("Switched from bun back to npm", "Switched from npm to bun")
    assert not announces_change("Switched from bun back to npm", "Switched from npm to bun")


@pytest.mark.parametrize("template", ["Service {} port is 80", "Always use tool{}", "Prefers tool{} over lib{}"])
def test_templated_entries_share_no_key(template: str) -> None:
    keys = [key for number in range(50) for key in matters(template.format(number, number))]
    assert len(keys) == len(set(keys))
