/*
 * import_arrow_type.h
 *	  Arrow's types, as its C data interface describes them.
 */
#ifndef TOOL_IMPORT_ARROW_TYPE_H
#define TOOL_IMPORT_ARROW_TYPE_H

#include "src/client/tool/arrow_abi.h"

typedef enum ArrowKind
{
	KIND_NULL,
	KIND_BOOLEAN,
	KIND_SIGNED,
	KIND_UNSIGNED,
	KIND_FLOAT,
	KIND_DECIMAL,
	KIND_DATE,
	KIND_TIME,
	KIND_TIMESTAMP,
	KIND_DURATION,
	KIND_STRING,
	KIND_JSON,
	KIND_BINARY,
	KIND_UUID,
	KIND_DICTIONARY,
	KIND_LIST, /* this and the following are nested */
	KIND_MAP,
	KIND_STRUCT,
	KIND_UNION
} ArrowKind;

/* How strings and lists find their contents. */
typedef enum ArrowLayout
{
	LAYOUT_OFFSETS,
	LAYOUT_FIXED,
	LAYOUT_VIEWS
} ArrowLayout;

typedef struct ArrowType
{
	ArrowKind kind;
	const char *name;
	const char *sql_name; /* of the type that holds every value */
	int width;			  /* of a value, an offset or an index; or the fixed length */
	int scale;			  /* of a decimal, or of a count of seconds */
	ArrowLayout layout;
	bool has_zone;
	int child_count;
	struct ArrowType *children; /* of a dictionary, its values */

	/* The current batch; see ArrowFile for the second. */
	const struct ArrowArray *array;
	const struct ArrowArray *coarse_array;
	bool has_coarse_unit;
} ArrowType;

/*
 * "coarse" may be NULL. The schemas must outlive the type. Returns the format of a type
 * that is not supported, or NULL.
 */
extern const char *ParseArrowType(const struct ArrowSchema *schema,
								  const struct ArrowSchema *coarse, ArrowType *type);

extern void BindArrowType(ArrowType *type, const struct ArrowArray *array,
						  const struct ArrowArray *coarse);

#endif
