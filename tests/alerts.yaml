# For `promtool test rules`. Each alert is quiet at one time, and fires at a later one.
rule_files: [../deploy/helm/proverd/alerts.yaml]
tests:
  # A worker that still answers does not count.
  - interval: 1m
    input_series:
      - {series: 'proverd_database_up{job="proverd",instance="a"}', values: 1x10 stale}
      - {series: 'up{job="proverd",instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: ProverdDown, eval_time: 14m}
      - alertname: ProverdDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: proverd, severity: critical}
            exp_annotations:
              summary: No replica of proverd answers.
              runbook_url: docs/runbook.md#proverddown

  # One of two.
  - interval: 1m
    input_series:
      - {series: 'up{job="proverd",instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="proverd",instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: ProverdInstanceDown, eval_time: 12m}
      - alertname: ProverdInstanceDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, severity: warning}
            exp_annotations:
              summary: a does not answer.
              runbook_url: docs/runbook.md#proverdinstancedown

  # Two restarts are not yet a loop.
  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="proverd",instance="a"}', values: 1x3 2x3 3x3 4x3}
    alert_rule_test:
      - {alertname: ProverdRestarting, eval_time: 10m}
      - alertname: ProverdRestarting
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, severity: warning}
            exp_annotations:
              summary: a keeps restarting.
              runbook_url: docs/runbook.md#proverdrestarting

  # A failover of a minute passes.
  - interval: 1m
    input_series:
      - {series: 'proverd_database_up{job="proverd",instance="a"}', values: 1 0 1 1 0x5}
      - {series: 'proverd_database_up{job="proverd",instance="b"}', values: 1x10}
    alert_rule_test:
      - {alertname: ProverdDatabaseDown, eval_time: 2m}
      - alertname: ProverdDatabaseDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: proverd, severity: critical}
            exp_annotations:
              summary: A replica's database does not answer, or is read-only.
              runbook_url: docs/runbook.md#proverddatabasedown

  # One stuck statement passes, and faults that come and go do not.
  - interval: 1m
    input_series:
      - {series: 'proverd_health{job="proverd",instance="a",state="database failing"}', values: 0 1 0x8 1 0 1 0 1 0 1}
      - {series: 'proverd_health{job="proverd",instance="a",state="serving"}', values: 1 0 1x8 0 1 0 1 0 1 0}
    alert_rule_test:
      - {alertname: ProverdDatabaseFailing, eval_time: 7m}
      - alertname: ProverdDatabaseFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: proverd, severity: critical, state: database failing}
            exp_annotations:
              summary: A replica keeps reporting "database failing".
              runbook_url: docs/runbook.md#proverddatabasefailing

  # Before it is full.
  - interval: 1m
    input_series:
      - {series: 'proverd_disk_size_bytes{job="proverd",instance="a"}', values: 1000x30}
      - {series: 'proverd_disk_available_bytes{job="proverd",instance="a"}', values: 150x10 50x20}
    alert_rule_test:
      - {alertname: ProverdDiskFilling, eval_time: 10m}
      - alertname: ProverdDiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, severity: warning}
            exp_annotations:
              summary: a has 5% of its disk left.
              runbook_url: docs/runbook.md#proverddiskfilling

  # Refusals are the callers' doing, and a busy method hides no other.
  - interval: 1m
    input_series:
      - {series: 'proverd_rpcs_total{job="proverd",method="Prove",code="Ok"}', values: 0+60x40}
      - {series: 'proverd_rpcs_total{job="proverd",method="Prove",code="InvalidArgument"}', values: 0+30x40}
      - {series: 'proverd_rpcs_total{job="proverd",method="Prove",code="Unavailable"}', values: 0x19 10+10x20}
      - {series: 'proverd_rpcs_total{job="proverd",method="Verify",code="Ok"}', values: 0+60000x40}
    alert_rule_test:
      - {alertname: ProverdCallsFailing, eval_time: 19m}
      - alertname: ProverdCallsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: proverd, method: Prove, severity: critical}
            exp_annotations:
              summary: 10% of calls to Prove end in a fault.
              runbook_url: docs/runbook.md#proverdcallsfailing

  # A burst passes, and a busy worker is no overload.
  - interval: 1m
    input_series:
      - {series: 'proverd_rpcs_total{job="proverd",method="proverd.v1.Engine/RunProgram",code="ResourceExhausted"}', values: 0+20x40}
      - {series: 'proverd_rpcs_total{job="proverd",method="Verify",code="Ok"}', values: 0+80x40}
      - {series: 'proverd_rpcs_total{job="proverd",method="Verify",code="ResourceExhausted"}', values: 0+20x40}
    alert_rule_test:
      - {alertname: ProverdOverloaded, eval_time: 10m}
      - alertname: ProverdOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: proverd, method: Verify, severity: warning}
            exp_annotations:
              summary: 20% of calls to Verify are turned away.
              runbook_url: docs/runbook.md#proverdoverloaded

  # The replicas share the queue, but for one that lacks the device.
  - interval: 1m
    input_series:
      - {series: 'proverd_backlog_seconds{job="proverd",instance="c",queue="jobs"}', values: 0x41}
      - {series: 'proverd_backlog_seconds{job="proverd",instance="a",queue="jobs"}', values: 1000x20 2048x20}
      - {series: 'proverd_backlog_seconds{job="proverd",instance="b",queue="jobs"}', values: 1000x20 2048x20}
    alert_rule_test:
      - {alertname: ProverdBacklogLong, eval_time: 20m}
      - alertname: ProverdBacklogLong
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: proverd, severity: warning}
            exp_annotations:
              summary: The queued jobs will take 17m 4s.
              runbook_url: docs/runbook.md#proverdbackloglong

  # One long proof is no stall.
  - interval: 1m
    input_series:
      - {series: 'proverd_backlog_seconds{job="proverd",instance="a",queue="jobs"}', values: 60x60}
      - {series: 'proverd_jobs_running{job="proverd",instance="a"}', values: 1x30 0x30}
      - {series: 'proverd_jobs_ended_total{job="proverd",instance="a"}', values: 5x60}
    alert_rule_test:
      - {alertname: ProverdQueueStalled, eval_time: 30m}
      - alertname: ProverdQueueStalled
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: proverd, severity: critical}
            exp_annotations:
              summary: Jobs are queued, and none is being worked on.
              runbook_url: docs/runbook.md#proverdqueuestalled

  # One fault is retried in silence.
  - interval: 1m
    input_series:
      - {series: 'proverd_proofs_total{job="proverd",outcome="fault"}', values: 0x9 1x9 2 3 4x5}
      - {series: 'proverd_proofs_total{job="proverd",outcome="refused"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: ProverdProofFaults, eval_time: 15m}
      - alertname: ProverdProofFaults
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: proverd, severity: warning}
            exp_annotations:
              summary: Proofs fail through no fault of their callers.
              runbook_url: docs/runbook.md#proverdprooffaults

  # A drained device is left alone.
  - interval: 1m
    input_series:
      - {series: 'proverd_device_state{job="proverd",instance="a",device="fpga-0",state="quarantined"}', values: 1x20}
      - {series: 'proverd_device_state{job="proverd",instance="a",device="fpga-1",state="draining"}', values: 1x20}
    alert_rule_test:
      - {alertname: ProverdDeviceQuarantined, eval_time: 5m}
      - alertname: ProverdDeviceQuarantined
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, device: fpga-0, state: quarantined, severity: warning}
            exp_annotations:
              summary: fpga-0 of a does not pass its self-test.
              runbook_url: docs/runbook.md#proverddevicequarantined

  # Four in an hour.
  - interval: 1m
    input_series:
      - {series: 'proverd_device_quarantines_total{job="proverd",instance="a",device="remote-0"}', values: 0x9 1x9 2x9 3x9 4x9}
    alert_rule_test:
      - {alertname: ProverdDeviceFlapping, eval_time: 35m}
      - alertname: ProverdDeviceFlapping
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, device: remote-0, severity: warning}
            exp_annotations:
              summary: remote-0 of a passes its self-tests but keeps failing at work.
              runbook_url: docs/runbook.md#proverddeviceflapping

  # Few evictions among many hits are fine.
  - interval: 1m
    input_series:
      - {series: 'proverd_key_evictions_total{job="proverd",instance="a"}', values: 0+1x120}
      - {series: 'proverd_key_loads_total{job="proverd",instance="a"}', values: 0+1x120}
      - {series: 'proverd_key_hits_total{job="proverd",instance="a"}', values: 0+20x60 1200x60}
    alert_rule_test:
      - {alertname: ProverdKeyCacheThrashing, eval_time: 60m}
      - alertname: ProverdKeyCacheThrashing
        eval_time: 110m
        exp_alerts:
          - exp_labels: {job: proverd, instance: a, severity: warning}
            exp_annotations:
              summary: a keeps dropping keys that it needs again.
              runbook_url: docs/runbook.md#proverdkeycachethrashing
