/* One run of a plan. Exchanges cut the plan into stages. Preparing a node runs the stages below it,
 * build sides first; its own tasks are then independent streams, each pulled by one thread. */
#pragma once

#include <pthread.h>

#include "io/local_file.h"
#include "plan/explain.h"

#define MAX_SPILL_FILES 8

typedef struct KeyFilter KeyFilter;

/* Asks tasks to end early because nobody wants their rows. */
typedef struct Stop {
    atomic_bool requested;
    const struct Stop *outer;
} Stop;

typedef struct Task {
    size_t index;            /* below the node's task_count */
    size_t part, part_count; /* a heavy task is cut into parts where no operator needs it whole */
    size_t number;           /* its place among the tasks and parts of its stage */
    size_t worker;
    const Stop *stop;
} Task;

typedef LIST(Task) TaskList;

typedef struct Execution {
    Context ctx; /* the statement's, with no more threads than its memory can feed */
    Arena arena; /* only for the thread that prepares */
    PhysicalPlan plan;
    struct Node *root;
    PlanFigures *figures;
    bool timed;
    KeyFilter **key_filters; /* NULL until made, and where none proved worth making */

    struct Exchange **reused; /* by the original's id, once filled */

    size_t hungry_count;      /* the most operators of one task that hold rows */
    atomic_size_t held_bytes; /* by exchanges and broadcast tables, which outlast tasks */
    _Atomic uint64_t spilled_bytes;
    pthread_mutex_t spill_lock;
    TempFile *spill_files[MAX_SPILL_FILES];
    const struct WriteTerms *terms; /* of a write on a cluster */
    const struct Scratch *scratch;  /* once a cluster has a part in it */

    uint64_t input_bytes; /* of the scans prepared so far; with the next two, for progress */
    _Atomic uint64_t read_bytes, read_rows;
} Execution;

typedef struct Node {
    const Plan *plan;
    Execution *execution;
    struct Node *parent, **inputs;
    PlanFigures *figures;
    size_t task_count;      /* once prepared */
    size_t first_task;      /* how many tasks the earlier inputs of its parent have */
    struct TopBound *bound; /* a top-N, or min and max, share one with the scan below */
    TaskList assigned;      /* on an executor, the share of the stage that ends here */
    union {
        struct ScanTasks *scan;
        struct Exchange *exchange;
        struct JoinTable *broadcast; /* NULL if it is too large to share */
        struct {
            atomic_bool barely_fold;  /* a partial aggregate found that it saves little */
            atomic_size_t last_count; /* the next table is likely to need as many */
        } groups;
    };
} Node;

/* Optimizes and plans the query. `layout` is that of the table that it feeds, or NULL. */
FALLIBLE execution_open(Query *query, const Layout *layout, Execution **out, Error *err);
/* The same for a finished plan. */
FALLIBLE execution_start(const Context *ctx, const PhysicalPlan *plan, bool feeds_table,
                         Execution **out, Error *err);
void execution_close(Execution *execution);
DEFINE_OWNED(Execution, execution_close)

/* Bytes that one operator of one task may use, its passing needs included. */
size_t execution_task_budget(const Execution *execution);
/* Bytes that `held_bytes` may reach before exchanges spill. */
size_t execution_held_limit(const Execution *execution);
FALLIBLE execution_spill_file(Execution *execution, size_t worker, TempFile **out, Error *err);

FALLIBLE node_prepare(Node *node, Error *err);
/* Frees what the stage ending at `node` was reading from. */
void node_release(Node *node);
FALLIBLE node_open(Node *node, const Task *task, Stream **out, Error *err);
/* Roughly the bytes behind a task; 0 only if it surely has no rows. */
uint64_t node_weight(const Node *node, size_t index);

/* The tasks of the stage that ends at `node`, in the order to run them. */
TaskList stage_tasks(Arena *arena, const Node *node);
/* The same for some other number of threads than the execution has. */
TaskList stage_tasks_for(Arena *arena, const Node *node, size_t thread_count);

/* Reads a task's stream to its end. */
typedef Status (*TaskSink)(void *state, const Task *task, Stream *rows, Error *err);
/* Runs all tasks of a prepared stage on the threads, then releases it. */
FALLIBLE stage_run(Node *node, TaskSink sink, void *state, Error *err);

static inline FALLIBLE task_check(const Context *ctx, const Task *task, Error *err)
{
    for (const Stop *stop = task->stop; stop; stop = stop->outer)
        if (atomic_load_explicit(&stop->requested, memory_order_relaxed))
            return error_set(err, STATUS_CANCELLED, "cancelled");
    return context_check(ctx, err);
}
