/*
 * fault.c
 *	  Points at which tests can make the engine fail, crash or pause.
 *
 * dyntable.fault_injection is POINT:ACTION[:SKIP], where SKIP is the number of
 * arrivals that each process lets pass first.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "utils/guc.h"

#include "src/runtime/fault.h"
#include "src/runtime/wait.h"

#define PAUSE_POLL_MS 10

typedef struct Fault
{
	char point[64];
	char action[8];
	long skip;
} Fault;

static char *fault_text;
static Fault armed;

static bool
parse_fault(const char *text, Fault *fault)
{
	int used = 0;
	char *end;

	memset(fault, 0, sizeof(*fault));
	if (*text == '\0')
		return true;
	if (sscanf(text, "%63[a-z_]:%7[a-z]%n", fault->point, fault->action, &used) != 2)
		return false;
	text += used;
	if (*text == ':')
	{
		fault->skip = strtol(text + 1, &end, 10);
		text = end;
	}
	return *text == '\0' &&
		   (strcmp(fault->action, "error") == 0 || strcmp(fault->action, "full") == 0 ||
			strcmp(fault->action, "crash") == 0 || strcmp(fault->action, "pause") == 0);
}

static bool
check_fault(char **value, void **extra, GucSource source)
{
	Fault fault;

	if (parse_fault(*value, &fault))
		return true;
	GUC_check_errhint(
		"Use POINT:ACTION[:SKIP], where ACTION is error, full, crash or pause.");
	return false;
}

static void
assign_fault(const char *value, void *extra)
{
	(void) parse_fault(value, &armed);
}

void
DynDefineFaultSetting(void)
{
	DefineCustomStringVariable(
		"dyntable.fault_injection", "Makes the engine fail at a named point, for tests.",
		NULL, &fault_text, "", PGC_SUSET, GUC_NOT_IN_SAMPLE | GUC_SUPERUSER_ONLY,
		check_fault, assign_fault, NULL);
}

bool
DynFaultIsDue(const char *point)
{
	return unlikely(armed.point[0] != '\0') && strcmp(armed.point, point) == 0 &&
		   armed.skip-- <= 0;
}

void
DynFaultPoint(const char *point)
{
	if (!DynFaultIsDue(point))
		return;

	if (strcmp(armed.action, "full") == 0)
		ereport(ERROR, (errcode(ERRCODE_DISK_FULL),
						errmsg("fault injected at \"%s\": the disk is full", point)));
	ereport(strcmp(armed.action, "error") == 0 ? ERROR : LOG,
			(errcode(ERRCODE_IO_ERROR), errmsg("fault injected at \"%s\"", point)));

	if (strcmp(armed.action, "crash") == 0)
	{
		/* Half-done work that reached the disk is the harder case for recovery. */
		if (XactLastRecEnd != InvalidXLogRecPtr)
			XLogFlush(XactLastRecEnd);
		kill(MyProcPid, SIGKILL);
	}

	while (strcmp(armed.point, point) == 0 && strcmp(armed.action, "pause") == 0)
	{
		DynSleep(PAUSE_POLL_MS, DYN_WAIT_FAULT);
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
