/*
 * export.h
 *	  The subcommand "export".
 */
#ifndef TOOL_EXPORT_H
#define TOOL_EXPORT_H

extern int ExportMain(int argc, char **argv);

#endif
