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

/* Starts zeroed. */
typedef struct Inference
{
	InferredType type;
	bool looks_typed; /* some value is of another type, or has digits and no letters */
	char *cause;	  /* the first value that only text holds with the earlier ones */
} Inference;

/* Changes the type, if need be, to one that holds this value too. */
extern void WidenInference(Inference *inference, Text value,
						   const ImportOptions *options);

/* Warns of a column that is text though it looks like something else. */
extern const char *ConcludeInference(const Inference *inference, const char *column);

#endif
