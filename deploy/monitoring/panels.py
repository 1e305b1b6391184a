"""The kinds of panel, and the frame that the dashboards share."""

import itertools
import string
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${source}")
FILTERS = {"namespace": "Namespace", "job": "Release", "instance": "Replica"}

Panel = stat.Panel | timeseries.Panel
AnyPanel = TypeVar("AnyPanel", stat.Panel, timeseries.Panel)


def matchers(labels: list[str]) -> list[str]:
    return [f'{label}=~"${label}"' for label in labels]


def series(metric: str, *conditions: str) -> str:
    return f"{metric}{{{','.join([*matchers(list(FILTERS)), *conditions])}}}"


def rate(metric: str, *conditions: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({series(metric, *conditions)}[$__rate_interval]))"


def quantile(share: float, histogram: str, *conditions: str, by: str = "") -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', *conditions, by=f'le, {by}'.strip(', '))})"


def mean(histogram: str, by: str = "") -> str:
    return f"{rate(f'{histogram}_sum', by=by)} / {rate(f'{histogram}_count', by=by)}"


def filled(panel: AnyPanel, title: str, meaning: str, unit: str, queries: dict[str, str]) -> AnyPanel:
    for name, (legend, query) in zip(string.ascii_uppercase, queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend).range())
    return panel.title(title).description(meaning).unit(unit).min(0).datasource(SOURCE)


def figure(title: str, meaning: str, unit: str, query: str, *, red_from: float | None = None) -> Panel:
    steps = [model.Threshold(None, "green"), *([model.Threshold(red_from, "red")] if red_from else [])]
    panel = stat.Panel().span(4).height(4).thresholds(dashboard.ThresholdsConfig().steps(steps))
    # Not the last one that is a number, which would outlive an outage.
    panel.reduce_options(common.ReduceDataOptions().calcs(["last"]))
    return filled(panel, title, meaning, unit, {title: query})


def graph(title: str, meaning: str, unit: str, queries: dict[str, str], *, stacked: bool = False) -> Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel = timeseries.Panel().span(8).height(8).legend(legend.placement(options.LegendPlacement.BOTTOM))
    if stacked:
        panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL)).fill_opacity(60)
    return filled(panel, title, meaning, unit, queries)


def board(name: str, rows: dict[str, list[Panel]]) -> model.Dashboard:
    others = dashboard.DashboardLink("proverd").type(model.DashboardLinkType.DASHBOARDS).tags(["proverd"])
    made = dashboard.Dashboard(f"proverd / {name.capitalize()}").uid(f"proverd-{name}").tags(["proverd"]).readonly()
    made.refresh("30s").time("now-1h", "now").tooltip(model.DashboardCursorSync.CROSSHAIR)
    made.link(others.include_vars(True).keep_time(True))
    made.with_variable(dashboard.DatasourceVariable("source").label("Data source").type("prometheus"))
    for depth, (label, title) in enumerate(FILTERS.items()):
        values = f"label_values(proverd_build_info{{{','.join(matchers(list(FILTERS)[:depth]))}}}, {label})"
        variable = dashboard.QueryVariable(label).label(title).datasource(SOURCE).query(values)
        # This also matches where the label is missing, as the namespace is outside Kubernetes.
        variable.multi(True).include_all(True).all_value(".*").current(model.VariableOption(True, "All", "$__all"))
        made.with_variable(variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED))
    ids = itertools.count(1)
    for title, panels in rows.items():
        made.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            made.with_panel(panel.id(next(ids)))
    return made.build()
