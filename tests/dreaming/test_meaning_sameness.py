import pytest

from memrepo_dreaming.meaning.sameness import covers, gist, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Prefers bun over npm", "I prefer bun to npm."),
        ("Prefers bun over npm", "The user prefers `bun`  over **npm**!"),
        ("Prefers TypeScript", "prefers typescript"),
        ("Use uv instead of pip", "Please use uv rather than pip, thanks"),
        ("Never push to main", "Don’t push to main"),
        ("NEVER push to main", "Do not push to main."),
        ("Doesn't eat meat", "I do not eat meat"),
        ("I'm vegetarian", "The user is a vegetarian"),
        ("My timezone is CET", "The user's time zone is CET"),
        ("Always runs the tests", "We always run tests"),
        ("Has a dog", "I have a dog"),
        ('Prefers "tabs"', "Prefers _tabs_"),
        ("Prefers to use tabs", "Prefers tabs"),
        ("Ich bevorzuge kurze Antworten.", "Der Nutzer bevorzugt kurze Antworten"),
        ("Die Tests laufen nachts", "Tests laufen nachts."),
        ("Je préfère les réponses courtes !", "Préfère les réponses courtes"),
        ("Prefiero las respuestas cortas", "El usuario prefiere respuestas cortas"),
        ("Я предпочитаю чай", "предпочитает чай."),
        ("我喜欢用 uv。", "喜欢用uv"),
        ("Käytä aina sarkaimia.", "käytä aina  sarkaimia"),
        ("Wir deployen immer dienstags", "Wir deployen dienstags immer"),
        ("Ich trinke immer morgens Tee", "Ich trinke morgens immer Tee"),
        ("Nous déployons toujours le mardi", "Nous déployons le mardi toujours"),
        ("Ich trinke gern Tee", "Ich trinke gerne Tee"),
        ("Trinkt gern Tee", "Trinkt gerne Tee"),
    ],
)
def test_two_wordings_of_one_thing_have_one_gist(one: str, other: str) -> None:
    assert gist(one) == gist(other)
    assert covers(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Prefers bun over npm", "Prefers npm over bun"),
        ("Always sign commits", "Never sign commits"),
        ("Uses Redis", "Used Redis"),
        ("Kim works at Acme", "Kim worked at Acme"),
        ("May deploy on Fridays", "Must deploy on Fridays"),
        ("Writes C", "Writes C++"),
        ("Writes C#", "Writes C++"),
        ("Pass -f to the script", "Pass -F to the script"),
        ("Pass `-f`", "Pass `f`"),
        ("Mark private fields with '_p'", "Mark private fields with 'p_'"),
        ("Start tags with 'v'", "Start tags with 'V'"),
        ("Start tags with 'a'", "Start tags with 'the'"),
        ("Alert when load > 4", "Alert when load < 4"),
        ("The ratio is 1.5", "The ratio is 15"),
        ("The offset is -5", "The offset is 5"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("React with 👍", "React with 👎"),
        ("Call getUser", "Call GetUser"),
        ("The field is UserId", "The field is UserID"),
        ("Set DEBUG", "Set debug"),
        ("Edit `__init__`", "Edit `init`"),
        ("Ignore *.log", "Ignore .log"),
        ("Run git add .", "Run git add"),
        ("Query `orders`", "Query `order`"),
        ("Use https", "Use http"),
        ("Él está aquí", "Él esta aquí"),
        ("[x] Rotate the keys", "[ ] Rotate the keys"),
        ("~~Uses npm~~", "Uses npm"),
        ("Andreas leads billing", "Andrea leads billing"),
        ("The user table is large", "The table is large"),
        ("She prefers tea", "Prefers tea"),
        ("Has few tests", "Has a few tests"),
        ("No, use tabs", "No use tabs"),
        ("Uses bun?", "Uses bun"),
        ("Workers die at night", "Workers at night"),
        ("Copy from staging to prod", "Copy from prod to staging"),
        ("Mag Kaffee", "Mag keinen Kaffee"),
        ("我喜欢茶", "我不喜欢茶"),
        ("👍", "👎"),
        ("Wir deployen nicht immer dienstags", "Wir deployen immer nicht dienstags"),
        ("Wir testen immer und deployen", "Wir testen und deployen immer"),
        ("Ich trinke gern Tee", "Ich trinke ungern Tee"),
    ],
)
def test_a_difference_in_meaning_is_kept(one: str, other: str) -> None:
    assert gist(one) != gist(other)
    assert not covers(one, other)
    assert not covers(other, one)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("Uses uv, not pip, in this repo", "We use uv here"),
        ("Uses uv, not pip", "Never use pip"),
        ("Uses uv, not pip", "Use uv instead of pip"),
        ("Prefers tabs", "Always use tabs"),
        ("Prefers bun over npm", "Always use bun instead of npm"),
        ("Prefers bun over npm because it is faster", "I prefer bun"),
        ("Has moved from npm to bun", "We use bun"),
        ("Runs ruff before every commit", "Always run ruff before committing"),
        ("Run ruff before committing", "Before committing, run ruff"),
        ("Prefers short answers", "Keep answers short"),
        ("Uses uv and ruff", "In this project, we use ruff"),
        ("Dislikes emoji", "I don't like emoji"),
        ("Uses uv. Never commit secrets.", "Don't commit secrets"),
        ("Verwendet uv statt pip", "Wir nutzen hier uv"),
        ("Staging DB port: 5433", "The staging database is on port 5433"),
        ("The prod API listens on port 443", "The production API port is 443"),
        ("The user's cat is named Miso", "My cat is called Miso"),
        ("Cat's name: Miso", "My cat is called Miso"),
    ],
)
def test_a_lesson_that_adds_nothing_is_covered(known: str, new: str) -> None:
    assert covers(known, new)
    assert terms(known) & terms(new)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("Use tabs in Makefiles", "Use tabs"),
        ("Use tabs", "Use tabs in Makefiles"),
        ("Use tabs, except in YAML", "Use tabs"),
        ("Use tabs; but only at work", "Use tabs"),
        ("Sometimes uses tabs", "Always use tabs"),
        ("If it is Go, use tabs", "Use tabs"),
        ("For Go: use tabs", "Use tabs"),
        ("Uses uv, not pip", "Use pip"),
        ("Prefers bun", "Prefers bun over npm"),
        ("Uses uv", "Uses uv and ruff"),
        ("Uses uv", "Uses uv because pip is slow"),
        ("Kim prefers tabs", "I prefer tabs"),
        ("Uses Python 3.11", "Uses Python 3.12"),
        ("Add type hints to functions", "Add type hints to classes"),
        ("Run ruff before committing", "Run ruff after committing"),
        ("Does not always squash", "Never squash"),
        ("Uses Windows", "I love Windows"),
        ("Wants a Mac", "Uses a Mac"),
        ("Run a test", "Run all tests"),
        ("The API should validate input", "The API validates input"),
        ("No longer uses npm", "Uses npm"),
        ("Staging DB port: 5433", "The staging database is on port 5434"),
        ("Staging DB port: 5433", "The prod database is on port 5433"),
        ("Old staging DB port: 5433", "The staging database is on port 5433"),
        ("Staging DB port: 5433", "The staging database is not on port 5433"),
        ("Kim's cat is named Miso", "My cat is called Miso"),
        ("The user's cat is named Miso", "My dog is called Miso"),
    ],
)
def test_a_lesson_that_says_more_is_not_covered(known: str, new: str) -> None:
    assert not covers(known, new)
