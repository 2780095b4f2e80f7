#include "table/field_metadata.h"

#include "table/json_lists.h"

const char *field_metadata(Arena *arena, const Field *field, const char *key)
{
    OWNED(JsonTree) metadata = field->metadata ? json_tokener_parse(field->metadata) : NULL;
    return json_tree_text(arena, json_tree_member(metadata, key));
}

Status field_metadata_of(Arena *arena, const char *key, const char *text, const char **out,
                         Error *err)
{
    SCOPED(Buffer) json = {0};
    options_to_json(&json, &(Options){&(Option){key, text}, 1});
    *out = arena_text(arena, buffer_str(&json));
    return buffer_check(&json, err);
}
