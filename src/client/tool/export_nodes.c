/*
 * export_nodes.c
 *	  Nodes of the Arrow C data interface that own their children.
 */
#include "postgres_fe.h"

#include "src/client/tool/export_nodes.h"

static void
release_schema(struct ArrowSchema *schema)
{
	for (int i = 0; i < schema->n_children; i++)
	{
		if (schema->children[i]->release)
			schema->children[i]->release(schema->children[i]);
		pg_free(schema->children[i]);
	}
	pg_free(schema->children);
	schema->release = NULL;
}

void
InitSchemaNode(struct ArrowSchema *schema, const char *format, const char *name,
			   int child_count)
{
	*schema = (struct ArrowSchema){
		.format = format,
		.name = name,
		.flags = ARROW_FLAG_NULLABLE,
		.n_children = child_count,
		.children = pg_malloc(child_count * sizeof(struct ArrowSchema *)),
		.release = release_schema,
	};
	for (int i = 0; i < child_count; i++)
		schema->children[i] = pg_malloc0(sizeof(struct ArrowSchema));
}

static void
release_array(struct ArrowArray *array)
{
	for (int i = 0; i < array->n_children; i++)
	{
		if (array->children[i]->release)
			array->children[i]->release(array->children[i]);
		pg_free(array->children[i]);
	}
	for (int i = 0; i < array->n_buffers; i++)
		pg_free(unconstify(void *, array->buffers[i]));
	pg_free(array->children);
	pg_free(array->buffers);
	array->release = NULL;
}

void
InitArrayNode(struct ArrowArray *array, int64 length, int buffer_count, int child_count)
{
	*array = (struct ArrowArray){
		.length = length,
		.n_buffers = buffer_count,
		.buffers = pg_malloc0(buffer_count * sizeof(void *)),
		.n_children = child_count,
		.children = pg_malloc(child_count * sizeof(struct ArrowArray *)),
		.release = release_array,
	};
	for (int i = 0; i < child_count; i++)
		array->children[i] = pg_malloc0(sizeof(struct ArrowArray));
}
