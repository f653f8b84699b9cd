/*
 * formats.c
 *	  What DDL must do for the options that choose how chunks are written.
 */
#include "postgres.h"

#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "src/ddl/dump.h"
#include "src/ddl/formats.h"
#include "src/ddl/utility.h"
#include "src/table/shape.h"

static DynTableOptions
read_options(Oid relid)
{
	DynTableOptions options;

	DynParseOptions(GetForeignTable(relid)->options, &options);
	return options;
}

void
DynCheckBloomFilters(Relation rel, bool missing_ok)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	ListCell *cell;

	foreach (cell, read_options(RelationGetRelid(rel)).bloom_filter_columns)
	{
		const char *name = strVal(lfirst(cell));
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), name);
		DynKeyColumn column;

		if (attnum <= 0 && !missing_ok)
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
							errmsg("column \"%s\" of dynamic table \"%s\" does not exist",
								   name, RelationGetRelationName(rel)),
							errhint("Take it out of the option %s.", DYN_BLOOM_OPTION)));
		if (attnum > 0 &&
			DynComparisonOf(table->schema, attnum, &column) == DYN_COMPARES_NOT)
			ereport(
				ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg(
					 "column \"%s\" of dynamic table \"%s\" cannot have a Bloom filter",
					 name, RelationGetRelationName(rel)),
				 errhint(
					 "Use a stored column of a number, date or time, text, bytea, uuid "
					 "or enum type, with a deterministic collation.")));
	}
	DynTableClose(table);
}

static List *
make_option(List *columns)
{
	return list_make1(makeDefElemExtended(
		NULL, DYN_BLOOM_OPTION,
		columns != NIL ? (Node *) makeString(DynFormatKeyOption(columns)) : NULL,
		columns != NIL ? DEFELEM_SET : DEFELEM_DROP, -1));
}

List *
DynRenameBloomFilter(const DynWatch *watch, const char *new_name)
{
	const DynShape *shape = watch->options.format.shape;
	AttrNumber renamed = get_attnum(watch->relid, new_name);
	List *columns = NIL;

	if (renamed <= 0 || !shape->columns[renamed - 1].has_bloom_filter)
		return NIL;
	for (AttrNumber attnum = 1; attnum <= shape->ncolumns; attnum++)
	{
		if (shape->columns[attnum - 1].has_bloom_filter)
			columns =
				lappend(columns, makeString(get_attname(watch->relid, attnum, false)));
	}
	return make_option(columns);
}

void
DynForgetDroppedBloomFilters(Oid relid)
{
	List *listed = read_options(relid).bloom_filter_columns;
	List *left = NIL;
	ListCell *cell;

	foreach (cell, listed)
	{
		if (get_attnum(relid, strVal(lfirst(cell))) > 0)
			left = lappend(left, lfirst(cell));
	}
	if (list_length(left) < list_length(listed))
		DynAlterQuietly(relid, list_make1(DynMakeAlterCommand(AT_GenericOptions, NULL,
															  make_option(left))));
}

bool
DynIsFormatOption(const char *name)
{
	static const char *const names[] = {"optimize_for", "row_index_stride",
										DYN_BLOOM_OPTION, "bloom_filter_fpp",
										"dictionary_compression"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

void
DynAdviseOnFormat(Oid relid)
{
	DynTableOptions options = read_options(relid);
	bool has_columns = options.tablet.format.kind == DYN_CHUNK_COLUMNS;

	if (DynIsRestoring())
		return;
	if (has_columns && options.dictionary_compression)
		ereport(NOTICE,
				(errmsg("dictionary_compression has no effect on dynamic table \"%s\"",
						get_rel_name(relid)),
				 errhint("It is for tables with optimize_for 'lookup'.")));
	if (!has_columns && options.has_column_chunk_options)
		ereport(NOTICE,
				(errmsg("row_index_stride and Bloom filter options have no effect on "
						"dynamic table \"%s\"",
						get_rel_name(relid)),
				 errhint("They are for tables with optimize_for 'scan'.")));
}
