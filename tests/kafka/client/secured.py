"""One broker with a listener for each way to authenticate, and with ACLs enforced."""

import subprocess
import uuid
from contextlib import contextmanager

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.clients import admin, local_cluster, wait_until

PASSWORD = f"pw-{uuid.uuid4().hex}"
KEY_PASSWORD = f"key-{uuid.uuid4().hex}"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT", "MISNAMED": "SSL"}
MECHANISMS = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,AWS_MSK_IAM"
_LOGIN = "org.apache.kafka.common.security"


def issue(folder, name, issuer=None, host=None, password=None):
    """Write NAME.crt, NAME.key, and both as NAME.pem. Without an issuer, it is an authority."""
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-days",
        "2",
    ]
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
    command += ["-passout", f"pass:{password}"] if password else ["-nodes"]
    if issuer:
        command += ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key", "-addext", "basicConstraints=CA:FALSE"]
    if host:
        command += ["-addext", f"subjectAltName={host}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.pem").write_text(
        "".join((folder / f"{name}.{end}").read_text() for end in ("key", "crt"))
    )


class Secured:
    """The user `root` may do anything, and so may the plain listener, which the tests use to set up."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.open_servers = cluster.bootstrap_servers
        self.admin = admin(self.open_servers)

    def add_user(self, user):
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            change = UserScramCredentialUpsertion(
                user, ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            self.admin.alter_user_scram_credentials([change])[user].result(30)
        wait_until(lambda: self._mechanisms(user) == 2)

    def _mechanisms(self, user):
        found = self.admin.describe_user_scram_credentials().result(30).get(user)
        return found and len(found.scram_credential_infos)

    def grant(self, user, acls):
        """Replace the user's ACLs. Each is a kind of resource, a name or a prefix with *, and a right."""
        any_of_theirs = AclBindingFilter(
            ResourceType.ANY,
            None,
            ResourcePatternType.ANY,
            f"User:{user}",
            None,
            AclOperation.ANY,
            AclPermissionType.ANY,
        )
        self.admin.delete_acls([any_of_theirs])[any_of_theirs].result(30)
        bindings = [_binding(user, *acl) for acl in acls]
        for future in self.admin.create_acls(bindings).values():
            future.result(30)
        wait_until(lambda: set(self.admin.describe_acls(any_of_theirs).result(30)) == set(bindings))

    def login(self, user):
        """A new user's bootstrap servers and options."""
        self.add_user(user)
        return self.cluster.servers("CLEAR"), {
            "security_protocol": "SASL_PLAINTEXT",
            "sasl_mechanism": "SCRAM-SHA-256",
            "sasl_plain_username": user,
            "sasl_plain_password": PASSWORD,
        }


def _binding(user, kind, name, right):
    return AclBinding(
        ResourceType[kind.upper().replace(" ", "_")],
        name.rstrip("*"),
        ResourcePatternType.PREFIXED if name.endswith("*") else ResourcePatternType.LITERAL,
        f"User:{user}",
        "*",
        AclOperation[right.upper().replace("CONFIGS", "_CONFIGS")],
        AclPermissionType.ALLOW,
    )


@contextmanager
def secured_cluster(folder):
    issue(folder, "authority")
    issue(folder, "stranger")
    issue(folder, "broker", "authority", "IP:127.0.0.1")
    issue(folder, "misnamed", "authority", "DNS:elsewhere.invalid")
    issue(folder, "root", "authority", password=KEY_PASSWORD)
    issue(folder, "intruder", "stranger")
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:root;User:CN=root",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "authority.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": folder / "misnamed.pem",
        "listener.name.sasl.sasl.enabled.mechanisms": MECHANISMS,
        "listener.name.sasl.aws_msk_iam.sasl.jaas.config": "IamLogin required;",
        "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3_600_000,
        # By default the broker takes unsigned tokens, and checks their expiry.
        "listener.name.sasl.oauthbearer.sasl.jaas.config": (
            f'{_LOGIN}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="root";'
        ),
        "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-256",
    }
    plain = f'{_LOGIN}.plain.PlainLoginModule required user_root="{PASSWORD}";'
    settings["listener.name.sasl.plain.sasl.jaas.config"] = plain
    for where in ("sasl.scram-sha-256", "sasl.scram-sha-512", "clear.scram-sha-256"):
        settings[f"listener.name.{where}.sasl.jaas.config"] = f"{_LOGIN}.scram.ScramLoginModule required;"
    with local_cluster(settings=settings, listeners=LISTENERS, plugins=True) as cluster:
        secured = Secured(cluster, folder)
        secured.add_user("root")
        yield secured
