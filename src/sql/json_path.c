/* get_json_object: a part of a JSON document, found by a path such as $.items[*].name. It is here,
 * and not with the other functions, because it reads as the JSON format does. */
#include "base/number_text.h"
#include "expr/scalar/characters.h"
#include "expr/scalar/scalar.h"
#include "format/json/document.h"

typedef enum StepKind { STEP_END, STEP_KEY, STEP_INDEX, STEP_EVERY, STEP_INVALID } StepKind;

typedef struct Step {
    StepKind kind;
    Str key;
    int64_t index;
    Str rest; /* of the path */
} Step;

static Step first_step(Str path)
{
    if (!path.size)
        return (Step){STEP_END};
    if (path.data[0] == '.') {
        size_t end = 1;
        while (end < path.size && path.data[end] != '.' && path.data[end] != '[')
            end++;
        return (Step){end > 1 ? STEP_KEY : STEP_INVALID,
                      {path.data + 1, end - 1},
                      .rest = text_from(path, end)};
    }
    bool is_quoted = str_starts_with(path, str_of("['"));
    size_t mark_size = 1 + is_quoted;
    Str inside = text_from(path, mark_size);
    size_t end = text_find(inside, str_of(is_quoted ? "']" : "]"));
    if (path.data[0] != '[' || end == TEXT_NOT_FOUND)
        return (Step){STEP_INVALID};
    Step step = {STEP_KEY, text_before(inside, end), .rest = text_from(inside, end + mark_size)};
    if (!is_quoted && str_equal(step.key, str_of("*")))
        step.kind = STEP_EVERY;
    else if (!is_quoted)
        step.kind =
            integer_parse(step.key, &step.index) && step.index >= 0 ? STEP_INDEX : STEP_INVALID;
    return step;
}

/* How Spark writes what it finds. It changes as the path goes through a [*]. */
typedef enum Style {
    STYLE_RAW,      /* strings lose their quotes, and a lone match its brackets */
    STYLE_QUOTED,   /* plain JSON */
    STYLE_FLATTENED /* arrays give their items */
} Style;

/* Every value written is followed by a comma, and the last comma is taken back. */
typedef struct Walk {
    JsonDocument document;
    Buffer *out;
} Walk;

static void drop_comma(Buffer *out)
{
    out->size -= str_ends_with(buffer_str(out), str_of(","));
}

static void write_value(Walk *walk, const JsonValue *value, Style style)
{
    if (style == STYLE_RAW && json_is_string(value))
        buffer_append_str(walk->out, json_string_text(&walk->document, value));
    else
        json_write(&walk->document, value, true, walk->out);
    buffer_append_byte(walk->out, ',');
}

static bool follow(Walk *walk, const JsonValue *node, Str path, Style style);

static size_t follow_items(Walk *walk, const JsonValue *array, Str path, Style style)
{
    size_t found = 0;
    JSON_EACH (item, array, JSON_ARRAY)
        found += follow(walk, item, path, style);
    return found;
}

static bool follow_every(Walk *walk, const JsonValue *array, Str path, Style style)
{
    Buffer *out = walk->out;
    Step next = first_step(path);
    bool flattens = next.kind == STEP_EVERY;
    size_t start = out->size;
    buffer_append_byte(out, '[');
    size_t found =
        follow_items(walk, array, flattens ? next.rest : path,
                     flattens || style == STYLE_FLATTENED ? STYLE_FLATTENED : STYLE_QUOTED);
    if (found > 1 || flattens || style == STYLE_QUOTED) {
        drop_comma(out);
        buffer_append_text(out, "],");
    } else if (found == 0 || out->failed) {
        out->size = start;
    } else {
        out->size--;
        memmove(out->data + start, out->data + start + 1, out->size - start);
    }
    return found > 0;
}

static const JsonValue *find_member(Walk *walk, const JsonValue *object, Str key)
{
    const JsonValue *last = NULL;
    JSON_EACH (name, object, JSON_OBJECT)
        if (str_equal(json_string_text(&walk->document, name), key))
            last = name + 1;
    return last;
}

static const JsonValue *find_item(const JsonValue *array, int64_t index)
{
    JSON_EACH (item, array, JSON_ARRAY)
        if (!index--)
            return item;
    return NULL;
}

/* Returns whether anything was found. */
static bool follow(Walk *walk, const JsonValue *node, Str path, Style style)
{
    Step step = first_step(path);
    bool is_array = node->kind == JSON_ARRAY;
    switch (step.kind) {
    case STEP_END:
        if (is_array && style == STYLE_FLATTENED)
            return follow_items(walk, node, path, style) > 0;
        write_value(walk, node, style);
        return true;
    case STEP_KEY:
        node = find_member(walk, node, step.key);
        return !json_is_null(node) && follow(walk, node, step.rest, style);
    case STEP_INDEX:
        node = find_item(node, step.index);
        if (first_step(step.rest).kind == STEP_EVERY)
            style = STYLE_QUOTED;
        return node && follow(walk, node, step.rest, style);
    case STEP_EVERY: return is_array && follow_every(walk, node, step.rest, style);
    default: return false;
    }
}

static Status json_path_row(Call *call, const Value *args, Value *out, Error *err)
{
    Walk *walk = call->state;
    Str path = args[1].text;
    const JsonValue *root;
    walk->document.is_lenient = true;
    TRY(json_document_read(&walk->document, args[0].text, &root, err));
    walk->out = &call->text;
    out->is_null = !root || !text_take_byte(&path, '$') || !follow(walk, root, path, STYLE_RAW);
    TRY(buffer_check(&walk->document.unescaped, err));
    drop_comma(&call->text);
    return call_return_text(call, out);
}

static void walk_release(void *state)
{
    json_document_release(&((Walk *)state)->document);
}

static const Function functions[] = {
    {{"get_json_object", NULL, "json, path",
      "The part at a path of `$`, `.key`, `['key']`, `[index]` and `[*]`, as text; NULL if it is "
      "absent or the JSON is not valid."},
     .takes = {ARG_STRING, ARG_STRING},
     .returns = TYPE_STRING,
     .state_bytes = sizeof(Walk),
     .release = walk_release,
     .row = json_path_row},
};

const FunctionTable json_functions = {"JSON", functions, COUNT_OF(functions)};
