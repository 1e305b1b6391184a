"""A real kube-apiserver on loopback, with nothing behind it but etcd."""

import json
import os
import subprocess

from harness import CHART, ROOT
from services import QUIETLY, Server, answers, free_port

PROFILE = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("warn", "enforce")]


class Etcd(Server):
    def __init__(self, folder, log):
        self.log, (self.url, peer) = log, (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.command = ["etcd", f"--data-dir={folder}", f"--initial-cluster=default={peer}"]
        self.command += [f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"]
        self.command += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
        self.start()

    def is_ready(self):
        return answers(f"{self.url}/health")


class ApiServer(Server):
    def __init__(self, folder, log, etcd):
        folder.mkdir()
        self.log, port, key = log, free_port(), folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], **QUIETLY)
        (folder / "tokens").write_text('only-for-these-tests,admin,1,"system:masters"\n')
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
        config = {"clusters": [{"name": "test", "cluster": cluster}], "current-context": "test"}
        config["users"] = [{"name": "test", "user": {"token": "only-for-these-tests"}}]
        config["contexts"] = [{"name": "test", "context": {"cluster": "test", "user": "test"}}]
        (folder / "config").touch(0o600)
        (folder / "config").write_text(json.dumps(config))
        # A home of its own, so that no cluster of the user's can be reached.
        self.client = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(folder / "config")}
        self.command = ["kube-apiserver", f"--etcd-servers={etcd.url}", f"--secure-port={port}", f"--cert-dir={folder}"]
        self.command += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
        self.command += [f"--token-auth-file={folder / 'tokens'}", "--authorization-mode=RBAC"]
        self.command += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
        self.command += [f"--service-account-issuer={cluster['server']}", "--service-cluster-ip-range=10.96.0.0/24"]
        self.start()
        self.run("kubectl", "create", "--filename", ROOT / "target/tools/definitions")
        self.run("kubectl", "wait", "--for=condition=Established", "--all", "customresourcedefinitions")

    def is_ready(self):
        return self.run("kubectl", "get", "--raw", "/readyz", check=False).returncode == 0

    def run(self, *command, check=True, given=None):
        done = subprocess.run(command, capture_output=True, text=True, env=self.client, input=given, timeout=300)
        assert not check or done.returncode == 0, done.stderr
        return done


class Release:
    """One named proverd, in a namespace of its own that enforces the restricted profile."""

    def __init__(self, server, namespace):
        self.server, self.namespace = server, namespace
        self.kubectl("create", "namespace", namespace)
        self.kubectl("label", "namespace", namespace, *PROFILE)

    def kubectl(self, *words, **options):
        return self.server.run("kubectl", "--namespace", self.namespace, *words, **options)

    def helm(self, *words, check=True, **options):
        done = self.server.run("helm", "--namespace", self.namespace, *words, check=check, **options)
        # A warning of pod security, or of an unknown or deprecated field, comes here.
        assert not check or done.stderr == ""
        return done

    def apply(self, values, *flags, **options):
        return self.helm(
            "upgrade", "--install", "proverd", CHART, *flags, "-f", "-", given=json.dumps(values), **options
        )

    def refusal(self, values):
        done = self.apply(values, check=False)
        assert done.returncode != 0
        return done.stderr

    def all(self, kind):
        found = json.loads(self.kubectl("get", kind, "--output", "json").stdout)["items"]
        return {item["metadata"]["name"]: item for item in found}

    def add_secret(self, name, data):
        self.kubectl("create", "secret", "generic", name, *(f"--from-literal={key}={data[key]}" for key in data))
