"""Credentials and TLS get a pool's users in, and go nowhere else."""

import base64
import hashlib
import json
import os
import subprocess
import time

import nkeys
import pytest

from tests.support.broker import Broker, PoolWorker
from tests.support.server import call, done

pytestmark = pytest.mark.real
SECRET = "s3cr3t"


def assert_secret_is_nowhere(*homes):
    for file in (file for home in homes for file in home.rglob("*") if file.is_file()):
        assert SECRET.encode() not in file.read_bytes(), file


def test_a_password_is_never_recorded_and_a_resume_says_what_to_set(rx, far, server, tmp_path):
    password = f"{SECRET}/@:"
    config = f'authorization {{ user: me, password: "{password}" }}'
    with Broker(tmp_path / "broker", config) as broker:
        address = broker.address(credentials=f"me:{SECRET}%2F%40:")
        variables = {"NATS_USER": "me", "NATS_PASSWORD": password}
        worker = PoolWorker(far, broker.address(), env={**variables, "RX_WORKER": address}).start()
        server.script(call("exec", command="env"), done(), done())
        runs = [rx("Do it.", "--worker", address, expect=0)]
        assert "RX_HOME" in rx.results()[0][2]

        runs.append(rx("resume", "--last", "Go on.", expect=5))
        assert "Set NATS_USER and NATS_PASSWORD" in rx.outcome()["summary"]
        runs.append(rx("resume", env={**variables, "NATS_PASSWORD": SECRET}, expect=5))
        assert "refused the credentials in NATS_USER and NATS_PASSWORD" in rx.outcome()["summary"]
        runs.append(rx("resume", env={"RX_WORKER": address}, expect=0))
    assert SECRET not in worker.said + "".join(run.stdout + run.stderr for run in runs)
    assert_secret_is_nowhere(rx.home, far.home)


def test_a_token_and_mutual_tls(rx, far, server, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    config = (
        f"authorization {{ token: {SECRET} }}\n"
        f'tls {{ cert_file: "{certificate}", key_file: "{key}", ca_file: "{certificate}", '
        "verify: true, timeout: 20 }"
    )
    tls = {"NATS_CA": certificate, "NATS_CERT": certificate, "NATS_KEY": key}
    with Broker(tmp_path / "broker", config) as broker:
        PoolWorker(far, broker.address(credentials=SECRET), env=tls).start()
        rx("Do it.", "--worker", broker.address().replace("nats:", "tls:"), expect=5)
        assert "Set NATS_CA" in rx.outcome()["summary"]
        rx("resume", env={"NATS_CA": certificate}, expect=5)
        assert "NATS_CERT and NATS_KEY" in rx.outcome()["summary"]
        server.script(call("exec", command="env"), done())
        rx("resume", env={**tls, "NATS_TOKEN": SECRET}, expect=0)
    assert "NATS_" not in rx.results()[0][2]
    assert_secret_is_nowhere(rx.home, far.home)


def test_tls_that_was_asked_for_is_never_dropped(far, broker):
    address = broker.address().replace("nats:", "tls:")
    assert "offers no TLS" in far("worker", address, expect=2).stderr


def test_a_missing_permission_is_named(far, tmp_path):
    user = '{ user: me, password: pw, permissions: { publish: "other.>" } }'
    with Broker(tmp_path / "broker", f"authorization {{ users: [{user}] }}") as broker:
        said = far("worker", broker.address(credentials="me:pw"), expect=2).stderr
    assert "Allow this user rx.pool.>" in said


def new_key(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def jwt(issuer, subject, **claims):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    body = {
        "jti": hashlib.sha256(subject.public_key).hexdigest(),
        "iat": int(time.time()) - 60,
        "iss": issuer.public_key.decode(),
        "sub": subject.public_key.decode(),
        "nats": {"version": 2, **claims},
    }
    head = {"typ": "JWT", "alg": "ed25519-nkey"}
    signed = ".".join(part(json.dumps(data).encode()) for data in (head, body))
    return f"{signed}.{part(issuer.sign(signed.encode()))}"


def with_nkey(user):
    return (
        f"authorization {{ users: [{{ nkey: {user.public_key.decode()} }}] }}",
        user.seed.decode(),
    )


def with_creds(user):
    operator = new_key(nkeys.PREFIX_BYTE_OPERATOR)
    system, account = new_key(nkeys.PREFIX_BYTE_ACCOUNT), new_key(nkeys.PREFIX_BYTE_ACCOUNT)
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "disk_storage", "streams", "consumer"), -1)
    accounts = {
        system.public_key.decode(): jwt(operator, system, type="account"),
        account.public_key.decode(): jwt(operator, account, type="account", limits=limits),
    }
    config = (
        f'operator: "{jwt(operator, operator, type="operator")}"\n'
        f"system_account: {system.public_key.decode()}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
    )
    creds = (
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )
    return config, creds


@pytest.mark.parametrize(("name", "issue"), [("NATS_NKEY", with_nkey), ("NATS_CREDS", with_creds)])
def test_a_key_file(rx, far, server, tmp_path, name, issue):
    config, content = issue(new_key(nkeys.PREFIX_BYTE_USER))
    env = {name: tmp_path / "key"}
    with Broker(tmp_path / "broker", config) as broker:
        env[name].write_text("not a key")
        assert name in far("worker", broker.address(), env=env, expect=2).stderr
        env[name].write_text(content)
        PoolWorker(far, broker.address(), env=env).start()
        server.script(call("exec", command="echo in"), done())
        rx("Do it.", "--worker", broker.address(), env=env, expect=0)
    assert rx.results()[0] == ("exec", "ok", "in\n")
