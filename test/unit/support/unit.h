/*
 * unit.h
 *	  Runs test functions, prints TAP and supplies seeded random numbers.
 */
#ifndef UNIT_H
#define UNIT_H

/* Ends the running test as failed unless the condition holds. */
#define CHECK(condition)                                                                 \
	((condition) ? (void) 0 : UnitFail(#condition, __FILE__, __LINE__))

/* Each test starts from the same seed, and its memory is freed when it ends. */
#define RUN(test) UnitRun(#test, test)

/* A random element of an array. */
#define PICK(choices) ((choices)[UnitRandomBelow(lengthof(choices))])

/* To allocate in it fails the test. */
#define UNUSABLE_CONTEXT ((MemoryContext) &CurrentMemoryContext)

/* A string literal as a DynSlice. */
#define LITERAL(text) DynMakeSlice(text, sizeof(text) - 1)

extern void UnitRun(const char *name, void (*test)(void));
extern void UnitFail(const char *what, const char *file, int line)
	__attribute__((noreturn));

/* Prints the plan and returns the program's exit status. */
extern int UnitFinish(void);

/* Does the function raise an ERROR? */
extern bool UnitRaises(void (*function)(void *), void *arg);

extern uint64 UnitRandom(void);
extern uint64 UnitRandomBelow(uint64 limit);

/* A number whose count of significant bits is uniform. */
extern uint64 UnitRandomMagnitude(void);
extern void UnitRandomFill(uint8 *target, size_t size, int alphabet);

/* What stands in for palloc. A pointer is this far into its malloc. */
#define UNIT_ALLOCATION_HEADER (3 * sizeof(void *))

extern void *UnitAllocate(size_t size);
extern void *UnitReallocate(void *pointer, size_t size);
extern void UnitFree(void *pointer);
extern void UnitFreeAll(void);

/* The most bytes that were allocated at once since the last call. */
extern size_t UnitPeakMemory(void);

/* Called by the stand-in for ereport. */
extern void UnitRaise(const char *message, const char *file, int line)
	__attribute__((noreturn));

#endif /* UNIT_H */
