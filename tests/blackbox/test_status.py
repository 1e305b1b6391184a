"""The status page, in a real browser."""

import json
from contextlib import closing

import pytest
from chromium import shown, visit
from harness import SLOWLY, SMALL, eventually
from test_security import issue
from workers import TOKEN, Unreliable, Worker

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_a_job_appears_with_its_phases_and_its_device(serve, browser, slow):
    daemon = serve(*SLOWLY)
    daemon.run("circuit", "add", "squarings", slow.key)
    visit(browser, daemon)
    assert shown(browser, ".proof") == [] and shown(browser, "#devices b") == ["cpu-0"]

    jobs = [daemon.submit("squarings", slow) for _ in range(12)]
    eventually(lambda: "running" in shown(browser, ".proof .badge") and shown(browser, "#queue dd")[0] != "0")
    eventually(lambda: shown(browser, "#queue .figure") != ["0 s"] and shown(browser, "#devices td")[3] != "0%")
    eventually(lambda: shown(browser, ".proof:last-child .badge") == ["proved"])
    [about] = shown(browser, ".proof:last-child .about")
    assert "squarings" in about and jobs[0] in about and "cpu-0" in shown(browser, ".proof:last-child .lanes > .quiet")
    bars = [text.split()[0] for text in shown(browser, ".proof:last-child .bar")]
    assert bars[:7] == ["queued", "waiting", "witness", "evaluate", "compute", "blind", "check"]
    assert sorted(bars[7:]) == ["msm-g1", "msm-g1", "msm-g2", "ntt"]
    eventually(lambda: shown(browser, "#proof-rate .figure") != ["0"])

    for job in reversed(jobs):
        daemon.run("job", "cancel", job)
    eventually(lambda: "running" not in shown(browser, ".proof .badge") and shown(browser, "#queue .figure") == ["0 s"])
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert loaded and all(url.startswith(browser.current_url) for url in loaded)
    assert browser.get_log("browser") == []
    daemon.kill()
    eventually(lambda: shown(browser, "#state") == ["not answering"])


def test_text_from_a_device_stays_text(serve, browser, tmp_path):
    class Boastful(Unreliable):
        def DescribeEngine(self, request, context):
            reply = super().DescribeEngine(request, context)
            reply.description = MARKUP
            return reply

    with closing(Worker(tmp_path)) as worker, closing(Boastful(worker)) as device:
        visit(browser, serve("--device", f"remote:{device.address}?secrets", env=TOKEN))
        eventually(lambda: any(MARKUP in text for text in shown(browser, "#devices div")))
        assert shown(browser, "main img") == [] and shown(browser, "#devices b") == ["cpu-0", "remote-0"]


def test_names_need_a_token_of_their_tenant(serve, browser, tmp_path):
    (tmp_path / "admin").write_bytes(b"\xef\xbb\xbfthe-operators-own-token\r\n")
    daemon = serve("--auth", "tokens", "--admin-token-file", tmp_path / "admin")
    owner = {"PROVERD_TOKEN": issue(daemon, "payments", "admin")}
    daemon.run("circuit", "add", "payroll", SMALL.key, env=owner)
    job = daemon.run("prove", "payroll", SMALL.witness, "--detach", env=owner).stdout.strip()
    daemon.run("job", "wait", job, env=owner)

    for token, sees_names, sees_devices in [
        (None, False, False),
        (issue(daemon, "others", "admin"), False, False),
        (issue(daemon, "payments", "verify"), False, False),
        (issue(daemon, "payments", "prove"), True, False),
        ("the-operators-own-token", False, True),
    ]:
        text = daemon.get("/status.json", {"authorization": f"Bearer {token}"} if token else {})[1]
        assert [word in text for word in ("payments", "payroll", job, "thread")] == [sees_names] * 3 + [sees_devices]
        assert [proof["outcome"] for proof in json.loads(text)["proofs"]] == ["proved"]

    visit(browser, daemon)
    assert shown(browser, ".proof b") == ["A job"]
    browser.find_element("id", "token").send_keys("a guess\n")
    eventually(lambda: shown(browser, "#viewer") == ["That token is not known"])
    browser.find_element("id", "token").send_keys("guess\n")
    eventually(lambda: any("401" in entry["message"] for entry in browser.get_log("browser")))
    browser.find_element("id", "token").send_keys(owner["PROVERD_TOKEN"] + "\n")
    eventually(lambda: shown(browser, ".proof b") == ["payroll"])


def test_without_tokens_only_a_viewer_on_this_host_sees_names(daemon, outputs):
    daemon.run("circuit", "add", "payroll", SMALL.key)
    daemon.run("prove", "payroll", SMALL.witness, *outputs)
    assert "payroll" in daemon.get("/status.json")[1]
    for headers in [{"host": "rebound.example"}, {"x-forwarded-for": "192.0.2.1"}]:
        status, text = daemon.get("/status.json", headers)
        assert status == 200 and "payroll" not in text
