/* Every type, in and out. */
#include <stdio.h>
#include <string.h>

#include <dyntable_wasm.h>

DYN_FUNCTION(dyn_text, show_all, bool b, int16_t s, int32_t i, int64_t l, float f,
			 double d, dyn_text t, const dyn_bytea y)
{
	char *text = dyn_allocate(200 + t.size);

	return (dyn_text){text, sprintf(text, "%d %d %d %lld %g %g %s %u %u", b, s, i, l, f,
									d, t.data, t.size, y.size)};
}

DYN_FUNCTION(bool, negate, bool value)
{
	return !value;
}
DYN_FUNCTION(int16_t, same_int2, int16_t value)
{
	return value;
}
DYN_FUNCTION(int, same_int4, int value)
{
	return value;
}
DYN_FUNCTION(int64_t, same_int8, int64_t value)
{
	return value;
}
DYN_FUNCTION(float, same_float4, float value)
{
	return value;
}
DYN_FUNCTION(double, same_float8, double value)
{
	return value;
}
DYN_FUNCTION(dyn_text, same_text, dyn_text value)
{
	return value;
}
DYN_FUNCTION(dyn_bytea, same_bytea, dyn_bytea value)
{
	return value;
}
DYN_FUNCTION(dyn_text, as_text, dyn_bytea value)
{
	return (dyn_text){value.data, value.size};
}
DYN_FUNCTION(dyn_bytea, as_bytes, dyn_text value)
{
	return (dyn_bytea){value.data, value.size};
}
DYN_FUNCTION(int64_t, bucket, int64_t id)
{
	return id * 7 % 16;
}

DYN_NULLABLE_FUNCTION(int, first_of, int a, int b)
{
	if (dyn_is_null(0) && dyn_is_null(1))
		dyn_set_null();
	return dyn_is_null(0) ? b : a;
}

DYN_FUNCTION(int, scratch, int size)
{
	return *(char *) memset(dyn_allocate(size), 1, size);
}

/* Exported without the header's help. */
__attribute__((export_name("add"))) int
add(int a, int b)
{
	return a + b;
}
