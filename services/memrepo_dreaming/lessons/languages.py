"""The plain cues of languages other than English, as a table.

Each field is a list of patterns in the notation of `one_of`. A cue that cannot be cut without breaking the grammar of
what is left is under `remember_whole`.
"""

from typing import NamedTuple


class Language(NamedTuple):
    polite: str  # may open or close any request
    henceforth: str
    standing: str  # opens a rule or a preference, and is a part of it
    temporary: str
    unsaid: str  # a whole clause, or its beginning, that points at something else
    remember: str = ""
    remember_whole: str = ""
    remember_last: str = ""
    forget: str = ""
    forget_last: str = ""
    asks: str = ""  # marks a question that has no question mark
    private: str = ""


_THEN = "_?[:：,，]"

LANGUAGES = {
    "Spanish": Language(
        polite="por_favor y oye ah además también no(?=,) vale",
        remember=f"(?:recuerd[ae]n?|recordá|acuérdate|acuerdate|acordate|ten(?:ga)?_en_cuenta|no_(?:te_)?olvides?)"
        f"(?:(?:_de)?_que|(?:_esto)?{_THEN})",
        henceforth="(?:de|desde)_(?:ahora|aquí|hoy)_en_(?:adelante|más) a_partir_de_(?:ahora|hoy) desde_ahora",
        standing="(?:yo_)?prefiero (?:siempre|nunca)_(?:us[ae]s?|usamos|respondas|responde|escrib[ae]s?|hagas|haz) "
        "(?:usa|responde|escribe|contesta)_siempre (?:aquí_)?usamos",
        forget="(?:olvida|olvide|olvidá|olv[ií]date)(?:_de)?_(?:que|lo_que_(?:te_)?dije_(?:sobre|de)|lo_de|(?=mis?_))",
        temporary="por_ahora esta_vez s[oó]lo_(?:por_)?hoy de_momento",
        unsaid="eso esto hazlo",
        private="no_(?:recuerdes|guardes)_es[to]+",
    ),
    "Portuguese": Language(
        polite="por_favor e ah também não(?=,)",
        remember=f"(?:lembr[ae](?:-se|-te)?|não_(?:se_|te_)?esqueças?|tenha_em_mente)(?:(?:_de)?_que|(?:_disso)?{_THEN})",
        henceforth="(?:de_agora|daqui|de_hoje)_(?:em_diante|p(?:a)?ra_(?:a_)?frente) a_partir_de_(?:agora|hoje)",
        standing="(?:eu_)?prefiro (?:sempre|nunca)_(?:us[ae]|responda|escreva|faça) (?:use|responda|escreva)_sempre",
        forget="esque[cç][ae](?:-se)?(?:_de)?_(?:que|o_que_(?:eu_)?(?:te_)?(?:disse|falei)_sobre"
        "|(?=(?:o_)?meu_|(?:a_)?minha_))",
        temporary="por_enquanto por_agora des[ts]a_vez só_hoje",
        unsaid="isso isto faça_(?:isso|assim)",
    ),
    "French": Language(
        polite="s'il_(?:te|vous)_pla[iî]t stp svp et aussi non(?=,) au_fait merci",
        remember="(?:souviens[-_]toi|souvenez[-_]vous|rappelle[-_]toi|rappelez[-_]vous|retiens|retenez|n'oubliez?_pas"
        f"|gardez?_en_tête)(?:_bien)?(?:_que|_qu'|(?:_ceci)?{_THEN})",
        henceforth="désormais dorénavant [àa]_partir_d(?:e_maintenant|'aujourd'hui) [àa]_l'avenir",
        standing="je_préfère (?:utilisez?|réponds|répondez|écris|écrivez)(?:-moi)?_toujours "
        "n(?:'|e_)\\w+(?:ez|e|s)_jamais (?:ici_)?on_utilise nous_utilisons",
        forget="oubliez?_(?:que|qu'|ce_que_(?:j'ai|je_t'ai|je_vous_ai)_dit_(?:sur|à_propos_de)|(?=m(?:on|a|es)_))",
        temporary="pour_l'instant pour_le_moment cette_fois",
        unsaid="ça cela fais[-_](?:le|ça|comme_ça)",
        private="ne_(?:retiens|mémorise)_pas",
    ),
    "German": Language(
        polite="bitte und auch übrigens nein(?=,) danke",
        remember="(?:merke?_dir|merken_sie_sich|denke?_d(?:a)?ran|denken_sie_daran|vergiss_nicht|vergessen_sie_nicht)"
        f"(?:_bitte)?(?:_das|_folgendes)?{_THEN}(?!_?dass)",
        remember_whole="(?:merke?_dir|merken_sie_sich|(?:denke?|erinnere_dich)(?:_bitte)?_d(?:a)?ran|denken_sie_daran"
        "|vergiss(?:_bitte)?_nicht|vergessen_sie_nicht)(?:_bitte)?,?_dass",
        henceforth="ab_(?:jetzt|sofort|heute) von_(?:nun|jetzt)_an in_zukunft (?:zu)?künftig(?!e)",
        standing="ich_bevorzuge (?:verwende|benutze|nutze|antworte|schreibe?)(?:_bitte|_mir)?_(?:immer|nie|niemals) "
        "wir_(?:verwenden|benutzen|nutzen)",
        forget="(?:vergiss|vergessen_sie)(?:_bitte)?,?_(?:dass|was_ich_(?:dir_)?(?:über|zu)|(?=meine?n?_))",
        temporary="vorerst diesmal dieses_mal nur_heute erst_?mal",
        unsaid="das(?=$) mach_(?:das|es)",
        asks="^(?:wie|was|wer|warum|wird|werden)",
        private="merke?_dir_das_nicht",
    ),
    "Italian": Language(
        polite="per_favore per_piacere e inoltre",
        remember=f"(?:ricorda(?:ti|te)?|si_ricordi|tieni_(?:a_mente|presente)|non_dimenticare)(?:_che|{_THEN})",
        henceforth="d(?:'|a_)ora_in_(?:poi|avanti) da_(?:adesso|oggi)(?:_in_poi)?",
        standing="(?:io_)?preferisco (?:usa|rispondi|scrivi)_sempre non_\\w+re_mai (?:qui_)?usiamo",
        forget="(?:dimentica(?:ti|te)?|dimentichi|scorda(?:ti)?)_(?:che|(?:quello|ciò)_che_(?:ti_)?ho_detto_su\\w*|(?=(?:il|la)_mi[oa]_))",
        temporary="per_ora per_adesso questa_volta stavolta solo_oggi",
        unsaid="questo(?=$) fallo fai_così",
    ),
    "Dutch": Language(
        polite="alsjeblieft alstublieft graag en nee(?=,)",
        remember=f"(?:onthoud?t?|vergeet_niet|denk_eraan)(?:_dit)?{_THEN}(?!_?dat)",
        remember_whole="(?:onthoud?t?|vergeet_niet|denk_eraan)(?:_goed|_alsjeblieft|_even)?,?_dat",
        henceforth="vanaf_(?:nu|vandaag) voortaan van_nu_af_aan in_het_vervolg",
        standing="ik_geef_de_voorkeur ik_heb_liever (?:gebruik|antwoord|schrijf)_(?:altijd|nooit) w(?:e|ij)_gebruiken",
        forget="vergeet(?:_maar|_alsjeblieft)?,?_(?:dat|wat_ik_(?:zei_|heb_gezegd_)?over|(?=mijn_))",
        temporary="voorlopig deze_keer voor_nu alleen_vandaag",
        unsaid="dat(?=$) doe_(?:dat|het)",
    ),
    "Polish": Language(
        polite="proszę i a nie(?=,)",
        remember="(?:(?:za)?pamiętaj(?:cie)?|(?:za)?pamiętać|nie_zapomnij)(?:_sobie|,?_proszę)?(?:,?_[żz]e|:)",
        henceforth="od_(?:teraz|tej_pory|dziś|dzisiaj|tej_chwili) odtąd na_przyszłość",
        standing="wolę zawsze_\\w+(?:aj|uj|isz) nigdy_nie_\\w+(?:aj|uj|isz|ób) używamy",
        forget="zapomnij(?:cie)?(?:_o_tym)?,?_(?:[żz]e|co_mówił[ae]m_o|o(?=_mo[ij]))",
        temporary="na_razie tym_razem tylko_(?:dziś|dzisiaj)",
        unsaid="to(?=$) rób_t(?:o|ak)",
    ),
    "Russian": Language(
        polite="пожалуйста и а кстати ещ[её] нет(?=,)",
        remember="(?:запомни|помни|учти|имей(?:те)?_в_виду|не_забудь|не_забывай)(?:те)?(?:,?_пожалуйста)?"
        f"(?:,?_что|{_THEN}|_[-—])",
        henceforth="отныне впредь с_(?:этого_момента|этих_пор|сегодняшнего_дня) в_дальнейшем "
        "на_будущее теперь(?=_всегда)",
        standing="(?:я_)?предпочитаю (?:всегда|никогда_не)_\\w+(?:й|и|ь)(?:те)? мы_используем",
        forget="забудь(?:те)?(?:,?_пожалуйста)?(?:_о_том|_то)?,?_(?:что_я_говорила?_(?:об?|про)|что|(?:про|о)(?=_мо)|(?=мо[йюеёи]_))",
        temporary="пока_что на_этот_раз в_этот_раз только_сегодня",
        unsaid="это(?=$) делай_(?:это|так)",
        private="не_запоминай",
    ),
    "Ukrainian": Language(
        polite="будь_ласка і до_речі ні(?=,)",
        remember=f"(?:(?:за)?пам'?ятай|врахуй|май(?:те)?_на_увазі|не_забудь|не_забувай)(?:те)?(?:,?_будь_ласка)?(?:,?_що|{_THEN})",
        henceforth="відтепер надалі віднині з_цього_моменту від_сьогодні",
        standing="(?:я_)?(?:надаю|віддаю)_перевагу (?:завжди|ніколи_не)_\\w+(?:й|и)(?:те)? ми_використовуємо",
        forget="забудь(?:те)?(?:,?_будь_ласка)?(?:_про_те)?,?_(?:що_я_(?:казав|казала)_про|що|(?=мій_))",
        temporary="поки_що цього_разу лише_сьогодні",
        unsaid="це(?=$) роби_(?:це|так)",
    ),
    "Turkish": Language(
        polite="lütfen ayrıca hayır(?=,)",
        remember=f"(?:şunu_)?(?:unutma(?:yın)?|hatırla(?:yın)?|aklında_(?:tut|bulunsun|olsun))(?:_ki|{_THEN})",
        remember_whole=r".+[ıiuü]n?[ıiuü]_(?:lütfen_)?(?:unutma(?:yın)?|hatırla(?:yın)?|aklında_tut)$ "
        r".+[ıiuü]m[ıiuü]z?[ıiuü]?_(?:lütfen_)?(?:unutma(?:yın)?|hatırla(?:yın)?|aklında_tut)$",
        remember_last=",_(?:bunu_)?(?:unutma(?:yın)?|hatırla(?:yın)?|aklında_tut)",
        henceforth="bundan_(?:sonra|böyle) şu_andan_itibaren bugünden_itibaren",
        standing=r"(?:her_zaman|daima|asla)_.+(?:kullan|yaz|ver|yap|m[ae])(?:y?[ıi]n)?$ .+_tercih_ed(?:erim|iyorum)$",
        forget_last="(?<=[ıiuü])(?<![bş]unu)(?<!onu)_(?:lütfen_)?unut(?:un)?",
        temporary="şimdilik bu_sefer(?:lik)? sadece_bugün",
        unsaid="bunu onu şunu böyle_yap",
        asks="m[ıiuü](?:s[ıiuü]n(?:[ıiuü]z)?)?$",
    ),
    "Arabic": Language(
        polite="من_فضلك رجاءً? لو_سمحت أرجو يرجى",
        remember=f"(?:تذكّ?ر(?:ي|وا)?|لا_تنسَ?[ىي]?){_THEN}",
        remember_whole="و?(?:تذكّ?ر(?:ي|وا)?|لا_تنسَ?[ىي]?)_(?:دائما_)?ب?[أا]نّ?(?:ن?ي|نا|ه|ها)?",
        henceforth="من_ال[آا]ن_(?:فصاعد|وصاعد)(?:اً|ًا|ا) (?:ابتداءً?|اعتبارا)_من_ال[آا]ن من_ال[آا]ن",
        standing="أنا_أفضّ?ل (?:استخدم|أجب|اكتب)_دائم(?:اً|ًا|ا)",
        forget="[اإ]نسَ?[ىي]?_(?:[أا]نّ?(?:ن?ي|نا)?|ما_قلته_عن)",
        temporary="هذه_المرة مؤقتا اليوم_فقط",
        unsaid="(?:هذا|ذلك)(?=$)",
        asks="^هل",
    ),
    "Hindi": Language(
        polite="कृपया और",
        remember=f"(?:यह_|ये_)?(?:याद|ध्यान)_(?:रखो|रखें|रखना|रखिए|रखिये|रहे)(?:_कि|{_THEN}) "
        f"yaa?d_rakh(?:o|na|iye)(?:_ki|{_THEN})",
        remember_last=",?_(?:यह_|ये_|इसे_)?(?:बात_)?याद_(?:रखो|रखें|रखना|रखिए|रखिये) ,_(?:यह_)?मत_भूलना",
        henceforth="अब_से आगे_से आज_से ab_se aage_se",
        standing="हमेशा_.+(?:करो|करें|दो|दें|लिखो|लिखें)$",
        forget="(?:यह_)?भूल_(?:जाओ|जाइए|जाइये|जाएं|जाएँ|जाना)_कि",
        forget_last=",?_(?:यह_|इसे_)?भूल_(?:जाओ|जाइए|जाइये|जाएं|जाएँ)",
        temporary="अभी_के_लिए इस_बार फ़?िलहाल",
        unsaid="(?:यह|इसे|उसे|ये)(?=$) ऐसा",
        asks="^क्या",
    ),
    "Indonesian": Language(
        polite="tolong mohon harap dan ya",
        remember=f"(?:(?:di)?ingat(?:lah)?|jangan_lupa|catat)(?:_ya)?(?:,?_(?:bahwa|kalau)|{_THEN})",
        henceforth="mulai_(?:sekarang|saat_ini|hari_ini) ke_?depannya",
        standing="(?:saya|aku)_lebih_suka selalu_(?:gunakan|pakai|jawab|tulis) jangan_pernah",
        forget="lupakan(?:lah)?_(?:bahwa|kalau|(?:apa_)?yang_saya_katakan_tentang)",
        temporary="untuk_(?:sekarang|sementara|saat_ini) kali_ini",
        unsaid="(?:itu|ini)(?=$) lakukan_itu",
        asks="^apakah",
    ),
    "Vietnamese": Language(
        polite="hãy xin vui_lòng làm_ơn bạn(?=_hãy) nhé nha",
        remember=f"(?:(?:ghi_)?nhớ|đừng_quên)(?:_giúp(?:_tôi)?)?(?:_rằng|_là|{_THEN})",
        henceforth="(?:kể_)?từ_(?:bây_giờ|giờ|nay)(?:_trở_đi|_về_sau)?",
        standing="luôn(?:_luôn)?_(?:dùng|sử_dụng|trả_lời|viết) đừng_bao_giờ tôi_thích_.+_hơn",
        forget="quên_(?:đi_)?(?:rằng|việc|chuyện|là)",
        temporary="tạm_thời lần_này",
        unsaid="điều_(?:đó|này) làm_(?:vậy|thế)",
        asks="(?:không|chưa)$",
    ),
    "Chinese": Language(
        polite="[请請]你? 麻[烦煩]你? 另外 [还還]有 你要 不(?=[，,]) 不[对對] [谢謝]{2}",
        remember="(?:[帮幫]我)?(?:[记記](?:住(?![了的])|一下|下(?=[：:，,]))|牢[记記]|(?:[别別]|不要)忘(?:了|[记記]))"
        "(?:[这這]一?[点點])? [记記]得(?=[，,：:]|我)",
        remember_last="[，,][请請]?你?[记記]住(?:[这這]一?[点點]|了|哦)?",
        henceforth="[从從](?:现在|現在|今天)(?:开始|開始|起) [从從]今(?:以|往)[后後] "
        "(?<![^，,请請你])(?:以|今|往)[后後](?!再[说說]|[的のはとも、])",
        standing="我(?:更喜[欢歡]|偏好) (?:始[终終]|一律|[总總]是)(?:使?用) 永[远遠](?:不要|[别別]|使?用) "
        "我[们們](?:都|只|一直|统一)使?用",
        forget="忘(?:掉|[记記](?!了))(?:我(?:之前)?[说說][过過]?的)?(?:[关關][于於])? "
        "忘了(?=我.+吧$) 不要再[记記][住得]",
        forget_last="(?:忘掉|忘了)吧 [从從]你?的?[记記][忆憶][中里裡][删刪][除掉]",
        temporary="[暂暫][时時] [这這]一?次",
        unsaid="[这這那][个個样樣些]?(?:[吧做]|件事)?$ 它 都?[这這那][样樣么麼]",
        asks="[吗嗎呢]$",
        private="(?:不要|[别別])[记記](?:住|[录錄])",
    ),
    "Japanese": Language(
        polite="あと(?=、) それと いいえ いや どうか",
        remember="(?:覚えて|おぼえて|記憶して)(?:おいて|いて)?(?:ください|下さい|ね)?[：:、,]",
        remember_whole=".+(?:ことを?|のを|を)、?(?:覚えて|記憶して|忘れないで)"
        "(?:おいて|いて|といて)?(?:ください|下さい|ね|ほしい)?$",
        remember_last="(?:(?<=[だすたるい])(?:ということを?|と|って)、?|(?:ので|から)?、|_)"
        "(?:覚えて|おぼえて|記憶して|忘れないで)(?:おいて|いて|といて)?(?:ください|下さい|ね|ほしい)?",
        henceforth="今後は 今後(?![のとは]) これからは これから(?=.+(?:ください|して)$) "
        "今から(?:は|ずっと) 次回?からは? 以後は?",
        standing="(?:常に|いつも|必ず|絶対に).+(?:ください|[しっえい][てで])$",
        forget_last="(?:という|って)?(?:こと|の|件|話)?[はを]、?(?:もう)?忘れて(?:ください|下さい|ね|ほしい)?",
        temporary="今回は とりあえず 今だけ 今日だけ",
        unsaid="[そこあ]れ(?:[はを]|$) [そこ]う 今の$ さっき",
        asks="(?:ます|です)か$",
        private="覚えないで 記憶しないで",
    ),
    "Korean": Language(
        polite="그리고 제발 아니(?:요)?(?=,)",
        remember="(?:기억해(?:_?(?:줘|둬|주세요|두세요))?|기억하세요|잊지_?마(?:세요)?)[:,]",
        remember_whole=".+(?:[을를걸거점것]|[다라]고)_(?:꼭_)?"
        "(?:기억해(?:_?(?:줘요?|둬|주세요|두세요|주십시오))?|기억하세요|잊지_?마(?:세요)?)$",
        remember_last="(?:(?<=[야요다어해])|,)_(?:꼭_)?(?:기억해(?:_?(?:줘요?|둬|주세요|두세요))?|기억하세요)",
        henceforth="앞으로(?:는|도)?(?!의|_가) 이제부터는? 지금부터는? 다음부터는?",
        standing="(?:항상|절대로?|언제나)_.+(?:줘|세요|마|해)$",
        forget_last="(?:[은는을를]|_건|_걸|_거)_(?:이제_)?(?:잊어(?:_?(?:줘요?|버려|주세요|버리세요))?|잊으세요)",
        temporary="이번만 이번에는 일단 오늘만",
        unsaid="[그이저](?:거|것|걸|건|렇게)",
        asks="(?:나요|니까|니)$",
        private="기억하지_?마",
    ),
}
