/* The PHP class that a Laravel or Symfony Messenger job names in its body. */
#pragma once

#include "base/text.h"

enum { JOB_CLASS_SIZE = 256 };

/* Writes an empty string if the body names none. */
void job_class_of(struct text body, char name[JOB_CLASS_SIZE]);
