#!/usr/bin/env python3
"""Writes the Grafana dashboards into the chart, or into the directory given."""

import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from panels import Panel, board, figure, graph, mean, quantile, rate, series

RPCS = "proverd_rpcs_total"
API = 'method!~"other|proverd.v1.Engine/.*"'
FAULTS = 'code=~"Unavailable|Internal|Unknown"'
CHECKS = "proverd_verifications_total"
DEVICE, EACH_DEVICE = "{{instance}} {{device}}", "instance, device"
JOBS_BACKLOG = series("proverd_backlog_seconds", 'queue="jobs"')
CALLS_BACKLOG = series("proverd_backlog_seconds", 'queue="calls"')
# Each replica reports its own time for the whole queue, so their speeds add up as reciprocals.
TIME_TO_EMPTY = f"sum(1 / sum by (namespace, job) (1 / ({JOBS_BACKLOG} > 0))) or max({JOBS_BACKLOG})"


def devices_in(state: str) -> str:
    return f"""sum({series("proverd_device_state", f'state="{state}"')})"""


def with_outcome(metric: str, outcomes: str) -> str:
    return rate(metric, f'outcome=~"{outcomes}"')


def tails(histogram: str, *conditions: str) -> dict[str, str]:
    return {f"p{percent}": quantile(percent / 100, histogram, *conditions) for percent in (50, 99)}


def service() -> dict[str, list[Panel]]:
    phases, replica = "proverd_proof_phase_seconds", "{{instance}}"
    proved = with_outcome("proverd_proofs_total", "proved")
    hits, loads = rate("proverd_key_hits_total"), rate("proverd_key_loads_total")
    return {
        "Health": [
            figure("Replicas", "Those that reach the database.", "short", f"sum({series('proverd_database_up')})"),
            figure("Proofs", "Proofs made.", "ops", proved),
            figure("Verifications", "Verdicts given.", "ops", with_outcome(CHECKS, "valid|invalid")),
            figure(
                "Faults",
                "The share of calls that fail through no fault of their callers.",
                "percentunit",
                f"{rate(RPCS, API, FAULTS)} / clamp_min({rate(RPCS, API)}, 1e-9)",
                red_from=0.05,
            ),
            figure("Backlog", "The time until the queued jobs are done.", "s", TIME_TO_EMPTY, red_from=600),
            figure("Quarantined", "Devices that are set aside.", "short", devices_in("quarantined"), red_from=1),
        ],
        "Calls": [
            graph("Rate", "Calls that ended.", "reqps", {"{{method}}": f"{rate(RPCS, API, by='method')} > 0"}),
            graph(
                "Errors",
                "Unavailable is a fault, and ResourceExhausted an overload. Most others are the caller's doing.",
                "reqps",
                {"{{code}} {{method}}": rate(RPCS, API, 'code!="Ok"', by="code, method") + " > 0"},
            ),
            graph(
                "Latency, p99",
                "A stream counts from its start to its end.",
                "s",
                {"{{method}}": quantile(0.99, "proverd_rpc_seconds", API, by="method")},
            ),
        ],
        "Queue": [
            graph(
                "Depth",
                "Waiting work has a worker or a caller, but no memory or slot yet.",
                "short",
                {
                    "queued jobs": f"sum(max by (namespace, job) ({series('proverd_jobs_queued')}))",
                    "held jobs": f"sum(max by (namespace, job) ({series('proverd_jobs_held')}))",
                    "running jobs": f"sum({series('proverd_jobs_running')})",
                    "waiting": f"sum({series('proverd_admission_waiting')})",
                },
            ),
            graph("Wait", "From a job's submission to its first attempt.", "s", tails("proverd_job_wait_seconds")),
            graph(
                "Backlog",
                "The time that the waiting work will take. The autoscaler follows it.",
                "s",
                {"jobs": TIME_TO_EMPTY, "calls, on the worst replica": f"max({CALLS_BACKLOG})"},
            ),
        ],
        "Proofs": [
            graph(
                "Where the time goes",
                "The time in each phase, for the average proof.",
                "s",
                {"{{phase}}": f"{rate(f'{phases}_sum', by='phase')} / scalar({proved})"},
                stacked=True,
            ),
            graph("Phases, p99", "Their slowest cases.", "s", {"{{phase}}": quantile(0.99, phases, by="phase")}),
            graph(
                "Outcomes",
                "A refused proof had a bad witness or key. A job is tried again after a fault.",
                "ops",
                {
                    "proof {{outcome}}": rate("proverd_proofs_total", by="outcome"),
                    "job {{state}}": rate("proverd_jobs_ended_total", by="state"),
                },
            ),
        ],
        "Keys, memory and disk": [
            graph(
                "Key cache",
                "Evictions that go on mean that the budget is too small for the keys in use.",
                "ops",
                {"hits": hits, "loads": loads, "evictions": rate("proverd_key_evictions_total")},
            ),
            graph("Resident keys", "Proving keys in memory.", "short", {replica: series("proverd_keys_resident")}),
            graph(
                "Memory",
                "The share of the budget that keys and running proofs hold.",
                "percentunit",
                {replica: f"{series('proverd_memory_admitted_bytes')} / {series('proverd_memory_budget_bytes')}"},
            ),
            graph("Disk", "The room left for data.", "bytes", {replica: series("proverd_disk_available_bytes")}),
        ],
    }


def devices() -> dict[str, list[Panel]]:
    programs, elements = "proverd_device_programs_total", "proverd_device_pe_cycles_total"
    cycles, busy = "proverd_device_cycles_total", rate(elements, 'state="busy"', by=EACH_DEVICE)
    return {
        "The pool": [
            graph(
                "State",
                "Each replica counts the workers for itself.",
                "short",
                {state: devices_in(state) for state in ("ready", "draining", "quarantined")},
                stacked=True,
            ),
            graph(
                "Utilisation",
                "The share of the time in which a device had work from this replica.",
                "percentunit",
                {DEVICE: rate("proverd_device_busy_seconds_total", by=EACH_DEVICE)},
            ),
            graph("Programs", "Running or queued.", "short", {DEVICE: series("proverd_device_active_programs")}),
            graph(
                "Programs done", "A proof has four.", "ops", {DEVICE: rate(programs, 'outcome="done"', by=EACH_DEVICE)}
            ),
            graph(
                "Programs not done",
                "One that meets a busy or a faulty device runs on another.",
                "ops",
                {DEVICE + " {{outcome}}": rate(programs, 'outcome!="done"', by=f"{EACH_DEVICE}, outcome") + " > 0"},
            ),
            graph(
                "Quarantines",
                "In the hour before.",
                "short",
                {DEVICE: f"round(increase({series('proverd_device_quarantines_total')}[1h]))"},
            ),
        ],
        "Crypto-processors": [
            graph(
                "Cycles",
                "They are counted when their program ends.",
                "short",
                {DEVICE + " {{operator}}": rate(cycles, by=f"{EACH_DEVICE}, operator") + " > 0"},
                stacked=True,
            ),
            graph(
                "Busy and stalled",
                "The share of the cycles in which the multipliers worked, and in which something waited.",
                "percentunit",
                {
                    DEVICE + " busy": f"{busy} / {rate(elements, by=EACH_DEVICE)} >= 0",
                    DEVICE + " waits for {{cause}}": rate(
                        "proverd_device_stall_cycles_total", by=f"{EACH_DEVICE}, cause"
                    )
                    + f" / ignoring (cause) group_left {rate(cycles, by=EACH_DEVICE)} >= 0",
                },
            ),
            graph(
                "Reconfigurations",
                "Changes between the NTT, MSM and pairing modes.",
                "ops",
                {DEVICE: rate("proverd_device_reconfigurations_total", 'device!="cpu-0"', by=EACH_DEVICE)},
            ),
        ],
    }


def verification() -> dict[str, list[Panel]]:
    calls, wait = (
        'method=~"proverd.v1.(Verifier/(Batch)?Verify|Pairings/VerifySignatures)"',
        "proverd_batch_wait_seconds",
    )
    return {
        "Checks": [
            graph(
                "Rate", "Checks that went through a batch.", "ops", {"{{kind}}": rate(CHECKS, by="kind")}, stacked=True
            ),
            graph(
                "Not valid",
                "An invalid check was false, and a refused one malformed. Only a fault is the daemon's.",
                "ops",
                {"{{outcome}}": rate(CHECKS, 'outcome!="valid"', by="outcome")},
            ),
            graph(
                "Latency", "Of the calls that verify, without the streams.", "s", tails("proverd_rpc_seconds", calls)
            ),
        ],
        "Batches": [
            graph(
                "Size",
                "Batches grow with the load. Callers whose checks were false of late are batched apart.",
                "short",
                {
                    "{{lane}} mean": mean("proverd_batch_size", by="lane"),
                    "{{lane}} p99": quantile(0.99, "proverd_batch_size", by="lane"),
                },
            ),
            graph("Wait, p99", "Until a check's batch starts.", "s", {"{{lane}}": quantile(0.99, wait, by="lane")}),
            graph("Waiting", "Checks with no batch yet.", "short", {"{{instance}}": series("proverd_checks_waiting")}),
        ],
    }


def circuits() -> dict[str, list[Panel]]:
    proofs, checks = "proverd_circuit_proofs_total", "proverd_circuit_verifications_total"
    name, each = "{{tenant}} / {{circuit}}", "tenant, circuit"
    proved = rate(proofs, 'outcome="proved"', by=each)
    seconds = "proverd_circuit_proof_seconds_total"
    return {
        "Tenants (Prometheus needs the metrics token)": [
            graph("Proofs", "Proofs made.", "ops", {"{{tenant}}": rate(proofs, 'outcome="proved"', by="tenant")}),
            graph("Verifications", "Proofs given to verify.", "ops", {"{{tenant}}": rate(checks, by="tenant")}),
            graph(
                "Turned away",
                "Requests for a proof that met a full queue or a quota of jobs.",
                "ops",
                {"{{tenant}}": rate(proofs, 'outcome="deferred"', by="tenant")},
            ),
        ],
        "Circuits": [
            graph("Proofs", "Proofs made.", "ops", {name: f"{proved} > 0"}),
            graph(
                "Time to a proof",
                "The mean, with the wait in the queue.",
                "s",
                {name: f"{rate(seconds, by=each)} / ({proved} > 0)"},
            ),
            graph(
                "Not proved",
                "Only a fault is the daemon's.",
                "ops",
                {name + " {{outcome}}": rate(proofs, 'outcome!="proved"', by=f"{each}, outcome") + " > 0"},
            ),
            graph(
                "Verifications",
                "Invalid ones after a new key may be the proofs of the old one.",
                "ops",
                {name + " {{outcome}}": rate(checks, by=f"{each}, outcome") + " > 0"},
            ),
        ],
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "../helm/proverd/dashboards"
    for rows in (service, devices, verification, circuits):
        text = JSONEncoder(sort_keys=True, indent=1).encode(board(rows.__name__, rows()))
        (folder / f"{rows.__name__}.json").write_text(text + "\n")
