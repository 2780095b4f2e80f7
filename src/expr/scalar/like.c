/* LIKE. A pattern is cut at each % into segments. The first must start the text and the last end
 * it; each one between is taken where it first fits, so nothing is ever tried twice:
 *
 *     'a%b_c%d'       "a"   "b_c"   "d"
 */
#include "expr/scalar/characters.h"
#include "expr/scalar/scalar.h"
#include "vector/hash.h"

/* A join on patterns brings the same few again and again. */
#define KEPT_PATTERNS 256
#define MAX_KEPT_BYTES 128

typedef struct Segment {
    size_t start, size; /* in the pattern's `bytes` */
    size_t length;      /* in characters */
    size_t lead_size;   /* bytes before its first _ */
    bool has_wildcard;
} Segment;

typedef struct Pattern {
    Buffer bytes;     /* without escapes and % */
    Buffer wildcards; /* 1 for each byte that is a _ */
    Segment *segments;
    size_t segment_count;
} Pattern;

typedef struct KeptPattern {
    Buffer source; /* empty until it is compiled */
    Pattern pattern;
} KeptPattern;

typedef struct Like {
    Pattern pattern;
    KeptPattern *kept; /* by hash; NULL if the pattern is a literal */
} Like;

static void pattern_release(Pattern *pattern)
{
    buffer_release(&pattern->bytes);
    buffer_release(&pattern->wildcards);
    memory_free(pattern->segments);
}
DEFINE_SCOPED(Pattern, pattern_release)

static void like_release(void *state)
{
    Like *like = state;
    pattern_release(&like->pattern);
    for (size_t index = 0; like->kept && index < KEPT_PATTERNS; index++) {
        buffer_release(&like->kept[index].source);
        pattern_release(&like->kept[index].pattern);
    }
    memory_free(like->kept);
}

static Status pattern_compile(Pattern *pattern, Str source, Str escape, Error *err)
{
    pattern->bytes.size = pattern->wildcards.size = pattern->segment_count = 0;
    TRY(RESERVE(pattern->segments, source.size + 1, err));
    char *bytes = buffer_reserve(&pattern->bytes, source.size);
    char *wildcards = buffer_reserve(&pattern->wildcards, source.size);
    if (!bytes || !wildcards)
        return error_no_memory(err);
    size_t size = 0, start = 0, length = 0, lead_end = SIZE_MAX;
    for (Str rest = source;;) {
        Str character = rest.size ? text_take_character(&rest) : (Str){0};
        bool is_escaped =
            character.size && character.data[0] == escape.data[0] && str_equal(character, escape);
        if (is_escaped) {
            character = rest.size ? text_take_character(&rest) : str_of("");
            if (!str_equal(character, escape) && !str_equal(character, str_of("%")) &&
                !str_equal(character, str_of("_")))
                return error_set(err, STATUS_DATA,
                                 "in the LIKE pattern '%.*s', the escape character must come "
                                 "before %%, _ or itself",
                                 STR_ARGS(source));
        } else if (!character.size || character.data[0] == '%') {
            pattern->segments[pattern->segment_count++] = (Segment){
                start, size - start, length, MIN(lead_end, size) - start, lead_end < size};
            if (!character.size)
                break;
            start = size;
            length = 0;
            lead_end = SIZE_MAX;
            continue;
        }
        bool is_wildcard = !is_escaped && character.data[0] == '_';
        lead_end = is_wildcard ? MIN(lead_end, size) : lead_end;
        length++;
        for (size_t at = 0; at < character.size; at++, size++) {
            bytes[size] = character.data[at];
            wildcards[size] = (char)is_wildcard;
        }
    }
    pattern->bytes.size = pattern->wildcards.size = size;
    return STATUS_OK;
}

static Str segment_lead(const Pattern *pattern, const Segment *segment)
{
    return (Str){buffer_str(&pattern->bytes).data + segment->start, segment->lead_size};
}

/* Where the segment ends if it fits at `at`, or TEXT_NOT_FOUND. */
static size_t fit_at(const Pattern *pattern, const Segment *segment, Str text, size_t at)
{
    for (size_t index = segment->start; index < segment->start + segment->size; index++) {
        if (at == text.size)
            return TEXT_NOT_FOUND;
        if (pattern->wildcards.data[index])
            at = text_next(text, at);
        else if (text.data[at++] != pattern->bytes.data[index])
            return TEXT_NOT_FOUND;
    }
    return at;
}

static ALWAYS_INLINE size_t fit_first(const Pattern *pattern, const Segment *segment, Str text,
                                      size_t at)
{
    for (; at + segment->length <= text.size; at = text_next(text, at)) {
        size_t offset = text_find(text_from(text, at), segment_lead(pattern, segment));
        if (offset == TEXT_NOT_FOUND)
            break;
        at += offset;
        size_t end =
            segment->has_wildcard ? fit_at(pattern, segment, text, at) : at + segment->size;
        if (end != TEXT_NOT_FOUND)
            return end;
    }
    return TEXT_NOT_FOUND;
}

static ALWAYS_INLINE bool pattern_matches(const Pattern *pattern, Str text)
{
    const Segment *first = pattern->segments, *last = first + pattern->segment_count - 1;
    size_t at = first->size ? fit_at(pattern, first, text, 0) : 0;
    if (first == last)
        return at == text.size;
    for (const Segment *segment = first + 1; segment < last && at != TEXT_NOT_FOUND; segment++)
        at = fit_first(pattern, segment, text, at);
    if (at == TEXT_NOT_FOUND)
        return false;
    size_t start = text.size;
    for (size_t taken = 0; taken < last->length && start > at; taken++)
        start = text_previous(text, start);
    return start >= at && fit_at(pattern, last, text, start) == text.size;
}

static Str escape_of(const Expr *const *args, size_t count)
{
    return count == 3 ? args[2]->value.text : str_of("\\");
}

static Status like_prepare(Call *call, Error *err)
{
    Like *like = call->state;
    const Value *source = call_literal(call, 1);
    Str escape = escape_of(call->expr->args.items, call->arg_count);
    return source ? pattern_compile(&like->pattern, source->text, escape, err)
                  : memory_create(&like->kept, KEPT_PATTERNS * sizeof *like->kept, err);
}

static Status varying_row(Call *call, const Value *args, Value *out, Error *err)
{
    Like *like = call->state;
    Str source = args[1].text, escape = escape_of(call->expr->args.items, call->arg_count);
    Pattern *pattern = &like->pattern;
    if (source.size && source.size <= MAX_KEPT_BYTES) {
        KeptPattern *kept = &like->kept[hash_text(source) % KEPT_PATTERNS];
        pattern = &kept->pattern;
        if (!str_equal(buffer_str(&kept->source), source)) {
            kept->source.size = 0;
            TRY(pattern_compile(pattern, source, escape, err));
            buffer_append_str(&kept->source, source);
            TRY(buffer_check(&kept->source, err));
        }
    } else {
        TRY(pattern_compile(pattern, source, escape, err));
    }
    out->integer = pattern_matches(pattern, args[0].text);
    return STATUS_OK;
}

static Status like_kernel(Call *call, Vector **out, Error *err)
{
    if (!call_literal(call, 1))
        return call_each_row(call, varying_row, out, err);
    TRY(call_result(call, out, err));
    const Like *like = call->state;
    uint8_t *restrict matches = (*out)->bools;
    for (size_t row = 0; row < call->row_count; row++)
        matches[row] = pattern_matches(&like->pattern, vector_text(call->args[0], row));
    return STATUS_OK;
}

/* The simpler function that a pattern amounts to, or NULL. */
static const char *simpler_function(const Pattern *pattern)
{
    const Segment *segments = pattern->segments;
    for (size_t index = 0; index < pattern->segment_count; index++)
        if (segments[index].has_wildcard)
            return NULL;
    switch (pattern->segment_count) {
    case 1: return "=";
    case 2: return !segments[1].size ? "startswith" : !segments[0].size ? "endswith" : NULL;
    case 3: return !segments[0].size && !segments[2].size ? "contains" : NULL;
    default: return NULL;
    }
}

static Status bind_like(Binding *binding, Error *err)
{
    if (binding->count == 3) {
        Value escape;
        TRY(binding_constant(binding, 2, &escape, err));
        if (escape.is_null || !escape.text.size || text_next(escape.text, 0) != escape.text.size)
            return error_set(err, STATUS_INVALID, "the ESCAPE of LIKE must be one character");
    }
    const Expr *source = binding->args[1];
    if (source->kind != EXPR_LITERAL || source->value.is_null)
        return STATUS_OK;
    SCOPED(Pattern) pattern = {0};
    TRY(pattern_compile(&pattern, source->value.text, escape_of(binding->args, binding->count),
                        err));
    const char *simpler = simpler_function(&pattern);
    if (!simpler)
        return STATUS_OK;
    Arena *arena = binding->maker->arena;
    Str part = {arena_text(arena, buffer_str(&pattern.bytes)), pattern.bytes.size};
    return BIND_AS(binding, simpler, err, binding->args[0], expr_string(arena, part));
}

static Status bind_ilike(Binding *binding, Error *err)
{
    for (size_t index = 0; index < 2; index++)
        TRY(MAKE_CALL(binding->maker, "lower", &binding->args[index], err, binding->args[index]));
    return expr_op(binding->maker, OP_LIKE, binding->args, binding->count, &binding->result, err);
}

static bool like_can_fail(const Expr *call)
{
    return call->args.items[1]->kind != EXPR_LITERAL;
}

static const Function functions[] = {
    {{"like", NULL, "text, pattern[, escape]",
      "`text LIKE pattern`: `%` is any characters, `_` is one, and `\\` escapes either."},
     .takes = {ARG_STRING, ARG_STRING, ARG_STRING},
     .optional = 1,
     .returns = TYPE_BOOLEAN,
     .bind = bind_like,
     .state_bytes = sizeof(Like),
     .prepare = like_prepare,
     .release = like_release,
     .kernel = like_kernel,
     .op = OP_LIKE,
     .can_fail = like_can_fail},
    {{"ilike", NULL, "text, pattern[, escape]",
      "`text ILIKE pattern`: the same, ignoring letter case."},
     .takes = {ARG_STRING, ARG_STRING, ARG_STRING},
     .optional = 1,
     .bind = bind_ilike},
};

const FunctionTable pattern_functions = {"Patterns", functions, COUNT_OF(functions)};
