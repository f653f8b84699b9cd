/*
 * import_infer.h
 *	  Infers a column's type from its values in CSV.
 */
#ifndef TOOL_IMPORT_INFER_H
#define TOOL_IMPORT_INFER_H

#include "src/client/tool/import_options.h"
#include "src/client/tool/import_text.h"

typedef enum InferredType
{
	INFERRED_NOTHING,
	INFERRED_BOOLEAN,
	INFERRED_BIGINT,
	INFERRED_NUMERIC,
	INFERRED_DATE,
	INFERRED_TIMESTAMP,
	INFERRED_TIMESTAMPTZ,
	INFERRED_TEXT
} InferredType;

/* Changes the type, if need be, to one that holds this value too. */
extern void WidenInferredType(InferredType *type, Text value,
							  const ImportOptions *options);

extern const char *InferredTypeName(InferredType type);

#endif
