# Rule tests for `promtool test rules`, which monitoring.test.ts runs beside the chart's rules.
# Each alert is looked at just before it is due, and again once it is. A healthy neighbour must never fire.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: an application's faults name it, and are routed to its namespace
    interval: 1m
    input_series:
      - {series: 'hookline_application_units{job="hookline",model="shop",application="db",state="error"}', values: 2x70}
      - {series: 'hookline_application_units{job="hookline",model="shop",application="db",state="lost"}', values: 1x70}
      - {series: 'hookline_application_units{job="hookline",model="blog",application="db",state="error"}', values: 0x70}
      - {series: 'hookline_application_units{job="hookline",model="blog",application="db",state="ready"}', values: 3x70}
      - {series: 'hookline_application_units{job="hookline-edge",model="edge",application="db",state="error"}', values: 1x70}
      - {series: 'hookline_application_state{job="hookline",model="shop",application="db",state="stalled"}', values: 1x70}
      - {series: 'hookline_application_state{job="hookline",model="shop",application="web",state="waiting"}', values: 1x70}
      - {series: 'hookline_application_state{job="hookline",model="blog",application="db",state="stalled"}', values: 0x70}
      - {series: 'hookline_application_state{job="hookline",model="blog",application="db",state="paused"}', values: 1x70}
      - {series: 'hookline_model_relations{job="hookline",model="shop",state="stalled"}', values: 1x70}
      - {series: 'hookline_model_relations{job="hookline",model="blog",state="stalled"}', values: 0x70}
    alert_rule_test:
      - {alertname: HooklineUnitsInError, eval_time: 9m}
      - alertname: HooklineUnitsInError
        eval_time: 10m
        exp_alerts: &failing
          - exp_labels: &db {severity: warning, namespace: shop, model: shop, application: db}
            exp_annotations: {summary: A hook of shop/db keeps failing; see hookline why -n shop db.}
      - {alertname: HooklineAgentsLost, eval_time: 4m}
      - alertname: HooklineAgentsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: *db
            exp_annotations: {summary: "An agent of shop/db, or its node, has gone silent; see hookline why -n shop db."}
      - {alertname: HooklineApplicationsStalled, eval_time: 9m}
      - alertname: HooklineApplicationsStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: *db
            exp_annotations: {summary: shop/db needs a person; see hookline why -n shop db.}
      - {alertname: HooklineApplicationNotReady, eval_time: 59m}
      - alertname: HooklineApplicationNotReady
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, model: shop, application: web}
            exp_annotations: {summary: shop/web has been waiting for an hour; see hookline why -n shop web.}
      - {alertname: HooklineRelationsStalled, eval_time: 9m}
      - alertname: HooklineRelationsStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, model: shop}
            exp_annotations: {summary: A Relation in shop needs a person; see hookline why -n shop.}

  - name: a fault of an application that is not named leads to its whole model
    interval: 1m
    input_series:
      - {series: 'hookline_application_units{job="hookline",model="shop",application="_other",state="error"}', values: 1x10}
    alert_rule_test:
      - alertname: HooklineUnitsInError
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, model: shop, application: _other}
            exp_annotations: {summary: A hook of shop/_other keeps failing; see hookline why -n shop.}

  - name: a takeover does not start an alert's wait again
    interval: 1m
    input_series:
      - series: 'hookline_application_units{job="hookline",instance="a",model="shop",application="db",state="error"}'
        values: 1x5 stale
      - series: 'hookline_application_units{job="hookline",instance="b",model="shop",application="db",state="error"}'
        values: _ _ _ _ _ _ 1x10
    alert_rule_test:
      - {alertname: HooklineUnitsInError, eval_time: 10m, exp_alerts: *failing}

  - name: a hook may run for ten minutes, and an action for two hours
    interval: 1m
    input_series:
      - series: 'hookline_application_longest_running_seconds{job="hookline",model="shop",application="db",kind="hook"}'
        values: 0+60x130
      - series: 'hookline_application_longest_running_seconds{job="hookline",model="shop",application="db",kind="request"}'
        values: 0+60x130
    alert_rule_test:
      - {alertname: HooklineHookHung, eval_time: 11m}
      - alertname: HooklineHookHung
        eval_time: 12m
        exp_alerts:
          - exp_labels: *db
            exp_annotations:
              summary: A hook of shop/db has run for over ten minutes; see hookline why -n shop db, then hookline interrupt.
      - {alertname: HooklineRequestHung, eval_time: 121m}
      - alertname: HooklineRequestHung
        eval_time: 122m
        exp_alerts:
          - exp_labels: *db
            exp_annotations:
              summary: An action or a command has held up a unit of shop/db for two hours; see hookline why -n shop db.

  - name: the operator's own faults
    interval: 1m
    input_series:
      - {series: 'hookline_active{job="hookline",instance="a"}', values: 1x9 0x60}
      - {series: 'hookline_active{job="hookline",instance="b"}', values: 0x70}
      - {series: 'hookline_scrape_authenticated{job="hookline"}', values: 0x70}
      - {series: 'hookline_watches_broken{job="hookline"}', values: 1x70}
      - {series: 'hookline_queue_depth{job="hookline",queue="units"}', values: 101x70}
      - {series: 'hookline_queue_depth{job="hookline",queue="models"}', values: 100x70}
      - {series: 'hookline_reconcile_errors_total{job="hookline",queue="units"}', values: 0+1x70}
      - {series: 'hookline_reconcile_errors_total{job="hookline",queue="models"}', values: 0 1x69}
      - {series: 'hookline_agent_refusals_total{job="hookline",code="429"}', values: 0+600x70}
      - {series: 'hookline_certificate_remaining_seconds{job="hookline"}', values: 86400x70}
    alert_rule_test:
      - {alertname: HooklineNotActive, eval_time: 11m}
      - alertname: HooklineNotActive
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Hookline replica is active; no hook runs.}
      - {alertname: HooklineScrapeUnauthenticated, eval_time: 9m}
      - alertname: HooklineScrapeUnauthenticated
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No alert about an application can fire; scrape with the token in Secret hookline-metrics.}
      - {alertname: HooklineWatchesBroken, eval_time: 4m}
      - alertname: HooklineWatchesBroken
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The operator cannot watch the Kubernetes API.}
      - {alertname: HooklineQueueBacklog, eval_time: 9m}
      - alertname: HooklineQueueBacklog
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: units}
            exp_annotations: {summary: The operator is not keeping up.}
      - {alertname: HooklineReconcileErrors, eval_time: 20m}
      - alertname: HooklineReconcileErrors
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, queue: units}
            exp_annotations: {summary: Reconciles keep failing; see the operator's log.}
      - {alertname: HooklineAgentsThrottled, eval_time: 20m}
      - alertname: HooklineAgentsThrottled
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A charm keeps asking for more than its share; its own hooks are slowed.}
      - {alertname: HooklineCertificateExpiring, eval_time: 59m}
      - alertname: HooklineCertificateExpiring
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The certificate that agents check is not being renewed; see the operator's log.}

  - name: a backup that is over 26 hours old names its model, as does one that can never be made
    interval: 1m
    input_series:
      # 26 hours are 93600 s, which it passes at the sixth minute.
      - {series: 'hookline_backup_age_seconds{job="hookline",model="shop"}', values: 93300+60x20}
      - {series: 'hookline_backup_age_seconds{job="hookline",model="blog"}', values: 93300+60x10 0+60x9}
      - {series: 'hookline_backup_age_seconds{job="hookline",model="bolg"}', values: _x5 _ Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: HooklineBackupTooOld, eval_time: 15m}
      - alertname: HooklineBackupTooOld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, model: shop}
            exp_annotations: {summary: Model shop has no recent backup; see the log of the last hookline-backup Job.}
          - exp_labels: {severity: warning, model: bolg}
            exp_annotations: {summary: Model bolg has no recent backup; see the log of the last hookline-backup Job.}
