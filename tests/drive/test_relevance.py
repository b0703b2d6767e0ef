"""The rule of recall, on real postings and on vectors whose cosines to the task each test chooses."""

import numpy as np
import pytest

from memrepo_drive.search import terms
from memrepo_drive.search.bm25 import Postings
from memrepo_drive.search.ranking import Meaning, Space
from memrepo_drive.search.relevance import convincing, relevant
from memrepo_drive.search.text_rows import TextRows
from memrepo_drive.search.vectors import Vectors

TASK = "deploy the billing service"
WEEKDAYS, BILLING = "Deploys only on weekdays", "The billing service needs a warm cache"


class ScriptedEncoder:
    size = 2

    def __init__(self, cosines):
        self.cosines = cosines

    def encode(self, text):
        cosine = self.cosines[text]
        return None if cosine is None else np.array([cosine, (1 - cosine**2) ** 0.5], np.float32)


def matched(cosines, task=TASK, *, hidden=(), headings=None, model=True, pieces=1):
    """Return what the rules judge by. A line whose cosine is None has no vector."""
    texts = list(cosines)
    rows = np.arange(len(texts), dtype=np.int32)
    numbered = TextRows()
    numbered.add(texts)
    numbered.finish()
    postings, vectors = Postings(), Vectors(numbered)
    postings.add([*texts, *((headings or {}).get(text, "") for text in texts)])
    vectors.ask_for(rows, texts)
    vectors.backlog.work(ScriptedEncoder(cosines), 60)
    vectors.collect()
    space = Space(vectors, rows) if model and vectors.has(rows).any() else None
    count = len(task.split())
    meaning = Meaning(np.array([1, 0], np.float32), count, count * pieces) if model else None
    asked, among = terms.of_query(task), np.array([text not in hidden for text in texts])
    return postings.match(asked, rows, rows + len(texts)), meaning, space, among, len(asked)


def scored(cosines, *arguments, limit=20, **options):
    """Return the recalled texts with their scores."""
    return {list(cosines)[line]: score for line, score in relevant(*matched(cosines, *arguments, **options), limit)}


def recalled(*arguments, **options):
    return list(scored(*arguments, **options))


def others(count, cosine=0.0):
    return {f"Fact {number}": cosine for number in range(count)}


@pytest.mark.parametrize("size", [0, 9, 5_000])
def test_a_near_entry_is_recalled_and_a_far_one_is_not_in_a_drive_of_any_size(size):
    assert recalled({"Near": 0.4} | others(size, 0.1)) == ["Near"]
    assert recalled({"Far": 0.15} | others(size, 0.1)) == []


def test_the_best_come_first_up_to_the_limit_with_scores_between_0_and_1():
    cosines = {"Third": 0.6, BILLING: 1.0, "Second": 0.7}
    found = scored(cosines)
    assert list(found) == [BILLING, "Second", "Third"]
    assert 1 > found[BILLING] > found["Second"] > found["Third"] > 0
    assert recalled(cosines, limit=2) == [BILLING, "Second"]


def test_a_weak_entry_comes_with_a_fair_one_but_not_with_a_strong_one():
    assert recalled({"Fair": 0.3, "Weak": 0.18}) == ["Fair", "Weak"]
    assert recalled({"Strong": 0.7, "Weak": 0.18}) == ["Strong"]


def test_a_large_drive_does_not_add_the_entries_that_are_near_by_chance():
    assert recalled({"Near": 0.36} | others(5_000, 0.16)) == ["Near"]


def test_more_is_demanded_among_many_entries():
    assert recalled({"Fair": 0.26} | others(3)) == ["Fair"]
    assert recalled({"Fair": 0.26} | others(1_000)) == []


def test_more_is_demanded_of_a_task_of_one_word():
    assert recalled({"Fair": 0.23}) == ["Fair"]
    assert recalled({"Fair": 0.23}, "continue") == []


def test_more_is_demanded_of_words_that_the_model_has_to_spell_out():
    assert recalled({"Fair": 0.35}, "xqjvkw plmzt", pieces=4) == []


def test_a_line_that_may_not_be_recalled_changes_nothing():
    assert recalled({BILLING: 0.9, "Weak": 0.18}, hidden=[BILLING]) == []
    assert recalled({BILLING: 0.9, "Fair": 0.26} | others(1_000), hidden=[BILLING, *others(1_000)]) == ["Fair"]
    assert recalled({BILLING: 0.9}, hidden=[BILLING]) == []


def test_one_shared_word_counts_only_where_the_meaning_agrees():
    assert recalled({WEEKDAYS: 0.15, "Other": 0.0}) == [WEEKDAYS]
    assert recalled({WEEKDAYS: 0.05, "Near": 0.25}) == ["Near"]


def test_a_word_of_the_heading_counts():
    assert recalled({"Warm the cache": 0.18}) == []
    assert recalled({"Warm the cache": 0.18}, headings={"Warm the cache": "Billing"}) == ["Warm the cache"]


@pytest.mark.parametrize("model", [False, True])
def test_words_alone_need_more_than_one_word(model):
    cosines = {WEEKDAYS: None, BILLING: None}
    assert recalled(cosines, model=model) == [BILLING]
    assert recalled(cosines, "deploy", model=model) == []
    assert recalled(cosines, "", model=model) == []


def test_words_that_most_entries_have_are_not_enough():
    assert recalled({f"{BILLING} {number}": None for number in range(30)}, model=False) == []


def test_an_entry_without_a_vector_is_recalled_by_its_words_beside_those_with_one():
    assert set(recalled({WEEKDAYS: None, BILLING: None, "Near": 0.4, "Far": 0.0})) == {BILLING, "Near"}


def test_text_without_spaces_is_recalled_by_its_words():
    assert recalled({"发布前先跑测试": None, "我喜欢喝茶": None}, "准备发布前的测试", model=False) == ["发布前先跑测试"]


def test_a_hit_convinces_by_its_words_and_by_its_meaning_only_if_no_line_has_them_all():
    cosines = {"Runs zookeeper": 0.05, "Runs etcd": 0.6, "Likes tea": 0.15}
    assert convincing(*matched(cosines, "zookeeper")).tolist() == [True, False, False]
    assert convincing(*matched(cosines, "consensus")).tolist() == [False, True, False]
