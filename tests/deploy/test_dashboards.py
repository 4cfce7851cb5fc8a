import enum
import json
import typing

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.generate import FOLDER, files
from tests.deploy.tools import DEPLOY, load

pytestmark = pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
register_default_plugins()


@pytest.fixture(params=sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def board(request):
    return json.loads(request.param.read_text())


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(child, (*path, key))


def outside_their_enums(model):
    """The SDK's classes declare their fields' types, but take any value."""
    if isinstance(model, list):
        for each in model:
            yield from outside_their_enums(each)
    elif type(model).__module__.startswith("grafana") and not isinstance(model, enum.Enum):
        for name, declared in typing.get_type_hints(type(model)).items():
            value = getattr(model, name)
            for kind in (declared, *typing.get_args(declared)):
                if isinstance(kind, enum.EnumType) and value not in (None, [], *kind):
                    yield name, value
            yield from outside_their_enums(value)


def strays(board):
    """What the SDK, which is generated from Grafana's schemas, does not know."""
    model = Dashboard.from_json(board)
    known = json.loads(JSONEncoder().encode(model))
    return [*(set(leaves(board)) - set(leaves(known))), *outside_their_enums(model)]


def test_the_json_is_what_the_generator_writes():
    assert {path: path.read_text() for path in FOLDER.iterdir()} == files()


def test_every_field_is_in_grafanas_schema(board):
    assert not strays(board)


def test_the_schema_check_notices_mistakes(board):
    panel = board["panels"][0]
    panel["options"] |= {"graphMode": "nothing", "colourMode": "none"}
    panel["targets"][0]["legend"] = "x"
    assert len(strays(board)) == 3


def test_every_panel_is_described_and_has_a_unit(board):
    for panel in board["panels"]:
        assert panel["description"]
        assert panel["fieldConfig"]["defaults"]["unit"] in vars(units).values()
        assert panel["gridPos"]["x"] + panel["gridPos"]["w"] <= 24


def test_the_data_source_knows_the_scrape_interval():
    [source] = load(DEPLOY / "grafana/provisioning/datasources/prometheus.yml")["datasources"]
    scraping = load(DEPLOY / "prometheus/prometheus.yml")["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]
