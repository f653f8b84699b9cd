/*
 * key_part.c
 *	  Takes the parts of a key out as cells, and puts them back.
 *
 * In a string, the bytes 0 and 1 are an escape and then that byte plus one.
 */
#include "postgres.h"

#include "src/chunk/key_part.h"

#define ESCAPE 1

bool
DynKeyPartIsValid(const DynKeyPart *part)
{
	if (part->form == DYN_PART_STRING || part->form == DYN_PART_VARINT)
		return true;
	if (part->form == DYN_PART_BYTES)
		return part->width > 0 && part->width <= DYN_MAX_KEY_SIZE;
	return part->form <= DYN_PART_UNSIGNED && part->width > 0 &&
		   part->width <= (int) sizeof(uint64);
}

DynColumnShape
DynKeyPartShape(const DynKeyPart *part)
{
	if (part->form == DYN_PART_STRING)
		return (DynColumnShape){.type = DYN_TYPE_BYTES, .length = -1};
	if (part->form == DYN_PART_VARINT)
		return (DynColumnShape){.type = DYN_TYPE_INTEGER, .length = sizeof(uint64)};
	return (DynColumnShape){.type = part->form == DYN_PART_BYTES ? DYN_TYPE_BYTES
																 : DYN_TYPE_INTEGER,
							.length = (int16) part->width};
}

static DynSlice
take_string(DynByteReader *key, DynBuffer *scratch)
{
	uint8 *target = DynBufferReserve(scratch, DynBytesLeft(key));
	size_t size = 0;
	uint8 byte;

	while ((byte = DynGetByte(key)) != 0)
	{
		if (byte == ESCAPE)
		{
			byte = DynGetByte(key) - 1;
			key->failed |= byte > ESCAPE;
		}
		target[size++] = byte;
	}
	return DynMakeSlice(target, size);
}

static int64
take_integer(DynByteReader *key, const DynKeyPart *part)
{
	uint64 word = 0;

	for (int i = 0; i < part->width; i++)
		word = word << BITS_PER_BYTE | DynGetByte(key);
	if (part->form == DYN_PART_SIGNED)
		word ^= UINT64CONST(1) << (part->width * BITS_PER_BYTE - 1);
	return DynSignExtend(word, part->width);
}

static int64
take_varint(DynByteReader *key)
{
	const uint8 *start = key->next;
	uint64 value = DynGetVarint(key);

	key->failed |= !DynIsShortestVarint(DynMakeSlice(start, key->next - start), value);
	return (int64) value;
}

bool
DynIsShortestVarint(DynSlice bytes, uint64 value)
{
	uint8 shortest[DYN_MAX_VARINT_SIZE];

	return DynSliceEqual(
		bytes, DynMakeSlice(shortest, DynStoreVarint(shortest, value) - shortest));
}

bool
DynTakeKeyPart(DynSlice *key, const DynKeyPart *part, DynCell *cell, DynBuffer *scratch)
{
	DynByteReader reader = DynMakeByteReader(*key);

	if (part->form == DYN_PART_STRING)
		cell->bytes = take_string(&reader, scratch);
	else if (part->form == DYN_PART_BYTES)
		cell->bytes = DynGetBytes(&reader, part->width);
	else if (part->form == DYN_PART_VARINT)
		cell->integer = take_varint(&reader);
	else
		cell->integer = take_integer(&reader, part);
	if (!reader.failed)
		*key = DynMakeSlice(reader.next, DynBytesLeft(&reader));
	return !reader.failed;
}

uint8 *
DynStoreKeyBytes(uint8 *target, const DynKeyPart *part, DynSlice bytes)
{
	if (part->form == DYN_PART_BYTES)
		return (uint8 *) memcpy(target, bytes.data, bytes.size) + bytes.size;
	for (size_t i = 0; i < bytes.size; i++)
	{
		bool is_escaped = bytes.data[i] <= ESCAPE;

		if (unlikely(is_escaped))
			*target++ = ESCAPE;
		*target++ = bytes.data[i] + is_escaped;
	}
	*target++ = 0;
	return target;
}
