/*
 * statement.c
 *	  Refuses what a pooled, managed transaction cannot run.
 *
 * Outcomes are true only if the library alone ends transactions. The first words suffice
 * to see to that: the protocol takes one statement at a time, and a procedure cannot
 * commit inside a transaction block.
 */
#include <string.h>

#include "src/client/lib/statement.h"

#define MAX_PARAMS 65535

#define MANAGED "the library begins and ends transactions"
#define POOLED "its effect would stay with a pooled connection"

/* The first that matches counts. One without a reason is allowed. */
static const struct
{
	const char *words;
	const char *reason;
} rules[] = {
	{"ROLLBACK TO", NULL},
	{"ROLLBACK WORK TO", NULL},
	{"ROLLBACK TRANSACTION TO", NULL},
	{"SET LOCAL", NULL},
	{"SET TRANSACTION", NULL},
	{"SET CONSTRAINTS", NULL},
	{"ABORT", MANAGED},
	{"BEGIN", MANAGED},
	{"COMMIT", MANAGED},
	{"END", MANAGED},
	{"PREPARE TRANSACTION", MANAGED},
	{"ROLLBACK", MANAGED},
	{"START", MANAGED},
	{"LISTEN", POOLED},
	{"PREPARE", POOLED},
	{"SET", POOLED "; use SET LOCAL"},
	{"COPY", "the library does not stream data"},
};

/* Skips white space, comments, and the semicolons of empty statements. */
static const char *
skip_filler(const char *sql)
{
	int depth = 0;

	while (*sql != '\0')
	{
		if (strncmp(sql, "/*", 2) == 0 || (depth > 0 && strncmp(sql, "*/", 2) == 0))
		{
			depth += *sql == '/' ? 1 : -1;
			sql += 2;
		}
		else if (depth > 0 || strchr(" \t\n\r\f\v;", *sql) != NULL)
			sql++;
		else if (strncmp(sql, "--", 2) == 0)
			sql += strcspn(sql, "\n\r");
		else
			break;
	}
	return sql;
}

/* Not toupper, which follows the application's locale. */
static int
to_upper(char c)
{
	return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static bool
continues_word(char c)
{
	return (to_upper(c) >= 'A' && to_upper(c) <= 'Z') || (c >= '0' && c <= '9') ||
		   c == '_' || c == '$' || (c & 0x80) != 0;
}

static bool
starts_with(const char *sql, const char *words)
{
	for (; *words != '\0'; words++)
	{
		if (*words == ' ' && !continues_word(*sql))
			sql = skip_filler(sql);
		else if (to_upper(*sql++) != *words)
			return false;
	}
	return !continues_word(*sql);
}

bool
dyn_check_statement(const DynCommand *statement, DynReply *reply)
{
	const char *start = statement->sql != NULL ? skip_filler(statement->sql) : "";

	if (*start == '\0')
		return dyn_fail(reply, DYN_INVALID, "statement must not be null or empty");
	if (statement->nparams < 0 || statement->nparams > MAX_PARAMS)
		return dyn_fail(reply, DYN_INVALID, "number of parameters must be from 0 to %d",
						MAX_PARAMS);
	if (statement->nparams > 0 && statement->params == NULL)
		return dyn_fail(reply, DYN_INVALID, "array of parameters must not be null");

	for (size_t i = 0; i < sizeof(rules) / sizeof(rules[0]); i++)
	{
		if (starts_with(start, rules[i].words))
			return rules[i].reason == NULL ||
				   dyn_fail(reply, DYN_INVALID, "cannot run %s: %s", rules[i].words,
							rules[i].reason);
	}
	return true;
}
