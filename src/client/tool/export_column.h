/*
 * export_column.h
 *	  Turns one column's values, in COPY's binary format, into Arrow arrays.
 */
#ifndef TOOL_EXPORT_COLUMN_H
#define TOOL_EXPORT_COLUMN_H

#include "src/client/tool/arrow_abi.h"
#include "src/client/tool/export_source.h"
#include "src/client/tool/file_format.h"

typedef struct ColumnBuilder ColumnBuilder;

/* Chooses the column's type in the file, and sets the cast that goes with it. */
extern ColumnBuilder *MakeColumnBuilder(SourceColumn *column, FileFormat format,
										bool as_text);

extern void DescribeColumn(const ColumnBuilder *builder, struct ArrowSchema *schema);

/*
 * Takes the length word and value at "*cursor", and moves past them. Returns NULL, or why
 * the file cannot hold the value.
 */
extern const char *AppendValue(ColumnBuilder *builder, const char **cursor);

/* Hands over the values so far. */
extern void TakeColumn(ColumnBuilder *builder, struct ArrowArray *array);

#endif
