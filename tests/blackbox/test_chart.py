"""The Helm chart on a real API server, and the real binary run as the chart says."""

import hashlib
import itertools
import json
import re
import shutil
import subprocess
import tomllib
from contextlib import closing

import pytest
import yaml
from balancer import Balancer
from harness import CHART, ROOT, SMALL, eventually, run, snarkjs
from kube import ApiServer, Etcd, Release
from kubelet import ON_LOOPBACK, Node, make_image, secret_data
from services import Minio, Postgres, fetch, open_folder, running

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("kube-apiserver"), reason="it needs kube-apiserver, etcd and helm"),
]

EXAMPLES = [word for name in ("replicas", "devices") for word in ("-f", CHART.parent / f"examples/{name}.yaml")]
SHARED = {"database": {"url": "postgres://db/proverd"}, "bucket": {"url": "s3://bucket"}}
ROUTE = {
    "enabled": True,
    "parentRefs": [{"name": "public", "namespace": "gateways"}],
    "hostnames": ["route.example"],
    "from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "gateways"}}}],
}
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with (
        running(Etcd, folder / "etcd", folder / "etcd.log") as etcd,
        running(ApiServer, folder / "api", folder / "api.log", etcd) as server,
    ):
        yield server


@pytest.fixture
def release(server):
    return Release(server, f"team-{next(NUMBERS)}")


@pytest.fixture
def node(release, tmp_path):
    with closing(Node(release, make_image(tmp_path / "image"), tmp_path)) as node:
        yield node


def generated_secrets(release):
    return {name: secret["data"] for name, secret in release.all("secrets").items() if secret.get("immutable")}


def client_of(pod, token=None):
    """The command line, through a forwarded port, as the chart's notes say."""
    release, authority = pod.node.release, pod.folder / "ca.crt"
    authority.write_text(secret_data(release, "proverd-tls")["ca.crt"])
    pod.node.forwards.append(forward := Balancer(f"{pod.ip}:{pod.ports['grpc']}"))
    env = {"PROVERD_TOKEN": token or secret_data(release, "proverd-admin-token")["token"]}
    env |= {"PROVERD_SERVER": f"https://{forward.address}", "PROVERD_SERVER_CA": str(authority)}
    return lambda *words, **options: run(*words, env=env, **options)


def selects(selector, labels):
    return selector.items() <= labels.items()


def test_one_replica_keeps_its_jobs_through_an_upgrade_a_rollback_and_a_new_install(release, node, outputs):
    release.apply(ON_LOOPBACK)
    secrets = generated_secrets(release)
    assert sorted(secrets) == ["proverd-admin-token", "proverd-tls", "proverd-witness-key"]
    assert release.all("deployments")["proverd-cpu"]["spec"]["strategy"] == {"type": "Recreate"}
    [pod] = node.start("deployments", "proverd-cpu")
    proverd = client_of(pod)
    assert "token" in client_of(pod, "guess")("devices", status=2).stderr
    assert "contribution" in proverd("circuit", "add", "c", SMALL.folder / "uncontributed.zkey", status=2).stderr
    proverd("circuit", "add", "c", SMALL.key)
    token = pod.exec("token", "issue", "--role", "prove")
    pod.exec("tenant", "set", "default", "--max-running-jobs", "0")
    pod.delete()

    before = release.all("deployments")["proverd-cpu"]["spec"]["template"]
    release.apply(ON_LOOPBACK | {"config": {"threads": 3, "max-queued-jobs": 5_000_000}})
    # Only a change of the template restarts the pods.
    assert release.all("deployments")["proverd-cpu"]["spec"]["template"] != before
    [pod] = node.start("deployments", "proverd-cpu")
    assert "3 threads" in client_of(pod)("devices").stdout
    job = client_of(pod, token)("prove", "c", SMALL.witness, "--detach").stdout.strip()
    pod.delete()

    release.helm("rollback", "proverd", "1")
    assert release.all("deployments")["proverd-cpu"]["spec"]["template"] == before
    [pod] = node.start("deployments", "proverd-cpu")
    assert json.loads(client_of(pod, token)("job", "show", job, "--json").stdout)["state"] == "queued"
    pod.delete()

    release.helm("uninstall", "proverd")
    release.apply(ON_LOOPBACK)
    assert generated_secrets(release) == secrets
    [pod] = node.start("deployments", "proverd-cpu")
    pod.exec("tenant", "set", "default", "--max-running-jobs", "none")
    client_of(pod, token)("job", "wait", job, *outputs)
    assert snarkjs("groth16", "verify", SMALL.verifying_key, SMALL.public, outputs[0])


@pytest.fixture
def shared(release, tmp_path):
    """The values of the examples' storage, which is running."""
    with (
        open_folder() as scratch,
        running(Postgres, scratch / "postgres", tmp_path / "postgres.log") as postgres,
        running(Minio, scratch / "minio", tmp_path / "minio.log") as minio,
    ):
        release.add_secret("proverd-postgres", {"url": postgres.url})
        release.add_secret("proverd-bucket", {key: minio.client[key] for key in minio.client if "ACCESS_KEY" in key})
        yield ON_LOOPBACK | {"bucket": {"endpoint": minio.client["AWS_ENDPOINT"]}}, postgres


def test_groups_and_workers_are_one_service_through_an_upgrade_and_a_rollback(release, shared, node, outputs):
    values, postgres = shared
    release.apply(values, *EXAMPLES)
    secrets = generated_secrets(release)
    node.start("statefulsets", "proverd-worker-large")
    [cpu], [fpga] = (node.start("deployments", f"proverd-{group}") for group in ("cpu", "fpga"))

    def states(pod):
        return {device["name"]: device["state"] for device in json.loads(client_of(pod)("devices", "--json").stdout)}

    usual = dict.fromkeys(["cpu-0", "remote-0", "remote-1"], "ready")
    # The pod has no card.
    eventually(lambda: states(cpu) == usual and states(fpga) == usual | {"fpga-0": "quarantined"})
    client_of(cpu)("circuit", "add", "c", SMALL.key)
    job = client_of(fpga)("prove", "c", SMALL.witness, "--detach").stdout.strip()
    client_of(cpu)("job", "wait", job)
    credentials = release.all("servicemonitors")["proverd"]["spec"]["endpoints"][0]["authorization"]["credentials"]
    scraper = {"authorization": f"Bearer {secret_data(release, credentials['name'])[credentials['key']]}"}
    assert 'circuit="c"' in fetch(f"http://{fpga.ip}:9464/metrics", scraper)[1] and "circuit=" not in fpga.metrics()

    postgres.crash()
    eventually(lambda: not cpu.passes("readinessProbe") and "proverd_database_up 0" in cpu.metrics())
    assert cpu.passes("livenessProbe")
    postgres.start()
    cpu.wait_until_ready()
    cpu.delete()

    # An upgrade must not undo what the autoscaler did.
    release.kubectl("scale", "deployment", "proverd-cpu", "--replicas", "2")
    release.apply(values | {"autoscaling": {"kind": "hpa", "cpuUtilization": 80}, "drainSeconds": 600}, *EXAMPLES)
    assert list(release.all("horizontalpodautoscalers")) == ["proverd-cpu"] and not release.all("scaledobjects")
    first, second = node.start("deployments", "proverd-cpu")
    later = client_of(first)("prove", "c", SMALL.witness, "--detach").stdout.strip()
    client_of(second)("job", "wait", later)

    release.helm("rollback", "proverd", "1")
    assert list(release.all("scaledobjects")) == ["proverd-cpu"] and not release.all("horizontalpodautoscalers")
    assert generated_secrets(release) == secrets and len(secrets) == 5
    for job_id, pod in zip([job, later], node.start("deployments", "proverd-cpu"), strict=True):
        client_of(pod)("job", "wait", job_id, *outputs)
        assert snarkjs("groth16", "verify", SMALL.verifying_key, SMALL.public, outputs[0])


def test_the_objects_fit_together(release):
    options = {"networkPolicy": {"egress": [{"ports": [{"port": 5432}]}]}, "traces": {"endpoint": "http://otel:4317"}}
    release.apply(options | {"groups": {"fpga": {"drainSeconds": 900}}}, *EXAMPLES)
    workloads = release.all("deployments") | release.all("statefulsets")
    pods = {name: workload["spec"]["template"] for name, workload in workloads.items()}

    def chosen(kind, *path):
        found = {}
        for name, item in release.all(kind).items():
            selector = item["spec"]
            for key in path:
                selector = selector[key]
            found[name] = {pod for pod in pods if selects(selector, pods[pod]["metadata"]["labels"])}
        return found

    daemons, workers = {"proverd-cpu", "proverd-fpga"}, {"proverd-worker-large"}
    by_role = {"proverd": daemons, "proverd-workers": workers}
    assert chosen("services", "selector") == by_role | {"proverd-replicas": daemons} | {
        name: {name} for name in daemons
    }
    assert chosen("networkpolicies", "podSelector", "matchLabels") == by_role
    assert chosen("poddisruptionbudgets", "selector", "matchLabels") == {name: {name} for name in pods}

    for monitor_name, service_name in [("proverd", "proverd-replicas"), ("proverd-workers", "proverd-workers")]:
        monitor = release.all("servicemonitors")[monitor_name]["spec"]
        [endpoint] = monitor["endpoints"]
        scraped = [
            name
            for name, service in release.all("services").items()
            if selects(monitor["selector"]["matchLabels"], service["metadata"]["labels"])
            and endpoint["port"] in [port["name"] for port in service["spec"]["ports"]]
        ]
        assert scraped == [service_name] and ("authorization" in endpoint) == (monitor_name == "proverd")

    maps = release.all("configmaps")
    for name, drain in [("proverd-cpu", 120), ("proverd-fpga", 900)]:
        [container] = pods[name]["spec"]["containers"]
        assert tomllib.loads(maps[name]["data"]["proverd.toml"])["drain-timeout"] == f"{drain}s"
        needed = container["lifecycle"]["preStop"]["sleep"]["seconds"] + drain + 5
        assert pods[name]["spec"]["terminationGracePeriodSeconds"] > needed
    card = pods["proverd-fpga"]["spec"]
    assert card["nodeSelector"] and card["containers"][0]["resources"]["limits"] == {
        "example.com/fpga": "1",
        "memory": "4Gi",
    }
    assert card["containers"][0]["resources"]["requests"] == {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "11Gi"}
    assert "nodeSelector" not in pods["proverd-cpu"]["spec"]
    files = {f"proverd-{path.name}": path.read_text() for path in (CHART / "dashboards").iterdir()}
    assert maps["proverd-dashboards"]["data"] == files


def test_a_pod_comes_up_with_the_circuits_of_its_values(release, node):
    release.kubectl("create", "configmap", "keys", f"--from-file=vk.json={SMALL.verifying_key}")
    key = {"from": "/circuits/vk.json", "sha256": hashlib.sha256(SMALL.verifying_key.read_bytes()).hexdigest()}
    values = {
        "circuits": [{"name": "c", "key": key}, {"name": "7", "key": key, "curve": "bn254"}],
        "extraVolumes": [{"name": "keys", "configMap": {"name": "keys"}}],
        "extraVolumeMounts": [{"name": "keys", "mountPath": "/circuits", "readOnly": True}],
    }
    release.apply(ON_LOOPBACK | values)
    [pod] = node.start("deployments", "proverd-cpu")
    for name in ("c", "7"):
        client_of(pod)("verify", name, SMALL.public, SMALL.proof)


def test_the_route_leads_to_the_service_and_through_the_network_policy(release):
    for has_tls, kind, other_kind in [(True, "tlsroutes", "httproutes"), (False, "httproutes", "tlsroutes")]:
        release.apply({"route": ROUTE, "tls": {"enabled": has_tls}})
        [backend] = release.all(kind)["proverd"]["spec"]["rules"][0]["backendRefs"]
        assert [port["port"] for port in release.all("services")[backend["name"]]["spec"]["ports"]] == [backend["port"]]
        assert not release.all(other_kind)
        protocol = release.all("services")["proverd"]["spec"]["ports"][0]["appProtocol"]
        assert protocol == ("tls" if has_tls else "kubernetes.io/h2c")
        callers = release.all("networkpolicies")["proverd"]["spec"]["ingress"][0]
        assert (
            callers["from"] == [{"podSelector": {}}, *ROUTE["from"]] and callers["ports"][0]["port"] == backend["port"]
        )
    release.apply({"route": ROUTE | {"enabled": False}})
    assert not release.all("httproutes") and "gateways" not in json.dumps(
        release.all("networkpolicies")["proverd"]["spec"]
    )


def test_only_turning_tls_off_allows_plaintext(release):
    for has_tls in (True, False):
        release.apply({"tls": {"enabled": has_tls}})
        settings = release.all("configmaps")["proverd-cpu"]["data"]["proverd.toml"]
        assert ("tls-cert" in settings, "allow-plaintext = true" in settings) == (has_tls, not has_tls)


def test_countermeasures_go_to_the_members_with_a_card(release):
    carded = {"device": "fpga:/dev/xdma0", "resources": {"limits": {"example.com/fpga": 1}}}
    release.apply({"config": {"countermeasures": "pad-msm,blind-pairings"}, "workers": {"card": carded}}, *EXAMPLES)
    members = {name: item["data"].get("proverd.toml", "") for name, item in release.all("configmaps").items()}
    members |= {name: json.dumps(item["spec"]) for name, item in release.all("statefulsets").items()}
    hardened = {name for name, text in members.items() if "pad-msm,blind-pairings" in text}
    assert hardened == {"proverd-fpga", "proverd-worker-card"}


def test_the_autoscaler_and_the_alerts_read_only_their_own_release(release, tmp_path):
    release.apply({"monitoring": {"runbookUrl": "https://wiki.example/proverd"}}, *EXAMPLES)
    (tmp_path / "rules").write_text(yaml.safe_dump(release.all("prometheusrules")["proverd"]["spec"]))
    [trigger] = release.all("scaledobjects")["proverd-cpu"]["spec"]["triggers"]
    own = f'namespace="{release.namespace}",job="proverd"'
    backlogs = {f'{own},group="cpu",instance="a"': (40, 1), f'{own},group="cpu",instance="b"': (50, 2)}
    backlogs[f'{own},group="cpu",instance="with a stale pace"'] = (900, 0)
    backlogs |= {f'{own},group="fpga"': (900, 900), 'namespace="other",job="proverd",group="cpu"': (900, 900)}
    series = [
        {"series": f'proverd_backlog_seconds{{{labels},queue="{queue}"}}', "values": f"{seconds}x10"}
        for labels, both in backlogs.items()
        for queue, seconds in zip(["jobs", "calls"], both, strict=True)
    ]
    series.append({"series": 'proverd_database_up{namespace="other",job="proverd"}', "values": "1x10"})
    down = {"exp_labels": {"namespace": release.namespace, "job": "proverd", "severity": "critical"}}
    down["exp_annotations"] = {
        "summary": "No replica of proverd answers.",
        "runbook_url": "https://wiki.example/proverd#proverddown",
    }
    test = {
        "interval": "1m",
        "input_series": series,
        "promql_expr_test": [{"expr": trigger["metadata"]["query"], "exp_samples": [{"labels": "{}", "value": 53}]}],
        "alert_rule_test": [{"eval_time": "9m", "alertname": "ProverdDown", "exp_alerts": [down]}],
    }
    (tmp_path / "test").write_text(yaml.safe_dump({"rule_files": ["rules"], "tests": [test]}))
    checked = subprocess.run(["promtool", "test", "rules", tmp_path / "test"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_settings_that_would_lose_data_or_not_work_are_refused(release):
    for values, reason in [
        ({"replicas": 2}, "SQLite takes one replica"),
        ({"groups": {"cpu": {"replicas": 2}}}, "SQLite takes one replica"),
        ({"autoscaling": {"kind": "hpa"}}, "no autoscaling"),
        ({"groups": {"more": {}}}, "SQLite takes one group"),
        ({"database": SHARED["database"]}, "needs bucket.url"),
        (SHARED | {"bucket": {"url": "file:///tmp"}}, "/bucket/url"),
        ({"database": {"url": "sqlite:///tmp/db"}}, "/database/url"),
        ({"config": {"data-dir": "/tmp"}}, "config.data-dir cannot be set"),
        ({"extraEnv": [{"name": "PROVERD_ARTIFACTS", "value": "file:///tmp"}]}, "cannot set PROVERD_ARTIFACTS"),
        ({"devices": ["fpga:/dev/xdma0"]}, "does not claim it"),
        ({"workers": {"w": {"device": "fpga:/dev/xdma0"}}}, "does not claim it"),
        ({"config": {"countermeasures": "pad-msm"}}, "reaches none"),
        ({"workers": {"w": {"secrets": False}}}, "would get no work"),
        (SHARED | {"autoscaling": {"kind": "keda"}}, "needs autoscaling.prometheusUrl"),
        ({"tls": {"requireClientCertificates": True}}, "existingSecrets.tls"),
        ({"bucket": {"url": "s3://bucket", "cacheGiB": 20}}, "would fill"),
        ({"route": {"enabled": True}}, "route.parentRefs"),
        ({"route": ROUTE | {"from": []}}, "shut the Gateway out"),
        ({"extraVolumeMounts": [{"name": "a", "mountPath": "/var/lib/proverd/"}]}, "would hide"),
        ({"circuits": [{"name": "c", "key": {"from": "/key"}}]}, "sha256"),
        ({"drainSeconds": None}, "drainSeconds"),
        ({"replicaCount": 2}, "replicaCount"),
    ]:
        assert reason in release.refusal(values), values
    assert release.all("secrets") == release.all("deployments") == {}


def test_an_upgrade_does_not_leave_the_data_behind_unasked(release):
    release.apply(SHARED)
    for bucket in [{"url": "s3://other"}, {"url": "s3://bucket", "endpoint": "http://minio:9000"}]:
        assert "the data is in PostgreSQL and s3://bucket," in release.refusal(SHARED | {"bucket": bucket})
    assert "sealed under the Secret proverd-witness-key" in release.refusal(SHARED | {"fullnameOverride": "other"})
    assert 'set leaveStorage to "PostgreSQL and s3://bucket"' in release.refusal({"drainSeconds": 1})

    # The leave is for that storage alone, so it is harmless to keep.
    leave = {"leaveStorage": "PostgreSQL and s3://bucket"}
    release.apply(leave | {"existingSecrets": {"witnessKey": "own"}})
    for values in [{"persistence": {"existingClaim": "other"}}, {"fullnameOverride": "other"}]:
        assert "the data is in SQLite on proverd-data," in release.refusal(leave | values)
    assert "sealed under the Secret own" in release.refusal(leave)


def test_a_group_or_a_set_of_workers_can_be_taken_away(release):
    release.apply(SHARED | {"groups": {"cpu": None, "big": {}}, "workers": {"a": None}})
    release.apply({"drainSeconds": 60}, "--reuse-values")
    assert list(release.all("deployments")) == ["proverd-big"] and release.all("statefulsets") == {}
    assert "worker" not in release.all("configmaps")["proverd-big"]["data"]["proverd.toml"]


def test_the_certificate_has_the_names_that_clients_use(release, tmp_path):
    release.apply({"tls": {"extraNames": ["prover.example", "192.0.2.1"]}, "route": ROUTE})
    for name, text in secret_data(release, "proverd-tls").items():
        (tmp_path / name).write_text(text)

    def is_for(kind, name):
        command = ["openssl", "verify", "-CAfile", "ca.crt", f"-verify_{kind}", name, "tls.crt"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    inside = f"{release.namespace}.svc"
    for name in ["proverd", f"proverd-fpga.{inside}", f"proverd.{inside}.cluster.local", "prover.example"]:
        assert is_for("hostname", name)
    assert is_for("hostname", "route.example")
    assert is_for("ip", "192.0.2.1") and not is_for("hostname", "proverd.other.svc")


def test_a_chart_rendered_with_no_cluster_cannot_replace_the_secrets(release):
    release.apply({})
    secrets, rendered = generated_secrets(release), release.helm("template", "proverd", CHART).stdout
    assert "immutable" in release.kubectl("apply", "-f", "-", given=rendered, check=False).stderr
    assert generated_secrets(release) == secrets


def test_each_setting_that_the_chart_allows_is_a_flag(release):
    allowed = re.search(r"config takes (.*)", release.refusal({"config": {"nonsense": 1}}))[1].split(", ")
    assert len(allowed) > 10 and set(allowed) <= set(re.findall(r"--([a-z-]+)", run("serve", "--help").stdout))
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]


def test_an_unsafe_pod_would_have_been_noticed(release, tmp_path):
    shutil.copytree(CHART, tmp_path / "chart")
    template = tmp_path / "chart/templates/_pod.tpl"
    template.write_text(
        template.read_text().replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")
    )
    assert "would violate PodSecurity" in release.helm("install", "proverd", tmp_path / "chart", check=False).stderr
