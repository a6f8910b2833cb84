# Grafana's dashboard model, which templates/monitoring.yaml turns into JSON. The key "y" is quoted, or it would mean true.
uid: hookline
title: Hookline
tags: [hookline]
schemaVersion: 39
editable: true
graphTooltip: 1
refresh: 30s
time: {from: now-3h, to: now}
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: job
      label: Installation
      type: query
      datasource: &source {type: prometheus, uid: "${datasource}"}
      query: label_values(hookline_active, job)
      refresh: 2
    - &choice
      name: model
      label: Model
      type: query
      datasource: *source
      query: label_values(hookline_model_state{job="$job"}, model)
      refresh: 2
      sort: 1
      multi: true
      includeAll: true
      allValue: .+
      current: {text: All, value: $__all}
    - <<: *choice
      name: application
      label: Application
      query: label_values(hookline_application_state{job="$job",model=~"$model"}, application)
panels:
  - {id: 1, type: row, title: What is wrong, gridPos: {x: 0, "y": 0, w: 24, h: 1}}
  - id: 2
    type: stat
    title: Active operator
    datasource: *source
    gridPos: {x: 0, "y": 1, w: 6, h: 4}
    fieldConfig:
      defaults:
        mappings: [{type: value, options: {"0": {text: None, color: red}, "1": {text: Running, color: green}}}]
    targets: [{refId: A, instant: true, expr: 'max(hookline_active{job="$job"}) or vector(0)'}]
  - &count
    id: 3
    type: stat
    title: Stalled applications
    datasource: *source
    gridPos: {x: 6, "y": 1, w: 6, h: 4}
    fieldConfig:
      defaults:
        thresholds: {mode: absolute, steps: [{color: green, value: null}, {color: red, value: 1}]}
    targets:
      - refId: A
        instant: true
        expr: sum(hookline_application_state{job="$job",model=~"$model",application=~"$application",state="stalled"})
  - <<: *count
    id: 4
    title: Units with a failed hook
    gridPos: {x: 12, "y": 1, w: 6, h: 4}
    targets:
      - refId: A
        instant: true
        expr: sum(hookline_application_units{job="$job",model=~"$model",application=~"$application",state="error"})
  - <<: *count
    id: 5
    title: Units with a silent agent
    gridPos: {x: 18, "y": 1, w: 6, h: 4}
    targets:
      - refId: A
        instant: true
        expr: sum(hookline_application_units{job="$job",model=~"$model",application=~"$application",state="lost"})
  - &table
    id: 6
    type: table
    title: Applications that are not ready
    description: See hookline why -n MODEL APPLICATION.
    datasource: *source
    gridPos: {x: 0, "y": 5, w: 12, h: 8}
    fieldConfig: {defaults: {noValue: None}}
    transformations:
      - id: organize
        options: {excludeByName: {Time: true, Value: true}, indexByName: {model: 0, application: 1}}
    targets:
      - refId: A
        instant: true
        format: table
        expr: max by (model, application, state) (hookline_application_state{job="$job",model=~"$model",application=~"$application",state!="ready"}) > 0
  - <<: *table
    id: 7
    title: Firing alerts
    description: Those of the chosen models, and the operator's own.
    gridPos: {x: 12, "y": 5, w: 12, h: 8}
    targets:
      - refId: A
        instant: true
        format: table
        expr: max by (alertname, severity, model, application) (ALERTS{alertname=~"Hookline.+",alertstate="firing",model=~"$model|"})

  - {id: 8, type: row, title: Models and applications, gridPos: {x: 0, "y": 13, w: 24, h: 1}}
  - &byState
    id: 9
    type: timeseries
    title: Models
    datasource: *source
    gridPos: {x: 0, "y": 14, w: 6, h: 8}
    fieldConfig:
      defaults: {min: 0, decimals: 0, custom: {fillOpacity: 40, lineInterpolation: stepAfter, stacking: {mode: normal}}}
      overrides:
        - {matcher: {id: byName, options: ready}, properties: [{id: color, value: {mode: fixed, fixedColor: green}}]}
        - {matcher: {id: byName, options: waiting}, properties: [{id: color, value: {mode: fixed, fixedColor: yellow}}]}
        - {matcher: {id: byName, options: paused}, properties: [{id: color, value: {mode: fixed, fixedColor: blue}}]}
        - {matcher: {id: byName, options: lost}, properties: [{id: color, value: {mode: fixed, fixedColor: purple}}]}
        - {matcher: {id: byRegexp, options: stalled|error}, properties: [{id: color, value: {mode: fixed, fixedColor: red}}]}
    targets:
      - refId: A
        legendFormat: "{{state}}"
        expr: sum by (state) (hookline_model_state{job="$job",model=~"$model"})
  - <<: *byState
    id: 10
    title: Applications
    gridPos: {x: 6, "y": 14, w: 6, h: 8}
    targets:
      - refId: A
        legendFormat: "{{state}}"
        expr: sum by (state) (hookline_application_state{job="$job",model=~"$model",application=~"$application"})
  - <<: *byState
    id: 11
    title: Units
    gridPos: {x: 12, "y": 14, w: 6, h: 8}
    targets:
      - refId: A
        legendFormat: "{{state}}"
        expr: sum by (state) (hookline_application_units{job="$job",model=~"$model",application=~"$application"})
  - <<: *byState
    id: 12
    title: Relations
    gridPos: {x: 18, "y": 14, w: 6, h: 8}
    targets:
      - refId: A
        legendFormat: "{{state}}"
        expr: sum by (state) (hookline_model_relations{job="$job",model=~"$model"})
  - &graph
    id: 13
    type: timeseries
    title: Failed hooks a minute, top 10
    datasource: *source
    gridPos: {x: 0, "y": 22, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0}}
    targets:
      - refId: A
        legendFormat: "{{model}}/{{application}}"
        expr: topk(10, 60 * sum by (model, application) (rate(hookline_application_hooks_total{job="$job",model=~"$model",application=~"$application",outcome="failed"}[$__rate_interval])))
  - <<: *graph
    id: 14
    title: Time spent in hooks, top 10
    description: 100% is one unit that is always in a hook.
    gridPos: {x: 8, "y": 22, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: percentunit}}
    targets:
      - refId: A
        legendFormat: "{{model}}/{{application}}"
        expr: topk(10, sum by (model, application) (rate(hookline_application_hook_seconds_total{job="$job",model=~"$model",application=~"$application"}[$__rate_interval])))
  - <<: *graph
    id: 15
    title: Oldest running job, top 10
    gridPos: {x: 16, "y": 22, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: s}}
    targets:
      - refId: A
        legendFormat: "{{model}}/{{application}}"
        expr: topk(10, max by (model, application) (hookline_application_longest_running_seconds{job="$job",model=~"$model",application=~"$application"}))

  - {id: 16, type: row, title: "The operator, for all models", gridPos: {x: 0, "y": 30, w: 24, h: 1}}
  - <<: *graph
    id: 17
    title: Hook duration, 95th percentile
    gridPos: {x: 0, "y": 31, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: s}}
    targets:
      - refId: A
        legendFormat: "{{hook}}"
        expr: histogram_quantile(0.95, sum by (hook, le) (rate(hookline_hook_duration_seconds_bucket{job="$job"}[$__rate_interval])))
  - <<: *graph
    id: 18
    title: Work that is due
    gridPos: {x: 8, "y": 31, w: 8, h: 8}
    targets:
      - {refId: A, legendFormat: "{{queue}}", expr: 'max by (queue) (hookline_queue_depth{job="$job"})'}
  - <<: *graph
    id: 19
    title: Failed reconciles
    gridPos: {x: 16, "y": 31, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: ops}}
    targets:
      - refId: A
        legendFormat: "{{queue}}"
        expr: sum by (queue) (rate(hookline_reconcile_errors_total{job="$job"}[$__rate_interval]))
  - <<: *graph
    id: 20
    title: Requests to the Kubernetes API
    gridPos: {x: 0, "y": 39, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: reqps}}
    targets:
      - refId: A
        legendFormat: "{{code}}"
        expr: sum by (code) (rate(hookline_api_requests_total{job="$job"}[$__rate_interval]))
  - <<: *graph
    id: 21
    title: Agents' requests that were refused
    gridPos: {x: 8, "y": 39, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: reqps}}
    targets:
      - refId: A
        legendFormat: "{{code}}"
        expr: sum by (code) (rate(hookline_agent_refusals_total{job="$job"}[$__rate_interval]))
  - <<: *graph
    id: 22
    title: Memory
    gridPos: {x: 16, "y": 39, w: 8, h: 8}
    fieldConfig: {defaults: {min: 0, unit: bytes}}
    targets:
      - {refId: A, legendFormat: "{{instance}}", expr: 'process_resident_memory_bytes{job="$job"}'}
