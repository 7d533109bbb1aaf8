/* The fuzzer's dictionary. It is made from the command table, so a new command is in it at once. */
#pragma once

#include "base/buffer.h"
#include "support/rng.h"

/* Adds a well-formed command, with arguments so few that commands often meet on the same ones. */
void phrases_add_command(struct buffer *buffer, struct rng *rng);
