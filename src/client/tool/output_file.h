/*
 * output_file.h
 *	  A file that appears whole or not at all. There is one at a time.
 */
#ifndef TOOL_OUTPUT_FILE_H
#define TOOL_OUTPUT_FILE_H

/* Returns a descriptor to write to. If the program ends first, "path" is left as it was.
 */
extern int BeginOutputFile(const char *path);

/* Makes what was written durable, and puts it in place. */
extern void CommitOutputFile(void);

#endif
