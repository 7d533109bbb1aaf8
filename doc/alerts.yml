# Example alerts for Prometheus; list this file under rule_files. The thresholds suit a queue whose
# jobs are taken within minutes, so adjust them to yours.
groups:
  - name: beanstalkd
    rules:
      - alert: BeanstalkdDown
        expr: up{job="beanstalkd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: BeanstalkdRefusesJobs
        expr: beanstalkd_ready == 0 and beanstalkd_draining == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot take puts; /readyz says why."

      - alert: BeanstalkdMemoryNearLimit
        expr: beanstalkd_memory_used_bytes / beanstalkd_max_memory_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of --max-memory."

      - alert: BeanstalkdJobsWaitTooLong
        expr: >
          beanstalkd_tube_next_ready_age_seconds > 300
          and beanstalkd_tube_pause_time_left_seconds == 0
          unless beanstalkd_tube_is_dead_letter
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The next job in {{ $labels.tube }} has waited {{ $value | humanizeDuration }}."

      # Workers, not watchers: every connection watches "default".
      - alert: BeanstalkdTubeHasNoWorkers
        expr: >
          beanstalkd_tube_current_jobs_ready > 0
          and beanstalkd_tube_current_workers == 0
          unless beanstalkd_tube_is_dead_letter
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tube }} has ready jobs, and no worker watches it."

      # The second part is for a tube that had already lost a job when it was first scraped.
      - alert: BeanstalkdJobsExhausted
        expr: >
          increase(beanstalkd_tube_policy_exhausted_total[15m]) > 0
          or (beanstalkd_tube_policy_exhausted_total > 0
              unless last_over_time(beanstalkd_tube_policy_exhausted_total[1h] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "Jobs in {{ $labels.tube }} have used up their attempts."

      - alert: BeanstalkdJobsBuried
        expr: delta(beanstalkd_tube_current_jobs_buried[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Buried jobs are piling up in {{ $labels.tube }}."

      - alert: BeanstalkdJobsTimeOut
        expr: rate(beanstalkd_job_timeouts_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Workers of {{ $labels.instance }} keep overrunning their time to run."

      - alert: BeanstalkdSlowDisk
        expr: histogram_quantile(0.99, rate(beanstalkd_sync_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Syncs on {{ $labels.instance }} take {{ $value | humanizeDuration }}."

      - alert: BeanstalkdRefusesConnections
        expr: increase(beanstalkd_refused_connections_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is turning connections away."

      # The rest are for servers with --postgres. They assume one scrape job for each queue.
      - alert: BeanstalkdHasNoActiveServer
        expr: >
          count by (job) (beanstalkd_role{role=~"standby|loading"})
          unless on (job) beanstalkd_role{role="active"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No server of {{ $labels.job }} is active."

      - alert: BeanstalkdHasNoStandby
        expr: beanstalkd_standbys == 0 and on (instance) beanstalkd_role{role="active"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No server could take over from {{ $labels.instance }}."

      - alert: BeanstalkdStandbyRefusesJobs
        expr: >
          beanstalkd_ready == 0 and on (instance) beanstalkd_role{role=~"standby|loading"}
          unless on (job) beanstalkd_draining == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot pass puts on; /readyz says why."

      - alert: BeanstalkdStandbyLags
        expr: beanstalkd_lag_bytes > 64e6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize1024 }}B behind."

      - alert: BeanstalkdDatabaseDown
        expr: beanstalkd_database_down == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use PostgreSQL; its log says why."

      - alert: BeanstalkdDatabaseLostCommits
        expr: increase(beanstalkd_database_rollbacks_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "PostgreSQL took back commits of {{ $labels.instance }}: is its standby synchronous?"

      - alert: BeanstalkdVersionsDiffer
        expr: >
          count by (job) (count by (job, build_version) (
            beanstalkd_info and on (instance) beanstalkd_role{role!="alone"})) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The servers of {{ $labels.job }} run different versions."
