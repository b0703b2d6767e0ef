"""The little grammar of other languages that the rules know, as the English words that stand for it.

A table applies only to a text that is plainly in its language: "die" and "plus" are English words too.
"""

from memrepo_notes.stems import listed

Phrases = dict[str, list[tuple[list[str], list[str]]]]


def phrases(table: str) -> Phrases:
    """From rows `one | another way = what stands for them`, by first word and with the longest first."""
    found: Phrases = {}
    for row in table.replace("\n", ";").split(";"):
        ways, _, meant = row.partition("=")
        for way in filter(None, map(str.split, ways.split("|"))):
            found.setdefault(way[0], []).append((way, meant.split()))
    return {first: sorted(rows, key=lambda row: -len(row[0])) for first, rows in found.items()}


def rewritten(said: list[str], table: Phrases) -> list[str]:
    if table.keys().isdisjoint(said):
        return said
    result: list[str] = []
    resume = 0
    for at, word in enumerate(said):
        if at < resume:
            continue
        for way, meant in table.get(word, ()):
            if said[at : at + len(way)] == way:
                result += meant
                resume = at + len(way)
                break
        else:
            result.append(word)
    return result


_GERMAN = """
    der | die | das | den = the; ein | eine | einen = a; ich = i; wir = we; bitte = ; mein | meine | meinen = my
    der nutzer | der benutzer | die nutzerin | die benutzerin = i
    verwende | verwendet | verwenden | benutze | benutzt | benutzen | nutze | nutzt | nutzen = use
    bevorzuge | bevorzugt | bevorzugen = prefer; mag | mögen = like; wohne | wohnt | wohnen | lebe | lebt = live
    arbeite | arbeitet = work; bin | ist | sind = is; habe | hat | haben = have; und = and; aber = but; oder = or
    nicht | nie | niemals | kein | keine | keinen = not; nicht mehr = no longer; immer | stets = always; jetzt = now
    statt | anstatt | anstelle von = instead of; gegenüber = over; für = for; im = in; hier = here; weil = because
    von = from; zu = to; gewechselt | umgestiegen | umgestellt | migriert | umgezogen = switched; als = as
    zeitzone = timezone; gern | gerne = gern
"""
_FRENCH = """
    le | la | les | l' = the; un | une = a; je | j' | l' utilisateur | l' utilisatrice = i; nous = we
    s' il te plaît | s' il vous plaît = ; mon | ma | mes = my; ne | n' = ne; pas | jamais = not; toujours = always
    utilise | utilisons | utilisez | utiliser = use; préfère | préférons = prefer; aime | aimons = like
    habite | habitons = live; habite à | vis à | vit à = live in; travaille = work; suis | est | sont | sommes = is
    et = and; mais = but; au lieu de | au lieu d' | plutôt que | plutôt qu' | à la place de = instead of; à = to
    passé de | passée de | passés de | migré de | passé d' | migré d' = switched from; pour = for; dans = in
    a migré de | ai migré de | avons migré de = switched from; ici = here; désormais | maintenant = now
    parce que = because; comme = as; fuseau horaire = timezone
"""
_SPANISH = """
    el | la | los | las = the; un | una = a; yo | el usuario | la usuaria = i; nosotros = we; por favor = ; mi = my
    uso | usa | usamos | usar | utilizo | utiliza | utilizamos = use; prefiero | prefiere | preferimos = prefer
    me gusta | le gusta | me gustan | le gustan = like; vivo | vive | vivimos = live; trabajo en | trabaja en = work in
    soy | es = is; y = and; pero = but; no | nunca | jamás = not; ya no = no longer; siempre = always; ahora = now
    en vez de | en lugar de = instead of; a = to; para = for; en = in; aquí = here; porque = because; como = as
    cambió de | cambié de | cambiamos de | migró de | migramos de | pasó de | pasamos de = switched from
    ha cambiado de | he cambiado de | hemos cambiado de | ha migrado de | hemos migrado de = switched from
    ha pasado de | hemos pasado de | se mudó de | me mudé de = switched from; zona horaria = timezone
"""
_PORTUGUESE = """
    o | os | a | as = the; um | uma = a; eu | o usuário | o utilizador = i; por favor = ; meu | minha = my
    uso | usa | usamos = use; prefiro | prefere = prefer; gosto de | gosta de = like; moro | mora = live
    sou | é = is; não | nunca = not; sempre = always; em vez de | ao invés de = instead of; em = in; para = for
"""
_ITALIAN = """
    il | lo | la | gli | le | l' = the; un | una = a; io | l' utente = i; per favore = ; mio | mia = my
    uso | usa | usiamo = use; preferisco | preferisce = prefer; vivo a | vive a | abito a | abita a = live in
    sono | è = is; non | non mai = not; sempre = always; invece di = instead of; per = for; a = to
"""
_DUTCH = """
    de | het = the; een = a; ik | de gebruiker = i; wij = we; alsjeblieft = ; mijn = my; woon | woont = live
    gebruik | gebruikt | gebruiken = use; niet | nooit | geen = not; altijd = always; in plaats van = instead of
"""
_RUSSIAN = """
    я | пользователь = i; мы = we; пожалуйста = ; мой | моя | моё | мои | мою = my; живу | живёт | живет = live
    использую | использует | используем | используй = use; предпочитаю | предпочитает = prefer; люблю | любит = like
    не | никогда не = not; больше не = no longer; всегда = always; вместо = instead of; в = in; для = for; и = and
"""
# With one of these, "always" may belong to a part of the sentence, or be a part of another adverb.
_BINDS_ALWAYS = listed("""
    , ; : ( - and or but not no because instead wenn dass ob als as fast noch wieder mehr nur schon for que qu' si quand
    presque casi cuando e o ou ma mas se che quando quase quasi en of maar dat bijna nog если что когда но или почти
""")
_VERBS = listed("use prefer like live work")
_TABLES = [phrases(table) for table in (_GERMAN, _FRENCH, _SPANISH, _PORTUGUESE, _ITALIAN, _DUTCH, _RUSSIAN)]
_VOCABULARIES = [frozenset(word for rows in table.values() for way, _ in rows for word in way) for table in _TABLES]
_ENGLISH = listed("""
    the is are and of to for with at on that this from by it use uses prefer prefers likes has i we always never not
""")
_ALSO_ENGLISH = listed("a as no in me per hat bin y o os io favor place van lieu")
_MARKERS = frozenset[str]().union(*_VOCABULARIES) - _ALSO_ENGLISH


def in_english(said: list[str]) -> list[str]:
    if _MARKERS.isdisjoint(said):
        return said
    distinct = set(said)
    known, table = max(zip((it & distinct for it in _VOCABULARIES), _TABLES, strict=True), key=lambda it: len(it[0]))
    # One short word may be anything, as in "locale: el".
    is_sure = said[0] in known or len(known - _ALSO_ENGLISH) > 1 or any(len(word) > 3 for word in known)
    if not is_sure or len(known) <= len(_ENGLISH & distinct):
        return said
    return _in_english_order(rewritten(said, table))


def _in_english_order(said: list[str]) -> list[str]:
    if "ne" in said and "not" in said:
        said = [word for word in said if word != "ne"]
    elif "ne" in said[:-2] and said[(at := said.index("ne")) + 2] == "plus":
        said = [*said[:at], "no", "longer", said[at + 1], *said[at + 3 :]]
    if said[-1:] == ["mehr"] and "not" in said:
        said = [*said[:-1], "anymore"]
    if said[-1:] == ["switched"] and "from" in said:
        at = said.index("from")
        return [*said[:at], "switched", *("to" if word in ("auf", "nach") else word for word in said[at:-1])]
    start = 1 if said[:1] in (["i"], ["we"]) else 0
    subject, rest = said[:start], said[start:]
    if subject and rest.count("always") == 1 and 2 < len(rest) <= 6 and _BINDS_ALWAYS.isdisjoint(rest):
        rest.remove("always")
        subject = [*subject, "always"]
    if len(rest) > 1 and rest[-1] in _VERBS and _VERBS.isdisjoint(rest[:-1]):
        rest = [rest[-1], *rest[:-1]]  # "dass ich npm bevorzuge", "immer Tabs verwenden"
    if rest and rest[0] in _VERBS:
        if rest[1:2] == ["here"]:
            rest = [rest[0], *rest[2:], "here"]
        for adverb in (["no", "longer"], ["not"], ["always"], ["now"]):
            size = len(adverb)
            if rest[1 : 1 + size] == adverb:
                return [*subject, *adverb, rest[0], *rest[1 + size :]]
            if rest[-size:] == adverb and "," not in rest:
                return [*subject, *adverb, *rest[:-size]]
    return [*subject, *rest]
