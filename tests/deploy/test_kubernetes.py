import json
import re
import tomllib

import kubernetes_validate
import pytest
import yaml

from streamart.cli.commands.run import SHUTDOWN_SECONDS
from streamart.cli.settings import PREFIX, Settings, load_settings
from tests.deploy.image import instructions
from tests.deploy.tools import DEPLOY, ROOT, load, run, tool

FOLDER = DEPLOY / "kubernetes"
KUSTOMIZATION = load(FOLDER / "kustomization.yaml")
KINDS = {(manifest := load(FOLDER / name))["kind"]: manifest for name in KUSTOMIZATION["resources"]}
TEMPLATE = KINDS["Deployment"]["spec"]["template"]
[CONTAINER] = TEMPLATE["spec"]["containers"]

# These models are generated from the operators' CRDs. They drop a field that they do not know.
THROUGH_MODELS = """
import json, sys
from cloudcoil.models.keda.v1alpha1 import ScaledObject
from cloudcoil.models.prometheus_operator.v1 import PodMonitor, PrometheusRule
models = [globals()[each["kind"]].model_validate(each) for each in json.load(sys.stdin)]
print(json.dumps([model.model_dump(mode="json", by_alias=True, exclude_unset=True) for model in models]))
"""


@pytest.mark.parametrize("version", ["1.31", "1.37"])
@pytest.mark.parametrize("kind", ["ConfigMap", "Deployment", "PodDisruptionBudget"])
def test_built_in_kinds_fit_their_schemas(kind, version):
    assert kubernetes_validate.validate(KINDS[kind], version, strict=True).startswith(version)


def test_custom_kinds_fit_their_schemas():
    rule = yaml.safe_load(run("sh", FOLDER / "prometheus-rule.sh"))
    assert rule["spec"] == load(DEPLOY / "prometheus/alerts.yml")
    manifests = [KINDS["PodMonitor"], KINDS["ScaledObject"], rule]
    # In an environment of their own, as they bring a pytest plugin that would load in every run.
    packages = [
        "--with=cloudcoil==0.6.0",
        "--with=cloudcoil-models-keda==2.16.1.0",
        "--with=cloudcoil-models-prometheus-operator==0.80.1.0",
    ]
    command = [tool("uv"), "run", "--isolated", "--no-project", *packages, "python", "-c", THROUGH_MODELS]
    assert json.loads(run(*command, input=json.dumps(manifests))) == manifests


def test_every_manifest_is_applied():
    assert {path.name for path in FOLDER.glob("*.yaml")} == {
        "kustomization.yaml",
        *KUSTOMIZATION["resources"],
    }


def test_selectors_and_ports_find_the_workers():
    for kind in ("Deployment", "PodDisruptionBudget", "PodMonitor"):
        assert KINDS[kind]["spec"]["selector"]["matchLabels"] == TEMPLATE["metadata"]["labels"]
    [port] = CONTAINER["ports"]
    assert port["containerPort"] == Settings().metrics_port
    probes = [CONTAINER[f"{probe}Probe"]["httpGet"] for probe in ("startup", "readiness", "liveness")]
    assert {each["port"] for each in probes + KINDS["PodMonitor"]["spec"]["podMetricsEndpoints"]} == {
        port["name"]
    }


def test_the_scaler_watches_the_group_that_the_settings_name():
    variables = KINDS["ConfigMap"]["data"]
    assert {name.removeprefix(PREFIX).lower() for name in variables} <= Settings.model_fields.keys()
    settings = load_settings({}, [], None, variables)
    scaler = KINDS["ScaledObject"]["spec"]
    watched = scaler["triggers"][0]["metadata"]
    assert watched["bootstrapServers"] == settings.bootstrap_servers
    assert (watched["consumerGroup"], watched["topic"]) == (settings.group_id, *settings.input_topic)
    assert scaler["scaleTargetRef"]["name"] == KINDS["Deployment"]["metadata"]["name"]


def test_the_pod_suits_the_image():
    dockerfile, pod = dict(instructions()), TEMPLATE["spec"]
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert CONTAINER["image"] == f"streamart:{version}"
    assert KUSTOMIZATION["images"][0]["newTag"] == version
    assert re.match(rf"{pod['securityContext']['runAsUser']}:", dockerfile["USER"])
    assert {mount["mountPath"] for mount in CONTAINER["volumeMounts"]} == {dockerfile["WORKDIR"], "/tmp"}
    assert CONTAINER["securityContext"]["readOnlyRootFilesystem"]
    assert pod["terminationGracePeriodSeconds"] > SHUTDOWN_SECONDS
    assert pod["enableServiceLinks"] is False
