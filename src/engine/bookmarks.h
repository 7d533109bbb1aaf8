#pragma once

#include "engine/engine.h"

void bookmarks_free(struct engine *engine);
