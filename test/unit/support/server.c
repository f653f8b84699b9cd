/*
 * server.c
 *	  Stand-ins for the server's memory and error functions.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "test/unit/support/unit.h"

MemoryContext CurrentMemoryContext = NULL;

static const char *error_message = NULL;

void *
MemoryContextAllocHuge(MemoryContext context, Size size)
{
	CHECK(context != UNUSABLE_CONTEXT);
	return UnitAllocate(size);
}

void *
MemoryContextAlloc(MemoryContext context, Size size)
{
	CHECK(AllocSizeIsValid(size));
	return MemoryContextAllocHuge(context, size);
}

void *
palloc(Size size)
{
	return MemoryContextAlloc(CurrentMemoryContext, size);
}

void *
palloc0(Size size)
{
	return memset(palloc(size), 0, size);
}

void
pfree(void *pointer)
{
	UnitFree(pointer);
}

void *
repalloc_huge(void *pointer, Size size)
{
	return UnitReallocate(pointer, size);
}

void *
repalloc(void *pointer, Size size)
{
	CHECK(AllocSizeIsValid(size));
	return repalloc_huge(pointer, size);
}

bool
errstart(int elevel, const char *domain)
{
	return elevel >= ERROR;
}

bool
errstart_cold(int elevel, const char *domain)
{
	return errstart(elevel, domain);
}

void
errfinish(const char *filename, int lineno, const char *funcname)
{
	UnitRaise(error_message, filename, lineno);
}

int
errcode(int sqlerrcode)
{
	return 0;
}

int
errmsg(const char *fmt, ...)
{
	error_message = fmt;
	return 0;
}

int
errmsg_internal(const char *fmt, ...)
{
	error_message = fmt;
	return 0;
}

int
errdetail(const char *fmt, ...)
{
	return 0;
}

void
ExceptionalCondition(const char *conditionName,
#if PG_VERSION_NUM < 160000
					 const char *errorType,
#endif
					 const char *fileName, int lineNumber)
{
	UnitFail(conditionName, fileName, lineNumber);
}
