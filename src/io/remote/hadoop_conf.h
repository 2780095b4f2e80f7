/* Hadoop's settings, as Spark sees them: core-site.xml and hdfs-site.xml in $HADOOP_CONF_DIR, and
 * over those every spark.hadoop.KEY that was SET. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct HadoopConf {
    Arena *arena;
    Options values;
} HadoopConf;

FALLIBLE hadoop_conf_load(const Context *ctx, Arena *arena, HadoopConf *out, Error *err);
/* The value of the key that `format` spells, trimmed, with ${key} and ${env.NAME} filled in. NULL
 * if it is absent or empty. */
const char *hadoop_get(const HadoopConf *conf, const char *format, ...) PRINTF_LIKE(2, 3);
/* The items of "a, b". `text` may be NULL. */
NameList hadoop_split(Arena *arena, const char *text);

/* A copy with no blanks at either end. */
char *trim_blanks(Arena *arena, Str text);
/* NULL if it is unset or blank. */
const char *environment_get(Arena *arena, const char *name);
/* $HADOOP_USER_NAME, else the name of the process's user; NULL if it has none. */
const char *hadoop_user_name(Arena *arena);
/* Appends a file of settings, or nothing if there is none. */
FALLIBLE read_settings_file(const char *path, Buffer *out, Error *err);
