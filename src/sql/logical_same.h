/* Finds parts of a logical plan that repeat each other. */
#pragma once

#include "sql/logical_build.h"

/* True only if both surely give the same rows, in the same columns. */
bool logical_same(const Logical *a, const Logical *b);
