/*
 * unit.c
 *	  The test runner.
 */
#include "postgres.h"

#include "test/unit/support/unit.h"

static int tests_run = 0;
static int tests_failed = 0;
static uint64 random_state;
static jmp_buf test_exit;
static jmp_buf *error_exit = NULL;

static uint64
seed(void)
{
	const char *text = getenv("UNIT_SEED");

	return text != NULL ? strtoull(text, NULL, 10) : 1;
}

void
UnitRun(const char *name, void (*test)(void))
{
	tests_run++;
	random_state = seed();
	CurrentMemoryContext = NULL;
	if (setjmp(test_exit) == 0)
	{
		test();
		printf("ok %d - %s\n", tests_run, name);
	}
	else
	{
		tests_failed++;
		printf("not ok %d - %s (UNIT_SEED=" UINT64_FORMAT ")\n", tests_run, name, seed());
	}
	fflush(stdout);
	error_exit = NULL;
	UnitFreeAll();
}

void
UnitFail(const char *what, const char *file, int line)
{
	printf("# %s:%d: %s\n", file, line, what);
	longjmp(test_exit, 1);
}

int
UnitFinish(void)
{
	printf("1..%d\n", tests_run);
	return tests_failed > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

bool
UnitRaises(void (*function)(void *), void *arg)
{
	static jmp_buf target;

	error_exit = &target;
	if (setjmp(target) != 0)
		return true;
	function(arg);
	error_exit = NULL;
	return false;
}

void
UnitRaise(const char *message, const char *file, int line)
{
	jmp_buf *target = error_exit;

	if (target == NULL)
		UnitFail(message, file, line);
	error_exit = NULL;
	longjmp(*target, 1);
}

/* SplitMix64. */
uint64
UnitRandom(void)
{
	uint64 value = random_state += UINT64CONST(0x9E3779B97F4A7C15);

	value = (value ^ (value >> 30)) * UINT64CONST(0xBF58476D1CE4E5B9);
	value = (value ^ (value >> 27)) * UINT64CONST(0x94D049BB133111EB);
	return value ^ (value >> 31);
}

uint64
UnitRandomBelow(uint64 limit)
{
	return UnitRandom() % limit;
}

uint64
UnitRandomMagnitude(void)
{
	uint64 shift = UnitRandomBelow(64);

	return UnitRandom() >> shift;
}

/* The bytes are from 0xFF, 0, 1 and so on: small alphabets hold both extremes. */
void
UnitRandomFill(uint8 *target, size_t size, int alphabet)
{
	for (size_t i = 0; i < size; i++)
		target[i] = (uint8) (UnitRandomBelow(alphabet) - 1);
}
