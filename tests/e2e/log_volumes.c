/* Real file systems that fill up, each a small image mounted where only this test sees it. */
#include "log_steps.h"

#include <sys/mount.h>

static const char *mount_volume(const char *type, const char *size)
{
    const char *directory = test_directory();
    test_needs_own_mounts();
    test_needs_command(test_format("cd %s && truncate -s %s image && mkfs.%s -q image && "
                                   "mount -o loop image .",
                                   directory, size, type),
                       test_format("mkfs.%s and a loop device", type));
    return directory;
}

static const struct {
    const char *type, *size;
} volumes[] = {{"ext4", "30M"}, {"btrfs", "120M"}};

TEST_EACH(a_full_volume_starts_drains_and_takes_puts_again, ROWS(volumes))
{
    enum { BODY = 60000 };
    if (strcmp(volumes[_i].type, "btrfs") == 0)
        test_needs_linux_side();
    const char *volume = mount_volume(volumes[_i].type, volumes[_i].size);
    struct test_server *server = start_on(test_format("%s/log", volume), "");
    int count = fill_with_jobs(dial(server), BODY);
    ck_assert_int_gt(count, 100);
    test_run(NULL, "cat /dev/zero >%s/other; sync -f %s", volume, volume);

    /* The oldest job stays, so no room comes back without compaction. */
    struct test_client *client = crash(server);
    for (int id = count; id > 1; id--)
        ask(client, test_format("delete %d", id), "DELETED");
    const char *put = test_format("put 0 0 60 %d\r\n%s", BODY, repeated('x', BODY));
    AWAIT((say(client, "%s", put), test_starts_with(hear(client), "INSERTED")));
    expect_field(crash(server), "stats", "current-jobs-ready", "2");

    test_server_stop(server);
    ck_assert_int_eq(umount(volume), 0);
}
