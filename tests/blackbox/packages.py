"""Installs the client packages by the commands of their READMEs, and talks to their drivers in tests/clients."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from threading import Timer

from harness import ROOT, environment

DRIVERS = ROOT / "tests/clients"
NEW_PROJECTS = {
    "python": f"{sys.executable} -m venv venv",
    "typescript": "npm init --yes",
    "go": "go mod init user",
    "rust": "cargo init --name user --vcs none",
}


def readme_block(language, kind):
    [block] = re.findall(rf"```{kind}\b.*?\n(.*?)```", (ROOT / f"clients/{language}/README.md").read_text(), re.S)
    return block


def shell(script, folder, **variables):
    """Runs commands as a user would: in the folder's virtual environment, and with none of the tests' tools."""
    path = [each for each in os.environ["PATH"].split(os.pathsep) if not re.search("tools/venv|node_modules", each)]
    variables |= {"PATH": os.pathsep.join([str(folder / "venv/bin"), *path])}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment(variables), capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Packages:
    """Projects outside the checkout, which each install a package from a git repository of the working tree."""

    def __init__(self, folder):
        self.folder, self.repository = folder, folder / "repository"
        listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            if (ROOT / name).exists():
                (self.repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.repository / name, follow_symlinks=False)
        commit = "git -c user.name=test -c user.email=test@invalid -c commit.gpgsign=false commit --quiet -m all"
        shell(f"git init --quiet; git add --all; {commit}", self.repository)
        self.project, self.driver = cache(self.project), cache(self.driver)

    def project(self, language):
        project = self.folder / language
        project.mkdir()
        shell(NEW_PROJECTS[language], project)
        shell(readme_block(language, "sh"), project, REPOSITORY=self.repository.as_uri())
        return project

    def driver(self, name):
        """Returns the command of a driver, and the words that follow its arguments."""
        if name == "rust":
            return [ROOT / "target/debug/examples/scenario_driver"], []
        if name == "typescript":
            return ["node", shutil.copy(DRIVERS / "driver.mjs", self.project(name))], []
        if name == "go":
            shutil.copytree(DRIVERS / "go", self.project(name) / "driver")
            shell("go build -o run-driver ./driver", self.project(name))
            return [self.project(name) / "run-driver"], []
        return [self.project("python") / "venv/bin/python", DRIVERS / "driver.py"], ["async"] * (name == "asyncio")


class Failed(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.reason, self.message = error["reason"], error.get("message")
        self.refused, self.retryable = error.get("refused"), error.get("retryable")


class Session:
    """One client, in the process of its driver."""

    def __init__(self, process):
        self.process = process

    def send(self, value):
        print(json.dumps(value, default=str), file=self.process.stdin, flush=True)

    def receive(self):
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise Failed(answer["error"])
        return answer.get("ok", answer)

    def call(self, call, **fields):
        self.send({"call": call, **fields})
        return self.receive()

    def add(self, circuit, key, **options):
        return self.call("add", circuit=circuit, key=key, options=options)

    def prove(self, circuit, **witness):
        return self.call("prove", circuit=circuit, witness=witness)

    def submit(self, circuit, witness, **options):
        return self.call("submit", circuit=circuit, witness=witness, **options)

    def wait(self, job, timeout_ms=300_000):
        return self.call("wait", job=job, timeout_ms=timeout_ms)

    def verify(self, circuit, item):
        return self.call("verify", circuit=circuit, item=item)


@contextmanager
def session(driver, address, max_tries=1200, **variables):
    """Each keyword is a variable, without its `PROVERD_`."""
    settings = {f"PROVERD_{name}": str(value) for name, value in {"SERVER": address, **variables}.items()}
    # A client that used this would fail, and would have shown it the token.
    unusable_proxy = dict.fromkeys(["grpc_proxy", "https_proxy", "HTTPS_PROXY"], "http://127.0.0.1:1")
    env = environment(settings | unusable_proxy | {"no_proxy": "", "NO_PROXY": ""})
    program, last_words = driver
    command = [*program, str(max_tries), "50", *last_words]
    process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    # It only keeps a broken test from hanging.
    watchdog = Timer(300, process.kill)
    watchdog.start()
    try:
        yield Session(process)
        process.stdin.close()
        assert process.wait() == 0
    finally:
        watchdog.cancel()
        process.kill()
        with suppress(BrokenPipeError):
            process.stdin.close()
        process.stdout.close()
        process.wait()
