"""Metrics, dashboards and alerts, with a real Prometheus."""

import json
import math
import re
import subprocess
import sys
import urllib.parse
from contextlib import closing

import pytest
import yaml
from harness import CHART, ROOT, SMALL, eventually
from services import Server, answers, fetch, free_port, running
from test_http import CLAIM
from test_security import issue
from workers import TOKEN, Unreliable, Worker

pytestmark = pytest.mark.slow

DASHBOARDS = {path.name: path.read_text() for path in (CHART / "dashboards").glob("*.json")}
ALERTS = [rule for group in yaml.safe_load((CHART / "alerts.yaml").read_text())["groups"] for rule in group["rules"]]
ALERT_TESTS = ROOT / "tests/alerts.yaml"


class Prometheus(Server):
    def __init__(self, folder, log, target):
        """With the Compose file's settings, but for the target and the pace."""
        settings = yaml.safe_load((ROOT / "deploy/compose/prometheus.yaml").read_text())
        settings |= {"global": {"scrape_interval": "250ms"}, "rule_files": [str(CHART / "alerts.yaml")]}
        settings["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
        folder.mkdir()
        (folder / "config").write_text(yaml.safe_dump(settings))
        self.address, self.log = f"127.0.0.1:{free_port()}", log
        self.command = ["prometheus", f"--config.file={folder / 'config'}", f"--storage.tsdb.path={folder / 'data'}"]
        self.command += [f"--web.listen-address={self.address}"]
        self.start()

    def is_ready(self):
        return answers(f"http://{self.address}/-/ready")

    def values(self, query):
        reply = json.loads(fetch(f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': query})}")[1])
        assert reply["status"] == "success", (query, reply)
        return [(found["metric"], float(found["value"][1])) for found in reply["data"]["result"]]


def as_grafana_sends(query):
    return re.sub(r"\$(namespace|job|instance)", ".*", query).replace("$__rate_interval", "10m")


def put_under_load(daemon, worker, prometheus, circuit, outputs):
    def until_scraped(query):
        eventually(lambda: prometheus.values(query))

    files, lines = outputs[::-1], outputs[0].with_name("lines")
    entry = {"proof": json.loads(SMALL.proof.read_text()), "public": json.loads(SMALL.public.read_text())}
    false = entry | {"public": ["7", *entry["public"][1:]]}
    lines.write_text("\n".join(map(json.dumps, [entry] * 40 + [false] * 8)))
    wrong = outputs[0].with_name("wrong.wtns")
    wrong.write_bytes(SMALL.witness.read_bytes()[:-32] + bytes([7]) + bytes(31))
    daemon.run("circuit", "add", "small", SMALL.key)
    daemon.run("circuit", "add", "medium", circuit.key)
    # A series that is born with its first event has a rate only from its second.
    for round_number in (1, 2):
        daemon.run("prove", "small", SMALL.witness, *outputs, "--device", "rtl")
        daemon.run("verify", "small", *files)
        daemon.run("verify-batch", "small", lines, status=1)
        daemon.run("prove", "small", wrong, *outputs, status=2)
        daemon.run("job", "wait", daemon.submit("small", SMALL))
        until_scraped(f'proverd_jobs_ended_total{{state="succeeded"}} == {round_number}')

    jobs = [daemon.submit("small", SMALL, "--device", "rtl") for _ in range(20)]
    until_scraped('proverd_backlog_seconds{queue="jobs"} > 0')
    for job in reversed(jobs):
        daemon.run("job", "cancel", job)
    worker.conduct = "lies"
    eventually(lambda: daemon.run("prove", "medium", circuit.witness, *outputs) and daemon.events("device quarantined"))
    until_scraped('proverd_device_quarantines_total{device="remote-0"} > 0')
    until_scraped('proverd_device_state{device="remote-0",state="quarantined"} == 1')


def test_every_panel_has_data_after_a_mixed_load(serve, medium, tmp_path, outputs):
    with closing(Worker(tmp_path, "--http", "127.0.0.1:0")) as real, closing(Unreliable(real)) as worker:
        devices = ["--device", "rtl", "--device", f"remote:{worker.address}?secrets"]
        daemon = serve(*devices, "--threads", "1", "--cpu-arithmetic", "portable", env=TOKEN)
        eventually(lambda: len(daemon.events("device ready")) == 2)
        with running(Prometheus, tmp_path / "prometheus", tmp_path / "log", daemon.started["http"]) as prometheus:
            eventually(lambda: prometheus.values("up == 1"))
            put_under_load(daemon, worker, prometheus, medium, outputs)

            panels = [panel for text in DASHBOARDS.values() for panel in json.loads(text)["panels"]]
            targets = [(panel["title"], target) for panel in panels for target in panel.get("targets", [])]
            assert len(DASHBOARDS) == 4 and len(targets) > 40
            for title, target in targets:
                found = prometheus.values(as_grafana_sends(target["expr"]))
                labels = [set(labels) for labels, value in found if math.isfinite(value)]
                assert labels and set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= labels[0], (title, target)

            # Each alert watches series that exist, with these very labels.
            for selector in re.findall(r"\w+{[^}]*}", " ".join(alert["expr"] for alert in ALERTS)):
                assert prometheus.values(selector), selector
            for moved in ["busy_seconds", "cycles", "reconfigurations"]:
                assert prometheus.values(f'rate(proverd_device_{moved}_total{{device="rtl-0"}}[10m]) > 0')
            assert not prometheus.values("rate(proverd_device_busy_seconds_total[10m]) > 1.01")

        of_worker = fetch(f"http://{real.started['http']}/metrics")[1]
        assert re.search(r'code="Ok",method="proverd.v1.Engine/RunProgram"} [1-9]', of_worker)
        for text in (daemon.get("/metrics")[1], of_worker):
            checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
            assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
            manual = (ROOT / "docs/monitoring.md").read_text()
            assert [name for name in re.findall(r"# TYPE (proverd_\w+)", text) if f"`{name}`" not in manual] == []


def test_names_in_metrics_need_the_metrics_token(serve, outputs):
    token = "a-token-for-prometheus"
    daemon = serve("--auth", "tokens", env={"PROVERD_METRICS_TOKEN": token})
    admin = issue(daemon, "payments", "admin")
    owner = {"PROVERD_TOKEN": admin}
    daemon.run("circuit", "add", "payroll", SMALL.key, env=owner)
    daemon.run("prove", "payroll", SMALL.witness, *outputs, env=owner)
    daemon.run("prove", "mistyped", SMALL.witness, *outputs, env=owner, status=2)
    daemon.run("verify", "payroll", *outputs[::-1], env=owner)
    lines = [CLAIM, CLAIM | {"public": ["1", "7"]}, CLAIM | {"public": ["1"]}]
    outputs[0].write_text("\n".join(map(json.dumps, lines)))
    daemon.run("verify-batch", "payroll", outputs[0], env=owner, status=2)

    for shown in [None, "a-token-for-someone-else", admin]:
        status, text = daemon.get("/metrics", {"authorization": f"Bearer {shown}"} if shown else {})
        assert status == 200 and "payroll" not in text and "payments" not in text
    text = daemon.get("/metrics", {"authorization": f"Bearer {token}"})[1]
    counts = re.findall(r'proverd_circuit_(\w+)_total{circuit="(.*)",outcome="(.*)",tenant="payments"} ([1-9])', text)
    assert sorted(counts) == [
        ("proofs", "(other)", "refused", "1"),
        ("proofs", "payroll", "proved", "1"),
        ("verifications", "payroll", "invalid", "1"),
        ("verifications", "payroll", "refused", "1"),
        ("verifications", "payroll", "valid", "2"),
    ]
    assert "mistyped" not in text
    daemon.run("circuit", "list", env={"PROVERD_TOKEN": token}, status=2)


def test_an_open_daemon_shows_names_only_on_its_own_host(daemon, outputs):
    daemon.run("circuit", "add", "payroll", SMALL.key)
    daemon.run("prove", "payroll", SMALL.witness, *outputs)
    assert "payroll" in daemon.get("/metrics")[1]
    for headers in [{"host": "rebound.example"}, {"x-forwarded-for": "192.0.2.1"}]:
        assert "payroll" not in daemon.get("/metrics", headers)[1]


def test_a_full_disk_shows(serve, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("it needs to mount a small disk")
    try:
        daemon = serve(data=disk)
        assert json.loads(daemon.get("/status.json")[1])["state"] == "serving"
        (disk / "filler").write_bytes(bytes(28 << 20))
        assert daemon.metric("proverd_disk_size_bytes") == 32 << 20
        assert 0 < daemon.metric("proverd_disk_available_bytes") <= 4 << 20
        assert json.loads(daemon.get("/status.json")[1])["state"] == "disk full"

        with pytest.raises(OSError), (disk / "rest").open("wb", buffering=0) as rest:
            while rest.write(bytes(4096)):
                pass
        daemon.run("circuit", "add", "c", SMALL.key, status=3)
        eventually(lambda: daemon.events("the database's disk is full"))
        assert json.loads(daemon.get("/status.json")[1])["state"] == "disk full"
        assert daemon.get("/readyz") == (200, "ready, disk full\n")
        assert daemon.metric("proverd_database_up") == 1
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_the_dashboards_are_what_their_code_makes(tmp_path):
    subprocess.run([sys.executable, ROOT / "deploy/monitoring/dashboards.py", tmp_path], check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == DASHBOARDS


def test_the_alerts_fire_when_they_should():
    checked = subprocess.run(["promtool", "test", "rules", ALERT_TESTS], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_an_alert_is_tested_both_ways_and_has_a_runbook_entry(alert):
    cases = [case for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {"exp_alerts" in case for case in cases if case["alertname"] == alert["alert"]} == {True, False}
    assert alert["annotations"]["runbook_url"] == f"docs/runbook.md#{alert['alert'].lower()}"
    assert f"\n## {alert['alert']}\n" in (ROOT / "docs/runbook.md").read_text()
