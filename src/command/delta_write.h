/* What a write adds when its table is a Delta table. */
#pragma once

#include "command/write.h"

/* Buckets are for directory tables, and CLUSTER BY is for Delta tables. */
FALLIBLE check_layout_suits_format(const LayoutNames *layout, const FileFormat *format, Error *err);
/* Whether the option is about one write, and so is not kept with the table. */
bool is_option_of_delta_write(const char *key);
/* Completes what describe_new_table has made of `columns`. */
FALLIBLE describe_new_delta(Command *command, const Save *save, const Type *columns,
                            TableDescription *out, Error *err);
/* Adds the table's constraints and invariants, and the condition of replaceWhere. */
void add_delta_rules(Arena *arena, const Write *write, InsertTarget *target);
/* How messages name a constraint. */
RowCheck constraint_check(Arena *arena, const char *name, const char *condition);

/* As write_by_name, obeying Delta's options. `table` is NULL if the write defines it. */
FALLIBLE save_delta(Command *command, Query *query, Table *table, Write *write, Error *err);
/* CREATE TABLE with no query. `columns` may be NULL. */
FALLIBLE create_delta_table(Command *command, const Save *save, const Type *columns, Error *err);
