/* Plays each ```session block of the manual against a new server. */
#include "steps.h"

static const char *const pages[] = {"doc/protocol.md", "doc/policies.md", "doc/recipes.md"};

/* What follows these differs from run to run. */
static const char *const varying[] = {"OK ", "  address: ", "  age: ", "  idle: ", "  failed-by: "};

static bool agrees(const char *shown, const char *heard)
{
    for (int i = 0; i < ROWS(varying); i++)
        if (test_starts_with(shown, varying[i]))
            return test_starts_with(heard, varying[i]);
    return strcmp(shown, heard) == 0;
}

/* Plays the lines of `*page` up to the end of the block. */
static void play(char **page)
{
    struct test_client *client = dial_new_server("");
    char *unread = NULL; /* of the current reply */

    for (const char *line; (line = strsep(page, "\n")) && strcmp(line, "```") != 0;) {
        if (test_starts_with(line, "> ")) {
            say(client, "%s", line + 2);
            continue;
        }
        if (!unread || !*unread)
            unread = test_format("%s", hear(client));
        const char *heard = strtok_r(unread, "\r\n", &unread);
        ck_assert_msg(agrees(line, heard), "'%s' gives '%s', not '%s'", client->said, heard, line);
    }
    ck_assert_str_eq(unread ? unread : "", "");
    say(client, "quit");
    expect_closed(client);
}

TEST_EACH(the_manual_shows_what_the_server_says, ROWS(pages))
{
    char *page = test_format("%s", test_run(NULL, "cat %s", pages[_i]).out);
    int played = 0;

    for (const char *line; (line = strsep(&page, "\n"));) {
        if (strcmp(line, "```session") == 0) {
            play(&page);
            played++;
        }
    }
    ck_assert_int_gt(played, 0);
}
