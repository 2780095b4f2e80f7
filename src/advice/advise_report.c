/* The advice for a person: for each table what to do, what to mind and the SQL, and only then the
 * evidence. */
#include <inttypes.h>
#include <math.h>

#include "advice/rules.h"
#include "advice/study.h"
#include "base/size_text.h"
#include "command/rows.h"
#include "io/path.h"

#define SKEWED_TIMES_MEAN 2.5

typedef struct Section {
    const Advisor *advisor;
    const Study *study;
    const Choice *choice;
    Report *report;
    Arena *arena;
} Section;

static const char *size_of(Arena *arena, double size_bytes)
{
    return arena_printf(arena, "%s", SIZE_TEXT((uint64_t)size_bytes));
}

static const char *count_of(Arena *arena, uint64_t count, const char *one, const char *many)
{
    return arena_printf(arena, "%s %s", COUNT_TEXT(count), count == 1 ? one : many);
}

/* "`a`, `b` and `c`" */
static const char *list_of(Arena *arena, NameList names)
{
    const char *text = "";
    for (size_t index = 0; index < names.count; index++) {
        const char *joint = index + 1 == names.count ? " and " : ", ";
        text = arena_printf(arena, "%s%s`%s`", text, index ? joint : "", names.items[index]);
    }
    return text;
}

static FALLIBLE describe_table(const Section *section, Error *err)
{
    const Study *study = section->study;
    const Profile *profile = &study->profile;
    const TableDescription *now = &study->target->table->description;
    Arena *arena = section->arena;
    SCOPED(Buffer) layout = {0};
    LayoutNames names = layout_names(arena, now->schema, &now->layout);
    layout_names_print(&layout, &names);
    const char *planned =
        !section->advisor->is_scaled
            ? ""
            : arena_printf(arena, " Planned for %s.", size_of(arena, study->size_bytes));
    report_text(section->report, "%s, %s in %s of %s, with %s.%s",
                count_of(arena, profile->row_count, "row", "rows"),
                SIZE_TEXT(profile->stored_bytes),
                count_of(arena, profile->file_count, "file", "files"), now->format->name,
                buffer_text(&layout), planned);
    return buffer_check(&layout, err);
}

static void advise_nothing(const Section *section)
{
    const Study *study = section->study;
    const char *why = "no partition, bucket or order would let its queries skip or save enough.";
    if (study->is_small)
        why = arena_printf(section->arena, "at %s, the table is small.%s",
                           size_of(section->arena, study->size_bytes),
                           section->advisor->is_scaled ? "" : " If it will grow, give --scale-to.");
    else if (!study->visits.count)
        why = section->advisor->assumed ? "its columns suggest no queries; give --workload."
                                        : "no query of the workload reads it.";
    report_point(section->report, TONE_GOOD, "No layout needed", "%s", why);
}

static void advise_partitions(const Section *section, const LayoutNames *layout)
{
    const Study *study = section->study;
    size_t count = study->forecast.directories.count;
    double each_bytes = study->size_bytes / (double)count;
    report_point(section->report, TONE_GOOD, "Partition", "by %s: %s of about %s.%s",
                 list_of(section->arena, layout->partition_by),
                 count_of(section->arena, count, "directory", "directories"),
                 size_of(section->arena, each_bytes),
                 each_bytes > PARTITION_AIM_HIGH_BYTES
                     ? " That is above the aim, but nothing else that queries filter on cuts them "
                       "to a better size."
                     : "");
    for (size_t key = 0; key < section->choice->partition_count; key++) {
        const PartitionKey *partition = &section->choice->partition_by[key];
        if (partition->generation)
            report_point(section->report, TONE_PLAIN, "New column",
                         "`%s` is generated from `%s`. pail fills it in, and prunes by filters on "
                         "either. Spark does neither: there, write it and filter on it yourself.",
                         partition->name, study_field(study, partition->column)->name);
    }
}

static void explain_trade(const Section *section)
{
    const Study *study = section->study;
    const Choice *choice = section->choice;
    Arena *arena = section->arena;
    uint64_t directories = study->forecast.directories.count;
    uint64_t files = directories * choice->bucket_count;
    uint32_t wanted = unpartitioned_count(section->advisor, study);
    const char *trade =
        wanted < 2 * choice->bucket_count || choice->lead_count != choice->bucket_count
            ? "That trades the size of each file against joins having enough buckets."
            : arena_printf(arena,
                           "That trades the size of each file against joins, which get only %s "
                           "tasks: the %s buckets that the table's size asks for would make files "
                           "of %s.",
                           COUNT_TEXT(choice->bucket_count), COUNT_TEXT(wanted),
                           size_of(arena, study->size_bytes / (double)directories / wanted));
    report_point(section->report, TONE_PLAIN, "Files",
                 "%s directories x %s buckets make up to %s files of about %s. %s",
                 COUNT_TEXT(directories), COUNT_TEXT(choice->bucket_count), COUNT_TEXT(files),
                 size_of(arena, study->size_bytes / (double)files), trade);
}

static void warn_of_skew(const Section *section)
{
    const Study *study = section->study;
    const Choice *choice = section->choice;
    const ColumnProfile *key = &study->profile.facts[choice->bucket_by.items[0]];
    size_t largest = 0;
    for (size_t bucket = 0; bucket < choice->bucket_count; bucket++)
        if (study->forecast.bucket_rows[bucket] > study->forecast.bucket_rows[largest])
            largest = bucket;
    double share = (double)study->forecast.bucket_rows[largest] / (double)study->profile.row_count;
    /* Buckets that are uneven only for lack of rows will even out as the table grows. */
    if (choice->bucket_by.count > 1 || key->commonest_share < 0.01 ||
        (key->commonest_share < 0.1 && share * choice->bucket_count < SKEWED_TIMES_MEAN))
        return;
    report_point(section->report, TONE_WARNING, "Skew",
                 "the key is %s in %s of the rows, so bucket %zu gets %s of the table. More "
                 "buckets will not spread one value; pail splits such a bucket in a join.",
                 key->commonest, SHARE_TEXT(key->commonest_share), largest, SHARE_TEXT(share));
}

static void advise_buckets(const Section *section, const LayoutNames *layout)
{
    const Study *study = section->study;
    double each_bytes = study->size_bytes / section->choice->bucket_count;
    const char *remark = "";
    if (each_bytes < BUCKET_AIM_LOW_BYTES)
        remark = arena_printf(section->arena,
                              " They are below the aim, so as to pair up in joins and give each of "
                              "%" PRId64 " cores (--threads) a bucket.",
                              section->advisor->command->ctx.settings.threads);
    report_point(section->report, TONE_GOOD, "Bucket",
                 "by %s, and sort likewise: %s of about %s.%s",
                 list_of(section->arena, layout->bucket_by),
                 count_of(section->arena, section->choice->bucket_count, "bucket", "buckets"),
                 size_of(section->arena, each_bytes), remark);
    if (section->choice->partition_count)
        explain_trade(section);
    warn_of_skew(section);
}

static void advise_layout(const Section *section)
{
    const Choice *choice = section->choice;
    Arena *arena = section->arena;
    LayoutNames layout = choice_names(arena, section->study);
    if (choice_is_plain(choice))
        advise_nothing(section);
    if (choice->partition_count)
        advise_partitions(section, &layout);
    if (choice->bucket_count)
        advise_buckets(section, &layout);
    else if (choice->sort_by.count)
        report_point(section->report, TONE_GOOD, "Sort", "by %s, so that filters skip row groups.",
                     list_of(arena, layout.sort_by));
    if (choice->cluster_by.count)
        report_point(
            section->report, TONE_GOOD, "Cluster",
            "by %s, in about %s of up to %s. Delta has no buckets, and clustering takes "
            "the place of partitions.",
            list_of(arena, layout.cluster_by),
            count_of(arena,
                     (uint64_t)ceil(section->study->size_bytes / (double)choice->max_file_bytes),
                     "file", "files"),
            SIZE_TEXT(choice->max_file_bytes));
}

static void show_sql(const Section *section)
{
    const Study *study = section->study;
    const Forecast *forecast = &study->forecast;
    Arena *arena = section->arena;
    if (!study->sql[0]) {
        report_text(section->report, "There is nothing to change.");
        return;
    }
    const char *effect =
        study->built.name
            ? arena_printf(arena, "copies the data to a new table, `%s`", study->built.name)
            : "rewrites the table in place";
    report_text(section->report, "This %s. %s writes %s, about %s in all.", effect,
                section->advisor->is_scaled ? "From the data at hand, it" : "It",
                count_of(arena, forecast->file_count, "file", "files"),
                SIZE_TEXT(forecast->size_bytes));
    report_sql(section->report, study->sql);
}

static FALLIBLE show_columns(const Section *section, Error *err)
{
    SCOPED(Buffer) type = {0};
    const Study *study = section->study;
    Arena *arena = section->arena;
    report_point(section->report, TONE_PLAIN, "Verdicts", "what part each column has, and why.");
    ReportTable *verdicts = report_table(section->report, TEXTS("column", "verdict", "reason"));
    report_point(section->report, TONE_PLAIN, "Profile", "the columns in the data at hand.");
    ReportTable *profile = report_table(
        section->report, TEXTS("column", "type", ">distinct", ">NULL", ">size", "commonest value"));
    for (size_t index = 0; index < study_width(study); index++) {
        const Field *field = study_field(study, index);
        const ColumnStudy *column = &study->columns[index];
        const ColumnProfile *facts = &study->profile.facts[index];
        report_row(verdicts, strcmp(column->verdict, "none") == 0 ? TONE_PLAIN : TONE_GOOD,
                   TEXTS(field->name, column->verdict, column->reason));
        double nulls = (double)facts->null_count / (double)MAX(study->profile.row_count, 1);
        type_print(&type, field->type);
        const char *cells[] = {field->name,
                               take_text(arena, &type),
                               arena_printf(arena, "%s%s",
                                            distinct_is_exact(&facts->values) ? "" : "~",
                                            COUNT_TEXT(facts->distinct_count)),
                               arena_printf(arena, "%s", SHARE_TEXT(nulls)),
                               size_of(arena, (double)facts->size_bytes),
                               facts->commonest ? arena_printf(arena, "%s (%s)", facts->commonest,
                                                               SHARE_TEXT(facts->commonest_share))
                                                : ""};
        report_row(profile, TONE_PLAIN, cells, COUNT_OF(cells));
    }
    return buffer_check(&type, err);
}

static const uint64_t *sizes_of_rows(const Section *section, const uint64_t *rows, size_t count)
{
    uint64_t *sizes = ARENA_ARRAY(section->arena, uint64_t, count);
    double row_bytes = section->study->size_bytes / (double)section->study->profile.row_count;
    for (size_t index = 0; index < count; index++)
        sizes[index] = (uint64_t)ceil((double)rows[index] * row_bytes);
    return sizes;
}

static FALLIBLE chart_files_now(const Section *section, Error *err)
{
    FileSet files;
    TRY(table_files(section->study->target->table, NULL, &files, err));
    uint64_t *sizes = ARENA_ARRAY(section->arena, uint64_t, files.file_count);
    const char **names = ARENA_ARRAY(section->arena, const char *, files.file_count);
    for (size_t index = 0; index < files.file_count; index++) {
        sizes[index] = files.files[index].info.size_bytes;
        names[index] = path_name(files.files[index].info.path);
    }
    report_sizes(section->report,
                 &(SizeChart){"File sizes now", files.file_count == 1 ? "file" : "files", sizes,
                              names, files.file_count});
    return STATUS_OK;
}

static FALLIBLE chart_sizes(const Section *section, Error *err)
{
    const Forecast *forecast = &section->study->forecast;
    size_t directories = forecast->directories.count, buckets = section->choice->bucket_count;
    if (!directories && !buckets)
        return chart_files_now(section, err);
    report_sizes(section->report,
                 &(SizeChart){"Partition sizes", "directories",
                              sizes_of_rows(section, forecast->directory_rows.items, directories),
                              forecast->directories.items, directories, PARTITION_AIM_LOW_BYTES,
                              PARTITION_AIM_HIGH_BYTES});
    SizeChart chart = {directories ? "Bucket sizes, over all directories" : "Bucket sizes",
                       "buckets", sizes_of_rows(section, forecast->bucket_rows, buckets), NULL,
                       buckets};
    if (!directories) {
        chart.aim_low_bytes = BUCKET_AIM_LOW_BYTES;
        chart.aim_high_bytes = BUCKET_AIM_HIGH_BYTES;
    }
    report_sizes(section->report, &chart);
    return STATUS_OK;
}

static void report_premises(const Advisor *advisor, Report *report)
{
    workload_report(&advisor->stated, report);
    if (advisor->assumed && advisor->assumed[0]) {
        report_point(report, TONE_WARNING, "Assumed",
                     "without a workload, the advice rests on these queries, guessed from the "
                     "columns. Correct them, and pass them with --workload.");
        report_sql(report, advisor->assumed);
    } else if (advisor->assumed) {
        report_point(report, TONE_PLAIN, "Assumed",
                     "no workload was given, and no queries had to be guessed in its place.");
    }
    if (advisor->is_scaled)
        report_point(report, TONE_PLAIN, "Scale",
                     "the largest table is taken to be %s once it is laid out, and the others to "
                     "grow with it. Keys gain values; categories and the span of dates stay.",
                     SIZE_TEXT((uint64_t)advisor->by_size[0]->size_bytes));
}

/* The most that any join must fold one side's buckets to meet the other's. */
static uint32_t find_most_folding(const Advisor *advisor)
{
    uint32_t most = 1;
    for (size_t number = 0; number < advisor->workload.queries.count; number++) {
        const WorkloadQuery *query = &advisor->workload.queries.items[number];
        for (size_t index = 0; index < query->joins.count; index++) {
            const JoinUse *join = &query->joins.items[index];
            uint32_t a = planned_bucket_count(advisor, join->sides[0].scan);
            uint32_t b = planned_bucket_count(advisor, join->sides[1].scan);
            if (a && b && join_pairs_buckets(advisor, join))
                most = MAX(most, MAX(a, b) / MIN(a, b));
        }
    }
    return most;
}

static FALLIBLE report_queries(const Advisor *advisor, Report *report, Error *err)
{
    QueryShares shares = {0};
    TRY(forecast_shares(advisor, &shares, err));
    if (shares.count)
        report_heading(report, advisor->assumed ? "The assumed queries" : "The workload");
    report_shares(report, "Share of its tables' data that each query reads", &shares);
    uint32_t folding = find_most_folding(advisor);
    if (folding == 1)
        return STATUS_OK;
    report_point(report, TONE_PLAIN, "In Spark",
                 "joined tables have bucket counts that divide one another, which is all that pail "
                 "needs. Spark shuffles one side unless it has these settings:");
    report_sql(report,
               arena_printf(report->arena,
                            "SET spark.sql.bucketing.coalesceBucketsInJoin.enabled = true;\n"
                            "SET spark.sql.bucketing.coalesceBucketsInJoin.maxBucketRatio = %u;",
                            MAX(folding, SPARK_MAX_FOLDING)));
    return STATUS_OK;
}

Status report_advice(const Advisor *advisor, Report *report, Error *err)
{
    *report = (Report){advisor->arena, "Layout advice"};
    report_premises(advisor, report);
    for (size_t index = 0; index < advisor->study_count; index++) {
        const Study *study = &advisor->studies[index];
        Section section = {advisor, study, &study->choice, report, advisor->arena};
        report_heading(report, study->target->name);
        TRY(describe_table(&section, err));
        advise_layout(&section);
        show_sql(&section);
        TRY(show_columns(&section, err));
        TRY(chart_sizes(&section, err));
    }
    return report_queries(advisor, report, err);
}
