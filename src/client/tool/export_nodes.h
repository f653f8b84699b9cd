/*
 * export_nodes.h
 *	  Nodes of the Arrow C data interface that own their children.
 */
#ifndef TOOL_EXPORT_NODES_H
#define TOOL_EXPORT_NODES_H

#include "src/client/tool/arrow_abi.h"

/* The caller fills the children. The strings are not copied, nor freed. */
extern void InitSchemaNode(struct ArrowSchema *schema, const char *format,
						   const char *name, int child_count);

/* The caller fills the children, and the buffers with allocated memory or NULL. */
extern void InitArrayNode(struct ArrowArray *array, int64 length, int buffer_count,
						  int child_count);

#endif
