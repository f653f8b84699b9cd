/*
 * describe.c
 *	  Values and keys as text, for messages, views and dumps.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "src/table/describe.h"

char *
DynPrintValue(Oid type, Datum value)
{
	Oid function;
	bool is_varlena;

	getTypeOutputInfo(type, &function, &is_varlena);
	return OidOutputFunctionCall(function, value);
}

char *
DynDescribeKeyOfRow(const DynSchema *schema, const Datum *values)
{
	StringInfoData names;
	StringInfoData texts;

	initStringInfo(&names);
	initStringInfo(&texts);
	for (int i = 0; i < schema->nkeys; i++)
	{
		int index = schema->keys[i].attnum - 1;
		const FormData_pg_attribute *column = TupleDescAttr(schema->desc, index);
		const char *separator = i > 0 ? ", " : "";

		appendStringInfo(&names, "%s%s", separator,
						 quote_identifier(NameStr(column->attname)));
		appendStringInfo(&texts, "%s%s", separator,
						 DynPrintValue(column->atttypid, values[index]));
	}
	return psprintf("(%s)=(%s)", names.data, texts.data);
}
