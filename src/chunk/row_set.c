/*
 * row_set.c
 *	  Some of the positions of a vector, as a bitmap or as a list.
 *
 * A set is a varint of its number of members and its form, and then what the form says.
 */
#include "postgres.h"

#include "src/chunk/packed.h"
#include "src/chunk/row_set.h"
#include "src/chunk/vector.h"
#include "src/runtime/simd.h"

typedef enum Form
{
	FORM_ALL = 0,
	FORM_BITMAP = 1,
	FORM_GAPS = 2, /* for each member, the number of others since the last */
	FORM_SPANS = 3 /* the same for each span of members, and then its length */
} Form;

#define FORM_BITS 2
#define FORM_MASK ((1 << FORM_BITS) - 1)

/* Every read goes through a list from its start. */
#define MAX_LIST_LENGTH 1024

#define COUNTED_PIECE 128
#define WORD_BITS 64

static void
put_form(DynEncoder *encoder, Form form, uint32 members)
{
	DynPutVarint(&encoder->bytes, (uint64) members << FORM_BITS | form);
}

static void
put_bitmap(DynEncoder *encoder, const uint8 *flags, uint32 total)
{
	size_t start = encoder->bytes.size;
	uint8 *bitmap = DynBufferReserve(&encoder->bytes, DynBitmapSize(total));

	for (uint32 i = 0; i < total; i += BITS_PER_BYTE)
	{
		uint64 eight = total - i >= BITS_PER_BYTE ? DynLoadFixed(flags + i, BITS_PER_BYTE)
												  : DynLoadFixed(flags + i, total - i);

		/* The product has the low bit of each byte in its top byte. */
		*bitmap++ = (uint8) ((eight * UINT64CONST(0x0102040810204080)) >> 56);
	}
	encoder->bytes.size += DynBitmapSize(total);
	DynCompressIfSkewed(encoder, start);
}

static void
put_list(DynEncoder *encoder, Form form, const uint8 *flags, uint32 total)
{
	const uint8 *end = flags + total;
	const uint8 *member;
	DynBuffer list;

	DynBufferInit(&list);
	while ((member = memchr(flags, 1, end - flags)) != NULL)
	{
		DynPutVarint(&list, member - flags);
		flags = member + 1;
		if (form == FORM_GAPS)
			continue;
		while (flags < end && *flags)
			flags++;
		DynPutVarint(&list, flags - member);
	}
	DynPutSlice(&encoder->bytes, DynBufferSlice(&list));
	DynBufferFree(&list);
}

void
DynPutRowSet(DynEncoder *encoder, const uint8 *flags, uint32 total)
{
	DynEncoderMark start = DynMarkEncoder(encoder);
	uint32 members = flags[0];
	uint32 spans = flags[0];
	uint32 length;

	for (uint32 i = 1; i < total; i++)
	{
		members += flags[i];
		spans += flags[i] > flags[i - 1];
	}
	put_form(encoder, members == total ? FORM_ALL : FORM_BITMAP, members);
	if (members == total)
		return;
	put_bitmap(encoder, flags, total);

	length = Min(members, 2 * spans);
	if (length <= MAX_LIST_LENGTH && length < DynBitmapSize(total))
	{
		DynEncoderMark rival = DynStartRival(encoder, &start);
		Form form = length == members ? FORM_GAPS : FORM_SPANS;

		put_form(encoder, form, members);
		put_list(encoder, form, flags, total);
		DynKeepBetter(encoder, &start, &rival);
	}
}

void
DynGetRowSet(DynByteReader *reader, uint32 total, DynRowSet *set)
{
	uint64 header = DynGetVarint(reader);

	set->form = (int) (header & FORM_MASK);
	set->members = (uint32) (header >> FORM_BITS);
	reader->failed |= header >> FORM_BITS > total;
	if (set->form == FORM_BITMAP)
		set->bytes = DynGetBytes(reader, DynBitmapSize(total));
	else if (set->form != FORM_ALL)
		set->bytes = DynGetSlice(reader);
}

/* Inline, since pg_popcount64 may cost a call through a pointer. */
static inline uint32
count_bits(uint64 word)
{
	word -= (word >> 1) & UINT64CONST(0x5555555555555555);
	word = (word & UINT64CONST(0x3333333333333333)) +
		   ((word >> 2) & UINT64CONST(0x3333333333333333));
	word = (word + (word >> 4)) & UINT64CONST(0x0F0F0F0F0F0F0F0F);
	return (uint32) ((word * UINT64CONST(0x0101010101010101)) >> 56);
}

static DynRank
read_bitmap(const uint8 *bitmap, uint32 first, uint32 count, uint8 *flags)
{
	DynRank rank = {0, 0};
	uint32 odd_bits = first % WORD_BITS;
	const uint8 *word = bitmap;
	uint32 done = 0;

	for (uint32 i = 0; i < first / WORD_BITS; i++, word += sizeof(uint64))
		rank.before += count_bits(DynLoadFixed(word, sizeof(uint64)));
	rank.before += count_bits(DynLoadFixed(word, (int) DynBitmapSize(odd_bits)) &
							  ((UINT64CONST(1) << odd_bits) - 1));
	for (; first % BITS_PER_BYTE == 0 && done + BITS_PER_BYTE <= count;
		 done += BITS_PER_BYTE)
		DynStoreWord(flags + done, DynSpreadBits(bitmap[(first + done) / BITS_PER_BYTE]));
	for (; done < count; done++)
		flags[done] = DynBitIsSet(bitmap, first + done);
	rank.within = DynCountMarks(flags, count);
	return rank;
}

/* Nearly all take one byte. */
static inline uint32
get_distance(DynByteReader *list)
{
	if (likely(list->next != list->end && *list->next <= PG_INT8_MAX))
		return *list->next++;
	return (uint32) DynGetVarint(list);
}

static bool
read_list(const DynRowSet *set, uint32 first, uint32 count, uint8 *flags, DynRank *rank)
{
	DynByteReader list = DynMakeByteReader(set->bytes);
	bool has_lengths = set->form == FORM_SPANS;
	uint64 end = (uint64) first + count;
	uint64 position = 0;
	uint32 before = 0;
	uint32 within = 0;

	memset(flags, 0, count);
	while (DynBytesLeft(&list) > 0 && position < end && !list.failed)
	{
		uint64 from = position + get_distance(&list);

		position = from + (has_lengths ? get_distance(&list) : 1);
		if (position <= first)
		{
			before += position - from;
			continue;
		}
		if (from < first)
		{
			before += first - from;
			from = first;
		}
		for (; from < Min(position, end); from++, within++)
			flags[from - first] = 1;
	}
	*rank = (DynRank){before, within};
	return !list.failed;
}

bool
DynReadRowSet(const DynRowSet *set, uint32 first, uint32 count, uint8 *flags,
			  DynRank *rank)
{
	if (set->form == FORM_ALL)
	{
		memset(flags, 1, count);
		*rank = (DynRank){first, count};
	}
	else if (set->form == FORM_BITMAP)
		*rank = read_bitmap(set->bytes.data, first, count, flags);
	else if (!read_list(set, first, count, flags, rank))
		return false;
	return rank->before + rank->within <= set->members;
}

uint32
DynCountMarks(const uint8 *marks, uint32 count)
{
	uint32 total = 0;
	size_t done = 0;

	/* A byte holds the count of a piece, so that a vector has many of them. */
	for (; done + COUNTED_PIECE <= count; done += COUNTED_PIECE)
	{
		uint8 part = 0;

		for (size_t i = 0; i < COUNTED_PIECE; i++)
			part += marks[done + i];
		total += part;
	}
	for (; done + sizeof(uint64) <= count; done += sizeof(uint64))
		total += DynLoadFixed(marks + done, sizeof(uint64)) *
					 UINT64CONST(0x0101010101010101) >>
				 56;
	for (; done < count; done++)
		total += marks[done];
	return total;
}
