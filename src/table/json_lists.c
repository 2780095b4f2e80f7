#include "table/json_lists.h"

void names_to_json(Buffer *out, const NameList *names)
{
    buffer_append_byte(out, '[');
    for (size_t index = 0; index < names->count; index++) {
        buffer_append_text(out, index ? "," : "");
        json_tree_quote(out, names->items[index]);
    }
    buffer_append_byte(out, ']');
}

void options_to_json(Buffer *out, const Options *options)
{
    buffer_append_byte(out, '{');
    for (size_t index = 0; index < options->count; index++) {
        buffer_append_text(out, index ? "," : "");
        json_tree_quote(out, options->items[index].key);
        buffer_append_byte(out, ':');
        if (options->items[index].value)
            json_tree_quote(out, options->items[index].value);
        else
            buffer_append_text(out, "null");
    }
    buffer_append_byte(out, '}');
}

NameList names_from_json(Arena *arena, JsonTree *array)
{
    NameList names = {0};
    for (size_t index = 0; index < json_tree_count(array); index++) {
        const char *name = json_tree_text(arena, json_tree_item(array, index));
        LIST_PUSH(arena, &names, name ? name : "");
    }
    return names;
}

Options options_from_json(Arena *arena, JsonTree *object)
{
    Options options = {0};
    if (!json_object_is_type(object, json_type_object))
        return options;
    struct json_object_iterator at = json_object_iter_begin(object),
                                end = json_object_iter_end(object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *key = arena_text(arena, str_of(json_object_iter_peek_name(&at)));
        const char *value = json_tree_text(arena, json_object_iter_peek_value(&at));
        options_set(arena, &options, key, value ? value : "");
    }
    return options;
}
