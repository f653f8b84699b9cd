/*
 * import_csv_layout.c
 *	  Finds the delimiter and the header of a CSV file.
 */
#include "postgres_fe.h"

#include "src/client/tool/import_csv_layout.h"

#define SAMPLE_RECORDS 50

static const char delimiters[] = ",;\t|";

CsvField
TrimCsvField(CsvField field)
{
	while (field.length > 0 && isspace((unsigned char) *field.data))
		field.data++, field.length--;
	while (field.length > 0 && isspace((unsigned char) field.data[field.length - 1]))
		field.length--;
	return field;
}

char *
CsvColumnName(CsvField field)
{
	field = TrimCsvField(field);
	return pnstrdup(field.data, field.length);
}

int
CountFilledFields(const CsvRecord *record)
{
	int count = 0;

	for (int i = 0; i < record->field_count; i++)
		count += TrimCsvField(record->fields[i]).length > 0;
	return count;
}

static const CsvRecord *
next_filled_record(CsvReader *reader)
{
	const CsvRecord *record;

	do
		record = ReadCsvRecord(reader);
	while (record && CountFilledFields(record) == 0);
	return record;
}

/* The header is the record that names the most columns. Returns their number. */
static int
find_header_by_names(CsvReader *reader, const ImportTable *table, int candidates,
					 int64 *line)
{
	const CsvRecord *record;
	int most = 0;

	while (candidates-- > 0 && (record = next_filled_record(reader)) != NULL)
	{
		int count = 0;

		for (int i = 0; i < record->field_count; i++)
		{
			char *name = CsvColumnName(record->fields[i]);

			count += FindTableColumn(table, name) != NULL;
			pg_free(name);
		}
		if (count > most)
		{
			most = count;
			*line = record->line;
		}
	}
	return most;
}

/*
 * A title fills one field, so the header is the first record that fills more. Returns
 * how many fields there are in the records that are as wide as it.
 */
static int
find_header_by_shape(CsvReader *reader, int candidates, int64 *line)
{
	const CsvRecord *record;
	int titles = 0, alike = 1, unlike = 0, width;

	while ((record = next_filled_record(reader)) != NULL &&
		   (record->problem || CountFilledFields(record) < 2))
	{
		if (++titles == candidates)
			return 0;
	}
	if (record == NULL)
		return 0;

	*line = record->line;
	width = record->field_count;
	while (alike + unlike < SAMPLE_RECORDS &&
		   (record = next_filled_record(reader)) != NULL)
	{
		if (record->field_count == width && record->problem == NULL)
			alike++;
		else
			unlike++;
	}

	/* Or else it may be one column, with a delimiter in some values. */
	return titles == 0 || alike > titles + unlike ? alike * width : 0;
}

static int
choose_layout(CsvReader *reader, const ImportOptions *options, const ImportTable *table,
			  CsvLayout *best)
{
	const char chosen[] = {options->delimiter, '\0'};
	int candidates = options->skip_lines < 0 ? SAMPLE_RECORDS : 1;
	int best_score = 0;

	for (const char *delimiter = *chosen ? chosen : delimiters; *delimiter; delimiter++)
	{
		int64 line = 0;
		int score;

		RestartCsvReader(reader, *delimiter, true);
		score = table ? find_header_by_names(reader, table, candidates, &line)
					  : find_header_by_shape(reader, candidates, &line);
		if (score > best_score)
		{
			best_score = score;
			*best = (CsvLayout){*delimiter, line};
		}
	}
	return best_score;
}

CsvLayout
DetectCsvLayout(CsvReader *reader, const ImportOptions *options, const ImportTable *table)
{
	CsvLayout layout = {options->delimiter ? options->delimiter : *delimiters, 0};

	if (table == NULL || choose_layout(reader, options, table, &layout) == 0)
		choose_layout(reader, options, NULL, &layout);
	return layout;
}
