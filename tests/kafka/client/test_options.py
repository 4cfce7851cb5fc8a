import pytest

from streamart.errors import SettingsError
from streamart.kafka.client.config import Connection
from streamart.kafka.client.options import client_options

LOGIN = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "plain", "sasl_plain_username": "007"}


def test_values_get_their_options_type():
    typed = {
        "session.timeout.ms": "6000",
        "client_id": "42",
        "Metrics-Enabled": "False",
        "compression.type": "none",
    }
    assert client_options(typed) == {
        "session_timeout_ms": 6000,
        "client_id": "42",
        "metrics_enabled": False,
        "compression_type": None,
    }


@pytest.mark.parametrize("saved", [b" 1234", b" 1234\n", b"\xef\xbb\xbf 1234\r\n"])
def test_a_secret_is_read_from_a_file_however_it_was_saved(tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved)
    options = client_options(LOGIN | {"sasl.plain.password.file": str(tmp_path / "secret")})
    assert options["sasl_plain_password"] == " 1234"
    assert options["sasl_plain_username"] == "007"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"enable.auto.commit": "hunter2"}, "enable_auto_commit cannot be set"),
        ({"isolation_level": "hunter2"}, "exactly-once"),
        ({"acks": "hunter2"}, "exactly-once"),
        ({"transactional.id": "hunter2"}, "exactly-once"),
        ({"auto.offset.reset": "hunter2"}, "exactly-once"),
        ({"acks_file": "hunter2"}, "exactly-once"),
        ({"sasl.password": "hunter2"}, "did you mean sasl_plain_password"),
        ({"ssl.ca.location": "hunter2"}, "did you mean ssl_cafile"),
        ({"value_deserializer": "hunter2"}, "not a Kafka option"),
        ({"linger_ms": "hunter2"}, "whole number"),
        ({"metrics_enabled": "hunter2"}, "true or false"),
        ({"security_protocol": "hunter2"}, "must be one of PLAINTEXT, SSL"),
        ({"sasl_plain_password": "hunter2"}, "needs security_protocol=SASL_SSL"),
        ({"ssl_cafile": "hunter2"}, "needs security_protocol=SSL"),
        (LOGIN, "needs the Kafka option sasl_plain_password"),
        (LOGIN | {"sasl_plain_password_file": "hunter2"}, "sasl_plain_password_file cannot be read"),
        (LOGIN | {"sasl_plain_password": "hunter2", "sasl_plain_password_file": "x"}, "given twice"),
        ({"security_protocol": "SSL", "ssl_cafile": "hunter2"}, "cannot load ssl_cafile: No such file"),
        ({"security_protocol": "SSL", "ssl_cafile": __file__}, "cannot load ssl_cafile: not valid PEM"),
        ({"security_protocol": "SSL", "ssl_keyfile": "hunter2"}, "needs ssl_certfile"),
    ],
)
def test_a_bad_option_is_named_but_never_quoted(typed, words):
    with pytest.raises(SettingsError, match=words) as refusal:
        client_options(typed)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("servers", ["", "a:b", "a:99999", "a:1 b:2", "user:hunter2@a:1", "a..b:1"])
def test_malformed_servers_are_a_settings_error(servers):
    with pytest.raises(SettingsError, match="must be host:port"):
        _ = Connection(servers).servers
