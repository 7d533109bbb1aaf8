/* The table of the protocol's commands. */
#include "verbs.h"

const struct verb verbs[] = {
    {"annotate-job", "", SERVER_2_1, 1},
    {"auth", "", SERVER_2_0, 0},
    {"bury", "", SERVER_1_X, 0},
    {"check-policies", "m", SERVER_2_1, 1},
    {"check-policy", "tp-p-p-p-", SERVER_2_1, 0},
    {"close-connection", "", SERVER_2_0, 0},
    {"delete", "", SERVER_1_X, 0},
    {"delete-batch", "", SERVER_2_1, 0},
    {"describe-job", "", SERVER_2_1, 0},
    {"drain", "", SERVER_2_0, 0},
    {"find-jobs", "ts", SERVER_2_1, 4},
    {"flush-tube", "ts", SERVER_2_0, 0},
    {"handover", "", SERVER_2_1, 0},
    {"help", "c", SERVER_2_0, 0},
    {"ignore", "t", SERVER_1_X, 0},
    {"import-job", "", SERVER_2_1, 3},
    {"import-key", "t", SERVER_2_1, 0},
    {"kick", "", SERVER_1_X, 0},
    {"kick-job", "", SERVER_1_X, 0},
    {"kick-tube", "ts", SERVER_2_0, 0},
    {"list-connections", "", SERVER_2_0, 0},
    {"list-groups", "", SERVER_2_1, 0},
    {"list-jobs", "ts", SERVER_2_0, 0},
    {"list-lanes", "t", SERVER_2_1, 0},
    {"list-policies", "", SERVER_2_1, 0},
    {"list-servers", "", SERVER_2_1, 0},
    {"list-tube-used", "", SERVER_1_X, 0},
    {"list-tubes", "", SERVER_1_X, 0},
    {"list-tubes-watched", "", SERVER_1_X, 0},
    {"move-job", "-t", SERVER_2_0, 0},
    {"move-jobs", "tts", SERVER_2_0, 0},
    {"pause-tube", "t", SERVER_1_X, 0},
    {"peek", "", SERVER_1_X, 0},
    {"peek-buried", "", SERVER_1_X, 0},
    {"peek-delayed", "", SERVER_1_X, 0},
    {"peek-ready", "", SERVER_1_X, 0},
    {"put", "", SERVER_1_X, 0},
    {"quit", "", SERVER_1_X, 0},
    {"release", "", SERVER_1_X, 0},
    {"reserve", "", SERVER_1_X, 0},
    {"reserve-batch", "", SERVER_2_1, 0},
    {"reserve-job", "", SERVER_1_X, 0},
    {"reserve-mode", "r", SERVER_2_1, 0},
    {"reserve-with-timeout", "", SERVER_1_X, 0},
    {"retry-job", "", SERVER_2_1, 0},
    {"retry-jobs", "ts", SERVER_2_1, 0},
    {"scan-jobs", "", SERVER_2_0, 0},
    {"scan-keys", "", SERVER_2_1, 0},
    {"set-policies", "m", SERVER_2_1, 1},
    {"set-policy", "tp-p-p-p-", SERVER_2_0, 0},
    {"stats", "", SERVER_1_X, 0},
    {"stats-group", "", SERVER_2_1, 0},
    {"stats-job", "", SERVER_1_X, 0},
    {"stats-policy", "t", SERVER_2_0, 0},
    {"stats-tube", "t", SERVER_1_X, 0},
    {"touch", "", SERVER_1_X, 0},
    {"undrain", "", SERVER_2_0, 0},
    {"use", "t", SERVER_1_X, 0},
    {"watch", "t", SERVER_1_X, 0},
    {0},
};

const struct verb *verb_find(struct text name)
{
    for (const struct verb *verb = verbs; verb->name; verb++) {
        if (text_is(name, verb->name))
            return verb;
    }
    return NULL;
}
