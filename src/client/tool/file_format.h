/*
 * file_format.h
 *	  The formats of files, and which one a file's name implies.
 */
#ifndef TOOL_FILE_FORMAT_H
#define TOOL_FILE_FORMAT_H

typedef enum FileFormat
{
	FORMAT_CSV,
	FORMAT_PARQUET,
	FORMAT_ORC
} FileFormat;

/* "chosen" is the value of --format; if NULL, the extension decides. Exits if neither. */
extern FileFormat ChooseFileFormat(const char *path, const char *chosen);

/* For messages. */
extern const char *FileFormatName(FileFormat format);

#endif
