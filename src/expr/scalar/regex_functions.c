/* Functions whose second argument is a regular expression. */
#include "expr/scalar/characters.h"
#include "expr/scalar/regex.h"
#include "expr/scalar/scalar.h"

static Status first_match(Call *call, Str text, Str pattern, Matches *out, Error *err)
{
    *out = (Matches){.regex = call->state, .text = text};
    bool is_literal = call_literal(call, 1);
    if (!is_literal || !out->regex->match)
        TRY(regex_compile(out->regex, pattern, is_literal, err));
    return matches_next(out, err);
}

/* A pattern that is written out is checked at once, whether or not any row reaches it. */
static Status bind_regex(Binding *binding, Error *err)
{
    const Expr *pattern = binding->args[1];
    SCOPED(Regex) regex = {0};
    if (binding->function->kernel)
        binding->type = type_array(binding->maker->arena, type_of(TYPE_STRING));
    if (pattern->kind != EXPR_LITERAL || pattern->value.is_null)
        return STATUS_OK;
    return regex_compile(&regex, pattern->value.text, false, err);
}

typedef enum Finding { FIND_WHETHER, FIND_TEXT, FIND_POSITION, FIND_COUNT } Finding;

static Status find_row(Call *call, const Value *args, Value *out, Error *err)
{
    Matches matches;
    TRY(first_match(call, args[0].text, args[1].text, &matches, err));
    switch ((Finding)call_variant(call)) {
    case FIND_WHETHER: out->integer = matches.found; break;
    case FIND_TEXT:
        out->is_null = !matches.found || matches.start == matches.end;
        out->text = out->is_null ? str_of("") : matches_group(&matches, 0);
        break;
    case FIND_POSITION:
        if (matches.found)
            out->integer = text_length(text_before(matches.text, matches.start)) + 1;
        break;
    case FIND_COUNT:
        for (; matches.found; out->integer++)
            TRY(matches_next(&matches, err));
        break;
    }
    return STATUS_OK;
}

static bool find_can_fail(const Expr *call)
{
    return call->args.items[1]->kind != EXPR_LITERAL;
}

static Status wanted_group(const Matches *matches, int group, Str *out, Error *err)
{
    const Regex *regex = matches->regex;
    if (group < 0 || (size_t)group > regex->group_count)
        return error_set(
            err, STATUS_DATA,
            "the regular expression '%.*s' has no group %d; group 0 is the whole match",
            STR_ARGS(buffer_str(&regex->source)), group);
    *out = matches_group(matches, (size_t)group);
    return STATUS_OK;
}

static Status extract_row(Call *call, const Value *args, Value *out, Error *err)
{
    Matches matches;
    TRY(first_match(call, args[0].text, args[1].text, &matches, err));
    out->text = str_of("");
    int group = call->arg_count == 3 ? (int)args[2].integer : 1;
    return matches.found ? wanted_group(&matches, group, &out->text, err) : STATUS_OK;
}

static Status extract_items(Call *call, size_t row, Items *items, Error *err)
{
    Matches matches;
    TRY(first_match(call, vector_text(call->args[0], row), vector_text(call->args[1], row),
                    &matches, err));
    while (matches.found) {
        Str item = {0};
        TRY(wanted_group(&matches, call->arg_count == 3 ? call->args[2]->i32[row] : 1, &item, err));
        items_add_text(items, item);
        TRY(matches_next(&matches, err));
    }
    return STATUS_OK;
}

static Status extract_all_kernel(Call *call, Vector **out, Error *err)
{
    return call_each_array(call, extract_items, out, err);
}

static Status replace_row(Call *call, const Value *args, Value *out, Error *err)
{
    Int128 position = call->arg_count == 4 ? args[3].integer : 1;
    if (position < 1)
        return error_set(err, STATUS_DATA, "regexp_replace counts positions from 1, not %d",
                         (int)position);
    Str text = args[0].text;
    size_t kept = text_skip(text, (size_t)position - 1), done = 0;
    out->text = text;
    if (position > 1 && kept == text.size)
        return STATUS_OK;
    Matches matches;
    TRY(first_match(call, text_from(text, kept), args[1].text, &matches, err));
    buffer_append_str(&call->text, text_before(text, kept));
    while (matches.found) {
        buffer_append(&call->text, matches.text.data + done, matches.start - done);
        TRY(matches_expand(&matches, args[2].text, &call->text, err));
        done = matches.end;
        TRY(matches_next(&matches, err));
    }
    buffer_append_str(&call->text, text_from(matches.text, done));
    return call_return_text(call, out);
}

static Status split_items(Call *call, size_t row, Items *items, Error *err)
{
    Str text = vector_text(call->args[0], row), pattern = vector_text(call->args[1], row);
    int32_t limit = call->arg_count == 3 ? call->args[2]->i32[row] : 0;
    Matches matches;
    TRY(first_match(call, text, pattern, &matches, err));
    size_t done = 0;
    for (int64_t count = 1; matches.found && count != limit;) {
        /* An empty match makes no item at the start, nor does the empty pattern at the end. */
        if (matches.end > 0 && (pattern.size || matches.start < text.size)) {
            items_add_text(items, (Str){text.data + done, matches.start - done});
            done = matches.end;
            count++;
        }
        TRY(matches_next(&matches, err));
    }
    items_add_text(items, text_from(text, done));
    return STATUS_OK;
}

static Status split_kernel(Call *call, Vector **out, Error *err)
{
    return call_each_array(call, split_items, out, err);
}

#define REGEX .bind = bind_regex, .state_bytes = sizeof(Regex), .release = regex_release
#define FIND(WHAT, TYPE)                                                                           \
    .takes = {ARG_STRING, ARG_STRING}, .returns = TYPE, REGEX, .row = find_row, .variant = WHAT,   \
    .can_fail = find_can_fail

static const Function functions[] = {
    {{"rlike", "regexp regexp_like", "text, regex",
      "`text RLIKE regex`: whether any part of the text matches."},
     FIND(FIND_WHETHER, TYPE_BOOLEAN)},
    {{"regexp_substr", NULL, "text, regex", "The first match, or NULL."},
     FIND(FIND_TEXT, TYPE_STRING)},
    {{"regexp_instr", NULL, "text, regex", "Where the first match starts, or 0."},
     FIND(FIND_POSITION, TYPE_INT)},
    {{"regexp_count", NULL, "text, regex", "How many matches there are."},
     FIND(FIND_COUNT, TYPE_INT)},
    {{"regexp_extract", NULL, "text, regex[, group]",
      "A group of the first match, by default group 1; empty if there is no match."},
     .takes = {ARG_STRING, ARG_STRING, ARG_INT},
     .optional = 1,
     .returns = TYPE_STRING,
     REGEX,
     .row = extract_row},
    {{"regexp_extract_all", NULL, "text, regex[, group]", "An array of that group of every match."},
     .takes = {ARG_STRING, ARG_STRING, ARG_INT},
     .optional = 1,
     REGEX,
     .kernel = extract_all_kernel},
    {{"regexp_replace", NULL, "text, regex, new[, start]",
      "The text with every match replaced. `$1` in `new` is group 1."},
     .takes = {ARG_STRING, ARG_STRING, ARG_STRING, ARG_INT},
     .optional = 1,
     .returns = TYPE_STRING,
     REGEX,
     .row = replace_row},
    {{"split", NULL, "text, regex[, limit]",
      "An array of the parts between matches; at most `limit`, if that is positive."},
     .takes = {ARG_STRING, ARG_STRING, ARG_INT},
     .optional = 1,
     REGEX,
     .kernel = split_kernel},
};

const FunctionTable regex_functions = {"Regular expressions", functions, COUNT_OF(functions)};
