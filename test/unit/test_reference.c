/*
 * test_reference.c
 *	  The list of references that may precede a row.
 */
#include "postgres.h"

#include "src/chunk/reference.h"
#include "test/unit/support/unit.h"

#define COUNT 20

static DynSlice
make_list(DynReference *references)
{
	DynBuffer list;

	DynBufferInit(&list);
	for (int i = 0; i < COUNT; i++)
	{
		references[i].column = i * 80;
		references[i].chunk = UnitRandom();
		references[i].block.offset = UnitRandomMagnitude();
		references[i].block.size = (uint32) UnitRandom();
		references[i].size = UnitRandomBelow(DYN_MAX_ROW_SIZE + 1);
		DynPutReference(&list, &references[i]);
	}
	return DynBufferSlice(&list);
}

static void
a_list_and_its_row_come_back(void)
{
	DynReference references[COUNT];
	DynReference found;
	DynByteReader list;
	DynBuffer bytes;
	DynSlice row;

	DynBufferInit(&bytes);
	DynPutReferences(&bytes, DynMakeSlice(NULL, 0));
	CHECK(bytes.size == 0);
	DynPutReferences(&bytes, make_list(references));
	DynPutBytes(&bytes, "row", 3);

	row = DynBufferSlice(&bytes);
	list = DynMakeByteReader(DynTakeReferences(&row));
	CHECK(DynSliceEqual(row, LITERAL("row")));
	for (const DynReference *put = references; put < references + COUNT; put++)
	{
		CHECK(DynGetReference(&list, &found));
		CHECK(found.column == put->column && found.chunk == put->chunk &&
			  found.block.offset == put->block.offset &&
			  found.block.size == put->block.size && found.size == put->size);
	}
	CHECK(!DynGetReference(&list, &found) && !list.failed);
}

static void
no_count_of_columns_looks_like_the_marker(void)
{
	DynBuffer bytes;

	DynBufferInit(&bytes);
	for (int count = 0; count <= 1600; count++)
	{
		DynSlice row;

		bytes.size = 0;
		DynPutVarint(&bytes, count);
		DynPutFixed(&bytes, 0, sizeof(uint32));
		row = DynBufferSlice(&bytes);
		CHECK(DynTakeReferences(&row).size == 0 && row.size == bytes.size);
	}
}

static void
damage_is_noticed(void)
{
	DynReference references[COUNT];
	DynSlice whole = make_list(references);
	DynSlice row = LITERAL("\x80\0\11short");
	DynByteReader list;
	DynBuffer bytes;
	int clean_ends = 0;

	CHECK(DynTakeReferences(&row).size == 0 && row.size == 0);
	for (size_t size = 0; size < whole.size; size++)
	{
		list = DynMakeByteReader(DynCopySlice(DynMakeSlice(whole.data, size)));
		while (DynGetReference(&list, references))
			;
		clean_ends += !list.failed;
	}
	CHECK(clean_ends == COUNT);

	DynBufferInit(&bytes);
	DynPutReference(&bytes, &(DynReference){.size = DYN_MAX_ROW_SIZE + 1});
	list = DynMakeByteReader(DynBufferSlice(&bytes));
	CHECK(!DynGetReference(&list, references) && list.failed);
}

int
main(void)
{
	RUN(a_list_and_its_row_come_back);
	RUN(no_count_of_columns_looks_like_the_marker);
	RUN(damage_is_noticed);
	return UnitFinish();
}
