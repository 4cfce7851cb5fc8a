"""TLS, SASL and ACLs on a real broker. The ACLs are those that docs/tasks/security.md lists."""

import json
import logging
import os
import re
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from streamart.cli.main import main
from streamart.errors import Interrupted, StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client import clients
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.probe import probe
from streamart.kafka.log import KafkaLog
from streamart.log.topics import Topics
from streamart.model.spec import Spec
from streamart.worker.job import Job, Pace
from streamart.worker.observer import Observer
from streamart.worker.worker import Worker
from tests.clients import create_topic, produce, read_committed, wait_until
from tests.kafka.client.secured import KEY_PASSWORD, PASSWORD, secured_cluster
from tests.processes import WorkerProcess

PAGE = Path(__file__).parents[3] / "docs/tasks/security.md"
TLS = {"security_protocol": "SSL", "ssl_cafile": "authority.crt"}
MUTUAL = TLS | {"ssl_certfile": "root.crt", "ssl_keyfile": "root.key", "ssl_password": KEY_PASSWORD}
PLAIN = TLS | {
    "security_protocol": "SASL_SSL",
    "sasl_mechanism": "PLAIN",
    "sasl_plain_username": "root",
    "sasl_plain_password": PASSWORD,
}
SCRAM = PLAIN | {"sasl_mechanism": "SCRAM-SHA-512"}
OAUTH = TLS | {"security_protocol": "SASL_SSL", "sasl_mechanism": "OAUTHBEARER"}
WAYS_IN = {
    "tls": ("TLS", TLS),
    "mutual-tls": ("MUTUAL", MUTUAL),
    "plain": ("SASL", PLAIN),
    "scram-256": ("SASL", PLAIN | {"sasl_mechanism": "SCRAM-SHA-256"}),
    "scram-512": ("SASL", SCRAM),
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with secured_cluster(tmp_path_factory.mktemp("certificates")) as secured:
        yield secured


@pytest.fixture(autouse=True)
def beside_the_certificates(broker, monkeypatch):
    monkeypatch.chdir(broker.folder)


def event(bit):
    return json.dumps({"indices": [bit]}).encode()


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_worker_runs_and_logs_no_secret(broker, name, tmp_path, monkeypatch, way):
    listener, options = WAYS_IN[way]
    flags = []
    for option, value in options.items():
        if "password" not in option:
            flags += ["-X", f"{option.replace('_', '.')}={value}"]
        elif way == "plain":
            monkeypatch.setenv(f"STREAMART_KAFKA_{option.upper()}", value)
        else:
            (tmp_path / "secret").write_text(value + "\n")
            flags += ["-X", f"{option}_file={tmp_path / 'secret'}"]
    create_topic(broker.open_servers, f"{name}-in")
    produce(broker.open_servers, f"{name}-in", [event(1), event(2), event(1)])

    servers = broker.cluster.servers(listener)
    with WorkerProcess(servers, name, tmp_path / "disk", "--log-level", "debug", *flags) as worker:
        worker.ready()
        output = read_committed(broker.open_servers, f"{name}-out", 3)
        assert worker.terminate() == 0
    assert [json.loads(each.value())["category"] for each in output] == [0, 1, 0]
    assert PASSWORD not in worker.text() and KEY_PASSWORD not in worker.text()


def test_the_clients_log_no_password_even_when_debugging(broker, caplog):
    caplog.set_level(logging.DEBUG, "kafka")
    connection = Connection(broker.cluster.servers("SASL"), PLAIN)
    for connect in (clients.admin_client, clients.consumer, clients.producer):
        connect(connection).close()
    assert "Authenticated as root" in caplog.text
    assert PASSWORD not in caplog.text and PASSWORD.encode().hex() not in caplog.text


@pytest.mark.parametrize(
    ("listener", "options", "words"),
    [
        ("SASL", PLAIN | {"sasl_plain_password": "wrong"}, "authentication failed"),
        ("SASL", SCRAM | {"sasl_plain_password": "wrong"}, "authentication failed"),
        ("TLS", PLAIN, "authentication failed"),
        ("TLS", TLS | {"ssl_cafile": "stranger.crt"}, "TLS failed .* not trusted"),
        ("TLS", {"security_protocol": "SSL"}, "TLS failed .* not trusted"),
        ("MISNAMED", TLS, "TLS failed .* not for this host name"),
        ("MUTUAL", TLS, "TLS failed .* wants a client certificate"),
        ("MUTUAL", TLS | {"ssl_certfile": "intruder.pem"}, "TLS failed .* wants a client certificate"),
        ("MUTUAL", MUTUAL | {"ssl_password": "wrong"}, "TLS cannot load ssl_certfile"),
    ],
)
def test_a_refused_connection_says_why(broker, listener, options, words):
    with pytest.raises(StreamartError, match=words) as refusal:
        Admin(Connection(broker.cluster.servers(listener), options))
    assert "wrong" not in str(refusal.value)


def test_a_client_made_later_also_reports_a_wrong_password(broker):
    connection = Connection(broker.cluster.servers("SASL"), SCRAM | {"sasl_plain_password": "changed"})
    with pytest.raises(StreamartError, match="authentication failed"):
        clients.producer(connection, bootstrap_timeout_ms=500)


@pytest.mark.parametrize(
    ("listener", "options", "words"),
    [("TLS", {}, "security_protocol"), ("CLEAR", {}, "security_protocol"), ("PLAINTEXT", TLS, "speaks TLS")],
)
def test_the_wrong_protocol_is_suspected(broker, listener, options, words):
    with pytest.raises(Interrupted, match=words):
        probe(Connection(broker.cluster.servers(listener), options))


def test_the_host_name_check_can_be_turned_off(broker):
    assert probe(
        Connection(broker.cluster.servers("MISNAMED"), TLS | {"ssl.check.hostname": "false"})
    ).brokers


def test_a_revoked_certificate_is_refused(broker):
    Path("issued").touch()
    Path("ca.cnf").write_text(
        "[ca]\ndefault_ca=it\n[it]\ndatabase=issued\ndefault_md=sha256\ndefault_crl_days=1\n"
    )
    authority = ["openssl", "ca", "-config", "ca.cnf", "-cert", "authority.crt", "-keyfile", "authority.key"]
    for action in ("-gencrl -out before.crl", "-revoke broker.crt", "-gencrl -out after.crl"):
        subprocess.run([*authority, *action.split()], check=True, capture_output=True)
    servers = broker.cluster.servers("TLS")
    assert probe(Connection(servers, TLS | {"ssl_crlfile": "before.crl"})).brokers
    with pytest.raises(StreamartError, match="certificate revoked"):
        probe(Connection(servers, TLS | {"ssl_crlfile": "after.crl"}))


def unsigned_token(seconds):
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "root", "iat": now - 60, "exp": now + seconds}]
    return "".join(urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") + "." for each in parts)


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        form, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        known = self.headers["Authorization"] == "Basic " + b64encode(f"worker:{PASSWORD}".encode()).decode()
        status = server.status if known and form == b"grant_type=client_credentials&scope=kafka" else 401
        server.tokens += [unsigned_token(5)] * (status == 200)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": server.tokens[-1], "expires_in": 4}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        server.status, server.tokens = 200, ["none yet"]
        server.options = OAUTH | {
            "sasl_oauthbearer_token_endpoint_url": f"http://127.0.0.1:{server.server_port}/token",
            "sasl_oauthbearer_client_id": "worker",
            "sasl_oauthbearer_client_secret": PASSWORD,
            "sasl_oauthbearer_scope": "kafka",
            "sasl_oauthbearer_extensions": "logicalCluster=one",
        }
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_worker_outlasts_its_oauth_tokens_and_logs_none(broker, name, tmp_path, endpoint):
    flags = [f"-X{option}={value}" for option, value in endpoint.options.items()]
    create_topic(broker.open_servers, f"{name}-in")
    with WorkerProcess(
        broker.cluster.servers("SASL"), name, tmp_path, "--log-level", "debug", *flags
    ) as worker:
        worker.ready()
        for sent in range(1, 9):
            produce(broker.open_servers, f"{name}-in", [event(sent)])
            read_committed(broker.open_servers, f"{name}-out", sent)
            time.sleep(1)
        assert worker.terminate() == 0
    assert 4 < len(endpoint.tokens) < 30
    assert not any(secret in worker.text() for secret in (PASSWORD, *endpoint.tokens))


def test_oauth_failures_say_why_and_a_token_may_come_from_a_file(broker, endpoint, tmp_path):
    servers, file = broker.cluster.servers("SASL"), tmp_path / "token"
    with pytest.raises(StreamartError, match=r"token endpoint .* refuses with status 401"):
        probe(Connection(servers, endpoint.options | {"sasl_oauthbearer_client_secret": "wrong"}))
    endpoint.status = 503
    with pytest.raises(Interrupted, match=r"token endpoint .* status 503"):
        probe(Connection(servers, endpoint.options))
    from_file = Connection(servers, OAUTH | {"sasl_oauthbearer_token_file": str(file)})
    file.write_text(unsigned_token(-30))
    with pytest.raises(StreamartError, match="authentication failed"):
        probe(from_file)
    file.write_text(unsigned_token(60) + "\n")
    assert probe(from_file).brokers


def test_aws_iam_signs_in_with_the_usual_credentials(broker, name, tmp_path, monkeypatch):
    for variable in [each for each in os.environ if each.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    for variable in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(variable, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    create_topic(broker.open_servers, f"{name}-in")
    produce(broker.open_servers, f"{name}-in", [event(1)])
    flags = [f"-X{option}={value}" for option, value in (OAUTH | {"sasl_mechanism": "AWS_MSK_IAM"}).items()]

    def worker():
        return WorkerProcess(broker.cluster.servers("SASL"), name, tmp_path, "--log-level", "debug", *flags)

    for words, variables in (
        ("set AWS_DEFAULT_REGION", {"AWS_DEFAULT_REGION": "eu-west-1"}),
        ("no AWS credentials", {"AWS_ACCESS_KEY_ID": "OTHERKEY", "AWS_SECRET_ACCESS_KEY": PASSWORD}),
        ("authentication failed", {"AWS_ACCESS_KEY_ID": "KNOWNKEY"}),
    ):
        with worker() as refused:
            assert refused.wait() and words in refused.log[-1]
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
    with worker() as running:
        assert read_committed(broker.open_servers, f"{name}-out", 1)
        assert running.terminate() == 0
    assert PASSWORD not in running.text()


def documented_acls(heading, group):
    section = PAGE.read_text().split(f"### {heading}\n")[1].split("\n#")[0]
    names = {"INPUT": f"{group}-in", "OUTPUT": f"{group}-out"}
    return [
        (kind, names.get(name, name.replace("GROUP", group)), right)
        for kind, name, rights in re.findall(r"^\| ([a-z ]+) \| `(.+)` \| (.+) \|$", section, re.MULTILINE)
        for right in rights.split(", ")
    ]


class User:
    def __init__(self, broker, group, capsys):
        self._broker, self._group, self._capsys = broker, group, capsys
        self.connection = Connection(*broker.login(group))
        self.topics = Topics(group, (f"{group}-in",), f"{group}-out")

    def may(self, heading, but=None):
        self._broker.grant(self._group, [acl for acl in documented_acls(heading, self._group) if acl != but])

    def command(self, *args, status=0):
        flags = [f"-X{option}={value}" for option, value in self.connection.options.items()]
        flags += ["--bootstrap-servers", self.connection.bootstrap_servers]
        flags += ["--input-topic", *self.topics.inputs] if args[0] in ("send", "check") else []
        flags += ["--output-topic", self.topics.output] if args[0] == "check" else []
        flags += [] if args[0] == "send" else ["--group-id", self._group]
        ended = main([*map(str, args), *flags])
        text = "".join(self._capsys.readouterr())
        assert ended == status, text
        return text


@pytest.fixture
def user(broker, name, capsys):
    return User(broker, name, capsys)


def work_until_trimmed(broker, user):
    pace = Pace(snapshot_seconds=0, snapshot_records=1)
    servers, topics = broker.open_servers, user.topics
    with closing(KafkaLog(user.connection, topics)) as log:
        worker, deadline, bit = (
            Worker(log, Job(Spec(), topics, pace=pace), Observer()),
            time.monotonic() + 120,
            9,
        )
        while not (log.journal.bounds()[0] and log.snapshots.bounds()[0]):
            assert time.monotonic() < deadline
            produce(servers, *topics.inputs, [event(bit := bit + 1), b"malformed"])
            for _ in range(3):
                worker.step()
        worker.finish()
    for topic in (topics.output, topics.dead_letters, topics.category_events):
        assert read_committed(servers, topic, 1)


def test_each_command_works_with_exactly_its_documented_rights(broker, user, name, tmp_path):
    (tmp_path / "events").write_bytes(event(1) + b"\n" + event(2))
    user.may("Sending")
    assert "Sent 2 records" in user.command("send", tmp_path / "events", "--partitions", 1)

    user.may("Workers")
    assert "Ready to run" in user.command("check")
    work_until_trimmed(broker, user)
    assert "These settings fit it" in user.command("check")

    user.may("Curating")
    user.command("categories", "name", 0, "first")

    user.may("Reading a model")
    assert "first" in user.command("categories", "list")
    user.command("explain", event(1).decode())
    user.command("model", "backup", tmp_path / "backup")
    assert f"Write on topic {name}-journal" in user.command("categories", "name", 0, "other", status=1)

    user.may("Repairing")
    with Admin(Connection(broker.open_servers)) as root:
        wait_until(lambda: root.group_members(name) == 0)
        produce(broker.open_servers, f"{name}-in", [event(1)])
        root.trim(f"{name}-in", root.partition_bounds(f"{name}-in")[0][1])
    assert "aged out" in user.command("offsets", "repair", "--yes")
    user.command("model", "restore", tmp_path / "backup", "--yes")
    user.command("model", "reset", "--yes")


def test_each_of_a_workers_rights_is_named_when_missing(broker, user, name):
    create_topic(broker.open_servers, f"{name}-in")
    acls = documented_acls("Workers", name)
    assert {kind for kind, _, _ in acls} == {"topic", "group", "transactional id"}
    with Admin(user.connection) as admin, Admin(Connection(broker.open_servers)) as root:
        for kind, resource, right in acls:
            user.may("Workers", but=(kind, resource, right))
            with pytest.raises(StreamartError, match=rf"\b{right}\b.* on {kind}.* {resource.rstrip('*')}"):
                admin.prepare(user.topics)
            root.delete_topics(each for kind, each, _ in acls if kind == "topic" and each != f"{name}-in")


def test_check_lists_every_missing_right_at_once(broker, user, name):
    create_topic(broker.open_servers, f"{name}-in")
    broker.grant(name, [("topic", f"{name}-in", "Describe"), ("topic", f"{name}-journal", "Read")])
    report = user.command("check", status=1)
    for words in (
        f"lacks the right Read and DescribeConfigs on topic {name}-in",
        f"needs Write and DescribeConfigs on topic {name}-out",
        f"lacks the right Write and Delete and DescribeConfigs on topic {name}-journal",
        f"Read on group {name}",
        f"Write on transactional ids with the prefix {name}-",
    ):
        assert words in report


def test_rights_withdrawn_after_the_start_are_named_too(broker, user, name):
    topic = f"{name}-in"
    create_topic(broker.open_servers, topic)
    broker.grant(name, [("topic", topic, "Describe"), ("topic", f"{name}-other", "Write")])
    with Admin(user.connection) as admin:
        for action, words in (
            (lambda: admin.trim(topic, 0), f"Delete on topic {topic}"),
            (lambda: admin.max_message_bytes(topic), f"DescribeConfigs on topic {topic}"),
            (lambda: admin.topic_ids([f"{name}-hidden"]), f"Describe on topic {name}-hidden"),
            (lambda: admin.group_offsets(name), f"Read on group {name}"),
        ):
            with pytest.raises(StreamartError, match=f"lacks the right {words}\\.$"):
                action()
    with (
        closing(clients.producer(user.connection)) as producer,
        pytest.raises(StreamartError, match=f"Write on topic {topic}\\.$"),
        translated("writing", "Write"),
    ):
        producer.send(topic, b"x").get(10)
