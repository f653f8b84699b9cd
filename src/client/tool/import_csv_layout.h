/*
 * import_csv_layout.h
 *	  Finds the delimiter and the header of a CSV file.
 */
#ifndef TOOL_IMPORT_CSV_LAYOUT_H
#define TOOL_IMPORT_CSV_LAYOUT_H

#include "src/client/tool/csv_read.h"
#include "src/client/tool/import_options.h"
#include "src/client/tool/import_table.h"

typedef struct CsvLayout
{
	char delimiter;
	int64 header_line; /* 0: the first that is not empty */
} CsvLayout;

/* Reads samples only. "table" is NULL if it is yet to be made. */
extern CsvLayout DetectCsvLayout(CsvReader *reader, const ImportOptions *options,
								 const ImportTable *table);

extern CsvField TrimCsvField(CsvField field);

/* The field as a column's name, allocated. */
extern char *CsvColumnName(CsvField field);

/* The number of fields that hold more than spaces. */
extern int CountFilledFields(const CsvRecord *record);

#endif
