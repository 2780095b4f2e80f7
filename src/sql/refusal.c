/* Words a syntax error. SQL that Spark accepts and pail does not is recognised by a word at or
 * shortly before the token that did not fit, and is refused by name. Only text that has already
 * failed to parse comes here, so these words stay free for use as names. */
#include "sql/parser.h"

typedef struct Feature {
    const char *word;
    const char *next; /* must follow it, or NULL */
    size_t reach;     /* how many tokens later the grammar may notice */
    const char *name; /* NULL: the word */
} Feature;

static const Feature clauses[] = {
    {"PIVOT", "(", 4},
    {"UNPIVOT", NULL, 4},
    {"TABLESAMPLE", "(", 2},
    {"QUALIFY", NULL, 2},
    {"MATCH_RECOGNIZE", "(", 3},
    {"WITH", "RECURSIVE", 2, "WITH RECURSIVE"},
    {"COLLATE", NULL, 1},
    {"STORED", "AS", 0, "STORED AS (a Hive table; write USING parquet)"},
    {"ROW", "FORMAT", 0, "ROW FORMAT"},
    {"SHALLOW", "CLONE", 0, "CLONE"},
    {"DEEP", "CLONE", 0, "CLONE"},
    {"CLONE", NULL, 0},
    {"SKEWED", "BY", 0, "SKEWED BY"},
    {"DEFAULT", NULL, 0, "a DEFAULT value"},
    {"GENERATED", "BY", 0, "an IDENTITY column"},
    {"AS", "IDENTITY", 1, "an IDENTITY column"},
    {"PRIMARY", "KEY", 1, "PRIMARY KEY"},
    {"FOREIGN", "KEY", 2, "FOREIGN KEY"},
    {"REPLACE", "WHERE", 0, "INSERT ... REPLACE WHERE"},
    {"GLOBAL", NULL, 0, "a GLOBAL temporary view"},
    {"MATERIALIZED", "VIEW", 0, "MATERIALIZED VIEW"},
    {"FETCH", NULL, 1, "FETCH (write LIMIT)"},
    {"GROUPS", NULL, 0, "a GROUPS frame"},
    {"EXCLUDE", NULL, 1, "EXCLUDE"},
    {"SIMILAR", "TO", 1, "SIMILAR TO"},
    {"UNION", "BY", 1, "UNION BY NAME"},
    {"TABLE", "EXTENDED", 0, "SHOW TABLE EXTENDED (write DESCRIBE EXTENDED)"},
    {"->", NULL, 0, "a lambda function"},
    {"=>", NULL, 0, "a named argument"},
    {"|>", NULL, 0, "pipe syntax"},
};

/* First words, and second words after CREATE, DROP or SHOW. */
static const char *const statements[] = {
    "ADD",   "ANALYZE", "BEGIN",   "CACHE",   "CALL",     "CLEAR", "COMMENT", "COMMIT",
    "COPY",  "DECLARE", "DELETE",  "EXECUTE", "GRANT",    "LIST",  "LOAD",    "MERGE",
    "REORG", "REPLACE", "RESTORE", "REVOKE",  "ROLLBACK", "START", "UNCACHE", "UPDATE",
};
static const char *const objects[] = {
    "CATALOG", "CATALOGS",  "COLLATIONS", "CURRENT",  "FUNCTION",
    "INDEX",   "PROCEDURE", "PROCEDURES", "VARIABLE",
};

void parser_refuse(Parser *parser, Token token, const char *feature)
{
    parser_fail(parser, parser_position(parser, token), STATUS_UNSUPPORTED, "%s is not supported",
                feature);
}

static void refuse_statement(Parser *parser)
{
    Token token = parser->recent[0], previous = parser->recent[1];
    if (!parser->statement->position.script)
        return;
    const char *verb = token_find(token, statements, COUNT_OF(statements));
    if (verb && (parser->token_count == 1 || previous.kind == TOKEN_EXPLAIN))
        parser_refuse(parser, token, verb);

    const char *object = token_find(token, objects, COUNT_OF(objects));
    if (object && parser->token_count > 1 && parser->token_count <= RECENT_TOKENS) {
        Token first = parser->recent[parser->token_count - 1];
        if (first.kind == TOKEN_CREATE || first.kind == TOKEN_DROP || first.kind == TOKEN_SHOW)
            parser_refuse(parser, first,
                          arena_printf(parser->arena, "%.*s %s", STR_ARGS(first.text), object));
    }
}

/* Of ALTER, the grammar has only the forms that hold one of these words. */
static void refuse_alter(Parser *parser)
{
    static const char *const known[] = {"CLUSTERED", "PARTITIONED",   "CLUSTER", "SORTED",
                                        "BUCKETS",   "TBLPROPERTIES", "CHECK"};
    Lexer lexer = {parser->script->data + parser->statement->position.offset, parser->lexer.end};
    Token verb = lexer_next(&lexer);
    if (!token_is(verb, "ALTER"))
        return;
    while (lexer.next < parser->lexer.next) {
        Token token = lexer_next(&lexer);
        if (token_find(token, known, COUNT_OF(known)))
            return;
    }
    parser_refuse(parser, verb,
                  "ALTER, other than of a table's layout, properties or constraints,");
}

static void refuse_clause(Parser *parser)
{
    for (size_t back = 0; back < MIN(parser->token_count, RECENT_TOKENS); back++) {
        Token token = parser->recent[back];
        Token next = back ? parser->recent[back - 1] : lexer_peek(parser->lexer);
        for (const Feature *feature = clauses; feature < clauses + COUNT_OF(clauses); feature++)
            if (back <= feature->reach && token_is(token, feature->word) &&
                (!feature->next || token_is(next, feature->next)))
                parser_refuse(parser, token, feature->name ? feature->name : feature->word);
    }
}

static void refuse_quantifier(Parser *parser)
{
    static const char *const quantifiers[] = {"ALL", "ANY", "SOME"};
    for (size_t back = 0; back < 3 && back + 1 < MIN(parser->token_count, RECENT_TOKENS); back++) {
        Token token = parser->recent[back], before = parser->recent[back + 1];
        if (token_find(token, quantifiers, COUNT_OF(quantifiers)) && before.text.size &&
            strchr("<=>!", before.text.data[0]))
            parser_refuse(parser, token, "a comparison with ALL, ANY or SOME");
    }
}

static const char *unclosed_thing(Token token)
{
    switch (token.text.data[0]) {
    case '/': return "comment";
    case '`': return "quoted name";
    default: return "string";
    }
}

static bool is_quotable(Str text)
{
    return text.size <= 64 && !memchr(text.data, '\n', text.size) &&
           (unsigned char)text.data[0] >= ' ';
}

void parser_syntax_error(Parser *parser)
{
    refuse_statement(parser);
    refuse_alter(parser);
    refuse_clause(parser);
    refuse_quantifier(parser);

    Token token = parser->recent[0];
    Position position = parser_position(parser, token);
    if (token.kind == TOKEN_UNCLOSED) {
        parser_fail(parser, position, STATUS_SYNTAX, "this %s is never closed",
                    unclosed_thing(token));
    } else if (token.kind == TOKEN_NOT_UTF8) {
        parser_fail(parser, position, STATUS_SYNTAX, "the SQL is not valid UTF-8");
    } else if (token.kind == TOKEN_FINISH || token.kind == TOKEN_SEMICOLON) {
        Token last = parser->recent[1];
        if (parser->token_count > 1 && token.kind == TOKEN_FINISH && last.kind != TOKEN_LITERAL)
            position.offset = parser_position(parser, last).offset + last.text.size;
        parser_fail(parser, position, STATUS_SYNTAX, "syntax error: the SQL ends too soon");
    } else if (is_quotable(token.text)) {
        parser_fail(parser, position, STATUS_SYNTAX, "syntax error at %.*s", STR_ARGS(token.text));
    } else {
        parser_fail(parser, position, STATUS_SYNTAX, "syntax error");
    }
}
