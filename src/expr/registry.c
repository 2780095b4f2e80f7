#include "expr/registry.h"

#include <stdlib.h>

#include "base/number_text.h"
#include "expr/scalar/scalar.h"

static const FunctionTable *const tables[] = {
    &logic_functions,         &comparison_functions,
    &conditional_functions,   &arithmetic_functions,
    &bit_functions,           &rounding_functions,
    &maths_functions,         &random_functions,
    &conversion_functions,    &text_functions,
    &search_functions,        &pattern_functions,
    &regex_functions,         &format_functions,
    &encoding_functions,      &hash_functions,
    &datetime_functions,      &datetime_arithmetic_functions,
    &datetime_text_functions, &datetime_conversion_functions,
    &interval_functions,      &construction_functions,
    &lookup_functions,        &array_functions,
    &json_functions,          &json_conversion_functions,
    &session_functions,
};

/* Takes the next of some names that are separated by spaces; it is empty at the end. */
static Str next_alias(const char **aliases)
{
    if (!*aliases)
        return (Str){0};
    Str alias = {*aliases, strcspn(*aliases, " ")};
    *aliases = alias.data[alias.size] ? alias.data + alias.size + 1 : NULL;
    return alias;
}

bool function_doc_matches(const FunctionDoc *doc, const char *name)
{
    const char *rest = doc->aliases;
    for (Str known = str_of(doc->name); known.size; known = next_alias(&rest))
        if (text_is_word(known, name))
            return true;
    return false;
}

static const Function *scalar_at(size_t index)
{
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        if (index < tables[table]->count)
            return &tables[table]->functions[index];
        index -= tables[table]->count;
    }
    return NULL;
}

const Function *function_find(const char *name)
{
    const Function *function;
    for (size_t index = 0; (function = scalar_at(index)); index++)
        if (function_doc_matches(&function->doc, name))
            break;
    return function;
}

const Function *function_of_op(Op op)
{
    const Function *function;
    for (size_t index = 0; (function = scalar_at(index)); index++)
        if (function->op == op)
            break;
    assert(function && op != OP_OTHER);
    return function;
}

typedef const FunctionDoc *(*DocSource)(size_t index);

static const FunctionDoc *scalar_doc(size_t index)
{
    const Function *function = scalar_at(index);
    return function ? &function->doc : NULL;
}

static const DocSource doc_sources[] = {scalar_doc, aggregate_doc, window_doc};

const FunctionDoc *function_describe(const char *name)
{
    for (size_t source = 0; source < COUNT_OF(doc_sources); source++) {
        const FunctionDoc *doc;
        for (size_t index = 0; (doc = doc_sources[source](index)); index++)
            if (doc->description && function_doc_matches(doc, name))
                return doc;
    }
    return NULL;
}

/* An operator's `arguments` show how it is written, and so contain its name. */
static bool is_operator(const FunctionDoc *doc)
{
    return doc->name[0] < 'a' || doc->name[0] > 'z';
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_names(Arena *arena, const FunctionDoc *doc, NameList *names)
{
    const char *rest = doc->aliases;
    for (Str name = str_of(doc->name); name.size; name = next_alias(&rest))
        if (name.data[0] >= 'a' && name.data[0] <= 'z')
            LIST_PUSH(arena, names, arena_text(arena, name));
}

NameList function_names(Arena *arena)
{
    NameList all = {0}, distinct = {0};
    for (size_t source = 0; source < COUNT_OF(doc_sources); source++) {
        const FunctionDoc *doc;
        for (size_t index = 0; (doc = doc_sources[source](index)); index++)
            if (doc->description)
                add_names(arena, doc, &all);
    }
    if (all.count)
        qsort((void *)all.items, all.count, sizeof *all.items, compare_names);
    for (size_t index = 0; index < all.count; index++)
        if (index == 0 || strcmp(all.items[index - 1], all.items[index]) != 0)
            LIST_PUSH(arena, &distinct, all.items[index]);
    return distinct;
}

static void print_in_cell(Buffer *out, const char *text)
{
    for (; text && *text; text++) {
        if (*text == '|')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, *text);
    }
}

static void print_entry(Buffer *out, const FunctionDoc *doc)
{
    if (!doc->description)
        return;
    buffer_append_text(out, "| `");
    if (!is_operator(doc))
        buffer_printf(out, "%s(", doc->name);
    print_in_cell(out, doc->arguments);
    buffer_append_text(out, is_operator(doc) ? "` | " : ")` | ");
    print_in_cell(out, doc->description);
    const char *rest = doc->aliases, *before = " Also";
    for (Str alias = next_alias(&rest); alias.size; alias = next_alias(&rest), before = ",")
        buffer_printf(out, "%s `%.*s`", before, STR_ARGS(alias));
    buffer_append_text(out, doc->aliases ? ". |\n" : " |\n");
}

static void print_heading(Buffer *out, const char *title)
{
    buffer_printf(out, "\n## %s\n\n| Function | Result |\n|---|---|\n", title);
}

static void print_section(Buffer *out, const char *title, DocSource source)
{
    print_heading(out, title);
    for (size_t index = 0; source(index); index++)
        print_entry(out, source(index));
}

void function_print_reference(Buffer *out)
{
    buffer_append_text(
        out,
        "# Functions and operators\n\n"
        "<!-- Printed from the registry in src/expr. To refresh it, run test_registry with\n"
        "     PAIL_UPDATE_DOCS=1. -->\n\n"
        "Names, types and results are those of Spark 4 in ANSI mode: overflow, division by zero "
        "and\nfailed casts are errors. Unless its line says otherwise, a scalar function gives "
        "NULL when any\nargument is NULL. Positions in text count characters, from 1. "
        "[Types](types.md) has\nthe rules for casts and mixed types.\n");
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        print_heading(out, tables[table]->title);
        for (size_t index = 0; index < tables[table]->count; index++)
            print_entry(out, &tables[table]->functions[index].doc);
    }
    print_section(out, "Aggregates", aggregate_doc);
    print_section(out, "Window functions", window_doc);
}
