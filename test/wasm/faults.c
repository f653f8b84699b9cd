/* Functions that go wrong, and one that shows the instance's state. */
#include <assert.h>
#include <string.h>

#include <dyntable_wasm.h>

static int calls;
static void *volatile sink;

DYN_FUNCTION(int, count_calls, void)
{
	return ++calls;
}
DYN_FUNCTION(int, peek, int address)
{
	return *(volatile int *) address;
}
DYN_FUNCTION(int, poke, int address)
{
	return *(volatile int *) address = 1;
}
DYN_FUNCTION(int, fill, int size)
{
	return memset((void *) 8, 0, size) != NULL;
}
DYN_FUNCTION(int, memory_size, void)
{
	return __builtin_wasm_memory_size(0) * 65536;
}
DYN_FUNCTION(int, divide, int a, int b)
{
	return a / b;
}
DYN_FUNCTION(int, call_pointer, int pointer)
{
	return ((int (*)(double)) pointer)(1);
}
DYN_FUNCTION(int, complain, dyn_text message)
{
	dyn_error(message.data);
}
DYN_FUNCTION(int, complain_at, int address)
{
	dyn_error((const char *) address);
}
DYN_FUNCTION(int, leave, int status)
{
	_Exit(status);
}
DYN_FUNCTION(dyn_text, text_at, int data, int size)
{
	return (dyn_text){(char *) data, size};
}

DYN_FUNCTION(int, insist, int value)
{
	assert(value > 0);
	return value;
}

static __attribute__((noinline)) int
descend(int depth)
{
	static volatile int last;

	if (depth > 0)
		last = descend(depth - 1);
	return last + 1;
}

DYN_FUNCTION(int, recurse, int depth)
{
	return descend(depth);
}

static __attribute__((noinline)) int
descend_with_array(int depth)
{
	volatile char array[1000] = {1};

	if (depth > 0)
		array[1] = descend_with_array(depth - 1);
	return array[depth % 1000];
}

DYN_FUNCTION(int, recurse_with_array, int depth)
{
	return descend_with_array(depth);
}

/* Takes forever with no loop, and little stack. */
static __attribute__((noinline)) int
branch(int depth)
{
	static volatile int last;

	if (depth > 0)
	{
		last = branch(depth - 1);
		last = branch(depth - 1);
	}
	return last;
}

DYN_FUNCTION(int, branch_out, int depth)
{
	return branch(depth);
}

DYN_FUNCTION(int, spin, void)
{
	for (;;)
		;
}

DYN_FUNCTION(int, leak, int megabytes)
{
	for (int i = 0; i < megabytes; i++)
		sink = malloc(1 << 20);
	return megabytes;
}
