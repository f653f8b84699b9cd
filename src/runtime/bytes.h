/*
 * bytes.h
 *	  Byte strings, growing buffers and a bounds-checked reader.
 *
 * Fixed-width integers are little-endian; varints are unsigned LEB128.
 * Nothing here needs a server beyond palloc.
 */
#ifndef DYN_BYTES_H
#define DYN_BYTES_H

#include "port/pg_bswap.h"
#include "utils/memutils.h"

#define DYN_MAX_VARINT_SIZE 10

/* Bytes that belong to someone else. */
typedef struct DynSlice
{
	const uint8 *data;
	size_t size;
} DynSlice;

/* Bytes that grow in the memory context that was current at DynBufferInit. */
typedef struct DynBuffer
{
	uint8 *data;
	size_t size;
	size_t capacity;
	MemoryContext context;
} DynBuffer;

/* Reading past the end yields zeroes and sets "failed": check it once, at the end. */
typedef struct DynByteReader
{
	const uint8 *next;
	const uint8 *end;
	bool failed;
} DynByteReader;

extern void DynBufferGrow(DynBuffer *buffer, size_t extra);
extern void DynBufferFree(DynBuffer *buffer);

static inline DynSlice
DynMakeSlice(const void *data, size_t size)
{
	DynSlice slice = {(const uint8 *) data, size};

	return slice;
}

/* Eight bytes as a number that sorts as they do. */
static inline uint64
DynLoadPrefix(const uint8 *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return pg_ntoh64(word);
}

/* memcmp order; a proper prefix sorts first. Most keys differ in their first word. */
static inline int
DynSliceCompare(DynSlice a, DynSlice b)
{
	size_t common = Min(a.size, b.size);
	int order = 0;

	if (common >= sizeof(uint64))
	{
		uint64 left = DynLoadPrefix(a.data);
		uint64 right = DynLoadPrefix(b.data);

		if (left != right)
			return left < right ? -1 : 1;
		if (common > sizeof(uint64))
			order = memcmp(a.data, b.data, common);
	}
	else
	{
		for (size_t i = 0; i < common && order == 0; i++)
			order = a.data[i] - b.data[i];
	}
	return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool
DynSliceEqual(DynSlice a, DynSlice b)
{
	return a.size == b.size && DynSliceCompare(a, b) == 0;
}

/* A copy in the current memory context. */
static inline DynSlice
DynCopySlice(DynSlice slice)
{
	uint8 *copy = palloc(slice.size);

	if (slice.size > 0)
		memcpy(copy, slice.data, slice.size);
	return DynMakeSlice(copy, slice.size);
}

static inline void
DynBufferInit(DynBuffer *buffer)
{
	buffer->data = NULL;
	buffer->size = 0;
	buffer->capacity = 0;
	buffer->context = CurrentMemoryContext;
}

static inline DynSlice
DynBufferSlice(const DynBuffer *buffer)
{
	return DynMakeSlice(buffer->data, buffer->size);
}

/* Makes room for "extra" more bytes and returns where they go; the size stays. */
static inline uint8 *
DynBufferReserve(DynBuffer *buffer, size_t extra)
{
	if (unlikely(buffer->data == NULL || buffer->capacity - buffer->size < extra))
		DynBufferGrow(buffer, extra);
	return buffer->data + buffer->size;
}

static inline void
DynPutBytes(DynBuffer *buffer, const void *data, size_t size)
{
	uint8 *target = DynBufferReserve(buffer, size);

	/* Two words that may overlap cover most keys, without a call. */
	if (size >= sizeof(uint64) && size <= 2 * sizeof(uint64))
	{
		size_t last = size - sizeof(uint64);

		memcpy(target, data, sizeof(uint64));
		memcpy(target + last, (const uint8 *) data + last, sizeof(uint64));
	}
	else if (size > 0)
		memcpy(target, data, size);
	buffer->size += size;
}

/* Makes it at least this long. */
static inline void
DynExtendWithZeroes(DynBuffer *buffer, size_t size)
{
	if (buffer->size >= size)
		return;
	memset(DynBufferReserve(buffer, size - buffer->size), 0, size - buffer->size);
	buffer->size = size;
}

/* Replaces the contents. The slice must not point into the buffer. */
static inline void
DynBufferSet(DynBuffer *buffer, DynSlice slice)
{
	buffer->size = 0;
	DynPutBytes(buffer, slice.data, slice.size);
}

static inline void
DynSwapBuffers(DynBuffer *a, DynBuffer *b)
{
	DynBuffer first = *a;

	*a = *b;
	*b = first;
}

static inline void
DynPutByte(DynBuffer *buffer, uint8 value)
{
	*DynBufferReserve(buffer, 1) = value;
	buffer->size++;
}

static inline void
DynStoreFixed(uint8 *target, uint64 value, int width)
{
	for (int i = 0; i < width; i++)
		target[i] = (uint8) (value >> (8 * i));
}

static inline uint64
DynLoadFixed(const uint8 *source, int width)
{
	uint64 value = 0;

#ifdef WORDS_BIGENDIAN
	for (int i = 0; i < width; i++)
		value |= (uint64) source[i] << (8 * i);
#else
	memcpy(&value, source, width);
#endif
	return value;
}

static inline void
DynPutFixed(DynBuffer *buffer, uint64 value, int width)
{
	DynStoreFixed(DynBufferReserve(buffer, width), value, width);
	buffer->size += width;
}

/* Returns where the varint ends. */
static inline uint8 *
DynStoreVarint(uint8 *target, uint64 value)
{
	for (; value >= 0x80; value >>= 7)
		*target++ = (uint8) (value | 0x80);
	*target++ = (uint8) value;
	return target;
}

static inline void
DynPutVarint(DynBuffer *buffer, uint64 value)
{
	uint8 *end = DynStoreVarint(DynBufferReserve(buffer, DYN_MAX_VARINT_SIZE), value);

	buffer->size = end - buffer->data;
}

/* A varint length, then the bytes. */
static inline void
DynPutSlice(DynBuffer *buffer, DynSlice slice)
{
	DynPutVarint(buffer, slice.size);
	DynPutBytes(buffer, slice.data, slice.size);
}

/*
 * Spreads the bits of a number. Two fingerprints of options are stored: changing this
 * would have chunks rewritten for new digests, and old patches lock whole rows.
 */
static inline uint64
DynMixHash(uint64 value)
{
	value = (value ^ (value >> 32)) * UINT64CONST(0x9E3779B97F4A7C15);
	value = (value ^ (value >> 29)) * UINT64CONST(0xBF58476D1CE4E5B9);
	return value ^ (value >> 32);
}

/* Starts loading memory that is about to be read. The address need not be valid. */
static inline void
DynPrefetch(const void *start, size_t size)
{
#ifdef __GNUC__
	for (size_t offset = 0; offset < size; offset += 64)
		__builtin_prefetch((const char *) start + offset);
#endif
}

/* Maps small negative numbers to small varints. */
static inline uint64
DynZigzag(int64 value)
{
	return ((uint64) value << 1) ^ (value < 0 ? PG_UINT64_MAX : 0);
}

static inline int64
DynUnzigzag(uint64 value)
{
	return (int64) ((value >> 1) ^ (0 - (value & 1)));
}

static inline DynByteReader
DynMakeByteReader(DynSlice slice)
{
	DynByteReader reader = {slice.data, slice.data, false};

	if (slice.size > 0)
		reader.end += slice.size;
	return reader;
}

static inline size_t
DynBytesLeft(const DynByteReader *reader)
{
	return reader->end - reader->next;
}

static inline DynSlice
DynGetBytes(DynByteReader *reader, uint64 size)
{
	DynSlice slice = {reader->next, 0};

	if (unlikely(size > DynBytesLeft(reader)))
		reader->failed = true;
	else if (size > 0)
	{
		slice.size = size;
		reader->next += size;
	}
	return slice;
}

static inline uint64
DynGetFixed(DynByteReader *reader, int width)
{
	DynSlice slice = DynGetBytes(reader, width);

	return slice.size > 0 ? DynLoadFixed(slice.data, width) : 0;
}

static inline uint8
DynGetByte(DynByteReader *reader)
{
	return (uint8) DynGetFixed(reader, 1);
}

static inline uint64
DynGetVarint(DynByteReader *reader)
{
	uint64 value = 0;

	for (int shift = 0; shift < 64 && reader->next != reader->end; shift += 7)
	{
		uint8 byte = *reader->next++;

		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
	}
	reader->failed = true;
	return 0;
}

static inline int
DynGetBelow(DynByteReader *reader, uint64 limit)
{
	uint64 value = DynGetVarint(reader);

	if (value < limit)
		return (int) value;
	reader->failed = true;
	return 0;
}

/* A count of things that each take at least a byte, so that it is safe to allocate. */
static inline int
DynGetCount(DynByteReader *reader)
{
	return DynGetBelow(reader, DynBytesLeft(reader));
}

static inline DynSlice
DynGetSlice(DynByteReader *reader)
{
	return DynGetBytes(reader, DynGetVarint(reader));
}

#endif /* DYN_BYTES_H */
