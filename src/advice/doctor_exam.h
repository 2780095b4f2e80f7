/* One table under the doctor's eye: its figures, and what is found wrong with it.
 *
 * Each check adds findings. A finding always has a fix, after which the check no longer finds it;
 * what no statement can mend is only a remark. */
#pragma once

#include "advice/workload.h"
#include "base/index_list.h"
#include "plan/layout_check.h"

typedef enum Severity {
    SEVERITY_WARNING,
    SEVERITY_ERROR, /* some engine's results can be wrong */
} Severity;

typedef struct Finding {
    Severity severity;
    const char *code, *message, *fix;
} Finding;

typedef struct Partition {
    const char *name; /* "a=1/b=x" */
    const Value *values;
    IndexList files;
    uint64_t size_bytes;
} Partition;

typedef struct Exam {
    Command *command;
    Arena *arena;
    const Target *target;
    Table *table;            /* for a path, with the buckets that its files turn out to have */
    CatalogEntry entry;      /* for a path, what it would be declared as */
    bool is_declared;        /* the catalog has that entry */
    const char *name;        /* as fixes spell it */
    const char *declaration; /* a statement that each fix needs first, or NULL */

    FileSet files;
    uint64_t *file_rows;
    uint64_t row_count, size_bytes;
    LIST(Partition) partitions;           /* just one if the table is not partitioned */
    uint64_t *bucket_rows, *bucket_bytes; /* by the ids in the files' names */

    FileFinding *file_findings; /* if working out the layout has checked the files already */
    bool is_misdeclared;    /* the directory describes itself otherwise, so OPTIMIZE refuses it */
    bool has_false_buckets; /* so figures about them mean little */
    bool has_undeclared_buckets; /* so merging files would harm whoever does declare them */
    bool has_unused_buckets, has_unused_partitions;
    const char *join_fix; /* what gives the table a new key for a join, or NULL */

    LIST(Finding) findings;
    NameList remarks;
} Exam;

/* doctor_exam.c */

/* Lists the files, and counts their rows and bytes. */
FALLIBLE exam_survey(Exam *exam, Error *err);
void exam_count_buckets(Exam *exam);
/* The partitions that there would be with only the partition columns at `levels`. Unnamed. */
size_t exam_count_partitions(const Exam *exam, const IndexList *levels);

void exam_find(Exam *exam, Severity severity, const char *code, const char *fix, const char *format,
               ...) PRINTF_LIKE(5, 6);
/* The file's path from the table's root, if it is under it. */
const char *exam_file_name(const Exam *exam, size_t file);
/* The first row of a query of `t`, which stands for some of the table's files; or NULL. */
FALLIBLE exam_query(Exam *exam, const IndexList *files, const char *sql, Batch **out, Error *err);

static inline const Layout *exam_layout(const Exam *exam)
{
    return &exam->table->description.layout;
}

IndexList numbers_below(Arena *arena, size_t count);

/* doctor_fixes.c */

#define FIX_CONSENT "SET pail.allowExternalRelayout=true;\n"
/* Stands in for text that there was no memory for. */
#define FIX_LOST "\x7F(out of memory)"

const char *spell_names(Arena *arena, const NameList *names);
/* "a, `b c`" */
const char *spell_fields(const Exam *exam, const IndexList *fields);
const char *spell_field(const Exam *exam, size_t field);
const char *spell_table_name(Arena *arena, TableName name);

const char *fix_optimize(const Exam *exam, const char *ending);
const char *fix_alter(const Exam *exam, const char *clauses);
/* To the buckets and sort order of `layout`; to none if it has under two buckets. */
const char *fix_rebucket(const Exam *exam, const Layout *layout);
/* The same with only another count, unless a join is to give the table a new key. */
const char *fix_recount(const Exam *exam, uint32_t bucket_count);
const char *fix_repartition(const Exam *exam, const IndexList *fields);
/* CREATE TABLE for exam->entry. `opening` stands in place of those two words. */
const char *fix_create(const Exam *exam, const char *opening, const TableDescription *description);
/* The same, filled with the rows of the table, cast to the description's types. */
const char *fix_rewrite(const Exam *exam, const char *opening, const TableDescription *description);
/* Declares an external table anew, and leaves its files alone. */
const char *fix_redeclare(const Exam *exam, const TableDescription *description);
/* Whether that can be done without losing sight of a file. */
bool exam_can_redeclare(const Exam *exam);

/* The checks, in the order in which they run. */

/* doctor_lost.c. It sets the exam's table, entry and name, and surveys it. */
FALLIBLE exam_identify(Exam *exam, const Exam *earlier, size_t earlier_count, Error *err);
/* doctor_claims.c */
FALLIBLE check_bucket_claims(Exam *exam, Error *err);
FALLIBLE check_generated_columns(Exam *exam, Error *err);
/* doctor_joins.c. There is an exam for each of the workload's targets. */
FALLIBLE check_joins(Exam *exams, size_t count, const Workload *workload, Error *err);
/* doctor_unused.c */
void check_unused_layout(Exam *exam, const Workload *workload);
/* For each field, whether some query filters or joins on it. */
const bool *filtered_fields(const Exam *exam, const Workload *workload);
/* doctor_spread.c */
FALLIBLE check_bucket_spread(Exam *exam, Error *err);
/* doctor_partitions.c */
FALLIBLE check_partitions(Exam *exam, const Workload *workload, Error *err);
/* doctor_files.c */
FALLIBLE check_files(Exam *exam, Error *err);
