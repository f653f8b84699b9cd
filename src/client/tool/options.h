/*
 * options.h
 *	  What the subcommands' command lines have in common.
 */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "fe_utils/connect_utils.h"
#include "getopt_long.h"

typedef struct CommandLine
{
	const char *short_options;		   /* the subcommand's own, as for getopt */
	const struct option *long_options; /* likewise; ends with zeroes */
	const char *help;				   /* what precedes the common options in --help */
} CommandLine;

/*
 * Returns the subcommand's next option, as getopt_long does; -1 leaves the operands at
 * optind. Connection options go to "params", which starts zeroed. Exits on --help and
 * on a bad option. argv[0] is the subcommand's name.
 */
extern int NextOption(int argc, char **argv, const CommandLine *line, ConnParams *params);

/* Reports, points to the help of "subcommand" (which may be NULL), and exits. */
extern void UsageError(const char *subcommand, const char *format, ...)
	pg_attribute_printf(2, 3) __attribute__((noreturn));

#endif
