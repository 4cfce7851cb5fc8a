"""The parts of a dashboard: PromQL for one group of workers, and Grafana's JSON around it."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
_GROUP = 'streamart_build_info{job="$job",group="$group"}'


def _series(metric: str, *matchers: str) -> str:
    name = metric if metric.startswith("process_") else f"streamart_{metric}"
    return name + "{" + ",".join(['job="$job"', 'instance=~"$instance"', *matchers]) + "}"


def gauge(metric: str, *matchers: str) -> str:
    """Only streamart_build_info names a worker's group, so every query is joined to it."""
    return f"({_series(metric, *matchers)} and on (instance) {_GROUP})"


def _over(function: str, window: str, series: str) -> str:
    """A worker that has left still counts for the part of the window that it worked in."""
    return f"({function}({series}[{window}]) and on (instance) last_over_time({_GROUP}[{window}]))"


def rate(metric: str, *matchers: str) -> str:
    return _over("rate", "$__rate_interval", _series(metric, *matchers))


def in_range(metric: str, *matchers: str) -> str:
    return _over("increase", "$__range", _series(metric, *matchers))


def quantile(share: float, histogram: str) -> str:
    return f"histogram_quantile({share}, sum by (le) {rate(f'{histogram}_bucket')})"


def with_names(by_category: str) -> str:
    names = f"topk by (category) (1, {gauge('category_info')})"
    return f"({by_category} * on (category) group_left (name) {names} or on (category) {by_category})"


@dataclass(frozen=True)
class Panel:
    kind: str
    title: str
    description: str
    unit: str
    queries: dict[str, str]  # by legend
    width: int
    height: int
    options: Json
    defaults: Json = field(default_factory=dict)
    target: Json = field(default_factory=dict)

    def as_json(self, number: int, x: int, y: int) -> Json:
        targets = [
            {"refId": chr(ord("A") + index), "expr": expr, "legendFormat": legend, **self.target}
            for index, (legend, expr) in enumerate(self.queries.items())
        ]
        return {
            "id": number,
            "title": self.title,
            "type": self.kind,
            "description": self.description,
            "gridPos": {"x": x, "y": y, "w": self.width, "h": self.height},
            "datasource": DATASOURCE,
            "fieldConfig": {"defaults": {"unit": self.unit, **self.defaults}, "overrides": []},
            "options": self.options,
            "targets": targets,
        }


_LATEST = {"reduceOptions": {"calcs": ["lastNotNull"]}}
_INSTANT = {"instant": True, "range": False}
# Grafana's default turns every value above 80 red.
_BLUE = {"color": {"mode": "fixed", "fixedColor": "blue"}}


def stat(title: str, description: str, unit: str, query: str) -> Panel:
    options = {**_LATEST, "graphMode": "none"}
    return Panel("stat", title, description, unit, {title: query}, 4, 4, options, _BLUE, _INSTANT)


def lines(
    title: str, description: str, unit: str, queries: dict[str, str], width: int = 8, stacked: bool = False
) -> Panel:
    style = {"fillOpacity": 40, "stacking": {"mode": "normal"}} if stacked else {"fillOpacity": 0}
    defaults = {"min": 0, "color": {"mode": "palette-classic"}, "custom": {**style, "showPoints": "never"}}
    options = {"legend": {"showLegend": True, "displayMode": "list", "placement": "bottom"}}
    return Panel("timeseries", title, description, unit, queries, width, 8, options, defaults)


def bars(title: str, description: str, unit: str, queries: dict[str, str]) -> Panel:
    options = {**_LATEST, "orientation": "horizontal", "displayMode": "basic"}
    defaults = {**_BLUE, "min": 0, "decimals": 0}
    return Panel("bargauge", title, description, unit, queries, 8, 8, options, defaults, _INSTANT)


def heatmap(title: str, description: str, unit: str, histogram: str) -> Panel:
    queries = {"{{le}}": f"sum by (le) {rate(f'{histogram}_bucket')}"}
    options = {"calculate": False, "yAxis": {"unit": unit}}
    return Panel("heatmap", title, description, unit, queries, 8, 8, options, target={"format": "heatmap"})


def _variable(name: str, *matchers: str, **more: object) -> Json:
    query = f"label_values(streamart_build_info{{{','.join(matchers)}}}, {name})".replace("{}", "")
    on_time_range_change, alphabetically = 2, 1
    about = {"name": name, "type": "query", "datasource": DATASOURCE, "query": query}
    return {**about, "refresh": on_time_range_change, "sort": alphabetically, **more}


def dashboard(name: str, panels: list[Panel]) -> Json:
    placed, x, y = [], 0, 0
    for number, panel in enumerate(panels, 1):
        placed.append(panel.as_json(number, x, y))
        x += panel.width
        if x >= GRID_WIDTH:
            x, y = 0, y + panel.height
    everyone = {"includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    variables = [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        # One job and one group at a time: a category's id means nothing outside its own model.
        _variable("job"),
        _variable("group", 'job="$job"'),
        _variable("instance", 'job="$job"', 'group="$group"', multi=True, **everyone),
    ]
    others = {"title": "streamart", "type": "dashboards", "tags": ["streamart"]}
    return {
        "uid": f"streamart-{name}",
        "title": f"streamart: {name}",
        "tags": ["streamart"],
        "schemaVersion": 41,
        "time": {"from": "now-15m", "to": "now"},
        "refresh": "10s",
        "graphTooltip": 1,
        "links": [{**others, "includeVars": True, "keepTime": True}],
        "templating": {"list": variables},
        "panels": placed,
    }
