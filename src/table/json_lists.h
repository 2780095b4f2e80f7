/* Lists of names and of options, to and from JSON. */
#pragma once

#include "base/options.h"
#include "vector/json_tree.h"

void names_to_json(Buffer *out, const NameList *names);
/* A value that is NULL becomes null. */
void options_to_json(Buffer *out, const Options *options);

/* What is no array or object reads as an empty list, and an item that is no string as "". */
NameList names_from_json(Arena *arena, JsonTree *array);
Options options_from_json(Arena *arena, JsonTree *object);
