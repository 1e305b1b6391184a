# For a scrape job named proverd. The chart puts each release's own selector in its place.
groups:
  - name: proverd
    rules:
      - alert: ProverdDown
        expr: absent(proverd_database_up{job="proverd"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of proverd answers.
          runbook_url: docs/runbook.md#proverddown

      - alert: ProverdInstanceDown
        expr: up{job="proverd"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook_url: docs/runbook.md#proverdinstancedown

      - alert: ProverdRestarting
        expr: changes(process_start_time_seconds{job="proverd"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook_url: docs/runbook.md#proverdrestarting

      - alert: ProverdDatabaseDown
        expr: min by (namespace, job) (proverd_database_up{job="proverd"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica's database does not answer, or is read-only.
          runbook_url: docs/runbook.md#proverddatabasedown

      # Such a replica stays ready. It is in the state only while statements fail, so the state comes and goes.
      - alert: ProverdDatabaseFailing
        expr: max by (namespace, job, state) (max_over_time(proverd_health{job="proverd",state=~"database (full|failing)"}[3m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A replica keeps reporting \"{{ $labels.state }}\"."
          runbook_url: docs/runbook.md#proverddatabasefailing

      - alert: ProverdDiskFilling
        expr: proverd_disk_available_bytes{job="proverd"} / proverd_disk_size_bytes{job="proverd"} < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left."
          runbook_url: docs/runbook.md#proverddiskfilling

      # Workers are left out of these two, since their callers go on to another device.
      - alert: ProverdCallsFailing
        expr: |
          sum by (namespace, job, method) (rate(proverd_rpcs_total{job="proverd",method!~"other|proverd.v1.Engine/.*",code=~"Unavailable|Internal|Unknown"}[5m]))
          / sum by (namespace, job, method) (rate(proverd_rpcs_total{job="proverd"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.method }} end in a fault."
          runbook_url: docs/runbook.md#proverdcallsfailing

      - alert: ProverdOverloaded
        expr: |
          sum by (namespace, job, method) (rate(proverd_rpcs_total{job="proverd",method!~"other|proverd.v1.Engine/.*",code="ResourceExhausted"}[5m]))
          / sum by (namespace, job, method) (rate(proverd_rpcs_total{job="proverd"}[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.method }} are turned away."
          runbook_url: docs/runbook.md#proverdoverloaded

      # Each replica reports its own time for the whole queue, so their speeds add up as reciprocals.
      - alert: ProverdBacklogLong
        expr: 1 / sum by (namespace, job) (1 / (proverd_backlog_seconds{job="proverd",queue="jobs"} > 0)) > 600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queued jobs will take {{ $value | humanizeDuration }}."
          runbook_url: docs/runbook.md#proverdbackloglong

      - alert: ProverdQueueStalled
        expr: |
          max by (namespace, job) (proverd_backlog_seconds{job="proverd",queue="jobs"}) > 0
          unless sum by (namespace, job) (rate(proverd_jobs_ended_total{job="proverd"}[10m])) > 0
          unless sum by (namespace, job) (min_over_time(proverd_jobs_running{job="proverd"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs are queued, and none is being worked on.
          runbook_url: docs/runbook.md#proverdqueuestalled

      - alert: ProverdProofFaults
        expr: sum by (namespace, job) (increase(proverd_proofs_total{job="proverd",outcome="fault"}[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Proofs fail through no fault of their callers.
          runbook_url: docs/runbook.md#proverdprooffaults

      - alert: ProverdDeviceQuarantined
        expr: proverd_device_state{job="proverd",state="quarantined"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} does not pass its self-test."
          runbook_url: docs/runbook.md#proverddevicequarantined

      - alert: ProverdDeviceFlapping
        expr: increase(proverd_device_quarantines_total{job="proverd"}[1h]) > 3.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} passes its self-tests but keeps failing at work."
          runbook_url: docs/runbook.md#proverddeviceflapping

      - alert: ProverdKeyCacheThrashing
        expr: |
          rate(proverd_key_evictions_total{job="proverd"}[15m])
          / (rate(proverd_key_hits_total{job="proverd"}[15m]) + rate(proverd_key_loads_total{job="proverd"}[15m])) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps dropping keys that it needs again."
          runbook_url: docs/runbook.md#proverdkeycachethrashing
