rule_files: [../../doc/alerts.yml]

tests:
  - name: every alert fires on a server in trouble
    interval: 1m
    input_series:
      - {series: 'up{job="beanstalkd"}', values: "0x30"}
      - {series: beanstalkd_ready, values: "0x30"}
      - {series: beanstalkd_draining, values: "0x30"}
      - {series: beanstalkd_memory_used_bytes, values: "90x30"}
      - {series: beanstalkd_max_memory_bytes, values: "100x30"}
      - {series: 'beanstalkd_tube_next_ready_age_seconds{tube="a"}', values: "0+60x30"}
      - {series: 'beanstalkd_tube_pause_time_left_seconds{tube="a"}', values: "0x30"}
      - {series: 'beanstalkd_tube_current_jobs_ready{tube="a"}', values: "5x30"}
      - {series: 'beanstalkd_tube_current_workers{tube="a"}', values: "0x30"}
      - {series: 'beanstalkd_tube_policy_exhausted_total{tube="a"}', values: "0+1x30"}
      - {series: 'beanstalkd_tube_current_jobs_buried{tube="a"}', values: "0+1x30"}
      - {series: beanstalkd_job_timeouts_total, values: "0+1x30"}
      - {series: 'beanstalkd_sync_seconds_bucket{le="0.1"}', values: "0x30"}
      - {series: 'beanstalkd_sync_seconds_bucket{le="1"}', values: "0+9x30"}
      - {series: 'beanstalkd_sync_seconds_bucket{le="+Inf"}', values: "0+9x30"}
      - {series: beanstalkd_refused_connections_total, values: "0+1x30"}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{value: 10}]

  - name: draining and pausing are no cause for alarm
    interval: 1m
    input_series:
      - {series: beanstalkd_ready, values: "0x30"}
      - {series: beanstalkd_draining, values: "1x30"}
      - {series: 'beanstalkd_tube_next_ready_age_seconds{tube="a"}', values: "0+60x30"}
      - {series: 'beanstalkd_tube_pause_time_left_seconds{tube="a"}', values: "3600-60x30"}
      - {series: 'beanstalkd_tube_current_jobs_buried{tube="a"}', values: "7x30"}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 25m
        exp_samples: []

  - name: jobs may wait in a dead-letter tube, but not in a default that only producers watch
    interval: 1m
    input_series:
      - {series: 'beanstalkd_tube_is_dead_letter{tube="failed"}', values: "1x30"}
      - {series: 'beanstalkd_tube_current_jobs_ready{tube="failed"}', values: "5x30"}
      - {series: 'beanstalkd_tube_current_workers{tube="failed"}', values: "0x30"}
      - {series: 'beanstalkd_tube_next_ready_age_seconds{tube="failed"}', values: "0+60x30"}
      - {series: 'beanstalkd_tube_pause_time_left_seconds{tube="failed"}', values: "0x30"}
      - {series: 'beanstalkd_tube_current_jobs_ready{tube="default"}', values: "5x30"}
      - {series: 'beanstalkd_tube_current_watching{tube="default"}', values: "8x30"}
      - {series: 'beanstalkd_tube_current_workers{tube="default"}', values: "0x30"}
    promql_expr_test:
      - expr: count by (alertname, tube) (ALERTS)
        eval_time: 25m
        exp_samples: [{labels: '{alertname="BeanstalkdTubeHasNoWorkers", tube="default"}', value: 1}]

  - name: one exhausted job fires for a while, also in a tube that is new
    interval: 1m
    input_series:
      - {series: 'beanstalkd_tube_policy_exhausted_total{tube="old"}', values: "0x19 1x40"}
      - {series: 'beanstalkd_tube_policy_exhausted_total{tube="new"}', values: "_x20 1x40"}
      - {series: 'beanstalkd_tube_policy_exhausted_total{tube="good"}', values: "_x20 0x40"}
    promql_expr_test:
      - expr: count by (tube) (ALERTS{alertname="BeanstalkdJobsExhausted", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{tube="old"}', value: 1}, {labels: '{tube="new"}', value: 1}]
      - expr: ALERTS
        eval_time: 50m
        exp_samples: []
