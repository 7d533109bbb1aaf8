/* beanstalkctl in a container, and on an old kernel. */
#include "access.h"
#include "ctl/run.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

TEST(ping_needs_an_answer_but_no_token)
{
    struct test_server *server = aim_at(start_with_tokens(""));

    expect_output("$ctl ping", "");
    test_server_freeze(server);
    struct test_run run = test_run(NULL, "$ctl ping --timeout 0.2");
    test_server_thaw(server);
    ck_assert_int_eq(run.status, 1);
    assert_contains(run.err, "no answer");
}

static void forbid_call(unsigned number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {ROWS(steps), steps};

    test_needs(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
               "seccomp");
}

TEST(work_needs_no_pidfd)
{
    forbid_call(SYS_pidfd_open);
    struct test_client *client = dial(aim_at(test_server_start("")));

    put_job(client, "a");
    put_job(client, "b");
    expect_output("$ctl work default --until-empty -- sh -c 'sleep 0.05; cat'", "ab");
    expect_field(client, "stats", "cmd-delete", "2");
}
