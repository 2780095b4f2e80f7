/* Settles which table an exam is of. Spark keeps a table's buckets only in its catalog, so files
 * that are named as buckets, where nothing declares any, have lost their metadata. */

#include "advice/doctor_guess.h"
#include "advice/doctor_sample.h"
#include "io/path.h"
#include "io/store.h"
#include "plan/layout_check.h"

static bool is_at(Exam *exam, const CatalogEntry *entry, const char *location)
{
    Store *store;
    const char *path;
    Error unused;
    return entry->kind != RELATION_VIEW &&
           store_resolve(&exam->command->ctx, exam->arena, entry->location, &store, &path,
                         &unused) == STATUS_OK &&
           strcmp(path, location) == 0;
}

/* Gives a path a name that is free, or that an earlier fix has already given it. */
static void choose_name(Exam *exam, const Exam *earlier, size_t earlier_count)
{
    const Target *target = exam->target;
    const char *plain = plain_name(exam->arena, target->alias);
    const char *base = plain[strspn(plain, "_")] ? plain : "recovered";
    TableName name = {target->is_named_path ? target->found.entry.name.database
                                            : exam->command->session->database,
                      base};
    for (size_t number = 2;; number++) {
        CatalogEntry other;
        bool is_taken = peek_entry(exam->command, name, &other);
        exam->is_declared = is_taken && is_at(exam, &other, exam->entry.location);
        for (size_t i = 0; i < earlier_count; i++)
            is_taken |= name_equal(earlier[i].entry.name.name, name.name);
        if (exam->is_declared || !is_taken)
            break;
        name.name = arena_printf(exam->arena, "%s_%zu", base, number);
    }
    exam->entry.name = name;
}

static Status locate_path(Exam *exam, Error *err)
{
    Store *store;
    StoreEntry found;
    exam->entry.properties = exam->table->description.properties;
    exam->entry.comment = exam->table->description.comment;
    TRY(store_resolve(&exam->command->ctx, exam->arena, exam->entry.location, &store,
                      &exam->entry.location, err));
    TRY(store->stat(store, exam->entry.location, &found, err));
    if (found.kind == ENTRY_DIRECTORY || found.kind == ENTRY_FILE)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "'%s' is not one directory or file; give the table's directory, not a pattern",
                     exam->target->name);
}

static Status use_declared_table(Exam *exam, Error *err)
{
    Found found;
    TRY(open_stored(exam->command, exam->entry.name, &found, err));
    exam->entry = found.entry;
    exam->table = found.relation.table;
    exam->name = spell_table_name(exam->arena, found.entry.name);
    LIST_PUSH(exam->arena, &exam->remarks,
              arena_printf(exam->arena, "The directory is checked as the table %s declares it.",
                           exam->name));
    return STATUS_OK;
}

static Status compare_with_directory(Exam *exam, Error *err)
{
    const TableDescription *declared = &exam->table->description;
    if (!exam->is_declared || exam->entry.kind != RELATION_EXTERNAL || !declared->definition ||
        table_is_delta(exam->table))
        return STATUS_OK;
    Table *own;
    TRY(table_find(&exam->command->ctx, exam->arena, exam->entry.location, declared->format, &own,
                   err));
    exam->is_misdeclared =
        own && !own->description.inferred && !description_equal(&own->description, declared);
    return STATUS_OK;
}

/* ---- Files that are named as buckets ---- */

static size_t count_names(const Exam *exam, bool as_hive)
{
    size_t count = 0;
    for (size_t i = 0; i < exam->files.file_count; i++) {
        const TableFile *file = &exam->files.files[i];
        count += as_hive ? has_hive_name(file) : file_name_is_bucketed(path_name(file->info.path));
    }
    return count;
}

/* The sample may have missed a file that is out of order. */
static Status confirm_order(Exam *exam, Table *guessed, Error *err)
{
    for (IndexList *order = &guessed->description.layout.sort_by; order->count; order->count--) {
        FileFinding *findings;
        TRY(layout_check_files(&exam->command->ctx, exam->arena, guessed, &exam->files, &findings,
                               err));
        bool is_sorted = true;
        for (size_t i = 0; i < exam->files.file_count; i++)
            is_sorted &= !findings[i].is_unsorted || exam->files.files[i].bucket == BUCKET_NONE;
        if (is_sorted) {
            exam->file_findings = findings;
            break;
        }
    }
    return STATUS_OK;
}

static const char *describe_doubts(Exam *exam, const Guess *guess, const Layout *layout)
{
    const char *text = "";
    if (guess->other_count)
        text = arena_printf(exam->arena,
                            " There are so few keys that %u buckets would fit too; either is right "
                            "for these rows.",
                            guess->other_count);
    if (guess->arrival_order.count && layout->sort_by.count == guess->layout.sort_by.count)
        text = arena_printf(exam->arena,
                            "%s The sampled rows %sascend by %s, which is left out as it may be "
                            "only the order in which they arrived.",
                            text, layout->sort_by.count ? "then " : "",
                            spell_fields(exam, &guess->arrival_order));
    return text;
}

static Status report_lost(Exam *exam, const Guess *guess, Error *err)
{
    Table *guessed = arena_copy(exam->arena, exam->table, sizeof *guessed);
    const Layout *layout = &guessed->description.layout;
    guessed->description.layout = guess->layout;
    TRY(confirm_order(exam, guessed, err));
    const char *order = "";
    if (layout->sort_by.count)
        order = arena_printf(exam->arena, ", sorted by (%s)", spell_fields(exam, &layout->sort_by));
    exam_find(exam, SEVERITY_WARNING, "lost-bucketing", fix_redeclare(exam, &guessed->description),
              "The files are %s of (%s)%s, but nothing here declares that, so joins and GROUP BY "
              "shuffle all %s and lookups read every bucket.%s",
              counted(exam->arena, layout->bucket_count, "bucket"),
              spell_fields(exam, &layout->bucket_by), order,
              counted(exam->arena, exam->row_count, "row"), describe_doubts(exam, guess, layout));
    if (exam->is_declared) {
        exam->file_findings = NULL;
        return STATUS_OK;
    }
    /* The other checks go on as if the fix had been run. */
    exam->declaration = fix_create(exam, "CREATE TABLE IF NOT EXISTS", &guessed->description);
    exam->name = spell_table_name(exam->arena, exam->entry.name);
    exam->table = guessed;
    exam->has_undeclared_buckets = false;
    exam_count_buckets(exam);
    return STATUS_OK;
}

static void report_foreign(Exam *exam, const Guess *guess)
{
    const char *cause = arena_printf(exam->arena, "no key of up to %s hashes to them",
                                     counted(exam->arena, guess->longest_tried, "column"));
    if (guess->layout.bucket_count)
        cause =
            arena_printf(exam->arena, "they are %s of (%s) %s",
                         counted(exam->arena, guess->layout.bucket_count, "bucket"),
                         spell_fields(exam, &guess->layout.bucket_by),
                         guess->hash == HASH_HIVE ? "by Hive's hash, not Spark's"
                                                  : "hashed as INT, not as the BIGINT it is now");
    exam_find(exam, SEVERITY_WARNING, "foreign-buckets",
              fix_redeclare(exam, &exam->table->description),
              "The %s are named as buckets, but %s. Declared USING parquet with a CLUSTERED BY "
              "that they do not follow, they lose rows in Spark's joins; with none they are safe.",
              counted(exam->arena, exam->files.file_count, "file"), cause);
}

/* A table that is declared with no buckets is right as it is, even with rows in the wrong files. */
static Status check_lost(Exam *exam, const Guess *guess, Error *err)
{
    bool is_declarable = exam_can_redeclare(exam);
    if (is_declarable && exam->is_declared)
        TRY(guess_confirm(exam, guess, &is_declarable, err));
    return is_declarable ? report_lost(exam, guess, err) : STATUS_OK;
}

static Status check_undeclared_buckets(Exam *exam, Error *err)
{
    size_t spark_names = count_names(exam, false);
    if (!spark_names && !count_names(exam, true))
        return STATUS_OK;
    Guess guess;
    TRY(guess_layout(exam, &guess, err));
    bool fits = guess.layout.bucket_count != 0;
    exam->has_undeclared_buckets = fits || spark_names;
    if (fits && guess.hash == HASH_SPARK && spark_names)
        return check_lost(exam, &guess, err);
    if (!exam->is_declared && (fits || (spark_names && guess.had_evidence)))
        report_foreign(exam, &guess);
    return STATUS_OK;
}

Status exam_identify(Exam *exam, const Exam *earlier, size_t earlier_count, Error *err)
{
    const Target *target = exam->target;
    exam->table = target->table;
    exam->entry = target->found.entry;
    exam->name = target->source;
    exam->is_declared = target->found.origin == ORIGIN_CATALOG;
    if (!exam->is_declared) {
        if (target->found.origin != ORIGIN_PATH)
            return error_set(err, STATUS_INVALID, "`%s` is not a table or a path", target->name);
        TRY(locate_path(exam, err));
        choose_name(exam, earlier, earlier_count);
        exam->is_declared &= exam->table->description.inferred;
        if (exam->is_declared)
            TRY(use_declared_table(exam, err));
    }
    TRY(compare_with_directory(exam, err));
    TRY(exam_survey(exam, err));
    if (exam_layout(exam)->bucket_count || table_is_delta(exam->table))
        return STATUS_OK;
    return check_undeclared_buckets(exam, err);
}
