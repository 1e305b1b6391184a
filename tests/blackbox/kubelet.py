"""Stands in for a node. It runs a pod's command on the image's files, with the mounts, variables and user that
the pod asks for, and a loopback address of the pod's own."""

import base64
import itertools
import json
import os
import re
import shutil
import signal
import subprocess

from harness import BINARY, ROOT, eventually
from services import answers, fetch

# The values that keep a pod off this machine's other interfaces.
ON_LOOPBACK = {
    "listenHost": "$(POD_IP)",
    "extraEnv": [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
}
ADDRESSES = (f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}.{host}" for host in itertools.count(2))


def secret_data(release, name):
    return {key: base64.b64decode(value).decode() for key, value in release.all("secrets")[name]["data"].items()}


def make_image(folder):
    subprocess.run([ROOT / "deploy/image/make-root", BINARY, folder], check=True)
    return folder / "root"


class Node:
    def __init__(self, release, image, folder):
        self.release, self.image, self.folder, self.pods, self.forwards = release, image, folder, [], []
        self.hosts = folder / "hosts"
        self.hosts.touch()

    def start(self, kind, name):
        """Starts a workload's pods, once the API server would admit them, and waits until they are ready."""
        workload, started = self.release.all(kind)[name]["spec"], []
        template = workload["template"]
        for index in range(workload["replicas"]):
            whole = {"apiVersion": "v1", "kind": "Pod", "spec": template["spec"]}
            whole["metadata"] = template["metadata"] | {"name": f"{name}-{index}"}
            assert self.release.kubectl("create", "--dry-run=server", "-f", "-", given=json.dumps(whole)).stderr == ""
            self.pods.append(pod := Pod(self, template["spec"]))
            if service := workload.get("serviceName"):
                assert self.release.all("services")[service]["spec"]["clusterIP"] == "None"
                with self.hosts.open("a") as hosts:
                    hosts.write(f"{pod.ip} {name}-{index}.{service}.{self.release.namespace}.svc\n")
            started.append(pod)
        for pod in started:
            pod.wait_until_ready()
        return started

    def close(self):
        for forward in self.forwards:
            forward.close()
        for pod in self.pods:
            pod.process.kill()
            pod.process.wait()


class Pod:
    def __init__(self, node, spec):
        self.node, self.spec, self.ip, [self.container] = node, spec, next(ADDRESSES), spec["containers"]
        self.folder, self.ports = (
            node.folder / self.ip,
            {p["name"]: p["containerPort"] for p in self.container["ports"]},
        )
        self.folder.mkdir()
        self.env, self.log, volumes = self.variables(), self.folder / "log", {v["name"]: v for v in spec["volumes"]}
        self.mounts = []
        for mount in self.container["volumeMounts"]:
            source = self.make_volume(volumes[mount["name"]])
            self.mounts += ["--ro-bind" if mount.get("readOnly") else "--bind", source, mount["mountPath"]]
        words = [re.sub(r"\$\((\w+)\)", lambda found: self.env[found[1]], word) for word in self.container["args"]]
        assert "0.0.0.0" not in " ".join(words)
        with self.log.open("w") as sink, (self.folder / "info").open("w") as info:
            command = self.sandbox("--info-fd", str(info.fileno())) + words
            self.process = subprocess.Popen(command, env=self.env, stderr=sink, pass_fds=[info.fileno()])

    def variables(self):
        env = {"PATH": "/usr/local/bin"}
        for source in self.container.get("envFrom", []):
            env |= secret_data(self.node.release, source["secretRef"]["name"])
        for variable in self.container["env"]:
            match variable:
                case {"value": value}:
                    env[variable["name"]] = value
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    env[variable["name"]] = secret_data(self.node.release, name)[key]
                case _:
                    assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "status.podIP"
                    env[variable["name"]] = self.ip
        return env

    def make_volume(self, volume):
        release, folder, files = self.node.release, self.folder / volume["name"], {}
        match volume:
            case {"persistentVolumeClaim": {"claimName": name}}:
                folder = self.node.folder / release.all("persistentvolumeclaims")[name]["metadata"]["uid"]
            case {"configMap": {"name": name}}:
                files = release.all("configmaps")[name]["data"]
            case {"secret": {"secretName": name} as secret}:
                files = secret_data(release, name)
                files = {item["path"]: files[item["key"]] for item in secret.get("items", [])} or files
            case _:
                assert "emptyDir" in volume
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod((volume.get("secret") or volume["configMap"])["defaultMode"])
        return folder

    def sandbox(self, *flags):
        assert self.container["securityContext"]["readOnlyRootFilesystem"]
        user, image = self.spec["securityContext"], self.node.image
        command = [
            shutil.which("bwrap"),
            *flags,
            "--die-with-parent",
            "--cap-drop",
            "ALL",
            "--unshare-user",
            "--unshare-pid",
        ]
        command += ["--as-pid-1", "--uid", str(user["runAsUser"]), "--gid", str(user["runAsGroup"])]
        for file in (path for path in image.rglob("*") if path.is_file()):
            command += ["--ro-bind", file, f"/{file.relative_to(image)}"]
        command += ["--ro-bind", self.node.hosts, "/etc/hosts", "--proc", "/proc", "--dev", "/dev", *self.mounts]
        return [*command, "--remount-ro", "/", "proverd"]

    def exec(self, *words):
        done = subprocess.run([*self.sandbox(), *words], env=self.env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def url(self, probe):
        request = self.container[probe]["httpGet"]
        return f"http://{self.ip}:{self.ports[request['port']]}{request['path']}"

    def passes(self, probe):
        assert self.process.poll() is None, self.log.read_text()
        return answers(self.url(probe))

    def wait_until_ready(self):
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            eventually(lambda probe=probe: self.passes(probe))

    def metrics(self):
        return fetch(f"http://{self.ip}:{self.ports['http']}/metrics")[1]

    def terminate(self):
        os.kill(json.loads((self.folder / "info").read_text())["child-pid"], signal.SIGTERM)

    def delete(self):
        self.terminate()
        assert self.process.wait(300) == 0, self.log.read_text()
