"""Random credentials in the vendors' formats. They are made at run time, so that no scanner takes a test for a leak."""

import re
from base64 import b64encode
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

ALPHABETS = {
    "a": ascii_letters + digits,
    "b": ascii_letters + digits + "+/",
    "d": digits,
    "h": "0123456789abcdef",
    "l": ascii_lowercase + digits,
    "u": ascii_letters + digits + "-_",
    "U": ascii_uppercase + digits,
    "3": ascii_uppercase + "234567",
}

# <a36> is 36 characters of alphabet "a". What precedes a | comes before the secret and is no part of it.
FORMATS = {
    "memrepo viewer token": ["mrv_eyJ<u33>.eyJ<u220>.<u43>", "mrl_eyJ<u33>.eyJ<u220>.<u43>"],
    "memrepo session token": ["mrs_eyJ<u33>.eyJ<u120>.<u43>"],
    "memrepo platform key": ["mrk_<h48>"],
    "GitHub token": ["ghp_<a36>", "gho_<a36>", "ghs_<a36>", "ghr_<a76>", "github_pat_<a22>_<a59>"],
    "GitLab token": ["glpat-<u20>", "glrt-<u20>", "glptt-<h40>", "glpat-<u34>.01.<l9>"],
    "AWS access key": ["AKIA<316>", "ASIA<316>"],
    "AWS secret key": ["aws_secret_access_key = |<b40>", "AWS_SECRET_ACCESS_KEY=|<b40>", "my AWS secret key is |<b40>"],
    "AWS session token": ["IQoJb3JpZ2lu<b400>=="],
    "AWS Bedrock key": ["ABSKQmVkcm9ja<b118>="],
    "Google API key": ["AIza<u35>"],
    "Google OAuth secret": ["GOCSPX-<u28>"],
    "Google OAuth token": ["ya29.<u160>", "1//0<u99>"],
    "Azure key": ["AccountName=shop;AccountKey=|<b86>==", "SharedAccessKey=|<b43>=", "<a52>JQQJ99<a26>"],
    "Azure signature": ["https://shop.blob.core.windows.net/a?sp=r&sig=|<a20>%2B<a22>%3D"],
    "Azure client secret": ["<a3>8Q~<u34>"],
    "Slack token": ["xoxb-<d12>-<d13>-<a24>", "xoxp-<d12>-<d12>-<d13>-<h32>", "xapp-1-A<U10>-<d13>-<h64>"],
    "Slack webhook": ["https://hooks.slack.com/services/|T<U10>/B<U10>/<a24>"],
    "Discord webhook": ["https://discord.com/api/webhooks/|<d19>/<u68>"],
    "Teams webhook": ["https://shop.webhook.office.com/webhookb2/|<h36>@<h36>/IncomingWebhook/<h32>/<h36>"],
    "Discord token": ["MT<a24>.<u6>.<u38>"],
    "Telegram token": ["<d10>:AA<u33>", "https://api.telegram.org/bot|<d9>:AA<u33>"],
    "Stripe key": ["sk_live_<a24>", "sk_test_<a99>", "rk_live_<a99>"],
    "webhook secret": ["whsec_<a32>", "whsec_<b43>="],
    "Anthropic key": ["sk-ant-api03-<u93>AA", "sk-ant-oat01-<u95>"],
    "OpenRouter key": ["sk-or-v1-<h64>"],
    "OpenAI key": ["sk-<a48>", "sk-proj-<u156>", "sk-svcacct-<u156>"],
    "Langfuse key": ["sk-lf-<h8>-<h4>-<h4>-<h4>-<h12>"],
    "Hugging Face token": ["hf_<a34>"],
    "Groq key": ["gsk_<a52>"],
    "xAI key": ["xai-<a80>"],
    "Perplexity key": ["pplx-<a48>"],
    "Replicate token": ["r8_<a37>"],
    "NVIDIA key": ["nvapi-<u64>"],
    "Pinecone key": ["pcsk_<a6>_<a63>"],
    "LangSmith key": ["lsv2_pt_<h32>_<h10>"],
    "npm token": ["npm_<a36>"],
    "PyPI token": ["pypi-AgEIcHlwaS5vcmc<u150>"],
    "RubyGems key": ["rubygems_<h48>"],
    "NuGet key": ["oy2<l43>"],
    "JFrog token": ["AKCp<a69>"],
    "Docker token": ["dckr_pat_<u27>"],
    "SendGrid key": ["SG.<u22>.<u43>"],
    "Twilio key": ["SK<h32>"],
    "Mailgun key": ["key-<h32>", "<h32>-<h8>-<h8>"],
    "Mailchimp key": ["<h32>-us<d2>"],
    "Brevo key": ["xkeysib-<h64>-<a16>"],
    "Resend key": ["re_<a8>_<a24>"],
    "Shopify token": ["shpat_<h32>", "shpss_<h32>"],
    "Square token": ["sq0atp-<u22>", "sq0csp-<u43>"],
    "DigitalOcean token": ["dop_v1_<h64>"],
    "Databricks token": ["dapi<h32>", "dapi<h32>-2"],
    "Vault token": ["hvs.<a24>", "hvs.CAESI<u90>"],
    "Terraform token": ["<a14>.atlasv1.<a67>"],
    "Pulumi token": ["pul-<h40>"],
    "Doppler token": ["dp.pt.<a43>", "dp.st.prd.<a43>"],
    "service account token": ["ops_eyJ<a300>"],
    "Linear key": ["lin_api_<a40>"],
    "Notion token": ["ntn_<d11><a35>", "secret_<a43>"],
    "Atlassian token": ["ATATT3xFfGF0<u171>=<U8>"],
    "Airtable token": ["pat<a14>.<h64>"],
    "Figma token": ["figd_<u40>"],
    "Postman key": ["PMAK-<h24>-<h34>"],
    "HubSpot token": ["pat-na1-<h8>-<h4>-<h4>-<h4>-<h12>"],
    "Grafana token": ["glsa_<a32>_<h8>", "glc_<b120>=="],
    "Sentry token": ["sntryu_<h64>", "sntrys_eyJ<b120>=_<b43>"],
    "New Relic key": ["NRAK-<U27>"],
    "Sonar token": ["squ_<h40>"],
    "Supabase key": ["sbp_<h40>", "sb_secret_<u31>"],
    "PlanetScale token": ["pscale_pw_<u43>"],
    "Netlify token": ["nfp_<a36>"],
    "Heroku key": ["HRKU-<u60>"],
    "Fly token": ["fo1_<u43>", "fm2_<b300>"],
    "CircleCI token": ["CCIPAT_<a22>_<h40>"],
    "Buildkite token": ["bkua_<h40>"],
    "Tailscale key": ["tskey-auth-k<a10>CNTRL-<a33>", "tskey-api-<a12>-<a32>"],
    "age key": ["AGE-SECRET-KEY-1<U58>"],
    "NATS seed": ["SUA<355>", "SAA<355>"],
    "JWT": ["eyJ<u33>.eyJ<u80>.<u43>", "eyJ<u60>.eyJ<u400>.<u342>"],
    "bearer token": ["Authorization: Bearer |<a32>", "Authorization: token |<h40>", "Bearer |<u40>"],
    "basic credentials": ["Authorization: Basic |<b22>=="],
    "secret": [
        "API_KEY=|<a32>",
        "client_secret: |<h40>",
        "the API key is |<l32>",
        "--token |<u24>",
        "X-Api-Key: |<h32>",
        "Cookie: theme=dark; sessionid=|<l32>",
    ],
}

WORDS = ["hunter", "Summer", "dragon", "Tr0ub4dor", "blueHorse", "correct-horse-", "Monkey_", "p@ssw0rd", "s3cr3t"]


def filled(template: str, random: Random) -> str:
    return re.sub(r"<(\w)(\d+)>", lambda part: "".join(random.choices(ALPHABETS[part[1]], k=int(part[2]))), template)


def token(template: str, random: Random) -> tuple[str, str]:
    """What comes before the secret, and the secret."""
    before, _, secret = filled(template, random).rpartition("|")
    return before, secret


def password(random: Random) -> str:
    """One that a person thought of, or one from a password manager."""
    if random.random() < 0.5:
        return f"{random.choice(WORDS)}{random.randrange(2, 2030)}{random.choice(['', '', '!', '#', '$'])}"
    alphabet = ALPHABETS["a"] + random.choice(["", "!@#$%^&*-_"])
    return "".join(random.choices(alphabet, k=random.randrange(10, 25)))


def key_lines(random: Random, size: int = 400) -> list[str]:
    return re.findall(".{1,64}", b64encode(random.randbytes(size)).decode())


def private_key(random: Random, label: str = "PRIVATE KEY", headers: tuple[str, ...] = ()) -> list[str]:
    return [f"-----BEGIN {label}-----", *headers, *key_lines(random), f"-----END {label}-----"]
