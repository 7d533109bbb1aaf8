#include "ledger.h"

#include <assert.h>

enum {
    FILE_MASK = (1 << JOB_FILE_BITS) - 1,
    /* Ids this close share a run: a few more jobs to look at, for much less memory. */
    RUN_GAP = 16,
};

struct log_file *log_file_new(struct memory *memory, struct file_name name, uint64_t size)
{
    struct log_file *file = memory_alloc(memory, sizeof *file);
    if (!file)
        return NULL;
    *file = (struct log_file){.name = name, .size = size, .runs = buffer_new(memory)};
    list_init(&file->tubes);
    list_init(&file->keys);
    return file;
}

void log_file_free(struct memory *memory, struct log_file *file)
{
    while (list_pop(&file->tubes) || list_pop(&file->keys))
        continue;
    buffer_free(&file->runs);
    memory_free(memory, file, sizeof *file);
}

bool ledger_add_file(struct ledger *ledger, struct log_file *file)
{
    if (!radix_insert(&ledger->by_number, ledger->memory, file->name.number, file))
        return false;
    file->next = NULL;
    if (ledger->current)
        ledger->current->next = file;
    else
        ledger->oldest = ledger->first_live = file;
    ledger->current = file;
    return true;
}

bool ledger_open_file(struct ledger *ledger, struct file_name name, uint64_t size)
{
    struct log_file *file = log_file_new(ledger->memory, name, size);
    bool added = file && ledger_add_file(ledger, file);
    if (file && !added)
        log_file_free(ledger->memory, file);
    return added;
}

struct log_file *ledger_take_oldest(struct ledger *ledger)
{
    struct log_file *file = ledger->oldest;
    radix_remove(&ledger->by_number, ledger->memory, file->name.number);
    ledger->oldest = file->next;
    file->next = NULL;
    return file;
}

void ledger_free(struct ledger *ledger)
{
    while (ledger->oldest)
        log_file_free(ledger->memory, ledger_take_oldest(ledger));
}

static void find_longest(struct ledger *ledger)
{
    uint64_t before = ledger->longest;
    ledger->longest = 0;
    for (const struct log_file *file = ledger->first_live; file && ledger->longest < before;
         file = file->next)
        ledger->longest = max(ledger->longest, file->length);
}

void ledger_bury_files(struct ledger *ledger)
{
    for (struct log_file *file; (file = ledger->first_live) != ledger->current;) {
        if (file->job_count > 0 || !list_is_empty(&file->tubes) || !list_is_empty(&file->keys))
            return;
        file->dead_at = ledger_end(ledger);
        ledger->used -= file->length;
        ledger->live -= file->excess;

        /* It may be used again. */
        file->excess = 0;
        file->run = (struct id_run){0};
        buffer_free(&file->runs);
        ledger->first_live = file->next;
        if (file->length == ledger->longest)
            find_longest(ledger);
    }
}

static void cover_id(struct log_file *file, uint64_t id)
{
    struct id_run *run = &file->run;
    if (run->first == 0) {
        *run = (struct id_run){id, id};
    } else if ((id < run->first || id > run->last + RUN_GAP) &&
               buffer_reserve(&file->runs, sizeof *run)) {
        buffer_add(&file->runs, run, sizeof *run);
        *run = (struct id_run){id, id};
    } else {
        *run = (struct id_run){min(run->first, id), max(run->last, id)};
    }
}

void ledger_add_job(struct ledger *ledger, struct job *job)
{
    job->file = ledger->current->name.number & FILE_MASK;
    ledger->current->job_count++;
    cover_id(ledger->current, job->id);
    ledger->live += job_weight(job);
    ledger->debt += job_debt(job);
}

void ledger_remove_job(struct ledger *ledger, const struct job *job)
{
    uint64_t first = ledger->first_live->name.number;
    struct log_file *file =
        radix_find(&ledger->by_number, first + ((job->file - first) & FILE_MASK));
    file->job_count--;
    ledger->live -= job_weight(job);
    ledger->debt -= job_debt(job);
}

void ledger_note_copy(struct ledger *ledger, const struct job *job, uint64_t bytes)
{
    uint64_t excess = saturating_sub(bytes, job_weight(job));
    ledger->current->excess += excess;
    ledger->live += excess;
}

void ledger_move_job(struct ledger *ledger, const struct job *job, size_t old_name_length)
{
    ledger->live += job->tube->name_length - (uint64_t)old_name_length;
}

static void remove_slot(struct ledger *ledger, struct journal_slot *slot)
{
    ledger->live -= slot->weight;
    slot->weight = 0;
    list_remove(&slot->link);
}

static void add_slot(struct ledger *ledger, struct journal_slot *slot, struct list *list,
                     uint64_t weight)
{
    remove_slot(ledger, slot);
    ledger->live += slot->weight = weight;
    list_append(list, &slot->link);
}

void ledger_add_tube(struct ledger *ledger, struct tube *tube)
{
    size_t names = tube->name_length + policy_get(tube, POLICY_DEAD_LETTER).tube.length;
    add_slot(ledger, &tube->slot, &ledger->current->tubes, FRAME_HEADER + RECORD_TUBE_BASE + names);
}

void ledger_remove_tube(struct ledger *ledger, struct tube *tube)
{
    remove_slot(ledger, &tube->slot);
}

void ledger_add_key(struct ledger *ledger, struct key *key)
{
    size_t names = key->name_length + key->tube_length;
    add_slot(ledger, &key->slot, &ledger->current->keys, FRAME_HEADER + RECORD_KEY_BASE + names);
}

void ledger_remove_key(struct ledger *ledger, struct key *key)
{
    remove_slot(ledger, &key->slot);
}

struct job *ledger_find_job(struct log_file *file, const struct engine *engine, int *budget)
{
    /* Runs are taken from the front, so that jobs keep their order. */
    while ((*budget)-- > 0) {
        bool is_last = buffer_length(&file->runs) == 0;
        struct id_run *run =
            is_last ? &file->run : (struct id_run *)(file->runs.data + file->runs.start);

        struct job *job = engine_find_job_from(engine, run->first);
        if (!job || job->id > run->last) {
            assert(!is_last);
            buffer_consume(&file->runs, sizeof *run);
        } else if (job->file == (file->name.number & FILE_MASK)) {
            run->first = job->id;
            return job;
        } else {
            run->first = job->id + 1;
        }
    }
    return NULL;
}
