from pathlib import Path

from streamart.cli.settings import PREFIX, Settings
from tests.deploy.tools import DEPLOY, load


def on_host(service, path):
    """The file that a container sees at this path."""
    [volume] = [each for each in service["volumes"] if Path(path).is_relative_to(each["target"])]
    return Path(volume["source"], Path(path).relative_to(volume["target"]))


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}


def test_every_lasting_service_has_a_health_check(services):
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["token"]


def test_every_variable_is_a_setting(services):
    for name in {*services["source"]["environment"], *services["worker"]["environment"]}:
        assert name.removeprefix(PREFIX).lower() in Settings.model_fields


def test_any_number_of_workers_can_start_and_be_found(services):
    [port] = services["worker"]["ports"]
    assert not port.get("published")
    assert "container_name" not in services["worker"]
    [job] = load(on_host(services["prometheus"], "/etc/prometheus/prometheus.yml"))["scrape_configs"]
    [discovery] = job["dns_sd_configs"]
    assert (discovery["names"], discovery["type"], discovery["port"]) == (["worker"], "A", port["target"])


def test_grafana_finds_its_dashboards_and_prometheus(services):
    grafana = services["grafana"]
    [provider] = load(on_host(grafana, "/etc/grafana/provisioning/dashboards/streamart.yml"))["providers"]
    assert on_host(grafana, provider["options"]["path"]) == DEPLOY / "grafana/dashboards"
    assert on_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()
    [source] = load(on_host(grafana, "/etc/grafana/provisioning/datasources/prometheus.yml"))["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
