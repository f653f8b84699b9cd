/*
 * tables.c
 *	  Opens the tables of tables.sql.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "executor/spi.h"

#include "src/table/key.h"
#include "test/fuzz/fuzz.h"

#define MAX_KEY_COLUMNS 3

static TupleDesc all_types;

Relation
FuzzOpenRelation(const char *name)
{
	return table_open(RelnameGetRelid(name), AccessShareLock);
}

DynTable *
FuzzOpenTable(const char *name)
{
	return DynTableOpen(FuzzOpenRelation(name), AccessExclusiveLock);
}

DynTablet *
FuzzTabletOf(const DynTable *table)
{
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);

	DynStorageRefresh(&tablet->storage);
	return tablet;
}

/* Each byte is a column's number, or 0 for none. */
static DynSchema *
build_schema(uint32 columns)
{
	AttrNumber attnums[MAX_KEY_COLUMNS];
	int count = 0;

	do
		attnums[count++] = (AttrNumber) (1 + (uint8) (columns - 1) % all_types->natts);
	while ((columns >>= BITS_PER_BYTE) != 0);
	return DynBuildSchema("all_types", all_types, count, attnums);
}

DynSchema *
FuzzKeySchema(FuzzInput *input)
{
	return build_schema((uint32) DynGetFixed(&input->header, MAX_KEY_COLUMNS));
}

void
FuzzListKeys(void (*found)(uint32 columns, const DynSchema *schema, DynSlice key))
{
	Datum values[MaxHeapAttributeNumber];
	bool isnull[MaxHeapAttributeNumber];
	DynBuffer key;

	all_types = RelationGetDescr(FuzzOpenRelation("all_types"));
	DynBufferInit(&key);
	CHECK(SPI_connect() == SPI_OK_CONNECT &&
		  SPI_execute("TABLE all_types", true, 0) == SPI_OK_SELECT);
	for (SPITupleTable *rows = SPI_tuptable; rows->numvals > 0; rows->numvals--)
	{
		heap_deform_tuple(rows->vals[rows->numvals - 1], all_types, values, isnull);
		for (uint32 column = 1; column <= (uint32) all_types->natts; column++)
		{
			/* In every other row, two more columns follow. */
			uint32 columns = column | (rows->numvals % 2 == 0 ? 0x121900 : 0);
			const DynSchema *schema = build_schema(columns);

			DynEncodeKey(schema, "all_types", values, &key);
			found(columns, schema, DynBufferSlice(&key));
		}
	}
	CHECK(SPI_finish() == SPI_OK_FINISH);
}
