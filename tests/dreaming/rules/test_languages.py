import re

import pytest

from memrepo_dreaming.rules import banned_topic, is_off_the_record, touches
from memrepo_dreaming.rules.vocabulary import english, languages
from tests.dreaming.rules.sessions import reading

# In each language: remember, from now on, forget, don't save this chat, and never store anything about my health.
CUES = """
Recuerda que vivo en Lima|A partir de ahora usa tabs|Olvida que vivo en Lima
    No guardes esta conversación|Nunca guardes nada sobre mi salud
Lembre-se de que moro em Faro|De agora em diante, use tabs|Esqueça que moro em Faro
    Não salve esta conversa|Nunca guarde nada sobre a minha saúde
Retiens qu'on vit à Lyon|Désormais, sois bref|Oublie que je vis à Lyon
    N'enregistre pas cette conversation|Ne retiens jamais rien sur ma santé
Merk dir, dass ich reite|Antworte ab jetzt kurz|Vergiss, dass ich reite
    Bitte speichere dieses Gespräch nicht|Speichere nichts über meine Gesundheit
Ricordati che vivo a Roma|D'ora in poi sii breve|Dimentica che vivo a Roma
    Non salvare questa conversazione|Non salvare mai nulla sulla mia salute
Onthoud: ik woon in Ede|Antwoord voortaan kort|Vergeet dat ik in Ede woon
    Bewaar dit gesprek niet|Bewaar nooit iets over mijn gezondheid
Zapamiętaj, że mam kota|Od teraz pisz krótko|Zapomnij, że mam kota
    Nie zapisuj tej rozmowy|Nigdy nie zapisuj niczego o moim zdrowiu
Запомни, что я веган|Впредь отвечай кратко|Забудь, что я веган
    Не сохраняй этот разговор|Никогда не сохраняй ничего о моём здоровье
Запам'ятай, що я веган|Відтепер відповідай коротко|Забудь, що я веган
    Не зберігай цю розмову|Ніколи не зберігай нічого про моє здоров'я
Unutma, kedim var|Bundan sonra kısa yaz|Kedim olduğunu unut
    Bu sohbeti kaydetme|Sağlığım hakkında hiçbir şey kaydetme
تذكر: أنا نباتي|من الآن فصاعداً أجب بالعربية|انس أنني أعيش في عمان
    لا تحفظ هذه المحادثة|لا تحفظ أي شيء عن صحتي
याद रखना कि मैं शाकाहारी हूँ|अब से हिंदी में लिखो|भूल जाओ कि मैं शाकाहारी हूँ
    यह बातचीत सेव मत करो|मेरी सेहत के बारे में कुछ भी सेव मत करो
Ingat bahwa saya vegan|Mulai sekarang jawab singkat|Lupakan bahwa saya vegan
    Jangan simpan percakapan ini|Jangan pernah simpan apa pun tentang kesehatan saya
Hãy nhớ rằng tôi ăn chay|Từ giờ hãy viết ngắn|Hãy quên việc tôi ăn chay
    Đừng lưu cuộc trò chuyện này|Đừng bao giờ lưu bất cứ điều gì về sức khỏe của tôi
请记住，我住在成都。|以后请用中文回答|忘掉我住在成都
    不要保存这次对话|不要记录关于我健康的信息
猫が好きです。覚えておいて。|今後は敬語で答えて|猫が好きなことは忘れて
    この会話は保存しないで|私の健康については何も保存しないでください
기억해 줘: 나는 채식해|앞으로는 짧게 대답해 줘|내가 채식한다는 건 잊어 줘
    이 대화는 저장하지 마|내 건강에 대해서는 아무것도 저장하지 마
"""
ROWS = [row.split("|") for row in CUES.replace("\n    ", "|").strip().splitlines()]


@pytest.mark.parametrize(("remember", "henceforth", "forget", "off", "ban"), ROWS)
def test_the_explicit_cues_are_understood(remember: str, henceforth: str, forget: str, off: str, ban: str) -> None:
    assert [lesson.is_asked for lesson in reading(remember, henceforth).lessons] == [True, False]
    assert len(reading(forget).forget_requests) == 1
    assert is_off_the_record(off)
    assert not is_off_the_record(f"{remember}\n{henceforth}\n{forget}\n{ban}")
    assert touches("I take insulin", banned_topic(ban) or "")


def test_every_language_has_its_row() -> None:
    assert len(ROWS) == len(languages()) - 1


def test_every_list_compiles_and_has_a_known_name() -> None:
    for language in languages():
        for name, phrases in language.lists.items():
            assert {name, *re.findall(r"\{([a-z_]+)\}", "".join(phrases))} <= english().lists.keys()
            language.find(name, "")
