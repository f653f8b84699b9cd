/*
 * stripe.c
 *	  Writes and reads the footer of a stripe. Its bytes are in docs/format-columns.md.
 */
#include "postgres.h"

#include "src/chunk/key_part.h"
#include "src/chunk/stripe.h"

#define COUNT_WIDTH 2
#define PART_SIZE 3
#define END_WIDTH 4

DynColumnShape
DynStoredShape(DynColumnShape shape)
{
	bool is_sound = false;

	if (shape.type == DYN_TYPE_INTEGER)
		is_sound = shape.length > 0 && shape.length <= (int) sizeof(int64);
	else if (shape.type == DYN_TYPE_FLOAT)
		is_sound = shape.length == sizeof(float) || shape.length == sizeof(double);
	else if (shape.type == DYN_TYPE_NUMERIC)
		is_sound = shape.length < 0;
	if (!is_sound)
		shape.type = DYN_TYPE_BYTES;
	return shape;
}

void
DynPutColumnShape(DynBuffer *bytes, const DynColumnShape *shape)
{
	DynPutByte(bytes, shape->type);
	DynPutByte(bytes, shape->packable);
	DynPutFixed(bytes, (uint16) shape->length, sizeof(uint16));
}

DynColumnShape
DynLoadColumnShape(const uint8 *bytes)
{
	return DynStoredShape(
		(DynColumnShape){.type = (DynValueType) bytes[0],
						 .packable = bytes[1] != 0,
						 .length = (int16) DynLoadFixed(bytes + 2, sizeof(uint16))});
}

void
DynPutFooterHead(DynBuffer *footer, const DynStripe *stripe, const DynShape *shape)
{
	DynPutFixed(footer, stripe->start, sizeof(uint64));
	DynPutFixed(footer, stripe->nstrides, COUNT_WIDTH);
	DynPutFixed(footer, shape->nparts, COUNT_WIDTH);
	DynPutFixed(footer, shape->ncolumns, COUNT_WIDTH);
	DynPutVarint(footer, stripe->split_strides);
	for (int stride = 0; stride < stripe->nstrides; stride++)
		DynPutVarint(footer, DynStrideRows(stripe, stride));
	for (int stride = 0; stride <= stripe->nstrides; stride++)
		DynPutSlice(footer, stripe->separators[stride]);
	for (int part = 0; part < shape->nparts; part++)
	{
		DynPutByte(footer, shape->parts[part].form);
		DynPutFixed(footer, (uint16) shape->parts[part].width, PART_SIZE - 1);
	}
	for (int column = 0; column < shape->ncolumns; column++)
		DynPutColumnShape(footer, &shape->columns[column]);
}

void
DynPutBlockEnd(DynBuffer *footer, const DynStripe *stripe, uint64 end)
{
	Assert(end - stripe->start <= PG_UINT32_MAX);
	DynPutFixed(footer, end - stripe->start, END_WIDTH);
}

static inline int
count_slots(const DynStripe *stripe)
{
	return DYN_SLOT_FIRST_SEGMENT + stripe->nstrides;
}

static bool
read_strides(DynStripe *stripe, DynByteReader *reader)
{
	stripe->split_strides = (uint32) DynGetVarint(reader);
	stripe->first_rows[0] = 0;
	for (int stride = 0; stride < stripe->nstrides; stride++)
	{
		uint64 rows = DynGetVarint(reader);

		if (rows == 0 || rows > DYN_MAX_STRIDE_ROWS)
			return false;
		stripe->first_rows[stride + 1] = stripe->first_rows[stride] + (uint32) rows;
	}
	for (int stride = 0; stride <= stripe->nstrides; stride++)
		stripe->separators[stride] = DynGetSlice(reader);
	return true;
}

bool
DynStripeOpen(DynStripe *stripe, DynBlockRef where, DynSlice footer)
{
	DynByteReader reader = DynMakeByteReader(footer);

	stripe->footer = where;
	stripe->start = DynGetFixed(&reader, sizeof(uint64));
	stripe->nstrides = (int) DynGetFixed(&reader, COUNT_WIDTH);
	stripe->nparts = (int) DynGetFixed(&reader, COUNT_WIDTH);
	stripe->ncolumns = (int) DynGetFixed(&reader, COUNT_WIDTH);
	if (stripe->start >= where.offset || stripe->nstrides == 0 ||
		stripe->nstrides > DYN_MAX_STRIDES || !read_strides(stripe, &reader))
		return false;
	stripe->parts = DynGetBytes(&reader, stripe->nparts * PART_SIZE).data;
	stripe->columns = DynGetBytes(&reader, stripe->ncolumns * DYN_COLUMN_SHAPE_SIZE).data;
	stripe->ends =
		DynGetBytes(&reader, DynCountStreams(stripe) * count_slots(stripe) * END_WIDTH)
			.data;
	for (int i = 0; i < stripe->nparts && !reader.failed; i++)
	{
		DynKeyPart part = DynStripePart(stripe, i);

		reader.failed = !DynKeyPartIsValid(&part);
	}
	return !reader.failed;
}

DynKeyPart
DynStripePart(const DynStripe *stripe, int part)
{
	const uint8 *bytes = stripe->parts + part * PART_SIZE;

	return (DynKeyPart){(DynKeyPartForm) bytes[0],
						(int) DynLoadFixed(bytes + 1, PART_SIZE - 1), -1};
}

DynColumnShape
DynStripeColumn(const DynStripe *stripe, int column)
{
	return DynLoadColumnShape(stripe->columns + column * DYN_COLUMN_SHAPE_SIZE);
}

DynBlockRef
DynStripeBlock(const DynStripe *stripe, int stream, int slot)
{
	const uint8 *end = stripe->ends + (stream * count_slots(stripe) + slot) * END_WIDTH;
	uint64 start = end > stripe->ends ? DynLoadFixed(end - END_WIDTH, END_WIDTH) : 0;

	return (DynBlockRef){stripe->start + start,
						 (uint32) (DynLoadFixed(end, END_WIDTH) - start)};
}

uint64
DynCountDataBlocks(const DynStripe *stripe)
{
	uint64 count = 0;

	for (int stream = 0; stream < DynCountStreams(stripe); stream++)
	{
		for (int slot = DYN_SLOT_DICTIONARY; slot < count_slots(stripe); slot++)
			count += DynStripeBlock(stripe, stream, slot).size > 0;
	}
	return count;
}
