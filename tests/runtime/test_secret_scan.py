"""What the secret scanner finds, and what it leaves alone."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from memrepo_runtime.secret_scan.patterns import KINDS
from memrepo_runtime.secret_scan.scanner import FoundSecret, SecretScanner
from tests.runtime.made_up_credentials import FORMATS, filled, key_lines, password, private_key, token

SCANNER = SecretScanner()

# § stands for the credential.
SURROUNDINGS = [
    *("§", "Use § for now", "It is §.", "Try §, then deploy", "(see §)", '"§"', "'§'", "`§`", "[§]", "<§>", "x=§"),
    *("here:§", "**§**", "| § |", "请用§登录", "これは§です。", "é §; ü", '{"out": "done\\n§\\n"}', "Is it §?"),
]

PASSWORD_PLACES = [
    *("my password is §", "My password is §.", "the staging db password is `§`", "log in with password §, then wait"),
    *("The password for the admin account is §.", "I changed the password to §", "(the wifi password's §)"),
    *("user ann, password: §", "**Password:** §", "- **Password**: `§`", "the passphrase is “§”", "pw: §"),
    *("DB_PASSWORD=§", "export PGPASSWORD='§'", '{"password": "§"}', '"{\\"password\\": \\"§\\"}"', "  password: §\n"),
    *('password = "§"', 'password: str = "§"', 'config["password"] = "§"', "connect(user='a', password='§')"),
    *("Server=db;User Id=sa;Password=§;Encrypt=true", "jdbc:mysql://db/shop?password=§&ssl=true", "<password>§</password>"),
    *("postgres://app:§@db:5432/shop", "redis://:§@cache", "https://ann@example.com:§@example.com/a", "app:§@tcp(db)/shop"),
    *("curl -s -u ann:§ https://example.com", "curl --user 'ann:§' example.com", "tool --password §", "tool --password=§ -v"),
    *("mysql -u root -p§ shop", "sshpass -p § ssh db", "docker login -u ann -p §", "CREATE USER a WITH PASSWORD '§';"),
    *("CREATE USER a IDENTIFIED BY '§';", "redis-cli -h cache -a § ping", "requirepass §"),
    *("Mein Passwort ist §.", "mon mot de passe est §", "Mot de passe : §", "mi contraseña es §", "a minha senha é §"),
    *("la mia password è §", "mijn wachtwoord is §", "мой пароль §", "Пароль от базы: §", "我的密码是§。", "密码：§"),
    *("パスワードは§です", "비밀번호는 §입니다", "मेरा पासवर्ड § है", "كلمة المرور هي §", "şifrem §", "moje hasło to §"),
]  # fmt: skip

HARMLESS = """
fixed in <h40>, see also <h7>
id <h8>-<h4>-<h4>-<h4>-<h12>
image: shop@sha256:<h64>
docker://alpine:edge@sha256:<h64>
integrity sha512-<b86>==
the token bug was fixed in <h40>
the password reset broke in <h40>
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5<b48> ann@laptop
-----BEGIN PUBLIC KEY-----\\n<b64>\\n-----END PUBLIC KEY-----
The file starts with -----BEGIN RSA PRIVATE KEY----- and has to be kept safe.
PUBLIC_KEY=<b43>=
STRIPE_KEY=pk_live_<a24>
next_page_token: <a32>
password_hash = "$2b$12$<a53>"
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=${DB_PASSWORD:-}
DB_PASSWORD=$(cat /run/secrets/db)
DB_PASSWORD_FILE=/run/secrets/db
PWD=/home/ann/shop2
password: {{ vault_password }}
password: "${{ secrets.DB_PASSWORD }}"
postgres://app:${PASSWORD}@db/shop
postgres://user:password@localhost/db
postgres://app:****@db/shop
http://localhost:8080/users/ann@example.com
ssh://git@example.com:shop/api@v2
Authorization: Bearer <your-token>
Authorization: Bearer $TOKEN
Authorization: Basic authentication is off
curl -u "$USER:$TOKEN" example.com
docker run -u 1000:1000 shop
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
api_key = "YOUR_API_KEY_HERE"
password: xxxx
password: ********
api_key = os.environ["API_KEY"]
password = os.getenv("PASSWORD")
password = get_password()
password = args.password
password = form.password2
token = base64.b64encode(raw)
connect(password=password, token=oauth2_token)
def login(password: str, token: Optional[str] = None) -> None:
password: SecretStr
password: string;
{"password": "Enter your password"}
max_tokens=4096, token_count = 123456789
the password is in the vault
the token is expired
password is required
The password is wrong.
The password is case-sensitive.
The password is base64-encoded.
The password is 12 characters long.
The password is `DB_PASSWORD` in the environment.
the API key is stored in 1Password
Password: 1Password
The password is Ann's.
Tests pass: 42/42, first_pass = result1
secret: shop-app-db-v2
the password `minLength` rule
password: !vault |
The password policy is in SEC-123.
password (bool, optional): hide the input
private_key: Ed25519PrivateKey
Each event is identified by `source`.
http://localhost:8080?user=ann@example.com
Password: ask Ann
The password reset flow uses the `password` field.
Use the --user and --password options.
password: SecretStr = Field()
password: NonEmptyStr
The private key is ~/.ssh/id_ed25519
secret: prod/shop/db
Das Passwort ist abgelaufen.
密码是必填项
grep -oP "DB_PASSWORD=\\K.*" .env
grep -oP '(?<=DB_PASSWORD=).*' .env
grep -oP 'API_KEY=\\K[^ ]+' .env
grep -E '^DB_PASSWORD=.+' .env
grep -E "password: [A-Za-z0-9]{8,}" app.log
grep "DB_PASSWORD=" .env | cut -d"=" -f2
grep '^DB_PASSWORD=' .env.local | tr -d '"'
sed -n 's/^DB_PASSWORD=//p' .env
sed -i 's/DB_PASSWORD=.*/DB_PASSWORD=$NEW/' .env
sed -E 's/password=\\([^&]*\\)/password=\\1/'
sed '/DB_PASSWORD=/d' .env
awk -F= '/^DB_PASSWORD=/{print $2}' .env
re.search(r"password=(\\S+)", line)
re.compile(r'password="(?P<value>[^"]+)"')
re.sub(r"://\\w+:[^@]+@host", "", url)
if line.startswith("DB_PASSWORD=") and "x1" in line:
url = base + "?password=" + secret2 + "&a=1"
postgres://postgres:postgres@localhost/app
postgresql+asyncpg://app:app@127.0.0.1:5432/app
DATABASE_URL=postgres://shop:shop@db:5432/shop
mysql://root:root@localhost:3306/shop
root:root@tcp(localhost:3306)/shop
amqp://guest:guest@rabbitmq:5672/
http://minioadmin:minioadmin@host.docker.internal:9000
curl -u admin:admin http://localhost:3000/api/health
docker run -e POSTGRES_PASSWORD=postgres postgres:16
POSTGRES_PASSWORD: postgres
order 4111111111111111 has shipped
the trace id is 5555555555554444
{"tweetId": "4111111111111111", "n": 378282246310005}
https://shop.example/orders/a/4111111111111111
0.4111111111111111 and 4111111111111111.5
4111111111111111,5555555555554444
11111111-4111-1111-1111-111111111111
4096 4111 1111 1111 1111 8192
at 1700000000000004 and 20260101120000008
my card is 4111 1111 1111 1112
IMEI 490154203237518
Pays with the Visa that ends in 1111
task-management-and-risk-assessment-for-the-team
""".strip().splitlines()


def values(text: str, scanner: SecretScanner = SCANNER) -> list[str]:
    return [text[start:end] for _, start, end in scanner.find(text)]


def test_every_kind_has_a_made_up_credential():
    assert {kind.name for kind in KINDS} == {*FORMATS, "password", "private key", "card number"}


@pytest.mark.parametrize("kind", FORMATS)
def test_a_token_is_found_whole_whatever_surrounds_it(kind):
    random = Random(kind)
    for template in FORMATS[kind]:
        for surrounding in SURROUNDINGS:
            lead, secret = token(template, random)
            text = surrounding.replace("§", lead + secret)
            start = text.index(secret)
            assert SCANNER.find(text) == [FoundSecret(kind, start, start + len(secret))], text


def test_nearly_every_password_is_found_whole_in_each_place():
    random = Random(1)
    missed = {}
    for place in PASSWORD_PLACES:
        secrets = [password(random) for _ in range(20)]
        missed[place] = [secret for secret in secrets if values(place.replace("§", secret)) != [secret]]
    assert {place: secrets for place, secrets in missed.items() if len(secrets) > 2} == {}
    assert sum(map(len, missed.values())) < 0.01 * 20 * len(PASSWORD_PLACES)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("my password is §.", "swordfish"),
        ("DB_PASSWORD=§", "swordfish"),
        ("password: §", "swordfish"),
        ('the passphrase is "§"', "correct horse battery staple"),
        ("§ is my password.", "hunter2"),
        ("password: §", "Xk9(mQ2,vL7)z"),
        ('the password is "§"', "P@ss word!9"),
        ("- name: DB_PASSWORD\n  value: §", "hunter2"),
        ("the PIN is §.", "4821"),
        ("the passcode is §", "4821"),
        ("amqp://app:§@queue", "aB3/cd"),
        ("postgres://postgres:§@localhost/app", "hunter2"),
        ("postgres://postgres:§@db.example.com/app", "postgres"),
        ("postgres://admin:§@10.2.0.4/app", "admin"),
        ("postgres://shop:§@localhost.example.com/app", "shop"),
        ('grep "DB_PASSWORD=§" .env', "hunter2"),
        ("sed -i 's/DB_PASSWORD=.*/DB_PASSWORD=§ /' .env", "hunter2"),
        ("DB_PASSWORD=§", ".*Xk9mQ2vL7"),
        ("""run 'export DB_PASSWORD='§''""", "hunter2"),
    ],
)
def test_a_password_of_an_unusual_shape_or_place_is_found(place, secret):
    assert values(place.replace("§", secret)) == [secret]


# The numbers that the networks publish for tests.
CARDS = [
    "4111 1111 1111 1111",
    "5555 5555 5555 4444",
    "2223 0031 2200 3222",
    "3782 822463 10005",
    "6011 1111 1111 1117",
]
RARE_CARDS = ["3056 930902 5904", "6205 5000 0000 0000 004", "4222 2222 2222 2", "6759 6498 2643 8453"]
CARD_PLACES = [
    *("Remember my card number §", '{"cardNumber": "§"}', "CC_NUM=§", "Meine Kreditkarte: §", "我的信用卡号是§。"),
    *("§ exp 12/28", "Ada,§,12/28,123", "§ is my Visa", "For order 12, use card §.", "Which card?\n§", "card 2028 §"),
]  # fmt: skip


@pytest.mark.parametrize("between", ["", " ", "-", ".", "\xa0"])
def test_a_card_number_is_found_where_it_is_called_one_and_a_common_one_anywhere_in_prose(between):
    prose = [
        "§",
        "- Use § for now",
        "It is §.",
        "Here: §",
        "(see §)",
        "`§`",
        "**§**",
        "- §",
        "Next time, use §",
        "请用§",
    ]
    for cards, places in ((CARDS + RARE_CARDS, CARD_PLACES), (CARDS, prose)):
        for card, place in ((card.replace(" ", between), place) for card in cards for place in places):
            if between != "." or "2028" not in place:
                assert SCANNER.mask(place.replace("§", card)) == place.replace("§", "[redacted card number]")


def test_random_ids_and_timestamps_are_not_card_numbers():
    random = Random(1)
    forms = ["id=<d16>", '"user": <d16>,', "order <d16>", "/runs/<d16>", "<d16>, <d16>", "17<d11>", "17<d14>", "1<d18>"]
    forms += ["<d19>", "0.<d16>", "<d8>-<d4>-<d4>-<d4>-<d12>", "<d4> <d4> <d4> <d4> <d4> <d4>", "a<d16>f"]
    assert values("\n\nand then ".join(filled(form, random) for form in forms for _ in range(300))) == []


def test_a_long_value_is_found_to_its_end():
    secret = filled("<a5000>", Random(1))
    assert values(f'token="{secret}" and password={secret}.') == [secret, secret]


@pytest.mark.parametrize("line", HARMLESS)
def test_what_only_resembles_or_mentions_a_credential_passes(line):
    assert values(filled(line, Random(line))) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", " ", "", "\\n", "\\\\n", "\n    ", "\n> ", "\n-", '\\n" +\n  "'])
@pytest.mark.parametrize(
    ("label", "headers"),
    [
        ("PRIVATE KEY", ()),
        ("OPENSSH PRIVATE KEY", ()),
        ("RSA PRIVATE KEY", ("Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0F1E", "")),
        ("PGP PRIVATE KEY BLOCK", ("Version: GnuPG v2", "")),
    ],
)
def test_a_private_key_is_masked_as_one_block(label, headers, newline):
    key = newline.join(private_key(Random(1), label, headers))
    assert SCANNER.mask(f"Here: {key} Thanks.") == "Here: [redacted private key] Thanks."


@pytest.mark.parametrize("part", [slice(0, 3), slice(0, -1), slice(3, None)])
def test_a_private_key_that_is_cut_off_is_masked_and_the_prose_stays(part):
    key = "\n".join(private_key(Random(1))[part])
    assert SCANNER.mask(f"Here:\n{key}\nWhy does it fail?") == "Here:\n[redacted private key]\nWhy does it fail?"


def test_a_private_key_in_json_leaves_valid_json():
    account = json.dumps({"private_key": "\n".join(private_key(Random(1))) + "\n", "project": "shop"})
    assert json.loads(SCANNER.mask(account)) == {"private_key": "[redacted private key]\n", "project": "shop"}


def test_a_private_key_in_base64_is_masked():
    key = b64encode("\n".join(private_key(Random(1), "RSA PRIVATE KEY")).encode()).decode()
    assert values(f"tls.key: {key}\n") == [key]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_a_putty_key_is_masked_as_one_block(newline):
    random = Random(1)
    head = ["PuTTY-User-Key-File-3" + ": ssh-rsa", "Encryption: none", "Comment: ann's key"]
    body = ["Public-Lines: 3", *key_lines(random, 100), "Private-Lines: 3", *key_lines(random, 100)]
    key = newline.join([*head, *body, filled("Private-MAC: <h64>", random)])
    assert values(f"{key}\nIs it valid?") == [key]


def test_an_aws_secret_key_is_found_beside_its_id():
    pair = filled("AKIA<316>,<b40>", Random(1))
    assert SCANNER.mask(pair) == "[redacted AWS access key],[redacted AWS secret key]"


def test_offsets_count_characters_despite_surrogates_and_nuls():
    secret = filled("ghp_<a36>", Random(1))
    before = "\ud800 😀 \0 é\udfff "
    assert SCANNER.mask(f"{before}{secret}\0{before}{secret}") == "\0".join([f"{before}[redacted GitHub token]"] * 2)


def test_masked_text_holds_nothing_to_find_or_to_mask():
    random = Random(1)
    scanner = SecretScanner([r"\bpin.{0,9}\d\d", r"[a-z]{8} \w+\]", r"\S{70,}"])
    templates = [template for group in FORMATS.values() for template in group]
    scraps = ["pin", "42", " ", "\0", "é", "[redacted password]", "[redacted ", "]", ": ", '"', "password", " is ", "@"]
    for _ in range(300):
        parts = [*random.choices(scraps, k=8), "".join(token(random.choice(templates), random))]
        parts.append(random.choice(PASSWORD_PLACES).replace("§", password(random)))
        text = "".join(random.sample(parts, len(parts)))
        edges = [edge for _, start, end in scanner.find(text) for edge in (start, end)]
        assert edges == sorted(edges)
        assert scanner.find(scanner.mask(text)) == []


def test_a_credential_cannot_hide_in_a_mask():
    secret = filled("ghp_<a36>", Random(1))
    assert values(f"[redacted {secret}]") == [secret]


def test_an_endless_chain_of_values_is_masked_all_the_same():
    scanner = SecretScanner([r"(?:^|\x00)(?P<secret>ab)"])
    assert "ab" not in scanner.mask("ab" * 10_000)


def test_an_operator_adds_patterns_and_may_mark_the_value():
    scanner = SecretScanner([r"ACME-(\d{6})", r"door code (?P<secret>\d+)"])
    assert scanner.mask("é ACME-123456, door code 42") == "é [redacted credential], door code [redacted credential]"


@pytest.mark.parametrize("bad", ["(hidden", r"(?<=hidden)b", "(hidden)*", ""])
def test_a_bad_pattern_is_named_by_position_and_not_repeated(bad, capfd):
    with pytest.raises(ValueError, match="pattern 2 ") as refusal:
        SecretScanner(["fine", bad])
    assert "hidden" not in str(refusal.value) + capfd.readouterr().err


def test_threads_share_a_scanner():
    random = Random(1)
    texts = [" é ".join("".join(token(group[0], random)) for group in FORMATS.values()) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(SCANNER.mask, texts)) == [SCANNER.mask(text) for text in texts]


@pytest.mark.parametrize(
    "unit", ["password=", "é token: '", "://a:", "-----BEGIN PRIVATE KEY----- Comment: ", "é sk-", "4242 "]
)
def test_a_credential_is_found_after_thousands_of_false_leads(unit):
    secret = "".join(token(next(iter(FORMATS.values()))[0], Random(1)))
    assert secret not in SCANNER.mask(f"{unit * (30_000 // len(unit))}\n\n{secret}")
