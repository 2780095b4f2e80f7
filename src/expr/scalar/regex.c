#include "expr/scalar/regex.h"

#include "base/number_text.h"
#include "expr/scalar/characters.h"

void regex_release(void *state)
{
    Regex *regex = state;
    buffer_release(&regex->source);
    buffer_release(&regex->plain);
    pcre2_code_free(regex->code);
    pcre2_match_data_free(regex->match);
    *regex = (Regex){0};
}

/* Copies the escape that starts `rest`, respelled if only Java knows it. Returns its size. */
static size_t translate_escape(Str rest, bool in_class, Buffer *out)
{
    static const char *const classes[][2] = {
        {"{Lower}", "lower"},   {"{Upper}", "upper"}, {"{ASCII}", "ascii"}, {"{Alpha}", "alpha"},
        {"{Digit}", "digit"},   {"{Alnum}", "alnum"}, {"{Punct}", "punct"}, {"{Graph}", "graph"},
        {"{Print}", "print"},   {"{Blank}", "blank"}, {"{Cntrl}", "cntrl"}, {"{Space}", "space"},
        {"{XDigit}", "xdigit"},
    };
    size_t size = MIN(rest.size, 2);
    char letter = rest.data[size - 1];
    if (letter == 'u' && rest.size >= 6) {
        buffer_printf(out, "\\x{%.4s}", rest.data + 2);
        return 6;
    }
    for (size_t index = 0; (letter == 'p' || letter == 'P') && index < COUNT_OF(classes); index++) {
        if (!str_starts_with(text_from(rest, 2), str_of(classes[index][0])))
            continue;
        buffer_printf(out, in_class ? "[:%s%s:]" : "[[:%s%s:]]", letter == 'P' ? "^" : "",
                      classes[index][1]);
        return 2 + strlen(classes[index][0]);
    }
    if (letter == 'Q') {
        const char *end = memmem(rest.data, rest.size, "\\E", 2);
        size = end ? (size_t)(end - rest.data) + 2 : rest.size;
    }
    buffer_append(out, rest.data, size);
    return size;
}

/* PCRE2 would quietly read Java's [a-z&&[^x]] as something else, so that is refused. */
static Status translate(Str source, Buffer *out, Error *err)
{
    size_t members_start = 0; /* of the class that is open, or 0 */
    for (size_t at = 0; at < source.size;) {
        Str rest = text_from(source, at);
        if (rest.data[0] == '\\') {
            at += translate_escape(rest, members_start, out);
            continue;
        }
        if (members_start && (rest.data[0] == '[' || str_starts_with(rest, str_of("&&"))))
            return error_set(err, STATUS_UNSUPPORTED,
                             "the regular expression '%.*s' has a nested or intersected character "
                             "class, which is not supported; write \\[ for a bracket",
                             STR_ARGS(source));
        if (rest.data[0] == '[')
            members_start = at + 1 + str_starts_with(rest, str_of("[^"));
        else if (rest.data[0] == ']' && at > members_start)
            members_start = 0;
        buffer_append_byte(out, source.data[at++]);
    }
    return buffer_check(out, err);
}

/* Appends nothing unless the pattern is only ASCII that stands for itself, escaped or not. */
static void find_plain_text(Str source, Buffer *out)
{
    static const char special[] = "\\^$.|?*+()[]{}";
    for (size_t at = 0; at < source.size; at++) {
        bool is_escaped = source.data[at] == '\\' && at + 1 < source.size;
        char byte = source.data[at += is_escaped];
        if (byte < 0 || is_escaped != (memchr(special, byte, sizeof special - 1) != NULL)) {
            out->size = 0;
            return;
        }
        buffer_append_byte(out, byte);
    }
}

static Status report(int code, Str source, const char *what, Error *err)
{
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return error_no_memory(err);
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(code, reason, sizeof reason);
    return error_set(err, STATUS_DATA, "the regular expression '%.*s' %s: %s", STR_ARGS(source),
                     what, (const char *)reason);
}

Status regex_compile(Regex *regex, Str source, bool for_many, Error *err)
{
    if (regex->match && str_equal(buffer_str(&regex->source), source))
        return STATUS_OK;
    regex_release(regex);
    SCOPED(Buffer) translated = {0};
    buffer_append_text(&translated, "(*ANYCRLF)"); /* as in Java, a dot does not match \r */
    TRY(translate(source, &translated, err));
    buffer_append_str(&regex->source, source);
    TRY(buffer_check(&regex->source, err));
    find_plain_text(source, &regex->plain);
    TRY(buffer_check(&regex->plain, err));
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)translated.data, translated.size,
                                PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C,
                                &code, &offset, NULL);
    if (!regex->code)
        return report(code, source, "is not valid", err);
    /* If this fails, matching still works. */
    regex->is_jit =
        for_many && !regex->plain.size && pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0;
    uint32_t group_count = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &group_count);
    regex->group_count = group_count;
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    return regex->match ? STATUS_OK : error_no_memory(err);
}

static int run_match(const Matches *matches, uint32_t options)
{
    bool is_direct = matches->regex->is_jit && !options; /* which skips the checks of arguments */
    return (is_direct ? pcre2_jit_match : pcre2_match)(
        matches->regex->code, (PCRE2_SPTR)matches->text.data, matches->text.size, matches->next,
        options, matches->regex->match, NULL);
}

Status matches_next(Matches *matches, Error *err)
{
    matches->found = false;
    if (matches->next > matches->text.size)
        return STATUS_OK;
    Str plain = buffer_str(&matches->regex->plain);
    if (plain.size) {
        size_t at = text_find(text_from(matches->text, matches->next), plain);
        matches->found = at != TEXT_NOT_FOUND;
        if (matches->found) {
            matches->start = matches->next + at;
            matches->end = matches->next = matches->start + plain.size;
        }
        return STATUS_OK;
    }
    int code = run_match(matches, 0);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT) /* the interpreter keeps its stack on the heap */
        code = run_match(matches, PCRE2_NO_JIT);
    if (code == PCRE2_ERROR_NOMATCH)
        return STATUS_OK;
    if (code < 0)
        return report(code, buffer_str(&matches->regex->source), "cannot be run", err);
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(matches->regex->match);
    matches->found = true;
    matches->start = offsets[0];
    matches->end = matches->next = offsets[1];
    if (matches->start == matches->end)
        matches->next = text_next(matches->text, matches->end);
    return STATUS_OK;
}

Str matches_group(const Matches *matches, size_t group)
{
    if (!group)
        return (Str){matches->text.data + matches->start, matches->end - matches->start};
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(matches->regex->match) + 2 * group;
    if (offsets[0] == PCRE2_UNSET)
        return str_of("");
    return (Str){matches->text.data + offsets[0], offsets[1] - offsets[0]};
}

/* Takes what follows a $ off `rest`. Returns the group that it names, or a negative number. */
static int take_group(const Regex *regex, Str *rest)
{
    const char *close =
        rest->size && rest->data[0] == '{' ? memchr(rest->data, '}', rest->size) : NULL;
    if (close) {
        char name[64] = {0};
        size_t size = (size_t)(close - rest->data) - 1;
        memcpy(name, rest->data + 1, MIN(size, sizeof name - 1));
        *rest = text_from(*rest, size + 2);
        return pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
    }
    int group = -1;
    for (; rest->size && is_digit(rest->data[0]); *rest = text_from(*rest, 1)) {
        int longer = MAX(group, 0) * 10 + (rest->data[0] - '0');
        if ((size_t)longer > regex->group_count)
            break;
        group = longer;
    }
    return group;
}

Status matches_expand(const Matches *matches, Str replacement, Buffer *out, Error *err)
{
    for (Str rest = replacement; rest.size;) {
        Str piece = text_take_character(&rest);
        if (piece.data[0] == '\\') {
            if (!rest.size)
                return error_set(err, STATUS_DATA,
                                 "the replacement '%.*s' ends in a lone backslash",
                                 STR_ARGS(replacement));
            piece = text_take_character(&rest);
        } else if (piece.data[0] == '$') {
            int group = take_group(matches->regex, &rest);
            if (group < 0)
                return error_set(
                    err, STATUS_DATA,
                    "a $ in the replacement '%.*s' names no group; write \\$ for a dollar sign",
                    STR_ARGS(replacement));
            piece = matches_group(matches, (size_t)group);
        }
        buffer_append_str(out, piece);
    }
    return STATUS_OK;
}
