/* Tables and views as SQL that makes them again, here or in Spark. */
#pragma once

#include "catalog/catalog.h"

/* "a, `b c`" and "db.`table`" */
void print_names(Buffer *out, NameList names);
void print_table_name(Buffer *out, TableName name);

/* CREATE TABLE or CREATE VIEW. */
void print_definition(Buffer *out, const CatalogEntry *entry, const TableDescription *description);
