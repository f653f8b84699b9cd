/*
 * csv_read.h
 *	  Splits a CSV file into records and fields.
 */
#ifndef TOOL_CSV_READ_H
#define TOOL_CSV_READ_H

typedef struct CsvField
{
	const char *data; /* without quotes, and not terminated */
	int length;
	bool is_quoted;
} CsvField;

typedef struct CsvRecord
{
	int64 line; /* where it starts */
	int field_count;
	CsvField *fields;
	const char *problem; /* with the last field, which ends the record early */
} CsvRecord;

typedef struct CsvReader CsvReader;

/* "-" is the standard input; "encoding" is iconv's name, or NULL for UTF-8. */
extern CsvReader *OpenCsvReader(const char *path, const char *encoding);
extern void CloseCsvReader(CsvReader *reader);

/* Drops lines, whatever they hold; a later restart comes back to the next one. */
extern void SkipCsvLines(CsvReader *reader, int count);

/*
 * Goes back to the start. A sample ends with what has been read so far, and so only
 * samples can be followed by another restart.
 */
extern void RestartCsvReader(CsvReader *reader, char delimiter, bool is_sample);

/* NULL at the end. Valid until the next call. */
extern CsvRecord *ReadCsvRecord(CsvReader *reader);

/* Of the file that has been read; negative if unknown. */
extern double CsvFraction(const CsvReader *reader);

#endif
