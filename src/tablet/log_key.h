/*
 * log_key.h
 *	  The key under which a row of a log is stored.
 *
 * Each write set, dynamic store and chunk counts its own rows and their weight. Where
 * they stand in the log is known only later, and is then added to these counts.
 */
#ifndef DYN_LOG_KEY_H
#define DYN_LOG_KEY_H

#include "port/pg_bswap.h"

#include "src/storage/manifest.h"

/* The log and the row, big-endian, give the order. Two varints follow. */
#define DYN_LOG_NUMBER_SIZE sizeof(uint32)
#define DYN_LOG_PREFIX_SIZE (DYN_LOG_NUMBER_SIZE + sizeof(uint64))
#define DYN_LOG_KEY_CAPACITY (DYN_LOG_PREFIX_SIZE + 20)

/* This transaction's rows have no index yet. They are numbered from here. */
#define DYN_FIRST_OWN_ROW ((uint64) 1 << 62)

typedef struct DynLogKey
{
	int log;
	DynLogPoint start;
	uint64 weight; /* of this row */
} DynLogKey;

typedef struct DynLogKeyBytes
{
	uint8 data[DYN_LOG_KEY_CAPACITY];
} DynLogKeyBytes;

/* Sorts just before the row's key. */
static inline DynSlice
DynLogPrefix(int log, uint64 row, DynLogKeyBytes *bytes)
{
	uint32 log_bytes = pg_hton32((uint32) log);
	uint64 row_bytes = pg_hton64(row);

	memcpy(bytes->data, &log_bytes, sizeof(log_bytes));
	memcpy(bytes->data + sizeof(log_bytes), &row_bytes, sizeof(row_bytes));
	return DynMakeSlice(bytes->data, DYN_LOG_PREFIX_SIZE);
}

static inline DynSlice
DynEncodeLogKey(DynLogKey key, DynLogKeyBytes *bytes)
{
	DynSlice slice = DynLogPrefix(key.log, key.start.row, bytes);
	uint8 *end = DynStoreVarint(bytes->data + slice.size, key.start.weight);

	slice.size = DynStoreVarint(end, key.weight) - bytes->data;
	return slice;
}

/* Bytes that are no such key give the log -1. */
static inline DynLogKey
DynDecodeLogKey(DynSlice bytes)
{
	DynByteReader reader = DynMakeByteReader(bytes);
	DynSlice prefix = DynGetBytes(&reader, DYN_LOG_PREFIX_SIZE);
	DynLogKey key = {.log = -1};
	uint32 log;

	key.start.weight = DynGetVarint(&reader);
	key.weight = DynGetVarint(&reader);
	if (likely(!reader.failed))
	{
		memcpy(&log, prefix.data, sizeof(log));
		memcpy(&key.start.row, prefix.data + sizeof(log), sizeof(uint64));
		key.log = (int) pg_ntoh32(log);
		key.start.row = pg_ntoh64(key.start.row);
	}
	return key;
}

static inline DynLogPoint
DynLogKeyEnd(DynLogKey key)
{
	return (DynLogPoint){key.start.row + 1, key.start.weight + key.weight};
}

/* Where "point" goes when "from" is moved to "to". */
static inline DynLogPoint
DynShiftPoint(DynLogPoint point, DynLogPoint from, DynLogPoint to)
{
	return (DynLogPoint){point.row - from.row + to.row,
						 point.weight - from.weight + to.weight};
}

/* Where a point among our own rows goes if they follow the committed rows' "end". */
static inline DynLogPoint
DynPlaceOwnPoint(DynLogPoint point, DynLogPoint end)
{
	return DynShiftPoint(point, (DynLogPoint){DYN_FIRST_OWN_ROW, 0}, end);
}

/* A chunk holds consecutive rows of one log. */
static inline DynLogKey
DynChunkFirstRow(const DynChunk *chunk)
{
	return DynDecodeLogKey(chunk->range.lower);
}

/* Where the chunk ends if it starts at "start". */
static inline DynLogPoint
DynChunkEndFrom(const DynChunk *chunk, DynLogPoint start)
{
	return DynShiftPoint(DynLogKeyEnd(DynDecodeLogKey(DynChunkMaxKey(chunk))),
						 DynChunkFirstRow(chunk).start, start);
}

#endif /* DYN_LOG_KEY_H */
