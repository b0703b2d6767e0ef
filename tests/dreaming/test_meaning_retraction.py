import pytest

from memrepo_dreaming.meaning.retraction import is_meant
from memrepo_dreaming.meaning.sameness import terms


@pytest.mark.parametrize(
    ("about", "entry"),
    [
        ("I prefer npm", "Prefers npm"),
        ("I prefer npm", "Prefers npm over yarn"),
        ("that I prefer npm", "The user prefers npm because it is the default"),
        ("I said I use npm", "Always use npm"),
        ("I live in Lisbon", "Lives in Lisbon, near the river"),
        ("where I live", "Lives in Lisbon"),
        ("I'm vegetarian", "Is vegetarian"),
        ("I don't like olives", "Dislikes olives"),
        ("Kim leads billing", "Kim leads billing."),
        ("my old address", "Old address: 12 Elm Street"),
        ("my old address", "The user's home address is 12 Elm Street"),
        ("my old address", "Lives at 12 Elm Street"),
        ("my phone number", "Phone number is 555 0100"),
        ("my dog", "Has a dog named Rex"),
        ("what I said about tabs", "Prefers tabs over spaces"),
        ("what I said about tabs", "Use tabs in Makefiles"),
        ("everything about Kim", "Kim leads billing"),
        ("dass ich npm bevorzuge", "Bevorzugt npm"),
        ("meine alte Adresse", "Die Adresse ist Ulmenweg 12"),
        ("que je préfère npm", "Préfère npm"),
        ("lo que dije sobre tabs", "Prefiere tabs"),
        ("что я предпочитаю npm", "Предпочитает npm"),
        ("我喜欢咖啡", "用户喜欢咖啡。"),
        ("我的旧地址", "地址是榆树街12号"),
        ("コーヒーが好きなこと", "コーヒーが好きです"),
        ("내 주소", "주소는 느릅나무길 12"),
    ],
)
def test_the_entry_that_is_named_is_meant(about: str, entry: str) -> None:
    assert is_meant(about, entry)
    assert terms(about) & terms(entry)


@pytest.mark.parametrize(
    ("about", "entry"),
    [
        ("I prefer npm", "Prefers bun over npm"),
        ("I prefer npm", "The npm registry mirror is at npm.example.com"),
        ("I prefer npm", "Kim prefers npm"),
        ("I prefer npm", "Never use npm"),
        ("I prefer npm", "Prefers npm; Kim owns the registry"),
        ("I prefer npm", "Prefers npm and dark themes"),
        ("npm", "The npm registry mirror is at npm.example.com"),
        ("my old address", "The new address is 3 Oak Road"),
        ("my old address", "The server's IP address is 10.0.0.1"),
        ("my address", "Email address is sam@example.com"),
        ("my address", "Address review comments first"),
        ("my address", "Kim's address is 3 Oak Road"),
        ("what I said about tabs", "Keeps forty browser tabs open"),
        ("it", "Likes it hot"),
        ("everything", "Logs everything"),
        ("the code", "The code is in Go"),
        ("what I said about that", "Prefers that"),
        ("我喜欢咖啡", "不喜欢咖啡"),
        ("我喜欢咖啡", "咖啡机在三楼"),
        ("一切", "一切正常"),
    ],
)
def test_an_entry_that_only_holds_the_words_is_not_meant(about: str, entry: str) -> None:
    assert not is_meant(about, entry)
