/*
 * values.c
 *	  Turns datums into vectors and back, and holds the vectors of a batch of rows.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "src/chunk/decimal.h"
#include "src/runtime/compat.h"
#include "src/table/shape.h"
#include "src/vector/kernels.h"
#include "src/vector/values.h"

DynColumnShape
DynShapeOfType(Oid type)
{
	DynColumnShape shape = {0};
	bool by_value;

	get_typlenbyval(type, &shape.length, &by_value);
	shape.type = DynValueTypeOf(type, by_value);
	return shape;
}

void
DynBuilderInit(DynVectorBuilder *builder, Oid type)
{
	*builder = (DynVectorBuilder){.shape = DynShapeOfType(type)};
	DynBufferInit(&builder->present);
	DynBufferInit(&builder->integers);
	DynBufferInit(&builder->strings);
}

void
DynBuilderReset(DynVectorBuilder *builder)
{
	builder->present.size = builder->integers.size = builder->strings.size = 0;
	if (builder->contents != NULL)
		MemoryContextReset(builder->contents);
}

void
DynBuilderExtend(DynVectorBuilder *builder, uint32 rows)
{
	DynExtendWithZeroes(&builder->present, rows);
	if (builder->shape.type != DYN_TYPE_BYTES)
		DynExtendWithZeroes(&builder->integers, sizeof(int64) * rows);
	if (!DynHasIntegers(builder->shape.type))
		DynExtendWithZeroes(&builder->strings, sizeof(DynSlice) * rows);
}

size_t
DynBuilderSet(DynVectorBuilder *builder, uint32 row, Datum value)
{
	const DynColumnShape *shape = &builder->shape;
	DynCell cell = DynCellOfDatum(shape, value);
	MemoryContext caller;

	builder->present.data[row] = 1;
	if (DynHasIntegers(shape->type))
	{
		((int64 *) builder->integers.data)[row] =
			shape->type == DYN_TYPE_FLOAT
				? DynBitsOfDouble(DynFloatValue(cell.integer, shape->length))
				: cell.integer;
		return 0;
	}

	if (builder->contents == NULL)
		builder->contents = AllocSetContextCreate(
			builder->present.context, "dyntable vector", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(builder->contents);
	((DynSlice *) builder->strings.data)[row] = DynCopySlice(cell.bytes);
	MemoryContextSwitchTo(caller);
	return cell.bytes.size;
}

void
DynBuilderRepeat(DynVectorBuilder *builder, uint32 row, uint32 earlier)
{
	int64 *integers = (int64 *) builder->integers.data;
	DynSlice *strings = (DynSlice *) builder->strings.data;

	builder->present.data[row] = builder->present.data[earlier];
	if (DynHasIntegers(builder->shape.type))
		integers[row] = integers[earlier];
	else
		strings[row] = strings[earlier];
}

static bool
make_decimals(DynVector *vector, int64 *integers, uint32 rows)
{
	int scale = -1;

	DynForEachMarked(row, vector->present, 0, rows)
	{
		DynNumeric numeric;

		if (!DynParseNumeric(vector->strings[row], &numeric) ||
			!DynNumericToDecimal(&numeric, &integers[row]) ||
			(scale >= 0 && numeric.scale != scale))
			return false;
		scale = numeric.scale;
	}
	vector->scale = Max(scale, 0);
	return true;
}

const DynVector *
DynBuilderFinish(DynVectorBuilder *builder, uint32 rows)
{
	DynVector *vector = &builder->vector;
	int64 *integers = (int64 *) builder->integers.data;

	*vector = (DynVector){.strings = (DynSlice *) builder->strings.data};
	if (memchr(builder->present.data, 0, rows) != NULL)
		vector->present = builder->present.data;
	vector->is_decimal =
		builder->shape.type == DYN_TYPE_NUMERIC && make_decimals(vector, integers, rows);
	if (vector->is_decimal || DynHasIntegers(builder->shape.type))
	{
		vector->integers = integers;
		vector->strings = NULL;
	}
	return vector;
}

Datum
DynDatumOfBytes(const DynColumnShape *shape, DynSlice bytes)
{
	size_t header = shape->length < 0 ? VARHDRSZ : 0;
	char *datum = palloc(header + bytes.size);

	if (header > 0)
		SET_VARSIZE(datum, header + bytes.size);
	memcpy(datum + header, bytes.data, bytes.size);
	return PointerGetDatum(datum);
}

Datum
DynDatumOfInteger(const DynColumnShape *shape, int64 integer, int scale)
{
	uint8 digits[DYN_MAX_DECIMAL_SIZE];

	if (shape->type == DYN_TYPE_NUMERIC)
		return DynDatumOfBytes(
			shape, DynMakeSlice(digits, DynStoreDecimal(digits, integer, scale)));
	if (shape->type == DYN_TYPE_FLOAT && shape->length == sizeof(float))
		return Float4GetDatum((float) DynDoubleOfBits(integer));
	return DynDatumOfBits(integer, shape->length);
}

Datum
DynDatumAt(const DynColumnShape *shape, const DynVector *vector, uint32 row)
{
	if (vector->strings != NULL || vector->entries != NULL)
		return DynDatumOfBytes(shape, DynStringAt(vector, row));
	return DynDatumOfInteger(shape, vector->integers[row], vector->scale);
}

void
DynInputInit(DynInput *input, TupleDesc desc, const int *columns, int ncolumns)
{
	*input = (DynInput){.columns = palloc0(sizeof(DynVector *) * desc->natts),
						.builders = palloc0(sizeof(DynVectorBuilder *) * desc->natts)};
	for (int i = 0; i < ncolumns; i++)
	{
		input->builders[columns[i]] = palloc(sizeof(DynVectorBuilder));
		DynBuilderInit(input->builders[columns[i]],
					   TupleDescAttr(desc, columns[i])->atttypid);
	}
}

void
DynInputFromStride(DynInput *input, const DynStride *stride, const int *columns,
				   int ncolumns)
{
	input->rows = stride->rows;
	for (int i = 0; i < ncolumns; i++)
	{
		DynVectorBuilder *builder = input->builders[columns[i]];
		const DynVector *vector = DynVectorOf(stride, columns[i]);

		if (builder->shape.type == DYN_TYPE_FLOAT &&
			builder->shape.length == sizeof(float))
		{
			int64 *doubles = DynArrayIn(&builder->integers, int64, stride->rows);

			DynWidenFloats(doubles, vector->integers, stride->rows);
			builder->vector =
				(DynVector){.present = vector->present, .integers = doubles};
			vector = &builder->vector;
		}
		input->columns[columns[i]] = vector;
	}
}
