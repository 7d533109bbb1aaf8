/* What a tube or an idempotency key may be called. */
#pragma once

#include "base/text.h"

enum { NAME_MAX_LENGTH = 200 };

#define NAME_RULE "1 to 200 of A-Z a-z 0-9 - + / ; . $ _ ( ), with no - in front"

bool name_is_valid(struct text name);

/* Whether it is the start of a name, possibly none of it, and then a `*`. */
bool name_is_pattern(struct text text);
