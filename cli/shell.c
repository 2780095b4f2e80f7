/* The interactive shell, on libedit. That is loaded here rather than at start-up, so that no other
 * command waits for it. Prompts go to standard error, leaving standard output to the results. */
#include <errno.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/library.h"
#include "commands.h"
#include "terminal.h"

#define HISTORY_ENTRIES 1000
#define MAX_LISTED_WORDS 100

/* clang-format off */
#define EDIT_FUNCTIONS(X) \
    X(el_init) X(el_reset) X(el_set) X(el_source) X(el_gets) X(el_line) X(el_insertstr) \
    X(el_deletestr) X(history_init) X(history)
/* clang-format on */

static struct {
#define X(name) __typeof__(name) *name;
    EDIT_FUNCTIONS(X)
#undef X
} edit;

/* libedit's callbacks carry no argument of ours. */
static struct {
    PailSession *session;
    char *pending; /* the lines of a statement that has no semicolon yet */
    EditLine *editor;
    History *history;
    char *history_path;
} shell;

static const char shell_help[] =
    "End each statement with a semicolon. Tab completes keywords, functions, tables and columns.\n"
    "Ctrl-C cancels the query or clears the line, Ctrl-R searches the history, and Ctrl-D or\n"
    "`exit` leaves. To look around: SHOW TABLES; DESCRIBE name; SHOW FUNCTIONS; SET;\n";

static Status load_libedit(Error *err)
{
    Library library = {"libedit.so.2", "libedit2", "the shell"};
#define X(name) TRY(library_find(&library, #name, &edit.name, err));
    EDIT_FUNCTIONS(X)
#undef X
    return STATUS_OK;
}

static char *joined(const char *first, const char *second, size_t second_size)
{
    char *text;
    return allocated(asprintf(&text, "%s%.*s", first, (int)second_size, second) < 0 ? NULL : text);
}

static char *prompt(EditLine *editor)
{
    (void)editor;
    return shell.pending[0] ? "   -> " : "pail> ";
}

typedef struct Choices {
    char *words[MAX_LISTED_WORDS];
    size_t count;
    size_t shared_bytes; /* that all of them begin with */
} Choices;

static void add_choice(void *user, const char *word)
{
    Choices *choices = user;
    if (choices->count < MAX_LISTED_WORDS)
        choices->words[choices->count] = allocated(strdup(word));
    if (choices->count++ == 0)
        choices->shared_bytes = strlen(word);
    const char *first = choices->words[0];
    while (choices->shared_bytes && (strncasecmp(first, word, choices->shared_bytes) != 0 ||
                                     (first[choices->shared_bytes] & 0xC0) == 0x80))
        choices->shared_bytes--;
}

static void list_choices(const Choices *choices)
{
    int used = terminal_width();
    for (size_t index = 0; index < choices->count && index < MAX_LISTED_WORDS; index++) {
        int width = (int)strlen(choices->words[index]) + 2;
        if (used + width >= terminal_width()) {
            fputc('\n', stderr);
            used = 0;
        }
        fprintf(stderr, "%s  ", choices->words[index]);
        used += width;
    }
    fputs(choices->count > MAX_LISTED_WORDS ? "...\n" : "\n", stderr);
}

static void replace_word(EditLine *editor, const char *word, size_t word_bytes, Choices *choices)
{
    int characters = 0;
    for (size_t at = 0; at < word_bytes; at++)
        characters += (word[at] & 0xC0) != 0x80;
    edit.el_deletestr(editor, characters);
    choices->words[0][choices->shared_bytes] = '\0';
    edit.el_insertstr(editor, choices->words[0]);
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    const LineInfo *line = edit.el_line(editor);
    size_t column = (size_t)(line->cursor - line->buffer);
    /* A tab that indents, or that more input follows at once, is part of pasted text. */
    int waiting = 0;
    if (strspn(line->buffer, " ") >= column ||
        (ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting)) {
        edit.el_insertstr(editor, " ");
        return CC_REFRESH;
    }

    char *text = joined(shell.pending, line->buffer, (size_t)(line->lastchar - line->buffer));
    size_t cursor = strlen(shell.pending) + column;
    Choices choices = {0};
    size_t word_bytes = pail_complete(shell.session, text, cursor, add_choice, &choices);
    unsigned char outcome = CC_ERROR;
    if (choices.count == 1 || choices.shared_bytes > word_bytes) {
        replace_word(editor, text + cursor - word_bytes, word_bytes, &choices);
        outcome = CC_REFRESH;
    } else if (choices.count) {
        list_choices(&choices);
        outcome = CC_REDISPLAY;
    }
    for (size_t index = 0; index < MAX_LISTED_WORDS; index++)
        free(choices.words[index]);
    free(text);
    return outcome;
}

static void open_history(void)
{
    HistEvent event;
    shell.history = allocated(edit.history_init());
    edit.history(shell.history, &event, H_SETSIZE, HISTORY_ENTRIES);
    edit.history(shell.history, &event, H_SETUNIQUE, 1);
    const char *chosen = getenv("PAIL_HISTORY"), *home = getenv("HOME"), *name = "/.pail_history";
    shell.history_path = chosen || !home ? allocated(strdup(chosen ? chosen : ""))
                                         : joined(home, name, strlen(name));
    edit.history(shell.history, &event, H_LOAD, shell.history_path);
}

/* Saved at once, since a shell often ends with its window. */
static void remember(char *statement)
{
    HistEvent event;
    if (pail_input_has_secret(statement))
        return;
    statement[strlen(statement) - (statement[strlen(statement) - 1] == '\n')] = '\0';
    edit.history(shell.history, &event, H_ENTER, statement);
    if (shell.history_path[0])
        edit.history(shell.history, &event, H_SAVE, shell.history_path);
}

static EditLine *open_editor(void)
{
    /* In any other encoding libedit would drop or mangle what is not ASCII. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    EditLine *editor = allocated(edit.el_init("pail", stdin, stderr, stderr));
    edit.el_set(editor, EL_EDITOR, "emacs");
    edit.el_set(editor, EL_SIGNAL, 1);
    edit.el_set(editor, EL_PROMPT, prompt);
    edit.el_set(editor, EL_HIST, edit.history, shell.history);
    edit.el_set(editor, EL_ADDFN, "pail-complete", "Complete a word", complete);
    edit.el_set(editor, EL_BIND, "^I", "pail-complete", NULL);
    edit.el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    edit.el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    edit.el_source(editor, NULL);
    return editor;
}

static bool line_is(const char *line, const char *word)
{
    line += strspn(line, " ");
    size_t size = strlen(word);
    return !shell.pending[0] && strncasecmp(line, word, size) == 0 &&
           !line[size + strspn(line + size, " ;\r\n")];
}

static void take_line(const char *line, PailFormat format)
{
    char *text = joined(shell.pending, line, strlen(line));
    free(shell.pending);
    shell.pending = text;
    PailInput state = pail_input_state(text);
    if (state == PAIL_INPUT_COMPLETE) {
        remember(text);
        run_script(shell.session, text, format, true);
    }
    if (state != PAIL_INPUT_OPEN)
        text[0] = '\0';
}

static void read_lines(EditLine *editor, PailFormat format)
{
    while (!terminal_output_error() && (!stop_signal || stop_signal == SIGINT)) {
        stop_signal = 0;
        int size;
        const char *line = edit.el_gets(editor, &size);
        if (!line) {
            fputs(stop_signal == SIGINT ? "^C\n" : "\n", stderr);
            if (stop_signal != SIGINT)
                return;
            shell.pending[0] = '\0';
        } else if (line_is(line, "exit") || line_is(line, "quit") || line_is(line, "\\q")) {
            return;
        } else if (line_is(line, "help") || line_is(line, "\\?")) {
            fputs(shell_help, stderr);
        } else {
            take_line(line, format);
        }
    }
}

int run_shell(PailSession *session, const Arguments *arguments)
{
    Error err;
    if (load_libedit(&err) != STATUS_OK) {
        terminal_error("%s", err.message);
        return EXIT_FAILURE;
    }
    shell.session = session;
    shell.pending = allocated(strdup(""));
    open_history();
    shell.editor = open_editor();
    terminal_note("pail %s. End statements with a semicolon; `help` says more.", pail_version());
    read_lines(shell.editor, arguments->format);
    if (shell.pending[0])
        terminal_note("The last statement had no semicolon, and was not run.");

    /* The editor lasts until the program ends: el_end would leak the completion key's name. */
    edit.el_reset(shell.editor);
    free(shell.history_path);
    free(shell.pending);
    return stop_signal && stop_signal != SIGINT ? EXIT_FAILURE : EXIT_SUCCESS;
}
