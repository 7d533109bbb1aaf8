#include "sim.h"

#include "base/clock.h"
#include "base/table.h"

#include <assert.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct sim sim;

/* A write, or with `count` 0 a new size. */
struct sim_change {
    struct sim_change *next;
    size_t offset, count;
    char bytes[];
};

static void *must(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

static void resize(struct sim_bytes *bytes, size_t size)
{
    bytes->data = must(realloc(bytes->data, size + 1));
    memset(bytes->data + earliest(bytes->size, size), 0, elapsed(bytes->size, size));
    bytes->size = size;
}

static void store_bytes(struct sim_bytes *bytes, size_t offset, const char *from, size_t count)
{
    if (count == 0 || offset + count > bytes->size)
        resize(bytes, offset + count);
    memcpy(bytes->data + offset, from, count);
}

static void change(struct sim_file *file, size_t offset, const char *bytes, size_t count)
{
    struct sim_change **last = &file->changes, *added = must(malloc(sizeof *added + count));
    *added = (struct sim_change){.offset = offset, .count = count};
    memcpy(added->bytes, bytes, count);
    while (*last)
        last = &(*last)->next;
    *last = added;
    store_bytes(&file->cached, offset, bytes, count);
}

/* `kept` is how many in 8 of the pieces reach the disk. */
static void persist_change(struct sim_file *file, const struct sim_change *change, uint32_t kept)
{
    size_t piece = kept == 8 ? change->count : 1 + rng_below(&sim.rng, change->count / 2 + 64);
    size_t at = 0;
    do {
        if (kept == 8 || rng_below(&sim.rng, 8) < kept)
            store_bytes(&file->durable, change->offset + at, change->bytes + at,
                        earliest(piece, change->count - at));
    } while ((at += piece) < change->count);
}

static void persist(struct sim_file *file, uint32_t kept)
{
    for (struct sim_change *change; (change = file->changes); free(change)) {
        file->changes = change->next;
        persist_change(file, change, kept);
    }
    if (kept < 8) {
        resize(&file->cached, file->durable.size);
        memcpy(file->cached.data, file->durable.data, file->durable.size);
    }
}

static void set_name(struct sim_file *file, const char *name)
{
    file->old_names = must(reallocarray(file->old_names, file->old_name_count + 1, SIM_NAME_SIZE));
    memcpy(file->old_names[file->old_name_count++], file->name, SIM_NAME_SIZE);
    snprintf(file->name, sizeof file->name, "%s", name);
}

static void persist_names(void)
{
    for (struct sim_file **link = &sim.files, *file; (file = *link);) {
        file->old_name_count = 0;
        if (file->name[0] || file->open_count > 0) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        persist(file, 8);
        free(file->cached.data);
        free(file->durable.data);
        free(file->old_names);
        free(file);
    }
}

static struct sim_file *named(const char *name)
{
    struct sim_file *file = sim.files;
    while (file && strcmp(file->name, name) != 0)
        file = file->next;
    return file;
}

void sim_reset(uint64_t seed)
{
    for (struct sim_file *file = sim.files; file; file = file->next) {
        assert(file->open_count == 0);
        file->name[0] = '\0';
    }
    persist_names();
    sim =
        (struct sim){.rng = {seed}, .boot_id = 1, .capacity = UINT64_MAX, .size_limit = UINT64_MAX};
}

static uint32_t choose_survival(void)
{
    static const uint32_t shares[] = {0, 2, 4, 6, 7, 8};
    return shares[rng_below(&sim.rng, sizeof shares / sizeof *shares)];
}

void sim_cut_power(void)
{
    for (struct sim_file *file = sim.files; file; file = file->next) {
        persist(file, choose_survival());
        size_t choice = rng_below(&sim.rng, file->old_name_count + 1);
        if (choice < file->old_name_count)
            memcpy(file->name, file->old_names[choice], SIM_NAME_SIZE);
    }
    /* Of two files that had one name at different times, either may end up with it. */
    for (struct sim_file *file = sim.files; file; file = file->next) {
        if (file->name[0] && named(file->name) != file)
            file->name[0] = '\0';
    }
    persist_names();
    *(rng_one_in(&sim.rng, 3) ? &sim.mount_id : &sim.boot_id) += 1;
}

uint64_t sim_bytes_used(void)
{
    uint64_t used = 0;
    for (const struct sim_file *file = sim.files; file; file = file->next)
        used += file->name[0] ? file->cached.size : 0;
    return used;
}

static bool matches(const struct sim_file *file, const char *prefix)
{
    return file->name[0] && text_starts_with(text_of(file->name), text_of(prefix));
}

struct sim_file *sim_find(const char *prefix)
{
    struct sim_file *first = NULL;
    for (struct sim_file *file = sim.files; file; file = file->next) {
        if (matches(file, prefix) && (!first || strcmp(file->name, first->name) < 0))
            first = file;
    }
    return first;
}

int sim_count(const char *prefix)
{
    int count = 0;
    for (const struct sim_file *file = sim.files; file; file = file->next)
        count += matches(file, prefix);
    return count;
}

struct sim_file *sim_add_file(const char *name, const void *bytes, size_t size)
{
    struct sim_file *file = must(calloc(1, sizeof *file));
    file->next = sim.files;
    file->descriptor = ++sim.last_descriptor;
    snprintf(file->name, sizeof file->name, "%s", name);
    store_bytes(&file->cached, 0, bytes, size);
    store_bytes(&file->durable, 0, bytes, size);
    return sim.files = file;
}

void sim_add_directory(const char *path)
{
    DIR *directory = must(opendir(path));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        static char bytes[1 << 16];
        char name[PATH_MAX];
        if (entry->d_name[0] == '.')
            continue;
        snprintf(name, sizeof name, "%s/%s", path, entry->d_name);
        FILE *file = must(fopen(name, "r"));
        sim_add_file(entry->d_name, bytes, fread(bytes, 1, sizeof bytes, file));
        assert(feof(file));
        fclose(file);
    }
    closedir(directory);
}

void sim_set_bytes(struct sim_file *file, size_t offset, const void *bytes, size_t count)
{
    change(file, offset, bytes, count);
    persist(file, 8);
}

void sim_flip(struct sim_file *file, size_t offset)
{
    sim_set_bytes(file, offset, &(char){(char)(file->cached.data[offset] ^ 1 << offset % 7)}, 1);
}

uint64_t sim_fingerprint(void)
{
    uint64_t sum = 0;
    for (const struct sim_file *file = sim.files; file; file = file->next)
        sum += table_hash((struct text){file->cached.data, file->cached.size},
                          table_hash(text_of(file->name), 0));
    return sum;
}

/* What follows is disk.h. */

static struct sim_file *opened(int descriptor)
{
    struct sim_file *file = sim.files;
    while (file && (file->descriptor != descriptor || file->open_count == 0))
        file = file->next;
    return file;
}

/* The error that an operation is to fail with, if any. */
static int begin_operation(void)
{
    if (sim.is_on_thread && sim.meanwhile && !sim.is_stopped) {
        sim.is_on_thread = false;
        sim.meanwhile(sim.context);
        sim.is_on_thread = true;
    }
    sim.is_stopped |= ++sim.operations == sim.stop_at;
    if (sim.is_stopped)
        return EIO;
    if (sim.error_odds == 0 || !rng_one_in(&sim.rng, sim.error_odds))
        return 0;
    return rng_one_in(&sim.rng, 2) ? EIO : ENOSPC;
}

/* The same for one that needs free room on a copy-on-write file system. */
static int begin_copying(void)
{
    enum { METADATA = 256 };
    int error = begin_operation();
    return !error && sim.is_copy_on_write && sim_bytes_used() + METADATA > sim.capacity ? ENOSPC
                                                                                        : error;
}

static uint64_t reachable_size(const struct sim_file *file)
{
    uint64_t room = elapsed(sim_bytes_used(), sim.capacity);
    return earliest(file->cached.size + earliest(room, UINT32_MAX), sim.size_limit);
}

static int lack_of_room(uint64_t size)
{
    return size > sim.size_limit ? EFBIG : ENOSPC;
}

struct disk *disk_open(const char *directory)
{
    return (struct disk *)&sim;
}

void disk_close(struct disk *disk)
{
    for (const struct sim_file *file = sim.files; file; file = file->next)
        assert(file->open_count == 0);
}

int disk_list(struct disk *disk, int (*visit)(void *context, const char *name), void *context)
{
    int error = 0;
    for (const struct sim_file *file = sim.files; file && !error; file = file->next)
        error = file->name[0] ? visit(context, file->name) : 0;
    return error;
}

int disk_rename(struct disk *disk, const char *from, const char *to)
{
    int error = begin_copying();
    struct sim_file *file = named(from), *replaced = named(to);
    if (error || !file)
        return error ? error : ENOENT;
    if (replaced)
        set_name(replaced, "");
    set_name(file, to);
    return 0;
}

int disk_remove(struct disk *disk, const char *name)
{
    int error = begin_operation();
    struct sim_file *file = named(name);
    if (error || !file)
        return error ? error : ENOENT;
    set_name(file, "");
    return 0;
}

int disk_sync_directory(struct disk *disk)
{
    int error = begin_copying();
    if (!error && !(sim.skipped_syncs & SYNC_DIRECTORY))
        persist_names();
    return error;
}

int disk_open_file(struct disk *disk, const char *name, enum disk_access access, int *file)
{
    int error = access == DISK_CREATE ? begin_operation() : 0;
    struct sim_file *node = named(name);
    *file = -1;
    if (error || (!node && access != DISK_CREATE))
        return error ? error : ENOENT;

    if (!node)
        set_name(node = sim_add_file("", "", 0), name);
    else if (access == DISK_CREATE)
        change(node, 0, "", 0);
    node->open_count++;
    *file = node->descriptor;
    return 0;
}

void disk_close_file(struct disk *disk, int file)
{
    if (file >= 0)
        opened(file)->open_count--;
}

int disk_size(struct disk *disk, int file, uint64_t *size)
{
    *size = opened(file)->cached.size;
    return 0;
}

int disk_read(struct disk *disk, int file, void *to, size_t count, uint64_t offset)
{
    const struct sim_file *node = opened(file);
    if (offset + count > node->cached.size ||
        (node->bad_offset && node->bad_offset - offset < count))
        return EIO;
    memcpy(to, node->cached.data + offset, count);
    return 0;
}

int disk_write(struct disk *disk, int file, struct iovec *pieces, int count, uint64_t offset)
{
    int error = begin_copying();
    struct sim_file *node = opened(file);
    if (!node)
        return EBADF;

    /* A file system that goes on failing has to be mounted again. */
    sim.mount_id += error && sim.has_failed_sync;

    uint64_t end = offset;
    for (int i = 0; i < count; i++)
        end += pieces[i].iov_len;
    uint64_t reached = earliest(end, reachable_size(node));
    if (sim.is_stopped && sim.operations != sim.stop_at)
        reached = offset;
    else if (error) /* it gets part of the way */
        reached = earliest(reached, offset + rng_below(&sim.rng, end - offset + 1));

    for (int i = 0; offset < reached; offset += pieces[i++].iov_len) {
        if (pieces[i].iov_len > 0)
            change(node, offset, pieces[i].iov_base, earliest(pieces[i].iov_len, reached - offset));
    }
    return error || reached == end ? error : lack_of_room(end);
}

int disk_allocate(struct disk *disk, int file, uint64_t size)
{
    int error = begin_operation();
    struct sim_file *node = opened(file);
    uint64_t reached = earliest(size, reachable_size(node));
    if (!error && reached > node->cached.size)
        change(node, reached, "", 0);
    return error || reached == size ? error : lack_of_room(size);
}

int disk_truncate(struct disk *disk, int file, uint64_t size)
{
    int error = begin_operation();
    if (!error)
        change(opened(file), size, "", 0);
    return error;
}

int disk_sync(struct disk *disk, int file)
{
    struct sim_file *node = opened(file);
    int error = node->changes ? begin_copying() : begin_operation();
    enum sim_sync kind = matches(node, "state") ? SYNC_MANIFEST : SYNC_LOG;

    sim.log_syncs += matches(node, "log");
    if (error && !sim.is_stopped) {
        persist(node, choose_survival());
        sim.has_failed_sync |= !matches(node, "spare");
    } else if (!error && !(sim.skipped_syncs & kind)) {
        persist(node, 8);
    }
    return error;
}

uint64_t disk_free_bytes(struct disk *disk)
{
    return sim.has_quota ? UINT64_MAX : saturating_sub(sim.capacity, sim_bytes_used());
}

uint64_t disk_size_limit(struct disk *disk)
{
    return sim.size_limit;
}

uint64_t disk_boot_id(struct disk *disk)
{
    return sim.boot_id << 32;
}

uint64_t disk_mount_id(struct disk *disk)
{
    return sim.mount_id;
}
