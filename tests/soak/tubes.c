#include "tubes.h"

const struct tube_facts tubes[TUBE_COUNT] = {
    [MAIL] = {"mail", FAILED, MAIL, 3},
    [MAIL_1] = {"mail/1", FAILED, MAIL, 1},
    [MAIL_2] = {"mail/2", FAILED, MAIL, 1},
    [MAIL_3] = {"mail/3", FAILED, MAIL, 1},
    [VIDEO] = {"video", FAILED, VIDEO, 0},
    [FAILED] = {"failed", FAILED, FAILED, 0},
    [LEFT] = {"left", RIGHT, LEFT, 0},
    [RIGHT] = {"right", LEFT, RIGHT, 0},
    [LIMITED] = {"limited", LIMITED, LIMITED, 2},
    [FLOW] = {"flow", FLOW, FLOW, 0},
    [ARCHIVE] = {"archive", ARCHIVE, ARCHIVE, 0},
    [KEYED] = {"keyed", KEYED, KEYED, 0},
    [SCRATCH] = {"scratch", SCRATCH, SCRATCH, 0},
};

const char tube_policies[] = "* max-jobs=100\n"
                             "mail lanes=on max-jobs=200 max-reserved=3 dead-letter=failed\n"
                             "mail/* max-reserved=1\n"
                             "mail/2 weight=3\n"
                             "video dead-letter=failed\n"
                             "failed backoff=0.1\n"
                             "limited max-reserved=2\n"
                             "archive max-jobs=200\n"
                             "scratch max-jobs=100000\n"
                             "probe max-jobs=1\n";
