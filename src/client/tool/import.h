/*
 * import.h
 *	  The subcommand "import".
 */
#ifndef TOOL_IMPORT_H
#define TOOL_IMPORT_H

extern int ImportMain(int argc, char **argv);

#endif
