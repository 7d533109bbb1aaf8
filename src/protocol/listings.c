/* The commands that show lanes, groups and remembered keys. */
#include "engine/group.h"
#include "engine/key.h"
#include "engine/lanes.h"
#include "engine/policy.h"
#include "handlers.h"
#include "yaml.h"

static void add_lane(struct session *session, const struct tube *lane)
{
    struct buffer *buffer = reply_buffer(session);
    const struct job *next = tube_head(lane, JOB_READY);

    yaml_name(buffer, "- name: ", tube_name(lane));
    yaml_number(buffer, "  weight: ", max(policy_of(lane)->values[POLICY_WEIGHT], 1));
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        buffer_add_string(buffer, "  ");
        buffer_add_text(buffer, job_state_name(state));
        yaml_number(buffer, ": ", lane->counts.in_state[state]);
    }
    yaml_number(buffer, "  oldest: ",
                next ? elapsed(job_since(next), engine_of(session)->now) / SECOND : 0);
    yaml_seconds(buffer, "  worked: ", lanes_time_worked(lane));
}

/* The tube itself comes first, so the cursor is one more than that of its lanes. */
void run_list_lanes(struct session *session, const struct request *request)
{
    const struct tube *lanes[COMMAND_MAX_PAGE], *tube = named_tube(session, request);
    size_t size = reply_page_size(session, request->arguments[1].number), count = 0;
    uint64_t next = request_optional_number(request, 2), position = saturating_sub(next, 1);

    if (!tube)
        return;
    if (next == 0)
        lanes[count++] = tube;
    next = lanes_count(tube) > 0;
    if (count < size) {
        count += lanes_scan(tube, &position, lanes + count, size - count);
        next = position > 0 ? position + 1 : 0;
    }

    size_t start = reply_begin_page(session, next, "lanes", count);
    for (size_t i = 0; i < count; i++)
        add_lane(session, lanes[i]);
    reply_end_data(session, start);
}

/* `group` is NULL if it has no members. */
static void add_group(struct buffer *buffer, const struct group *group, const char *indent)
{
    buffer_add_string(buffer, indent);
    yaml_number(buffer, "pending: ", group ? group->member_count : 0);
    buffer_add_string(buffer, indent);
    yaml_number(buffer, "buried: ", group ? group->buried_count : 0);
    buffer_add_string(buffer, indent);
    yaml_word(buffer, "complete: ", text_of(group ? "false" : "true"));
    buffer_add_string(buffer, indent);
    yaml_number(buffer, "waiting-jobs: ", group ? group->waiter_count : 0);
}

void run_stats_group(struct session *session, const struct request *request)
{
    struct text name = request->arguments[0].text;
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    yaml_name(reply_buffer(session), "name: ", name);
    add_group(reply_buffer(session), group_find(engine_of(session), name), "");
    reply_end_data(session, start);
}

void run_list_groups(struct session *session, const struct request *request)
{
    const struct group *groups[COMMAND_MAX_PAGE];
    uint64_t cursor = request_optional_number(request, 1);
    size_t count = group_scan(engine_of(session), &cursor, groups,
                              reply_page_size(session, request->arguments[0].number));
    size_t start = reply_begin_page(session, cursor, "groups", count);

    for (size_t i = 0; i < count; i++) {
        yaml_name(reply_buffer(session), "- name: ", group_name(groups[i]));
        add_group(reply_buffer(session), groups[i], "  ");
    }
    reply_end_data(session, start);
}

void run_scan_keys(struct session *session, const struct request *request)
{
    const struct engine *engine = engine_of(session);
    struct buffer *buffer = reply_buffer(session);
    const struct key *keys[COMMAND_MAX_PAGE];
    uint64_t cursor = request_optional_number(request, 1);
    size_t count =
        key_scan(engine, &cursor, keys, reply_page_size(session, request->arguments[0].number));
    size_t start = reply_begin_page(session, cursor, "keys", count);

    for (size_t i = 0; i < count; i++) {
        reply_shows_id(session, keys[i]->job_id);
        yaml_name(buffer, "- tube: ", key_tube_name(keys[i]));
        yaml_name(buffer, "  key: ", key_name(keys[i]));
        yaml_number(buffer, "  id: ", keys[i]->job_id);
        yaml_seconds(buffer, "  time-left: ",
                     elapsed(engine->now, key_deadline(engine, keys[i])) + MILLISECOND - 1);
    }
    reply_end_data(session, start);
}
