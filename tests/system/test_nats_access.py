"""Credentials and TLS towards NATS."""

import base64
import hashlib
import json
import os

import nkeys
import pytest

from memrepo_runtime.bus import connection
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings
from tests.support.cluster import Cluster, memrepo
from tests.support.platform import Platform, eventually, remember
from tests.support.tls import certify


def key_pair(prefix):
    seed = nkeys.encode_seed(os.urandom(32), prefix)
    return seed.decode(), nkeys.from_seed(bytearray(seed))


def signed(issuer, subject, **nats):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    claims = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "nats": nats | {"version": 2}}
    claims |= {"iat": 1, "jti": hashlib.sha256(subject.public_key).hexdigest()}
    text = b".".join(encoded(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, claims))
    return (text + b"." + encoded(issuer.sign(text))).decode()


def by_nkey(file):
    seed, user = key_pair(nkeys.PREFIX_BYTE_USER)
    file.write_text(f"{seed}\n")
    return f"authorization {{users: [{{nkey: {user.public_key.decode()}}}]}}"


def by_jwt(file):
    kinds = (nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_USER)
    (_, operator), (_, system), (_, account), (seed, user) = map(key_pair, kinds)
    free = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = free | dict.fromkeys(("conn", "imports", "exports", "disk_storage", "streams", "consumer"), -1)
    file.write_text(
        f"-----BEGIN NATS USER JWT-----\n{signed(account, user, type='user', **free)}\n------END NATS USER JWT------\n"
        f"\n-----BEGIN USER NKEY SEED-----\n{seed}\n------END USER NKEY SEED------\n"
    )
    accounts = {
        system.public_key.decode(): signed(operator, system, type="account", limits=free | {"conn": -1}),
        account.public_key.decode(): signed(operator, account, type="account", limits=limits | {"wildcards": True}),
    }
    return (
        f'operator: "{signed(operator, operator, type="operator")}"\nsystem_account: {system.public_key.decode()}\n'
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
    )


@pytest.mark.processes
@pytest.mark.parametrize("authorize", [by_nkey, by_jwt])
def test_services_and_commands_reach_nats_over_tls_and_take_up_renewed_certificates(tmp_path, authorize):
    def certify_all():
        certify(tmp_path, "ca")
        for name in ("server", "client"):
            certify(tmp_path, name, "ca")

    certify_all()
    tls = 'tls {cert_file: "server.pem", key_file: "server.key", ca_file: "ca.pem", verify: true, timeout: 20}'
    files = {"credentials": "user", "ca": "ca.pem", "cert": "client.pem", "key": "client.key"}
    with Cluster(tmp_path, config=f"{tls}\n{authorize(tmp_path / 'user')}") as cluster:
        cluster.settings |= {f"nats_{kind}_file": tmp_path / name for kind, name in files.items()}
        gateway, *_ = cluster.start_all()
        with Platform(gateway.url) as platform:
            session = platform.open()
            session.save(remember("Likes tea"))
            cluster.nodes[0].kill()
            certify_all()
            cluster.nodes[0].start()
            eventually(lambda: session.saving(remember("Likes jam")).status_code == 200, 60)
        assert "Backed up 1 drives" in memrepo("backup", tmp_path / "backups", settings=cluster.environment())
        if authorize is by_nkey:
            for unset, remedy in (("credentials", "CREDENTIALS_FILE"), ("ca", "CA_FILE"), ("cert key", "CERT_FILE")):
                settings = cluster.environment(**{f"nats_{kind}_file": "" for kind in unset.split()})
                assert f"MEMREPO_NATS_{remedy}" in memrepo("doctor", settings=settings, status=1)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"nats_credentials_file": "missing"}, "CREDENTIALS_FILE .No such file"),
        ({"nats_credentials_file": "junk"}, "CREDENTIALS_FILE .it holds something else"),
        ({"nats_credentials_file": "junk", "nats_url": "nats://token@127.0.0.1:1"}, "Keep one"),
        ({"nats_ca_file": "junk"}, "Cannot use the files for TLS"),
        ({"nats_key_file": "junk"}, "without MEMREPO_NATS_CERT_FILE"),
    ],
)
def test_files_that_cannot_serve_are_refused_before_any_connection(tmp_path, monkeypatch, given, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk").write_text("SUAZorblatt")
    with pytest.raises(CannotStart, match=complaint) as refusal:
        connection.security(RuntimeSettings(**{"nats_url": "nats://127.0.0.1:1"} | given))
    assert "Zorblatt" not in str(refusal.value)


@pytest.mark.parametrize("why", ["[Errno 32] Broken pipe", "[Errno 104] Connection reset by peer"])
def test_a_server_that_hangs_up_is_put_down_to_tls_only_where_that_is_on(why):
    plain = RuntimeSettings(nats_url="nats://127.0.0.1:1")
    assert "CERT_FILE" not in str(connection.unreachable(plain, why))
    assert "CERT_FILE" in str(connection.unreachable(plain.model_copy(update={"nats_ca_file": "ca.pem"}), why))
