/* A statement as it was written. The kinds share one record; each uses the fields that its syntax
 * has, and the rest stay zero. */
#pragma once

#include "base/options.h"
#include "layout/layout.h"
#include "sql/ast.h"
#include "table/field_metadata.h"

typedef enum StatementKind {
    STATEMENT_QUERY,
    STATEMENT_CREATE_DATABASE,
    STATEMENT_DROP_DATABASE,
    STATEMENT_USE,
    STATEMENT_CREATE_TABLE,
    STATEMENT_ALTER_TABLE,
    STATEMENT_SET_PROPERTIES, /* ALTER TABLE ... SET or UNSET TBLPROPERTIES */
    STATEMENT_CONSTRAINT,     /* ALTER TABLE ... ADD CONSTRAINT, or DROP if it has no `condition` */
    STATEMENT_OPTIMIZE,
    STATEMENT_VACUUM,
    STATEMENT_CONVERT,
    STATEMENT_DROP_TABLE,
    STATEMENT_TRUNCATE,
    STATEMENT_REFRESH, /* also MSCK REPAIR TABLE */
    STATEMENT_INSERT,
    STATEMENT_INSERT_DIRECTORY,
    STATEMENT_CREATE_VIEW, /* of a query, or of files if it has a `provider` */
    STATEMENT_DROP_VIEW,
    STATEMENT_SHOW_DATABASES,
    STATEMENT_SHOW_TABLES,
    STATEMENT_SHOW_VIEWS,
    STATEMENT_SHOW_COLUMNS,
    STATEMENT_SHOW_CREATE,
    STATEMENT_SHOW_PARTITIONS,
    STATEMENT_SHOW_PROPERTIES,
    STATEMENT_SHOW_FUNCTIONS,
    STATEMENT_DESCRIBE_DATABASE,
    STATEMENT_DESCRIBE_FUNCTION,
    STATEMENT_DESCRIBE_TABLE,
    STATEMENT_DESCRIBE_QUERY,
    STATEMENT_DESCRIBE_DETAIL,
    STATEMENT_DESCRIBE_HISTORY,
    STATEMENT_SET, /* also SET TIME ZONE */
    STATEMENT_RESET,
} StatementKind;

typedef enum ExplainMode {
    EXPLAIN_NONE,
    EXPLAIN_PLAN,
    EXPLAIN_EXTENDED,
    EXPLAIN_ANALYZE
} ExplainMode;

typedef struct AstName {
    Position position;
    NameList parts;
} AstName;

/* One item of PARTITION (a = 1, b). */
typedef struct AstPartitionValue {
    Position position;
    const char *column;
    const AstExpr *value; /* NULL: taken from the rows */
} AstPartitionValue;

typedef LIST(AstPartitionValue) AstPartitionValueList;

typedef struct Statement {
    StatementKind kind;
    Position position;
    ExplainMode explain;
    AstName name; /* of what it is about */

    bool if_exists, if_not_exists, or_replace, temporary, external, cascade, extended;
    bool overwrite, by_name;

    const AstQuery *query;
    const char *query_text; /* after the AS of a view */
    /* A column has no type in the lists of INSERT and of a view. Those of PARTITIONED BY that have
     * types are here too. */
    FieldList columns;
    AstPartitionValueList partition;

    AstName like; /* CREATE TABLE ... LIKE */
    const char *provider, *location, *comment;
    Options options, properties;
    LayoutNames layout;
    bool repartitions; /* it has PARTITIONED BY, even with no columns, or NOT PARTITIONED */
    bool reclusters;   /* it has CLUSTER BY, even NONE */
    bool resorts;      /* it has SORTED BY or NOT SORTED */
    bool unbuckets;    /* NOT CLUSTERED */
    NameList unset_keys;
    bool adds_partitions, drops_partitions; /* MSCK REPAIR and RECOVER PARTITIONS */

    const AstExpr *condition; /* OPTIMIZE ... WHERE, and CHECK */
    const char *condition_text;
    NameList zorder_by;
    bool full, dry_run, no_statistics;
    const char *retain_hours; /* a number */
    int64_t limit;            /* DESCRIBE HISTORY; negative: none */

    const char *pattern;     /* SHOW ... LIKE */
    const char *key, *value; /* SET and RESET; `key` also names a column, function or constraint */
} Statement;
