/* Completion for a shell. It reads tokens, since a half-typed statement does not parse: after FROM
 * and the like come tables, and elsewhere keywords, functions and the columns of any table that the
 * statement mentions. Whatever cannot be looked up is left out. */
#include <strings.h>

#include "base/settings_text.h"
#include "command/names.h"
#include "command/rows.h"
#include "expr/registry.h"
#include "io/path.h"
#include "sql/lexer.h"
#include "sql/parse.h"

typedef struct Completion {
    Command *command;
    Str word;
    NameList words;
} Completion;

static void offer(Completion *completion, const char *word)
{
    if (strncasecmp(word, completion->word.data, completion->word.size) == 0)
        LIST_PUSH(&completion->command->arena, &completion->words, word);
}

static void offer_name(Completion *completion, const char *name)
{
    SCOPED(Buffer) text = {0};
    if (strncasecmp(name, completion->word.data, completion->word.size) != 0)
        return;
    sql_print_name(&text, name);
    Arena *arena = &completion->command->arena;
    if (!text.failed)
        LIST_PUSH(arena, &completion->words, take_text(arena, &text));
}

static void offer_tables_of(Completion *completion, const char *database)
{
    Command *command = completion->command;
    CatalogEntries entries = {0};
    Error ignored;
    if (catalog_list(&command->ctx, &command->arena, command->session->catalog, database, &entries,
                     &ignored) == STATUS_OK)
        for (size_t index = 0; index < entries.count; index++)
            offer_name(completion, entries.items[index].name.name);
}

static void offer_tables(Completion *completion)
{
    Command *command = completion->command;
    offer_tables_of(completion, command->session->database);
    for (const TempView *view = command->session->views; view; view = view->next)
        offer_name(completion, view->name);
    NameList databases = {0};
    Error ignored;
    if (catalog_list_databases(&command->arena, command->session->catalog, &databases, &ignored) ==
        STATUS_OK)
        for (size_t index = 0; index < databases.count; index++)
            offer_name(completion, databases.items[index]);
}

static bool precedes_table(Token token)
{
    static const char *const words[] = {"FROM",      "JOIN",     "INTO",     "TABLE",
                                        "OVERWRITE", "DESCRIBE", "EXTENDED", "PARTITIONS",
                                        "VIEW",      "USE",      "DATABASE"};
    return token_find(token, words, COUNT_OF(words)) != NULL;
}

/* Only from the catalog: finding the columns of files could be slow, or use up a pipe. */
static void offer_columns_of(Completion *completion, Lexer lexer)
{
    Command *command = completion->command;
    TableName name = {command->session->database};
    name.name = arena_text(&command->arena, lexer_next(&lexer).text);
    if (lexer_next(&lexer).kind == TOKEN_DOT)
        name = (TableName){name.name, arena_text(&command->arena, lexer_next(&lexer).text)};

    CatalogEntry entry;
    if (peek_entry(command, name, &entry))
        for (size_t index = 0; index < entry.description.schema->field_count; index++)
            offer_name(completion, entry.description.schema->fields[index].name);
}

static void offer_columns(Completion *completion, const char *text)
{
    Lexer lexer = lexer_of(str_of(text));
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_FINISH;)
        if (precedes_table(token))
            offer_columns_of(completion, lexer);
}

/* In the letter case that the user began with. */
static void offer_keywords(Completion *completion)
{
    bool is_lower = completion->word.size && completion->word.data[0] >= 'a';
    for (size_t index = 0; sql_keyword(index); index++) {
        char *word = arena_text(&completion->command->arena, str_of(sql_keyword(index)));
        for (char *at = word; is_lower && *at; at++)
            *at = *at == '_' ? '_' : (char)(*at | 0x20);
        offer(completion, word);
    }
}

static void offer_functions(Completion *completion)
{
    NameList functions = function_names(&completion->command->arena);
    for (size_t index = 0; index < functions.count; index++)
        offer(completion, functions.items[index]);
}

static Str word_before(const char *text, size_t cursor, const char *also)
{
    size_t start = cursor;
    for (; start > 0; start--) {
        unsigned char byte = (unsigned char)text[start - 1];
        bool is_letter = ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte >= 0x80;
        if (!is_letter && !strchr("0123456789_", byte) && !strchr(also, byte))
            break;
    }
    return (Str){text + start, cursor - start};
}

static void offer_all(Completion *completion, const char *text, size_t cursor)
{
    Token last[2] = {0};
    Lexer lexer = lexer_of(str_of(text));
    for (Token token; (token = lexer_next(&lexer)).text.data < completion->word.data;) {
        last[1] = last[0];
        last[0] = token;
    }
    Token verb = lexer_peek(lexer_of(str_of(text)));
    if (last[0].kind && (token_is(verb, "SET") || token_is(verb, "RESET"))) {
        completion->word = word_before(text, cursor, ".");
        for (size_t index = 0; settings_key(index); index++)
            offer(completion, settings_key(index));
    } else if (last[0].kind == TOKEN_DOT) {
        offer_tables_of(completion, arena_text(&completion->command->arena,
                                               last[1].kind ? last[1].text : str_of("")));
        if (!completion->words.count)
            offer_columns(completion, text);
    } else if (precedes_table(last[0])) {
        offer_tables(completion);
        if (!completion->words.count)
            offer_keywords(completion);
    } else {
        offer_columns(completion, text);
        offer_keywords(completion);
        if (last[0].kind)
            offer_functions(completion);
    }
}

NameList command_complete(Command *command, const char *text, size_t cursor, size_t *word_bytes)
{
    Completion completion = {command, word_before(text, cursor, "")};
    offer_all(&completion, text, cursor);
    *word_bytes = completion.word.size;
    paths_sort_unique(&completion.words);
    return completion.words;
}
