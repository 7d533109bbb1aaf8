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

  - name: each alert about failover fires for its own cause, and none for a healthy pair
    interval: 1m
    input_series:
      - {series: 'beanstalkd_role{job="fine", instance="a", role="active"}', values: "1x90"}
      - {series: 'beanstalkd_role{job="fine", instance="b", role="standby"}', values: "1x90"}
      - {series: 'beanstalkd_info{job="fine", instance="a", build_version="1"}', values: "1x90"}
      - {series: 'beanstalkd_info{job="fine", instance="b", build_version="1"}', values: "1x90"}
      - {series: 'beanstalkd_standbys{job="fine", instance="a"}', values: "1x90"}
      - {series: 'beanstalkd_draining{job="fine", instance="a"}', values: "1x90"}
      - {series: 'beanstalkd_ready{job="fine", instance="b"}', values: "0x90"}
      - {series: 'beanstalkd_role{job="single", instance="c", role="alone"}', values: "1x90"}
      - {series: 'beanstalkd_standbys{job="single", instance="c"}', values: "0x90"}
      - {series: 'beanstalkd_role{job="lonely", instance="d", role="active"}', values: "1x90"}
      - {series: 'beanstalkd_standbys{job="lonely", instance="d"}', values: "0x90"}
      - {series: 'beanstalkd_database_rollbacks_total{job="lonely", instance="d"}', values: "0x60 1x30"}
      - {series: 'beanstalkd_role{job="down", instance="e", role="standby"}', values: "1x90"}
      - {series: 'beanstalkd_role{job="down", instance="f", role="loading"}', values: "1x90"}
      - {series: 'beanstalkd_info{job="down", instance="e", build_version="1"}', values: "1x90"}
      - {series: 'beanstalkd_info{job="down", instance="f", build_version="2"}', values: "1x90"}
      - {series: 'beanstalkd_ready{job="down", instance="e"}', values: "0x90"}
      - {series: 'beanstalkd_database_down{job="down", instance="e"}', values: "1x90"}
      - {series: 'beanstalkd_lag_bytes{job="down", instance="f"}', values: "1000000000x90"}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="BeanstalkdHasNoStandby", job="lonely"}', value: 1}
          - {labels: '{alertname="BeanstalkdDatabaseLostCommits", job="lonely"}', value: 1}
          - {labels: '{alertname="BeanstalkdHasNoActiveServer", job="down"}', value: 1}
          - {labels: '{alertname="BeanstalkdStandbyRefusesJobs", job="down"}', value: 1}
          - {labels: '{alertname="BeanstalkdStandbyLags", job="down"}', value: 1}
          - {labels: '{alertname="BeanstalkdDatabaseDown", job="down"}', value: 1}
          - {labels: '{alertname="BeanstalkdVersionsDiffer", job="down"}', value: 1}
