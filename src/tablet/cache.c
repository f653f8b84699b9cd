/*
 * cache.c
 *	  The shared cache of decoded blocks.
 *
 * Each partition is a ring that new blocks overwrite in order, with a lossy
 * hash table of positions. Readers take no lock and hold no pin: they copy what
 * they want, then check that the ring's head has not come round to it. A writer
 * moves the head before it writes. A block that is read when it is about to be
 * overwritten is put in again, so blocks in use stay.
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/tablet/cache.h"

#define PARTITIONS 8
#define WAYS 8
#define BYTES_PER_SLOT 1024

/* A slot is the entry's position in units of MAXIMUM_ALIGNOF, above bits of its hash. */
#define TAG_BITS 8
#define TAG_MASK ((1 << TAG_BITS) - 1)

typedef struct Entry
{
	DynCacheKey key;
	uint64 size;
} Entry;

typedef struct Partition
{
	LWLock *lock;			/* for writers */
	pg_atomic_uint64 *head; /* the position of the next entry; only grows */
	pg_atomic_uint64 *slots;
	uint8 *ring;
} Partition;

/* Where the entries with one hash may be listed. */
typedef struct Bucket
{
	const Partition *partition;
	pg_atomic_uint64 *slots;
	uint64 tag;
} Bucket;

uint64 dyn_cache_salt;

static Partition partitions[PARTITIONS];
static pg_atomic_uint32 *has_residents;
static size_t ring_size;
static size_t nbuckets;

static Size
partition_size(void)
{
	ring_size = (size_t) dyn_cache_size_kb * 1024 / PARTITIONS;
	nbuckets = ring_size / BYTES_PER_SLOT / WAYS;
	return PG_CACHE_LINE_SIZE +
		   CACHELINEALIGN(nbuckets * WAYS * sizeof(pg_atomic_uint64)) + ring_size;
}

static Size
cache_size(void)
{
	return add_size(mul_size(PARTITIONS, partition_size()), sizeof(pg_atomic_uint32));
}

static void
cache_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	Size size = partition_size();

	has_residents = (pg_atomic_uint32 *) ((uint8 *) memory + PARTITIONS * size);
	if (is_new)
		pg_atomic_init_u32(has_residents, 0);
	for (int i = 0; i < PARTITIONS; i++)
	{
		Partition *partition = &partitions[i];
		uint8 *start = (uint8 *) memory + i * size;

		partition->lock = &locks[i].lock;
		partition->head = (pg_atomic_uint64 *) start;
		partition->slots = (pg_atomic_uint64 *) (start + PG_CACHE_LINE_SIZE);
		partition->ring = start + size - ring_size;
		if (!is_new)
			continue;

		/* Far enough for the empty slots' position 0 to count as overwritten. */
		pg_atomic_init_u64(partition->head, 2 * ring_size);
		for (size_t slot = 0; slot < nbuckets * WAYS; slot++)
			pg_atomic_init_u64(&partition->slots[slot], 0);
	}
}

void
DynCacheInit(void)
{
	static const DynShmemArea area = {"DyntableCache", cache_size, PARTITIONS,
									  cache_attach};

	DynRegisterShmem(&area);
}

/*
 * A block is renewed in the last quarter of its ring, and the rings fill unevenly. The
 * buckets fill more unevenly still, so a block counts for two slots.
 */
bool
DynCacheCanKeep(uint64 bytes, uint64 blocks)
{
	return Max(bytes, blocks * 2 * BYTES_PER_SLOT) <=
		   (uint64) ring_size * (PARTITIONS / 2) * 2 / 3;
}

static const Partition *
choose_partition(const DynCacheKey *key, uint64 hash)
{
	if ((key->offset & DYN_CACHE_RESIDENT) != 0)
		return &partitions[PARTITIONS / 2 + hash % (PARTITIONS / 2)];
	return &partitions[hash %
					   (pg_atomic_read_u32(has_residents) ? PARTITIONS / 2 : PARTITIONS)];
}

static Bucket
find_bucket(const DynCacheKey *key)
{
	uint64 hash = DynMixHash(DynMixHash(key->storage ^ key->chunk) + key->offset);
	const Partition *partition = choose_partition(key, hash >> TAG_BITS);

	return (Bucket){partition,
					partition->slots + (((hash >> 32) * nbuckets) >> 32) * WAYS,
					hash & TAG_MASK};
}

/* How many bytes have been written since, and with, the entry at a position. */
static uint64
age_of(const Partition *partition, uint64 position)
{
	pg_read_barrier();
	return pg_atomic_read_u64(partition->head) - position;
}

/* The entry's bytes, which are only good if age_of says so after they are read. */
static bool
find_entry(const Bucket *bucket, const DynCacheKey *key, uint64 *position,
		   DynSlice *bytes)
{
	for (int way = 0; way < WAYS; way++)
	{
		uint64 slot = pg_atomic_read_u64(&bucket->slots[way]);
		const uint8 *start;
		Entry entry;

		if ((slot & TAG_MASK) != bucket->tag)
			continue;
		*position = (slot >> TAG_BITS) * MAXIMUM_ALIGNOF;
		start = bucket->partition->ring + *position % ring_size;
		pg_read_barrier();
		memcpy(&entry, start, sizeof(Entry));
		if (memcmp(&entry.key, key, sizeof(*key)) == 0 &&
			age_of(bucket->partition, *position) <= ring_size)
		{
			*bytes = DynMakeSlice(start + sizeof(Entry), entry.size);
			return true;
		}
	}
	return false;
}

static bool
is_old(uint64 age)
{
	return age > ring_size - ring_size / 4;
}

bool
DynCacheGet(const DynCacheKey *key, DynBuffer *block)
{
	Bucket bucket = find_bucket(key);
	uint64 position;
	uint64 age;
	DynSlice bytes;

	if (!find_entry(&bucket, key, &position, &bytes))
		return false;
	DynBufferSet(block, bytes);
	age = age_of(bucket.partition, position);
	if (age > ring_size)
		return false;
	if (is_old(age))
		DynCachePut(key, DynBufferSlice(block));
	return true;
}

DynCachePlace
DynCacheLocate(const DynCacheKey *key, size_t size)
{
	Bucket bucket = find_bucket(key);
	uint64 position;
	DynSlice bytes;

	if (!find_entry(&bucket, key, &position, &bytes) || bytes.size != size)
		return DYN_NO_CACHE_PLACE;
	return position * PARTITIONS + (bucket.partition - partitions);
}

const uint8 *
DynCacheBytes(DynCachePlace place)
{
	return partitions[place % PARTITIONS].ring + place / PARTITIONS % ring_size +
		   sizeof(Entry);
}

bool
DynCacheIsFresh(DynCachePlace place)
{
	return !is_old(age_of(&partitions[place % PARTITIONS], place / PARTITIONS));
}

/* The slot to replace: that of the key's old entry, or else of the oldest. */
static pg_atomic_uint64 *
choose_slot(const Bucket *bucket, const DynCacheKey *key)
{
	pg_atomic_uint64 *oldest = bucket->slots;
	uint64 position;
	DynSlice bytes;
	bool is_listed = find_entry(bucket, key, &position, &bytes);

	for (int way = 0; way < WAYS; way++)
	{
		uint64 slot = pg_atomic_read_u64(&bucket->slots[way]);

		if (is_listed && (slot >> TAG_BITS) * MAXIMUM_ALIGNOF == position)
			return &bucket->slots[way];
		if (slot < pg_atomic_read_u64(oldest))
			oldest = &bucket->slots[way];
	}
	return oldest;
}

void
DynCachePut(const DynCacheKey *key, DynSlice block)
{
	Bucket bucket = find_bucket(key);
	const Partition *partition = bucket.partition;
	size_t size = MAXALIGN(sizeof(Entry) + block.size);
	Entry entry = {*key, block.size};
	pg_atomic_uint64 *slot;
	uint64 position;
	uint8 *start;

	if (size > ring_size / 8)
		return;
	if ((key->offset & DYN_CACHE_RESIDENT) != 0)
	{
		LWLockAcquire(partition->lock, LW_EXCLUSIVE);
		pg_atomic_write_u32(has_residents, 1);
	}
	else if (!LWLockConditionalAcquire(partition->lock, LW_EXCLUSIVE))
		return;

	slot = choose_slot(&bucket, key);
	position = pg_atomic_read_u64(partition->head);
	if (position % ring_size + size > ring_size)
		position += ring_size - position % ring_size;
	pg_atomic_write_u64(partition->head, position + size);
	pg_write_barrier();

	start = partition->ring + position % ring_size;
	memcpy(start, &entry, sizeof(Entry));
	memcpy(start + sizeof(Entry), block.data, block.size);
	pg_write_barrier();
	pg_atomic_write_u64(slot, (position / MAXIMUM_ALIGNOF) << TAG_BITS | bucket.tag);
	LWLockRelease(partition->lock);
}
