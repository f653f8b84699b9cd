/*
 * expression.h
 *	  Small steps in recognizing an expression.
 */
#ifndef DYN_EXPRESSION_H
#define DYN_EXPRESSION_H

#include "nodes/primnodes.h"
#include "utils/lsyscache.h"

/* Takes off the casts between types with the same bytes. */
static inline const Expr *
DynWithoutRelabeling(const Expr *expr)
{
	while (IsA(expr, RelabelType))
		expr = ((const RelabelType *) expr)->arg;
	return expr;
}

/* Is it one of the extension's functions of this name? */
static inline bool
DynIsOwnFunction(Oid function, const char *name)
{
	const char *actual = get_func_name(function);

	return actual != NULL && strcmp(actual, name) == 0 &&
		   strcmp(get_namespace_name(get_func_namespace(function)), "dyntable") == 0;
}

#endif /* DYN_EXPRESSION_H */
