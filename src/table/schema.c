/*
 * schema.c
 *	  Decides once, for each column, how it is encoded.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "src/table/key.h"
#include "src/table/schema.h"

static bool
is_virtual(const FormData_pg_attribute *attribute)
{
	return attribute->attgenerated != '\0' &&
		   attribute->attgenerated != ATTRIBUTE_GENERATED_STORED;
}

static uint8
alignment_of(const FormData_pg_attribute *attribute)
{
	switch (attribute->attalign)
	{
		case TYPALIGN_CHAR:
			return 1;
		case TYPALIGN_SHORT:
			return ALIGNOF_SHORT;
		case TYPALIGN_INT:
			return ALIGNOF_INT;
		default:
			return ALIGNOF_DOUBLE;
	}
}

/* A dropped column keeps its length, which is what skips it in older rows. */
static void
plan_column(DynColumn *column, const FormData_pg_attribute *attribute)
{
	if (attribute->attlen < -1)
		elog(ERROR, "column \"%s\" has unsupported length %d",
			 NameStr(attribute->attname), attribute->attlen);
	column->place = attribute->attisdropped || is_virtual(attribute) ? DYN_COLUMN_NOWHERE
																	 : DYN_COLUMN_IN_ROW;
	column->length = attribute->attlen;
	column->alignment = alignment_of(attribute);
	column->by_value = attribute->attbyval;
	column->packable = attribute->attstorage != TYPSTORAGE_PLAIN;
}

static void
refuse_key_column(const char *table_name, const FormData_pg_attribute *attribute,
				  const char *detail, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("column \"%s\" cannot be in the key of dynamic table \"%s\"",
						   NameStr(attribute->attname), table_name),
					errdetail_internal("%s", detail), errhint("%s", hint)));
}

static void
plan_key_column(DynKeyColumn *key, const FormData_pg_attribute *attribute,
				const char *table_name)
{
	key->type = getBaseType(attribute->atttypid);
	key->collation = attribute->attcollation;

	if (is_virtual(attribute))
		refuse_key_column(table_name, attribute, _("It is a virtual generated column."),
						  _("Declare the column STORED."));
	if (!DynChooseKeyCodec(key))
		refuse_key_column(
			table_name, attribute,
			psprintf(_("Type %s has no key encoding."),
					 format_type_be(attribute->atttypid)),
			_("Use a number, string, bytea, boolean, date or time, uuid, network address or enum type, for example in a stored generated column."));
	if (OidIsValid(key->collation) && !get_collation_isdeterministic(key->collation))
		refuse_key_column(
			table_name, attribute,
			psprintf(_("Collation \"%s\" is nondeterministic."),
					 get_collation_name(key->collation)),
			_("Use a deterministic collation, for example on a stored generated column that normalizes the text."));
}

DynSchema *
DynBuildSchema(const char *table_name, TupleDesc desc, int nkeys,
			   const AttrNumber *key_attnums)
{
	DynSchema *schema = palloc0(sizeof(DynSchema));

	if (nkeys > DYN_MAX_KEY_COLUMNS)
		ereport(
			ERROR,
			(errcode(ERRCODE_TOO_MANY_COLUMNS),
			 errmsg("cannot use more than %d columns in the key of dynamic table \"%s\"",
					DYN_MAX_KEY_COLUMNS, table_name)));

	schema->desc = desc;
	schema->nkeys = nkeys;
	schema->table_name = pstrdup(table_name);
	schema->columns = palloc(sizeof(DynColumn) * desc->natts);
	for (int i = 0; i < desc->natts; i++)
		plan_column(&schema->columns[i], TupleDescAttr(desc, i));

	for (int i = 0; i < nkeys; i++)
	{
		DynKeyColumn *key = &schema->keys[i];
		int index = key_attnums[i] - 1;

		if (index < 0 || index >= desc->natts || TupleDescAttr(desc, index)->attisdropped)
			elog(ERROR, "invalid key column %d of dynamic table \"%s\"", key_attnums[i],
				 table_name);
		key->attnum = key_attnums[i];
		plan_key_column(key, TupleDescAttr(desc, index), table_name);
		if (key->exact)
			schema->columns[index].place = DYN_COLUMN_IN_KEY;
	}
	return schema;
}

int
DynKeyPosition(const DynSchema *schema, int attnum)
{
	for (int i = 0; i < schema->nkeys; i++)
	{
		if (schema->keys[i].attnum == attnum)
			return i;
	}
	return -1;
}
