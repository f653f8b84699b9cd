/*
 * status.h
 *	  The subcommand "status".
 */
#ifndef TOOL_STATUS_H
#define TOOL_STATUS_H

extern int StatusMain(int argc, char **argv);

#endif
