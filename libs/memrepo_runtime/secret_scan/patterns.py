"""What credentials look like, as RE2 patterns. Where two kinds claim the same text, the earlier one names it."""

from enum import Enum, auto
from typing import NamedTuple


class SecretEvidence(Enum):
    """What a match proves, which decides how much its value has to look like a secret."""

    # The match holds the value: it is the one group that took part, or else all of it.
    CERTAIN = auto()
    FORMAT = auto()  # a vendor's format, unless it is filled with x
    POSITION = auto()  # a place where only a password goes, unless it is a placeholder
    CARD = auto()  # a run of digits, which may hold payment card numbers
    # The value follows the match.
    PASSWORD_SET = auto()  # password=
    PASSWORD_STATED = auto()  # my password is
    PASSWORD_NEAR = auto()  # with password
    KEY_SET = auto()  # api_key=
    KEY_NEAR = auto()  # the token is


class SecretKind(NamedTuple):
    name: str
    # A part of every match. All cues are sought in one pass, which stays fast only while they are little more than
    # words: gaps and long repeats multiply the states of RE2's automaton until it has to keep rebuilding them.
    cue: str
    pattern: str
    evidence: SecretEvidence


# Not \b: a token also begins after an underscore, a JSON escape, a percent escape or a terminal's colour code.
_EDGE = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)"
_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-fA-F]"
_B64 = "[A-Za-z0-9+/=]"
_URL64 = "[A-Za-z0-9_-]"
_JWT = rf"{_URL64}{{8,}}\.{_URL64}{{2,}}\.{_URL64}{{8,}}(?:\.{_URL64}{{8,}}\.{_URL64}{{16,}})?"


def _token(name: str, prefix: str, rest: str, then: str = "", cue: str = "") -> SecretKind:
    """Return the kind for a token whose prefix is part of the secret. `then` must follow it."""
    return SecretKind(
        name, cue or f"{_EDGE}(?:{prefix})", f"{_EDGE}((?:{prefix})(?:{rest})){then}", SecretEvidence.FORMAT
    )


def _after(
    name: str, lead: str, value: str, then: str = "", evidence: SecretEvidence = SecretEvidence.FORMAT, cue: str = ""
) -> SecretKind:
    """Return the kind for a value that follows a lead, which is not part of the secret."""
    return SecretKind(name, cue or lead, f"(?:{lead})({value}){then}", evidence)


def _leads(name: str, evidence: SecretEvidence, cue: str, *leads: str) -> list[SecretKind]:
    """Return one kind for each lead, which is the text before a value, such as `password=`.

    In a single pattern, a lead whose value is rejected would hide another lead that starts with it.
    """
    return [SecretKind(name, f"(?i:{cue})", f"(?i:{lead})", evidence) for lead in leads]


# Between the lines of a key stands whatever JSON, source code, a quotation, a diff or a numbered listing puts there.
_GAP = r"""(?:[\s"'+,>#*]|\\+[nrt]?|\n-|[0-9]+[\t:|→]|<br>|&#10;)"""
_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_BEGIN = f"-{{4,5}} ?BEGIN {_LABEL}"
_END = f"-{{4,5}} ?END {_LABEL}"
_ARMOR = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset|Hash):(?:-?[^\n\\\x00-])*"
_LINES = f"{_B64}{{16,}}(?:{_GAP}+{_B64}{{16,}})*"
_NEWLINE = r"(?:\r?\n[ \t]*|(?:\\+r)?\\+n)"
_PUTTY = "PuTTY-User-Key-File-[0-9]: "

_PRIVATE_KEYS = (
    SecretKind(
        "private key",
        _BEGIN,
        rf"{_BEGIN}(?:{_GAP}*{_ARMOR})*{_GAP}*"
        rf"(?:{_LINES}(?:(?:{_GAP}|{_B64}|[.…])*{_END}|{_NEWLINE}{_B64}+(?m:$))?"
        rf"|{_B64}{{8,}}{_GAP}*{_END})",
        SecretEvidence.CERTAIN,
    ),
    # A key whose beginning is cut off.
    SecretKind(
        "private key",
        _END,
        rf"{_B64}{{40,}}(?:{_NEWLINE}{_B64}+)*{_NEWLINE}{_END}",
        SecretEvidence.CERTAIN,
    ),
    SecretKind(
        "private key",
        _PUTTY,
        rf"{_PUTTY}[\w@.-]+(?:{_GAP}+(?:Comment:[^\n\\:]* Public-Lines: [0-9]+|Comment:[^\n\\]*"
        rf"|(?:Encryption|Key-Derivation|Argon2-\w+|(?:Public|Private)-(?:Lines|MAC|Hash)): [\w-]+"
        rf"|{_B64}{{16,}}|{_B64}+{_GAP}+(?:Private-(?:Lines|MAC|Hash)|Key-Derivation): \w+))+",
        SecretEvidence.CERTAIN,
    ),
    # A whole PEM file in base64, as Kubernetes keeps it: "-----BEGIN ", then "PRIVATE", "RSA PRIV", "EC PRIV"...
    _token("private key", "LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJV|FQyBQUklW|PUEVOU1NIIFBS)", f"{_B64}{{40,}}"),
)

PLATFORM_KEY = "memrepo platform key"

# A prefix that is common in code takes in the first characters of the rest, so that its cue seldom fires.
# Lengths have no upper end where the prefix is telling enough: vendors lengthen their tokens, and no tail may be left.
_TOKENS = (
    _token("memrepo session token", "mrs_eyJ", _JWT),
    _token("memrepo viewer token", "mr[vlw]_eyJ", _JWT),
    _token(PLATFORM_KEY, "mrk_", f"{_ALNUM}{{24,}}"),
    _token("GitHub token", "gh[pousr]_", rf"[0-9]{{1,20}}_eyJ{_JWT}|{_ALNUM}{{30,}}"),
    _token("GitHub token", "github_pat_", rf"{_ALNUM}{{20,}}_?{_ALNUM}{{20,}}"),
    _token(
        "GitLab token",
        "gl(?:pat|dt|rt|rtr|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-|GR1348941",
        rf"{_URL64}{{20,}}(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}}|\.[0-9a-z]{{9}}\b)?",
    ),
    _token("AWS access key", "AKIA|ASIA|ABIA|ACCA", "[A-Z0-9]{16}", then=r"(?:\b|_)"),
    _after(
        "AWS secret key",
        r"""(?i:aws[ _.-]?secret(?:[ _.-]?key)?|secret[ _.-]?access[ _.-]?key)(?: is)?[\s\\"'`*:=>]+""",
        "[A-Za-z0-9+/]{40,}",
        cue="(?i:aws[ _.-]?secret|secret[ _.-]?access)",
    ),
    # It has no prefix of its own, but is often pasted right after its id.
    SecretKind(
        "AWS secret key",
        "A[KS]IA",
        r"""A[KS]IA[A-Z0-9]{16}(?:[\s"'`,:;|/]| and | secret )+([A-Za-z0-9+/]{40})(?:$|[^A-Za-z0-9+/])""",
        SecretEvidence.FORMAT,
    ),
    _token("AWS session token", "(?:IQoJb3JpZ2lu|FwoGZXIvYXdz|FQoGZXIvYXdz)", f"{_B64}{{80,}}"),
    _token("AWS Bedrock key", "ABSKQmVkcm9ja|bedrock-api-key-YmVk", f"{_B64}{{60,}}"),
    _token("Google API key", "AIza", f"{_URL64}{{35,}}"),
    _token("Google OAuth secret", "GOCSPX-", f"{_URL64}{{24,}}"),
    _token("Google OAuth token", r"ya29\.(?:[a-z]\.)?|1//0", f"{_URL64}{{30,}}"),
    _after("Azure key", "(?:Account|SharedAccess|Access)Key=", f"{_B64}{{40,}}"),
    _after("Azure signature", "[?&;]sig=", "[A-Za-z0-9%+/=]{40,}"),
    SecretKind(
        "Azure client secret",
        "[78]Q~",
        rf"{_EDGE}([\w~.-]{{3}}[78]Q~[\w~.-]{{31,34}}(?:[\w~.-]*[\w~-])?)",
        SecretEvidence.FORMAT,
    ),
    SecretKind("Azure key", "JQQJ9[9DH]", f"{_ALNUM}{{52}}JQQJ9[9DH]{_ALNUM}{{18,}}={{0,2}}", SecretEvidence.FORMAT),
    _token("Slack token", r"(?:xoxe\.)?xox[abceoprs]-[0-9]|xapp-[0-9]", "[A-Za-z0-9-]{16,}"),
    _token("Slack token", "xoxd-", "[A-Za-z0-9%+/=]{40,}"),
    _after("Slack webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/", f"(?:[A-Z0-9]+/)+{_ALNUM}{{20,}}"),
    _after("Discord webhook", r"discord(?:app)?\.com/api/(?:v[0-9]+/)?webhooks/", f"[0-9]+/{_URL64}{{40,}}"),
    _after("Teams webhook", r"webhook\.office\.com/webhookb2/", r"[\w@-]{36,}/IncomingWebhook/[\w/-]{32,}"),
    _token(
        "Discord token",
        f"[MNO]{_ALNUM}{{23,27}}\\.",
        rf"{_URL64}{{6}}\.{_URL64}{{27,}}",
        cue=rf"\.{_URL64}{{6}}\.{_URL64}",
    ),
    SecretKind("Telegram token", "[0-9]:AA", f"[0-9]{{6,12}}:AA{_URL64}{{32,}}", SecretEvidence.FORMAT),
    _token("Stripe key", "[sr]k_(?:live|test|prod)_", f"{_ALNUM}{{16,}}"),
    _token("webhook secret", "whsec_", f"{_B64}{{24,}}"),
    _token("Anthropic key", "sk-ant-", f"{_URL64}{{32,}}"),
    _token("OpenRouter key", "sk-or-v1-", f"{_ALNUM}{{32,}}"),
    _token("OpenAI key", "sk-", f"(?:proj|svcacct|admin|None)-{_URL64}{{32,}}|{_ALNUM}{{32,}}"),
    _token("Langfuse key", "sk-lf-", "[0-9a-f-]{36,}"),
    _token("Hugging Face token", "hf_|api_org_", f"{_ALNUM}{{30,}}"),
    _token("Groq key", "gsk_", f"{_ALNUM}{{40,}}"),
    _token("xAI key", "xai-", f"{_ALNUM}{{60,}}"),
    _token("Perplexity key", "pplx-", f"{_ALNUM}{{40,}}"),
    _token("Replicate token", "r8_", f"{_ALNUM}{{35,}}"),
    _token("NVIDIA key", "nvapi-", f"{_URL64}{{50,}}"),
    _token("Pinecone key", "pcsk_", r"\w{50,}"),
    _token("LangSmith key", "lsv2_(?:pt|sk)_", f"{_HEX}{{32}}_{_HEX}{{10,}}"),
    _token("npm token", "npm_", f"{_ALNUM}{{36,}}"),
    _token("PyPI token", "pypi-Ag", f"{_URL64}{{40,}}"),
    _token("RubyGems key", "rubygems_", f"{_HEX}{{48,}}"),
    _token("NuGet key", "oy2", "[a-z0-9]{43}", then=r"\b"),
    _token("JFrog token", "AKCp|cmVmdGtu", f"{_ALNUM}{{56,}}"),
    _token("Docker token", "dckr_(?:pat|oat)_", f"{_URL64}{{24,}}"),
    _token("SendGrid key", r"SG\.", rf"{_URL64}{{16,}}\.{_URL64}{{32,}}"),
    _token("Twilio key", f"SK{_HEX}{{4}}", f"{_HEX}{{28}}", then=r"(?:\b|_)"),
    _token("Mailgun key", "key-[0-9a-z]{16}", "[0-9a-z]{16}", then=r"(?:\b|_)"),
    _token("Mailgun key", f"{_HEX}{{32}}-", f"{_HEX}{{8}}-{_HEX}{{8}}", then=r"(?:\b|_)", cue=f"-{_HEX}{{8}}-"),
    _token("Mailchimp key", f"{_HEX}{{32}}-us", "[0-9]{1,2}", then=r"(?:\b|_)", cue="-us[0-9]"),
    _token("Brevo key", "x(?:key|smtp)sib-", f"{_HEX}{{64}}-{_ALNUM}{{16,}}"),
    _token("Resend key", f"re_{_ALNUM}{{8}}_", f"{_ALNUM}{{24}}", then=r"\b"),
    _token("Shopify token", "shp(?:at|ca|pa|ss)_", f"{_HEX}{{32,}}"),
    _token("Square token", "sq0(?:atp|csp)-", f"{_URL64}{{22,}}"),
    _token("DigitalOcean token", "do[opr]_v1_", f"{_HEX}{{64,}}"),
    _token("Databricks token", "dapi", f"{_HEX}{{32,}}(?:-[0-9]+)?"),
    _token("Vault token", r"hv[sbr]\.", f"{_URL64}{{24,}}"),
    _token("Terraform token", rf"{_ALNUM}{{14}}\.atlasv1\.", r"[\w=-]{60,}", cue="atlasv1"),
    _token("Pulumi token", "pul-", f"{_HEX}{{40,}}"),
    _token("Doppler token", r"dp\.(?:pt|st|sa|said|ct|scim|audit)\.", rf"(?:[\w-]{{2,35}}\.)?{_ALNUM}{{40,}}"),
    _token("service account token", "ops_eyJ", r"[\w+/=-]{60,}"),
    _token("Linear key", "lin_(?:api|oauth)_", f"{_ALNUM}{{32,}}"),
    _token("Notion token", f"(?:ntn|secret)_{_ALNUM}{{16}}", f"{_ALNUM}{{27,}}"),
    _token("Atlassian token", "AT[AC]TT3|ATBB", r"[\w=-]{28,}"),
    _token("Airtable token", rf"pat{_ALNUM}{{14}}\.", f"{_HEX}{{64,}}", cue=rf"\.{_HEX}{{12}}"),
    _token("Figma token", "figd_", f"{_URL64}{{36,}}"),
    _token("Postman key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34,}}"),
    _token("HubSpot token", "pat-(?:na|eu|ap)[0-9]-", "[0-9a-f-]{36,}"),
    _token("Grafana token", "glsa_", f"{_ALNUM}{{32}}_{_HEX}{{8,}}"),
    _token("Grafana token", "glc_|eyJrIjoi", f"{_B64}{{32,}}"),
    _token("Sentry token", "sntry[uai]_", f"{_HEX}{{64,}}"),
    _token("Sentry token", "sntrys_", r"[\w+/=]{50,}"),
    _token("New Relic key", "NR(?:AK|AA|II|IQ)-", f"{_URL64}{{27,}}"),
    _token("Sonar token", "sq[uap]_", f"{_HEX}{{40,}}"),
    _token("Supabase key", "sbp_(?:v0_|oauth_)?", f"{_ALNUM}{{40,}}"),
    _token("Supabase key", "sb_secret_", f"{_URL64}{{24,}}"),
    _token("PlanetScale token", "pscale_(?:tkn|pw|oauth)_", r"[\w=-]{32,}"),
    _token("Netlify token", "nf[pcoub]_", f"{_ALNUM}{{36,}}"),
    _token("Heroku key", "HRKU-", f"{_URL64}{{36,}}"),
    _token("Fly token", "fo1_|fm[12][ar]?_", r"[\w+/=-]{40,}"),
    _token("CircleCI token", "CCI(?:PAT|PRJ)_", r"\w{40,}"),
    _token("Buildkite token", "bk[uac][at]_", f"{_HEX}{{40,}}"),
    _token("Tailscale key", "tskey-", f"(?:[a-z]+-)?{_ALNUM}{{6,}}-{_ALNUM}{{16,}}"),
    _token("age key", "AGE-SECRET-KEY-(?:PQ-)?1", "[A-Z0-9]{58,}"),
    _token("NATS seed", "S[OAUNCX][A-P][A-Z2-7]{15}", "[A-Z2-7]{40}", then=r"(?:\b|_)"),
    _token("JWT", "eyJ", rf"{_JWT}|{_URL64}{{8,}}\.\.{_URL64}{{8,}}\.{_URL64}{{8,}}\.{_URL64}{{16,}}"),
)

_IN_URL = r"""\s"`\\\x00"""
_ARGUMENTS = r"(?:[^\n|\x00]|\\\r?\n)*?"
_USER = r"\s(?:-[sSLkv]*u *|--(?:proxy-)?user[ =])"
_UNQUOTED = r"""\s"'`\x00\x{2000}-\x{10ffff}"""
_AUTHORIZATION = r"""authorization[\\"'\]]*\s*[:=,][ \\"'`]*"""

_POSITIONS = (
    SecretKind(
        "password",
        f"://[^{_IN_URL}/:]*:",
        # A password may hold a raw @. It may hold a raw slash too, unless what precedes the slash could be a port.
        rf"://(?:[^{_IN_URL}/:\[]*:([^{_IN_URL}/]+)"
        rf"|[^{_IN_URL}/:\[@]*:([0-9]*[A-Za-z+][^{_IN_URL}@:]*))@[\w\[$<{{/]",
        SecretEvidence.POSITION,
    ),
    SecretKind("password", r"@(?:tcp|unix)\(", rf"\w:([^{_IN_URL}:]+)@(?:tcp|unix)\(", SecretEvidence.POSITION),
    _after("password", r"jdbc:oracle:\w+:\w+/", f"[^{_IN_URL}@:]+", "@", SecretEvidence.POSITION, "jdbc:oracle"),
    SecretKind(
        "password",
        "curl",
        rf"""\bcurl\b{_ARGUMENTS}{_USER}(?:"[^\s:"]*:([^"\n]+)"|'[^\s:']*:([^'\n]+)'"""
        rf"|(?:[0-9]*[^\s:0-9][^\s:]*)?:([^{_UNQUOTED}]*[^{_UNQUOTED}\\.,;)\]]))",
        SecretEvidence.POSITION,
    ),
    _after(
        "password",
        r"(?i:<(?:\w+:)?(?:password|passphrase)>)",
        r"[^<\n]+",
        "</",
        SecretEvidence.POSITION,
        "(?i:pass(?:word|phrase)>)",
    ),
    _after(
        "password",
        r"(?i:\bidentified (?:with \w+ )?by )['\"]",
        r"[^\s'\"]+",
        "['\"]",
        SecretEvidence.POSITION,
        """(?i: by )['"]""",
    ),
    _after("password", r"\b(?:PIN|(?i:pin code))(?: is|:) +", "[0-9]{4,8}", r"\b", SecretEvidence.POSITION),
    SecretKind(
        "password",
        r"password(?:$|[\n.,;!)]| for )",
        r"""(?:^|[\s"'`])([A-Za-z][!#-&*-_a-~]{3,}[0-9][!#-&*-_a-~]*)["'`]? is (?:my|our|the) (?:\w+ ){0,2}password"""
        r"(?:$|[\n.,;!)]| for )",
        SecretEvidence.POSITION,
    ),
    # Base64 of "user:password", unlike a word, has a capital or a digit inside.
    _after(
        "basic credentials", f"(?i:{_AUTHORIZATION}basic +)", f"{_B64}{{3,}}[A-Z0-9]{_B64}*", cue="(?i:authorization)"
    ),
    _after("basic credentials", r'"auth": ?"|(?:^|[\n:])_auth ?= ?"?', f"{_B64}{{12,}}[A-Z0-9=]{_B64}*"),
)

_ACCOUNTS = "db|sql|pg|redis|user|admin|root|smtp|mail|ftp|ssh|proxy|auth|store|key|become"
_START = r"(?:\b|_|\\[nrt])"
_PASSWORD = rf"(?:pass(?:word|wd|phrase|code)|{_START}pwd?|(?-i:_PASS)|(?:{_ACCOUNTS})[_.-]?pass)"
_SAID_PASSWORD = rf"{_START}(?:pass ?(?:word|phrase|code)|passwd|pwd?)[`*]*"
_KEY = (
    r"(?:secret|token|credentials?|secret_key_base|(?:api|access|secret|private|auth|signing|encryption|master"
    r"|license|app|client|service|admin|subscription|shared|preshared|role)[ _.-]?key)"
)
_STAGE = r"(?:[_-](?:prod|production|staging|dev|live|value))?_?[0-9]?"
_SET = r"""[\\"'`*\]]*(?:: ?&?(?:str|string|SecretStr) *=|[ \t]*(?::=|=>|[:=：])|,?\s+"?value"?:)[ \t]*"""
_WORD = r"(?: [^\s\x00]*[^\s\x00.,;!?])"
_OF = f"(?: (?:for|of|to|on|in|at|from|I|we|you){_WORD}{{1,5}}?)?"
_IS = (
    r"(?:'s|’s| (?:is|was|has been|will be|should be|remains))"
    r"(?: (?:now|still|just|currently|actually|been|(?:set|reset|changed) to))*"
)
_THEN = r"(?: *[:=] *| +)"

_FOREIGN_PASSWORD = (
    r"(?:passwort|kennwort|mot de passe|contraseña|\bclave|\bsenha|palavra-passe|wachtwoord|hasło|lösenord(?:et)?"
    r"|passord(?:et)?|adgangskode|salasana(?:ni)?|\bheslo|şifre(?:m|si)?|\bparola(?:m|sı)?|kata sandi|mật khẩu"
    "|пароль|κωδικός|पासवर्ड|كلمة (?:المرور|السر)|סיסמה)"
)
_FOREIGN_IS = "(?:ist|lautet|est|es|é|è|is|to|jest|är|er|on|je|adalah|là|это|είναι|هي|היא|[—–-])"
_UNSPACED_PASSWORD = "(?:密码|密碼|口令|パスワード|暗証番号|비밀번호|암호|패스워드|รหัสผ่าน)"
_UNSPACED_KEY = "(?:密钥|秘钥|令牌|APIキー|トークン)"
_UNSPACED_IS = " *(?:就?是|为|為|改[成为為]|设[置为]+|は、?|[는은가]|คือ)? *[:：=]? *"

_LEADS = (
    *_leads(
        "bearer token", SecretEvidence.KEY_SET, "authorization", f"{_AUTHORIZATION}(?:bearer|token|bot|api-?key) +"
    ),
    *_leads("bearer token", SecretEvidence.KEY_NEAR, "bearer |authorization", f"{_START}bearer +|authorization{_SET}"),
    *_leads(
        "password",
        SecretEvidence.PASSWORD_SET,
        f"pass|{_START}pw",
        rf"{_PASSWORD}{_STAGE}{_SET}|--(?:[a-z]+-)*pass(?:word|wd|phrase)? +|\bsshpass +-p *",
    ),
    *_leads("password", SecretEvidence.PASSWORD_STATED, _SAID_PASSWORD, f"{_SAID_PASSWORD}{_OF}{_IS}{_THEN}"),
    *_leads(
        "password",
        SecretEvidence.PASSWORD_NEAR,
        f"""{_SAID_PASSWORD}|requirepass|pass["']?[:=]""",
        rf"""{_SAID_PASSWORD} +|\brequirepass +|\bpass["']?(?:: +|=)""",
        f"{_SAID_PASSWORD}(?:{_OF}(?: to | as |: *| [—–-] | -> )|{_WORD}{{0,4}}? (?:è|ist){_THEN})",
    ),
    *_leads(
        "password",
        SecretEvidence.PASSWORD_NEAR,
        _FOREIGN_PASSWORD,
        f"{_FOREIGN_PASSWORD}{_THEN}",
        f"{_FOREIGN_PASSWORD}{_WORD}{{0,4}}?(?: {_FOREIGN_IS}{_THEN}|: *)",
    ),
    *_leads("password", SecretEvidence.PASSWORD_NEAR, _UNSPACED_PASSWORD, f"{_UNSPACED_PASSWORD}{_UNSPACED_IS}"),
    # Tools that take a password as -p or -a. Case matters: -P is a port.
    SecretKind(
        "password",
        "mysql|mariadb|mongo|redis-cli| login ",
        r"\b(?:mysql\w*|mariadb)(?: [^\s|]+){0,8}? -p|\b(?:mongo\w*|\w+ login)(?: [^\s|]+){0,8}? -p +"
        r"|\bredis-cli(?: [^\s|]+){0,8}? -a +",
        SecretEvidence.PASSWORD_NEAR,
    ),
    *_leads("secret", SecretEvidence.KEY_NEAR, "cookie: ", r"cookie: (?:[^\s;]+; ){0,8}?[\w.-]*(?:sess|sid)\w*="),
    *_leads("secret", SecretEvidence.KEY_SET, _KEY, f"{_KEY}{_STAGE}{_SET}|--(?:[a-z]+-)*{_KEY} +"),
    *_leads("secret", SecretEvidence.KEY_NEAR, _KEY, f"{_KEY}[`*]*(?:{_OF}(?:{_IS}{_THEN}|: *| to )| +)"),
    *_leads(
        "secret",
        SecretEvidence.KEY_NEAR,
        f"(?-i:_KEY)| key(?: is|:)|{_UNSPACED_KEY}",
        rf"(?-i:[A-Z0-9]_KEY){_SET}|\b(?:my|our) (?:\w+ )?key(?: is|:) +|{_UNSPACED_KEY}{_UNSPACED_IS}",
    ),
)

_DIGIT, _BETWEEN = "[0-9０-９]", r"(?: ?[-–] ?|  ?|[.\x{a0}\x{2009}\x{2011}\x{202f}\x{3000}])"
_CARD = SecretKind(
    "card number",
    f"{_DIGIT}{{4}}{_BETWEEN}?{_DIGIT}{{4}}",
    f"{_DIGIT}(?:{_BETWEEN}?{_DIGIT}){{12,}}",
    SecretEvidence.CARD,
)

KINDS = (*_PRIVATE_KEYS, *_TOKENS, *_POSITIONS, *_LEADS, _CARD)
