/*
 * test_digest.c
 *	  A digest is small, and counts about as the timestamps themselves would.
 */
#include "postgres.h"

#include "src/chunk/digest.h"
#include "test/unit/support/unit.h"

#define SECOND ((DynTimestamp) 1000000 << DYN_TIMESTAMP_COUNTER_BITS)
#define MILLISECOND (SECOND / 976)
#define YEAR (365 * 86400 * SECOND)
#define START (56 * YEAR)

static DynSlice
digest_of(const DynTimestamp *times, int count)
{
	DynDigestBuilder builder;

	DynDigestInit(&builder);
	for (int i = 0; i < count; i++)
		DynDigestAdd(&builder, times[i]);
	return DynDigestFinish(&builder);
}

static void
any_distribution_is_counted_roughly_and_bounded_exactly(void)
{
	for (int round = 0; round < 150; round++)
	{
		int count = 1 + (int) UnitRandomBelow(round % 10 == 0 ? 30000 : 300);
		DynTimestamp *times = palloc(count * sizeof(DynTimestamp));
		DynTimestamp least = DYN_MAX_TIMESTAMP;
		DynTimestamp greatest = 0;
		DynSlice digest;

		for (int i = 0; i < count; i++)
		{
			times[i] = START +
					   (round % 2 ? UnitRandomMagnitude() % YEAR : UnitRandomBelow(YEAR));
			least = Min(least, times[i]);
			greatest = Max(greatest, times[i]);
		}
		digest = digest_of(times, count);

		CHECK(digest.size <= 4 + 12 * DYN_MAX_DIGEST_CENTROIDS);
		CHECK(DynDigestCount(digest, least - 1) == 0);
		CHECK(DynDigestEnd(digest) >= greatest &&
			  DynDigestEnd(digest) <= greatest + 2 * MILLISECOND);
		CHECK(DynDigestCount(digest, DynDigestEnd(digest)) == (uint64) count);
		for (int probe = 0; probe < 10; probe++)
		{
			DynTimestamp limit =
				(times[UnitRandomBelow(count)] + MILLISECOND) >> 20 << 20;
			int64 error = (int64) DynDigestCount(digest, limit);

			for (int i = 0; i < count; i++)
				error -= times[i] <= limit;
			CHECK(llabs(error) <= count / 5 + 1);
		}
	}
}

/* Its keys have a period, which a sample of every 16th would miss. */
static void
a_burst_is_not_smeared_until_the_next(void)
{
	const int count = 100000;
	DynTimestamp *times = palloc(count * sizeof(DynTimestamp));
	DynSlice digest;

	for (int i = 0; i < count; i++)
		times[i] = START + UnitRandomBelow(SECOND) + (i % 16 < 9 ? 0 : YEAR);
	digest = digest_of(times, count);

	CHECK(llabs((int64) DynDigestCount(digest, START + 2 * SECOND) - count * 9 / 16) <
		  count / 30);
	CHECK(DynDigestCount(digest, START + 2 * SECOND) ==
		  DynDigestCount(digest, START + YEAR - SECOND));
}

static void
one_time_takes_a_dozen_bytes_and_none_take_none(void)
{
	DynDigestBuilder builder;

	DynDigestInit(&builder);
	for (int i = 0; i < 50000; i++)
		DynDigestAdd(&builder, START);
	CHECK(DynDigestFinish(&builder).size <= 12);
	CHECK(DynDigestFinish(&builder).size == 0);
	CHECK(DynDigestCount(DynMakeSlice(NULL, 0), DYN_MAX_TIMESTAMP) == 0);
}

static void
damaged_bytes_stay_in_bounds(void)
{
	for (int round = 0; round < 20000; round++)
	{
		size_t size = UnitRandomBelow(40);
		uint8 *bytes = palloc(size);

		UnitRandomFill(bytes, size, 256);
		(void) DynDigestCount(DynMakeSlice(bytes, size), UnitRandomMagnitude());
		CHECK(DynDigestEnd(DynMakeSlice(bytes, size)) <= DYN_MAX_TIMESTAMP);
	}
}

int
main(void)
{
	RUN(any_distribution_is_counted_roughly_and_bounded_exactly);
	RUN(a_burst_is_not_smeared_until_the_next);
	RUN(one_time_takes_a_dozen_bytes_and_none_take_none);
	RUN(damaged_bytes_stay_in_bounds);
	return UnitFinish();
}
