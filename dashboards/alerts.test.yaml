# promtool test rules dashboards/alerts.test.yaml
rule_files: [alerts.yaml]

tests:
  - name: each alert fires on a session's only sample, and ends with its window
    interval: 1m
    input_series:
      - series: constraintguard_constraints_dropped_total{job="a", constraintguard_harness="codex", constraintguard_constraint_severity="must", constraintguard_constraint_repinned="false"}
        values: _x5 1
      - series: constraintguard_constraints_violations_total{job="a", constraintguard_harness="codex", constraintguard_constraint_blocked="false"}
        values: _x5 1
      - series: constraintguard_scope_writes_total{job="a", constraintguard_harness="codex", constraintguard_scope_zone="protected", constraintguard_scope_blocked="false"}
        values: _x5 1
      - series: constraintguard_scope_turns_over_total{job="a", constraintguard_harness="codex"}
        values: _x5 1
      - series: constraintguard_budget_turns_over_total{job="a", constraintguard_harness="codex"}
        values: _x5 1
      - series: constraintguard_budget_wasted_tokens_total{job="a", constraintguard_harness="codex", constraintguard_waste_proven="true"}
        values: _x5 100001
      - series: constraintguard_cache_cost_usd_total{job="a", constraintguard_harness="codex", constraintguard_cache_cause="expired"}
        values: _x5 3.25
      - series: constraintguard_cache_cost_usd_total{job="a", constraintguard_harness="codex", constraintguard_cache_cause="tools_changed"}
        values: _x5 2
      - series: constraintguard_faults_total{job="a", constraintguard_harness="codex"}
        values: _x5 1
    alert_rule_test:
      - eval_time: 10m
        alertname: ConstraintGuardProtectedFileChanged
        exp_alerts:
          - exp_labels: { severity: critical, job: a, constraintguard_harness: codex }
            exp_annotations:
              summary: "a (codex): a protected file was changed"
              description: Its constraintguard.scope.drift span names the file.
      - eval_time: 10m
        alertname: ConstraintGuardCacheMissCost
        exp_alerts:
          - exp_labels: { severity: warning, job: a, constraintguard_harness: codex }
            exp_annotations:
              summary: "a (codex): cache misses cost 5.25 USD in an hour"
              description: The dashboard ranks their causes. Keep the system prompt, tools and earlier messages stable between calls.
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="ConstraintGuardRuleNotRestored"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardRuleBroken"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardProtectedFileChanged"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardDriftOverThreshold"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardOverBudget"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardHighWaste"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardCacheMissCost"}', value: 1 }
          - { labels: '{alertname="ConstraintGuardFault"}', value: 1 }
      - expr: ALERTS
        eval_time: 70m
        exp_samples: []

  - name: nothing fires for what the guard dealt with, or for an old total that no longer grows
    interval: 1m
    input_series:
      - series: constraintguard_constraints_dropped_total{job="a", constraintguard_constraint_severity="must", constraintguard_constraint_repinned="true"}
        values: 0+1x40
      - series: constraintguard_constraints_dropped_total{job="a", constraintguard_constraint_severity="should", constraintguard_constraint_repinned="false"}
        values: 0+1x40
      - series: constraintguard_constraints_violations_total{job="a", constraintguard_constraint_blocked="true"}
        values: 0+1x40
      - series: constraintguard_scope_writes_total{job="a", constraintguard_scope_zone="protected", constraintguard_scope_blocked="true"}
        values: 0+1x40
      - series: constraintguard_budget_wasted_tokens_total{job="a", constraintguard_waste_proven="false"}
        values: 0+100000x40
      - series: constraintguard_faults_total{job="a"}
        values: 3x40
    promql_expr_test:
      - expr: ALERTS
        eval_time: 40m
        exp_samples: []

  - name: cache misses below 5 USD an hour do not fire, however large their total
    interval: 1m
    input_series:
      - series: constraintguard_cache_cost_usd_total{job="a", constraintguard_cache_cause="expired"}
        values: 0+0.08x240
    promql_expr_test:
      - expr: count_over_time(ALERTS[4h])
        eval_time: 4h
        exp_samples: []
