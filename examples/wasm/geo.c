/*
 * A scalar function, and the parts of an aggregate.  After "dyntable-wasm geo.c":
 *
 *     SELECT distance(55.75, 37.62, 59.94, 30.31);
 *
 *     CREATE AGGREGATE geometric_mean(float8) (
 *         STYPE = bytea, INITCOND = '', SFUNC = log_sum_add, COMBINEFUNC = log_sum_merge,
 *         FINALFUNC = log_sum_mean, PARALLEL = SAFE);
 */
#include <math.h>

#include <dyntable_wasm.h>

#define EARTH_RADIUS_KM 6371.0
#define RADIANS(degrees) ((degrees) * (M_PI / 180))

/* The great-circle distance in kilometres. */
DYN_FUNCTION(double, distance, double lat1, double lon1, double lat2, double lon2)
{
	double north = sin(RADIANS(lat2 - lat1) / 2);
	double east = sin(RADIANS(lon2 - lon1) / 2);

	if (fabs(lat1) > 90 || fabs(lat2) > 90)
		dyn_error("latitude is out of range");
	return 2 * EARTH_RADIUS_KM *
		   asin(sqrt(north * north +
					 cos(RADIANS(lat1)) * cos(RADIANS(lat2)) * east * east));
}

/* An aggregate's state is a value like any other, so it can move between processes. */
typedef struct LogSum
{
	double sum;
	int64_t count;
} LogSum;

static LogSum
unpack(dyn_bytea state)
{
	return state.size == sizeof(LogSum) ? *(const LogSum *) state.data : (LogSum){0, 0};
}

static dyn_bytea
add_sums(LogSum a, LogSum b)
{
	LogSum *total = dyn_allocate(sizeof(LogSum));

	*total = (LogSum){a.sum + b.sum, a.count + b.count};
	return (dyn_bytea){total, sizeof(LogSum)};
}

DYN_FUNCTION(dyn_bytea, log_sum_add, dyn_bytea state, double value)
{
	return add_sums(unpack(state), (LogSum){log(value), 1});
}

DYN_FUNCTION(dyn_bytea, log_sum_merge, dyn_bytea a, dyn_bytea b)
{
	return add_sums(unpack(a), unpack(b));
}

DYN_FUNCTION(double, log_sum_mean, dyn_bytea state)
{
	LogSum total = unpack(state);

	if (total.count == 0)
		dyn_set_null();
	return exp(total.sum / total.count);
}
