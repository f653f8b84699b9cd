/*
 * file_format.c
 *	  The formats of files, and which one a file's name implies.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/file_format.h"

static const char *const names[] = {
	[FORMAT_CSV] = "CSV",
	[FORMAT_PARQUET] = "Parquet",
	[FORMAT_ORC] = "ORC",
};

FileFormat
ChooseFileFormat(const char *path, const char *chosen)
{
	const char *dot = strrchr(path, '.');
	const char *word = chosen ? chosen : dot ? dot + 1 : "";

	for (size_t format = 0; format < lengthof(names); format++)
	{
		if (pg_strcasecmp(word, names[format]) == 0)
			return (FileFormat) format;
	}

	if (chosen)
		pg_log_error("unrecognized format \"%s\"", chosen);
	else
		pg_log_error("cannot tell the format of \"%s\" from its name", path);
	pg_log_error_hint("Use the extension .csv, .parquet or .orc, or --format with "
					  "csv, parquet or orc.");
	exit(1);
}

const char *
FileFormatName(FileFormat format)
{
	return names[format];
}
