/*
 * statement.h
 *	  Refuses what a pooled, managed transaction cannot run.
 */
#ifndef DYN_CLIENT_STATEMENT_H
#define DYN_CLIENT_STATEMENT_H

#include "src/client/lib/wire.h"

extern bool dyn_check_statement(const DynCommand *statement, DynReply *reply);

#endif
