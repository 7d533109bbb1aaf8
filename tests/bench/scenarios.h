/* What rows do. `plan`, `count` and `command` are the row's. */
#pragma once

#include "trial.h"

/* traffic.c: building blocks */

enum { HOUR = 3600 };

/* Puts `count` jobs as fast as it can, in the tubes and with the tags, delays and priorities of
 * `like`. */
void fill(struct trial *trial, uint64_t count, struct plan like);
/* Reserves and deletes `count` jobs as fast as it can. */
void drain(struct trial *trial, uint64_t count, const char *tube);
/* Makes `count` tubes, t0 and up, with one delayed job each. */
void make_tubes(struct trial *trial, unsigned count);

/* traffic.c */

/* The plan runs for the usual time. */
void steady(struct trial *trial);
/* The same, with `count` workers waiting for what it puts. */
void steady_with_workers(struct trial *trial);
/* The same, behind `count` jobs like its own. */
void steady_with_backlog(struct trial *trial);
/* The same, beside `count` tubes. */
void steady_beside_tubes(struct trial *trial);
/* The plan works off a backlog of its number of jobs. */
void work_off(struct trial *trial);
/* What each of `count` jobs like the plan's costs beyond its body, once the plan has run if it has
 * an end. */
void bytes_per_job(struct trial *trial);
/* What each of `count` connections costs after one command. */
void bytes_per_connection(struct trial *trial);

/* storage.c */

/* From starting the program to the first reply, with `count` jobs in the log. */
void restart(struct trial *trial);
/* The plan churns beside a backlog of `count` jobs, which compaction has to carry along. */
void compaction(struct trial *trial);

/* operating.c */

/* `command` acts on `count` jobs while the plan keeps putting more. */
void bulk_command(struct trial *trial);
/* Lists 500 buried jobs among `count` others. */
void list_buried(struct trial *trial);
/* The plan runs on a tube with every policy set, none so tight that it holds a job back. */
void steady_with_policies(struct trial *trial);
/* Searches `count` bodies for text that none has, in bytes a second. */
void search_bodies(struct trial *trial);
/* Deletes the last member of a group that `count` jobs wait for. */
void finish_group(struct trial *trial);
/* Fetches /metrics again and again, with `count` tubes. */
void scrape_metrics(struct trial *trial);

/* http.c: four clients at once fetch the path `command`, from a server with `count` of something.
 */

void fetch_with_tubes(struct trial *trial);
/* The path is a search that finds nothing. */
void fetch_with_jobs(struct trial *trial);
void fetch_with_buried_jobs(struct trial *trial);

/* ctl.c: beanstalkctl handles `count` jobs, on the generator's core. */

void ctl_put_lines(struct trial *trial);
void ctl_dump(struct trial *trial);
void ctl_restore(struct trial *trial);
void ctl_work(struct trial *trial);
/* What ctl_work is compared with: starts `true` `count` times. */
void spawn_loop(struct trial *trial);
/* In these, `count` is of tubes, lanes and policies. */
void ctl_tubes(struct trial *trial);
void ctl_flush_lanes(struct trial *trial);
void ctl_restore_policies(struct trial *trial);

/* failover.c */

/* The baseline: pgbench inserts a row for each job, with the plan's number of connections. */
void row_per_job(struct trial *trial);
/* Until the standby has acknowledged a put, with `count` jobs queued. */
void take_over_after_kill(struct trial *trial);
void take_over_after_silence(struct trial *trial);
void take_over_after_stop(struct trial *trial);
void take_over_on_request(struct trial *trial);
/* The most that the row's server has held, once both have `count` jobs. */
void replica_memory(struct trial *trial);
/* The log's table, after the plan has churned beside a backlog of `count` jobs. */
void database_size(struct trial *trial);

/* scale.c: unusual shapes of size `count`. The probe watches them being set up, too. */

void many_jobs(struct trial *trial);
void many_tubes(struct trial *trial);
void wide_watcher(struct trial *trial);
void crowded_tubes(struct trial *trial);
void many_reservations(struct trial *trial);
void many_connections(struct trial *trial);
void connection_per_put(struct trial *trial);
void handshakes_at_once(struct trial *trial);
void delays_end_together(struct trial *trial);
void huge_bodies(struct trial *trial);
void sparse_ids(struct trial *trial);
void many_groups(struct trial *trial);
void many_patterns(struct trial *trial);
/* steady_with_backlog, with the probe. */
void large_backlog(struct trial *trial);
