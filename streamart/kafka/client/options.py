"""The user's `-X` options, checked and converted for kafka-python. No message here quotes a value."""

import difflib
import ssl
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from pydantic import TypeAdapter

from streamart.errors import SettingsError
from streamart.kafka.client.tokens import TokenProvider, client_credentials

_DEFAULTS = KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG

_EXACTLY_ONCE = "exactly-once delivery depends on it"
_OWN_BATCHES = "a worker sizes its own batches, by the backlog"
_RESERVED = {
    "acks": _EXACTLY_ONCE,
    "allow_auto_create_topics": "topics must be created with the right settings",
    "auto_commit_interval_ms": _EXACTLY_ONCE,
    "auto_offset_reset": _EXACTLY_ONCE,
    "batch_size": _OWN_BATCHES,
    "bootstrap_servers": "use --bootstrap-servers",
    "check_crcs": _EXACTLY_ONCE,
    "client_rack": "workers read from each partition's leader",
    "enable_auto_commit": _EXACTLY_ONCE,
    "enable_idempotence": _EXACTLY_ONCE,
    "fetch_min_bytes": _OWN_BATCHES,
    "group_id": "use --group-id",
    "isolation_level": _EXACTLY_ONCE,
    "max_in_flight_requests_per_connection": _EXACTLY_ONCE,
    "max_partition_fetch_bytes": _OWN_BATCHES,
    "max_poll_records": _OWN_BATCHES,
    "max_request_size": "it follows each topic's max.message.bytes",
    "partition_assignment_strategy": _EXACTLY_ONCE,
    "retries": _EXACTLY_ONCE,
    "transactional_id": _EXACTLY_ONCE,
}
_CHOICES = {
    "client_dns_lookup": ("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"),
    "compression_type": ("none", "gzip", "snappy", "lz4", "zstd"),
    "sasl_mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"),
    "security_protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
}
# These have librdkafka's names, as kafka-python takes only a Python object.
_OAUTH = "sasl_oauthbearer_"
_TOKEN, _EXTENSIONS, _SCOPE = (_OAUTH + name for name in ("token", "extensions", "scope"))
_CLIENT = tuple(_OAUTH + name for name in ("token_endpoint_url", "client_id", "client_secret"))
# An option's type is that of its default, except where that is None. The rest take Python objects.
_TYPES: dict[str, type] = {
    **{name: type(value) for name, value in _DEFAULTS.items() if type(value) in (bool, int, str)},
    **dict.fromkeys(("receive_buffer_bytes", "send_buffer_bytes"), int),
    **dict.fromkeys(("group_instance_id", "sasl_plain_username", "sasl_plain_password"), str),
    **dict.fromkeys(("ssl_cafile", "ssl_certfile", "ssl_keyfile", "ssl_crlfile", "ssl_password"), str),
    **dict.fromkeys((*_CHOICES, _TOKEN, _EXTENSIONS, _SCOPE, *_CLIENT), str),
}
# What librdkafka and the Java client call them.
_OTHER_NAMES = {
    "sasl_jaas_config": "sasl_plain_username and sasl_plain_password",
    "sasl_password": "sasl_plain_password",
    "sasl_username": "sasl_plain_username",
    "ssl_ca_location": "ssl_cafile",
    "ssl_certificate_location": "ssl_certfile",
    "ssl_key_location": "ssl_keyfile",
    "ssl_keystore_location": "ssl_certfile and ssl_keyfile",
    "ssl_truststore_location": "ssl_cafile",
}


def client_options(typed: dict[str, str]) -> dict[str, Any]:
    """Files are read on every call, so that a new client picks up a rotated secret."""
    options: dict[str, Any] = {}
    files: dict[str, str] = {}
    for given, text in typed.items():
        name = given.strip().lower().replace(".", "_").replace("-", "_")
        from_file = name.endswith("_file") and name.removesuffix("_file") in _DEFAULTS | _TYPES
        if from_file:
            name = name.removesuffix("_file")
            files[name] = text
        _check_name(name)
        if name in options:
            raise SettingsError(f"The Kafka option {name} is given twice, in two spellings or as a file too.")
        options[name] = _convert(name, _read(name, text) if from_file else text)
    _check_security(options)
    if options.get("security_protocol", "").endswith("SSL"):
        options["ssl_context"] = _tls_context(options)
    if options.get("sasl_mechanism") == "OAUTHBEARER":
        options["sasl_oauth_token_provider"] = _token_provider(options, files)
    elif options.get("sasl_mechanism") == "AWS_MSK_IAM":
        _require_aws_credentials()
    return options


def _check_name(name: str) -> None:
    if name in _RESERVED:
        raise SettingsError(f"The Kafka option {name} cannot be set: {_RESERVED[name]}.")
    if name not in _TYPES:
        close = difflib.get_close_matches(name, _TYPES.keys() - _RESERVED.keys(), n=1)
        meant = _OTHER_NAMES.get(name, "".join(close))
        hint = f"; did you mean {meant}?" if meant else "."
        raise SettingsError(f"{name!r} is not a Kafka option that streamart supports{hint}")


def _read(name: str, path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise SettingsError(f"The file given as {name}_file cannot be read: {reason}.") from None


def _convert(name: str, text: str) -> object:
    if name in _CHOICES:
        for choice in _CHOICES[name]:
            if choice.lower() == text.lower():
                return None if choice == "none" else choice
        raise SettingsError(f"The Kafka option {name} must be one of {', '.join(_CHOICES[name])}.")
    if _TYPES[name] is int:
        if not text.strip().isdecimal():
            raise SettingsError(f"The Kafka option {name} must be a whole number, 0 or more.")
        return int(text)
    if _TYPES[name] is bool:
        try:
            return TypeAdapter(bool).validate_python(text)
        except ValueError:
            raise SettingsError(f"The Kafka option {name} must be true or false.") from None
    return text


def _check_security(options: dict[str, Any]) -> None:
    """kafka-python ignores options that the protocol does not use, and would connect unprotected."""
    protocol = options.get("security_protocol", "PLAINTEXT")
    for layer, protocols in (("ssl", "SSL or SASL_SSL"), ("sasl", "SASL_SSL or SASL_PLAINTEXT")):
        unused = [name for name in options if name.startswith(layer) and layer.upper() not in protocol]
        if unused:
            raise SettingsError(f"The Kafka option {unused[0]} needs security_protocol={protocols}.")
    if protocol.startswith("SASL"):
        _check_login(options, protocol)
    if "ssl_keyfile" in options and "ssl_certfile" not in options:
        raise SettingsError("The Kafka option ssl_keyfile needs ssl_certfile.")


def _check_login(options: dict[str, Any], protocol: str) -> None:
    mechanism = options.get("sasl_mechanism")
    needed = {"OAUTHBEARER": (_TOKEN,) if _TOKEN in options else _CLIENT, "AWS_MSK_IAM": ()}.get(
        mechanism or "", ("sasl_mechanism", "sasl_plain_username", "sasl_plain_password")
    )
    for name in needed:
        if not options.get(name):
            instead = f", or else {_TOKEN}" if name == _CLIENT[0] else ""
            raise SettingsError(f"security_protocol={protocol} needs the Kafka option {name}{instead}.")
    if mechanism != "OAUTHBEARER" and (unused := [name for name in options if name.startswith(_OAUTH)]):
        raise SettingsError(f"The Kafka option {unused[0]} needs sasl_mechanism=OAUTHBEARER.")
    if mechanism == "AWS_MSK_IAM" and protocol != "SASL_SSL":
        raise SettingsError("sasl_mechanism=AWS_MSK_IAM needs security_protocol=SASL_SSL.")


def _token_provider(options: dict[str, Any], files: dict[str, str]) -> TokenProvider:
    pairs = [pair.strip().partition("=") for pair in options.get(_EXTENSIONS, "").split(",") if pair.strip()]
    if not all(name and value for name, _, value in pairs):
        raise SettingsError(f"The Kafka option {_EXTENSIONS} must be name=value pairs with commas between.")
    extensions = {name: value for name, _, value in pairs}
    if _TOKEN in files:
        return TokenProvider(lambda: _read(_TOKEN, files[_TOKEN]), extensions)
    if _TOKEN in options:
        return TokenProvider(lambda: options[_TOKEN], extensions)
    url, client_id, secret = (options[name] for name in _CLIENT)
    return TokenProvider(client_credentials(url, client_id, secret, options.get(_SCOPE, "")), extensions)


@cache
def _require_aws_credentials() -> None:
    """kafka-python would report each of these faults as a broker that does not answer."""
    try:
        session = import_module("botocore.session").Session()
    except ImportError:
        raise SettingsError("AWS_MSK_IAM needs botocore, which streamart's extra `aws` installs.") from None
    try:
        region, credentials = session.get_config_variable("region"), session.get_credentials()
    except import_module("botocore.exceptions").BotoCoreError as error:
        raise SettingsError(f"AWS_MSK_IAM cannot read the AWS settings: {error}.") from None
    if not region:
        raise SettingsError("AWS_MSK_IAM needs a region: set AWS_DEFAULT_REGION.")
    if credentials is None:
        raise SettingsError("AWS_MSK_IAM finds no AWS credentials: give it a role, a profile or access keys.")


def _tls_context(options: dict[str, Any]) -> ssl.SSLContext:
    """Built here because kafka-python would report a bad file as an unreachable broker."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = options.get("ssl_check_hostname", True)
    loading = "ssl_cafile"
    try:
        if "ssl_cafile" in options:
            context.load_verify_locations(options["ssl_cafile"])
        else:
            context.load_default_certs()
        if "ssl_crlfile" in options:
            loading = "ssl_crlfile"
            context.load_verify_locations(options["ssl_crlfile"])
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
        if "ssl_certfile" in options:
            loading = "ssl_certfile with ssl_keyfile and ssl_password"
            # Without a password, OpenSSL would prompt for one.
            password = options.get("ssl_password", "")
            context.load_cert_chain(options["ssl_certfile"], options.get("ssl_keyfile"), password)
    except OSError as error:
        reason = "not valid PEM, or they do not match" if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingsError(f"TLS cannot load {loading}: {reason}.") from None
    return context
