"""What the status page shows of trouble, in a real browser, on one replica and on two."""

import time
from contextlib import closing

import pytest
from chromium import shown, visit
from harness import SLOWLY, SMALL, eventually, run
from selenium.webdriver import ActionChains
from stored import storage
from test_http import CLAIM, INPUTS, WITNESS
from web import BINARY_BODY, Web
from workers import TOKEN, Worker

pytestmark = pytest.mark.slow


class Service:
    """One replica on SQLite, or two on PostgreSQL. The browser visits `seen`; `other` is the same if it is alone."""

    def __init__(self, serve, count, data, env):
        self.serve, self.count, self.data, self.env = serve, count, data, env

    def start(self, *flags, env=None):
        folders = [self.data, self.data.with_name("second")][: self.count]
        self.replicas = [self.serve(*flags, data=data, env=self.env | (env or {})) for data in folders]
        self.seen, self.other = self.replicas[0], self.replicas[-1]

    def administer(self, *words):
        return run(*words, "--data-dir", self.data, env=self.env).stdout.strip()

    def limit_jobs(self, count):
        self.administer("tenant", "set", "default", "--max-running-jobs", count)

    def outcomes(self, outcome):
        return sum(replica.metric(f'proverd_proofs_total{{outcome="{outcome}"}}') for replica in self.replicas)

    def logged(self):
        lines = [line for replica in self.replicas for line in replica.events("proof ended")]
        return sorted((line["outcome"], line.get("reason", "")) for line in lines)

    def rows(self, browser, selector):
        """What the pages of all replicas show between them."""
        found = []
        for replica in self.replicas:
            visit(browser, replica)
            found += shown(browser, selector)
        return found


@pytest.fixture(params=[1, 2], ids=["one replica", "two replicas"])
def service(request, serve):
    with storage("sqlite" if request.param == 1 else "postgres") as (data, env, _):
        yield Service(serve, request.param, data, env)


def counts(browser, card):
    return dict(zip(shown(browser, f"#{card} dt"), shown(browser, f"#{card} dd"), strict=True))


def test_refusals_are_explained_counted_and_kept_through_good_proofs(service, browser, factors, medium, outputs):
    service.start()
    service.other.run("circuit", "add", "transfer", SMALL.key, "--wasm", factors.wasm)
    seen, web = service.seen, Web(service.seen)
    seen.run("prove", "transfer", medium.witness, *outputs, status=2)
    seen.run("prove", "transfer", medium.witness, "--detach", status=2)
    web.prove("transfer", WITNESS[:-9], BINARY_BODY)
    seen.run("prove", "mistyped", SMALL.witness, *outputs, status=2)
    web.prove("transfer", INPUTS | {"a_secret_name": 1})

    reasons = ["WITNESS_LENGTH_MISMATCH", "WITNESS_LENGTH_MISMATCH", "TRUNCATED", "NOT_FOUND", "INPUT_MISMATCH"]
    assert service.logged() == sorted(("refused", reason) for reason in reasons) and service.outcomes("refused") == 5
    visit(browser, seen)
    assert shown(browser, ".proof .badge") == ["refused"] * 5
    assert [text.split("(")[-1] for text in shown(browser, ".proof .fault")] == [f"{each})" for each in reasons[::-1]]

    for _ in range(35):
        web.prove("transfer", WITNESS, BINARY_BODY)
    for public in [CLAIM["public"], ["1", "7"], ["2", "7"]]:
        web.verify("transfer", CLAIM | {"public": public})
    eventually(lambda: counts(browser, "verdict-rate") == {"valid": "1", "invalid": "2", "refused": "0", "fault": "0"})
    assert counts(browser, "proof-rate").items() >= {"proved": "35", "refused": "5"}.items()
    assert set(shown(browser, ".proof .badge")) == {"proved"}
    inputs, unknown, truncated, other_circuit = shown(browser, ".failure")
    assert "The inputs lack a signal" in inputs and "mistyped" in unknown and "cut off" in truncated
    assert "another circuit's" in other_circuit and "2 times" in other_circuit
    assert "a_secret_name" not in seen.get("/status.json")[1] + seen.log.read_text()
    assert shown(browser, ".circuit b") == ["transfer"] and shown(browser, ".circuit .badge") == ["ready"]
    assert shown(browser, ".circuit .use") == ["35 proved, 4 failed; 1 valid, 2 invalid"]
    assert browser.get_log("browser") == []


def test_jobs_that_wait_expire_or_are_cancelled_in_the_queue_show(service, browser):
    service.limit_jobs(0)
    service.start()
    seen, other = service.seen, service.other
    other.run("circuit", "add", "c", SMALL.key)
    submitted = time.monotonic()
    kept, cancelled = other.submit("c", SMALL), other.submit("c", SMALL)
    late = other.submit("c", SMALL, "--deadline", "1s")
    other.run("job", "wait", late, status=3)
    visit(browser, seen)
    eventually(lambda: shown(browser, "#queue")[0].startswith("2 jobs held"))
    assert "backlog" not in shown(browser, "#queue")[0]

    seen.run("job", "cancel", cancelled)
    time.sleep(max(0, submitted + 4 - time.monotonic()))
    service.limit_jobs(10)
    seen.run("job", "wait", kept)
    assert service.logged() == [("cancelled", "CANCELLED"), ("expired", "DEADLINE_EXCEEDED"), ("proved", "")]
    assert [service.outcomes(outcome) for outcome in ("cancelled", "expired", "proved")] == [1, 1, 1]
    failures = service.rows(browser, ".failure")
    assert len(failures) == 2 and any(late in row and "The deadline passed" in row for row in failures)
    assert any(cancelled in row and "It was cancelled" in row for row in failures)

    [row] = [row for row in service.rows(browser, ".proof") if kept in row]
    whole, queued = float(row.split("proved")[1].split(" s, from")[0]), float(row.split("queued ")[1].split(" s")[0])
    assert whole >= queued >= 3


def test_a_job_that_is_cancelled_while_it_runs_ends_once(service, browser, slow):
    service.start(*SLOWLY)
    service.seen.run("circuit", "add", "c", slow.key)
    job = service.seen.submit("c", slow)
    eventually(lambda: any('"running"' in replica.get("/status.json")[1] for replica in service.replicas))
    service.other.run("job", "cancel", job)
    eventually(lambda: not any(replica.metric("proverd_jobs_running") for replica in service.replicas))
    assert service.logged() == [("cancelled", "CANCELLED")] and service.outcomes("cancelled") == 1
    assert len(service.rows(browser, ".failure")) == 1
    assert service.rows(browser, ".proof .badge") in [["cancelled"], ["cancelled"] * service.count]


def test_a_stopped_worker_and_a_dead_daemon_show_with_no_work_and_through_a_pause(service, browser, tmp_path):
    with closing(Worker(tmp_path)) as worker:
        service.start("--device", f"remote:{worker.address}?secrets", env=TOKEN)
        eventually(lambda: service.rows(browser, "#devices .badge") == ["ready", "ready"] * service.count)
    eventually(lambda: service.rows(browser, "#devices .badge") == ["ready", "quarantined"] * service.count)

    visit(browser, service.seen)
    browser.find_element("id", "pause").click()
    service.seen.kill()
    eventually(lambda: shown(browser, "#state") == ["not answering"])


def test_it_can_be_read_without_a_mouse_copied_from_and_shown_on_a_phone(service, browser):
    service.start("--auth", "tokens")
    token = service.administer("token", "issue", "--tenant", "t" * 128, "--role", "admin")
    name, owner = "c" * 128, {"PROVERD_TOKEN": token}
    service.other.run("circuit", "add", name, SMALL.key, env=owner)
    web = Web(service.seen, token)
    web.prove(name, b"", BINARY_BODY)
    web.prove(name, WITNESS, BINARY_BODY)
    job = web.submit(name, WITNESS, BINARY_BODY).body["id"]
    web.job(job)
    [replica] = [each for each in service.replicas if any(line.get("job") for line in each.events("proof ended"))]
    Web(replica, token).prove(name, b"", BINARY_BODY)

    visit(browser, replica)
    assert shown(browser, "#circuits") == ["Names are hidden."] and shown(browser, ".fault:not(:empty)") == []
    browser.find_element("id", "token").send_keys(token + "\n")
    eventually(lambda: shown(browser, ".circuit b") == [name])
    visible = browser.execute_script("return document.querySelector('.times').innerText")
    for phase in ["queued", "waiting", "witness", "evaluate", "compute", "blind", "check", "ntt", "msm-g2"]:
        assert f"{phase} " in visible

    browser.find_element("id", "pause").click()
    job_id = browser.find_element("css selector", ".proof .job:not(:empty)")
    ActionChains(browser).scroll_to_element(job_id).click(job_id).double_click(job_id).perform()
    selected = browser.execute_script("return getSelection().toString()").strip()
    browser.execute_script("document.getElementById('pause').click()")
    before = int(counts(browser, "proof-rate")["proved"])
    for _ in range(31):
        Web(replica, token).prove(name, WITNESS, BINARY_BODY)
    eventually(lambda: int(counts(browser, "proof-rate")["proved"]) == before + 31)
    assert (
        selected and selected in job and browser.execute_script("return getSelection().toString()").strip() == selected
    )

    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    too_wide = "return [...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth)"
    assert browser.execute_script(too_wide) == [] and "t" * 128 in shown(browser, "#viewer")[0]
