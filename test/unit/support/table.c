/*
 * table.c
 *	  Makes column chunks of random shape and contents.
 */
#include "postgres.h"

#include <math.h>

#include "src/chunk/reference.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

#define MAX_PARTS 3
#define MAX_COLUMNS 12

static bool
one_in(uint64 odds)
{
	return UnitRandomBelow(odds) == 0;
}

void
TableRandomIntegers(int64 *values, int count)
{
	static const uint64 steps[] = {1, 1, 1, 7, 1000000};
	static const uint64 repeats[] = {1, 1, 3, 40};
	uint64 range = one_in(2) ? 1 + UnitRandomBelow(300) : UnitRandomMagnitude() | 1;
	uint64 base = one_in(2) ? 0 : (uint64) DynUnzigzag(UnitRandomMagnitude());
	uint64 step = PICK(steps);
	uint64 repeat = PICK(repeats);
	uint64 pattern = UnitRandomBelow(7);
	uint64 value = 0;

	for (int i = 0; i < count; i++)
	{
		if (!one_in(repeat) || pattern == 0)
			;
		else if (pattern == 1)
			value = UnitRandomBelow(range);
		else if (pattern == 2)
			value = (value + UnitRandomBelow(range / 50 + 2)) % range;
		else if (pattern == 3)
			value = one_in(10) ? UnitRandomBelow(range) : 0;
		else if (pattern == 4)
			value = DynMixHash(i / 50 + UnitRandomBelow(4)) % range;
		else if (pattern == 5)
			value += UnitRandomBelow(3);
		else
			value = UnitRandomMagnitude() % range;
		values[i] = (int64) (base + step * value);
	}
}

static DynSlice
copy_words(const uint16 *words, int count)
{
	return DynCopySlice(DynMakeSlice(words, sizeof(uint16) * count));
}

/* Works on the decimal text, as numeric_in does. */
DynSlice
TableNumeric(int64 integer, int scale)
{
	int padding = (4 - scale % 4) % 4;
	uint16 words[12];
	char text[48];
	int weight = 9 - (scale + padding) / 4;
	int count = 1;

	snprintf(text, sizeof(text), "%0*llu000", 40 - padding,
			 integer < 0 ? 0 - (unsigned long long) integer
						 : (unsigned long long) integer);
	for (const char *group = text; group < text + 40; group += 4)
	{
		int digit = 0;

		for (int i = 0; i < 4; i++)
			digit = digit * 10 + (group[i] - '0');
		if (digit == 0 && count == 1)
			weight--;
		else
			words[count++] = digit;
	}
	while (count > 1 && words[count - 1] == 0)
		count--;
	words[0] = 0x8000 | (integer < 0 ? 0x2000 : 0) | scale << 7 |
			   (count > 1 ? weight & 0x7F : 0);
	return copy_words(words, count);
}

static void
make_odd_numeric(TableCell *cell, uint64 which)
{
	static const struct
	{
		double number;
		int count;
		uint16 words[3];
	} odd[] = {{NAN, 1, {0xC000}},			 {INFINITY, 1, {0xD000}},
			   {-INFINITY, 1, {0xF000}},	 {1e40, 2, {0x800A, 1}},
			   {-1e280, 3, {0x4000, 70, 1}}, {1e-40, 2, {0x8000 | 40 << 7 | 0x76, 1}}};

	which %= lengthof(odd);
	cell->number = odd[which].number;
	cell->cell.bytes = copy_words(odd[which].words, odd[which].count);
	cell->is_odd = true;
}

static void
make_numeric(TableCell *cell, int64 seed, bool is_tame)
{
	int64 integer = seed % 1000000000;
	int64 divisor = 100;

	/* The same value comes at several scales. */
	for (cell->scale = 2; !is_tame && cell->scale < 6 && one_in(3); cell->scale++)
	{
		integer *= 10;
		divisor *= 10;
	}
	cell->cell.integer = integer;
	cell->cell.bytes = TableNumeric(integer, cell->scale);
	cell->number = (double) integer / (double) divisor;
	if (!is_tame && one_in(100))
		make_odd_numeric(cell, UnitRandom());
}

static void
make_float(TableCell *cell, int length, int64 seed, bool is_tame)
{
	static const double odd[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0, 0.0, 1e-30, M_PI};
	double wide = !is_tame && one_in(50) ? PICK(odd) : (double) (seed % 1000000) / 100;
	float narrow = (float) wide;
	int32 bits;

	memcpy(&bits, &narrow, sizeof(bits));
	memcpy(&cell->cell.integer, &wide, sizeof(wide));
	cell->number = length == sizeof(float) ? narrow : wide;
	if (length == sizeof(float))
		cell->cell.integer = bits;
}

static DynSlice
make_bytes(int length, uint64 seed, bool is_tame)
{
	size_t prefix = is_tame ? 0 : DynMixHash(seed) % 4 * 45;
	uint8 *bytes = palloc0(prefix + 32);
	size_t size;

	if (length > 0)
	{
		DynStoreFixed(bytes, seed, sizeof(seed));
		return DynMakeSlice(bytes, length);
	}
	for (size = 0; size < prefix; size++)
		bytes[size] = (uint8) size;
	for (; seed > 0; seed /= 13)
		bytes[size++] = (uint8) (seed % 13 - 1);
	return DynMakeSlice(bytes, size);
}

TableCell
TableMakeCell(const DynColumnShape *column, int64 seed, bool is_tame)
{
	TableCell cell = {.state = CELL_VALUE};

	if (column->type == DYN_TYPE_INTEGER)
		cell.cell.integer = column->length == 1	  ? (int8) (uint8) seed
							: column->length == 2 ? (int16) seed
							: column->length == 4 ? (int32) seed
												  : seed;
	else if (column->type == DYN_TYPE_FLOAT)
		make_float(&cell, column->length, seed, is_tame);
	else if (column->type == DYN_TYPE_NUMERIC)
		make_numeric(&cell, seed, is_tame);
	else
		cell.cell.bytes = make_bytes(column->length, seed, is_tame);
	return cell;
}

int
TableCompare(DynValueType type, const TableCell *a, const TableCell *b)
{
	if (type == DYN_TYPE_BYTES)
		return DynSliceCompare(a->cell.bytes, b->cell.bytes);
	if (type == DYN_TYPE_INTEGER)
		return (a->cell.integer > b->cell.integer) - (a->cell.integer < b->cell.integer);
	if (isnan(a->number) || isnan(b->number))
		return (isnan(a->number) != 0) - (isnan(b->number) != 0);
	return (a->number > b->number) - (a->number < b->number);
}

static DynKeyPart
random_part(DynColumnShape *column)
{
	static const int widths[] = {1, 2, 4, 8};
	DynKeyPart part = {(DynKeyPartForm) UnitRandomBelow(DYN_PART_VARINT + 1),
					   PICK(widths), -1};

	column->type = part.form == DYN_PART_BYTES || part.form == DYN_PART_STRING
					   ? DYN_TYPE_BYTES
					   : DYN_TYPE_INTEGER;
	column->length = (int16) (part.form == DYN_PART_STRING	 ? -1
							  : part.form == DYN_PART_VARINT ? 8
															 : part.width);
	return part;
}

/* Column i has the type of part i, whether or not it is kept there. */
static DynShape
random_shape(void)
{
	static const DynColumnShape types[] = {{.type = DYN_TYPE_INTEGER, .length = 1},
										   {.type = DYN_TYPE_INTEGER, .length = 2},
										   {.type = DYN_TYPE_INTEGER, .length = 4},
										   {.type = DYN_TYPE_INTEGER, .length = 8},
										   {.type = DYN_TYPE_FLOAT, .length = 4},
										   {.type = DYN_TYPE_FLOAT, .length = 8},
										   {.type = DYN_TYPE_NUMERIC, .length = -1},
										   {.type = DYN_TYPE_NUMERIC, .length = -1},
										   {.type = DYN_TYPE_BYTES, .length = -1},
										   {.type = DYN_TYPE_BYTES, .length = -1},
										   {.type = DYN_TYPE_BYTES, .length = 16}};
	DynKeyPart *parts = palloc(sizeof(DynKeyPart) * MAX_PARTS);
	DynColumnShape *columns = palloc(sizeof(DynColumnShape) * MAX_COLUMNS);
	int nparts = (int) UnitRandomBelow(MAX_PARTS + 1);
	int ncolumns = nparts + 1 + (int) UnitRandomBelow(MAX_COLUMNS - MAX_PARTS);

	for (int i = 0; i < ncolumns; i++)
	{
		columns[i] = PICK(types);
		columns[i].packable = !one_in(4);
		columns[i].has_bloom_filter = one_in(2);
		if (i >= nparts)
			continue;
		parts[i] = random_part(&columns[i]);
		parts[i].column = one_in(4) ? -1 : i;
	}
	return (DynShape){nparts, parts, ncolumns, columns};
}

static bool
is_in_key(const DynShape *shape, int column)
{
	return column < shape->nparts && shape->parts[column].column >= 0;
}

static void
put_key_part(DynBuffer *key, const DynKeyPart *part, DynCell cell)
{
	if (part->form == DYN_PART_VARINT)
		DynPutVarint(key, cell.integer);
	else if (part->form == DYN_PART_BYTES)
		DynPutBytes(key, cell.bytes.data, cell.bytes.size);
	else if (part->form == DYN_PART_STRING)
	{
		for (size_t i = 0; i < cell.bytes.size; i++)
		{
			if (cell.bytes.data[i] < 2)
				DynPutByte(key, 1);
			DynPutByte(key, cell.bytes.data[i] + (cell.bytes.data[i] < 2));
		}
		DynPutByte(key, 0);
	}
	else
	{
		uint8 flip = part->form == DYN_PART_SIGNED ? 0x80 : 0;

		for (int i = part->width - 1; i >= 0; i--, flip = 0)
			DynPutByte(key, (uint8) ((uint64) cell.integer >> (8 * i)) ^ flip);
	}
}

/* A key that does not fit is cut short within a part, or has a byte that none may. */
static void
spoil_key_part(DynBuffer *key, const DynKeyPart *part)
{
	key->size--;
	if (part->form == DYN_PART_STRING && one_in(2))
		DynPutBytes(key, "\1\3", 3);
	else if (part->form == DYN_PART_VARINT && one_in(2))
	{
		key->data[key->size++] |= 0x80;
		DynPutByte(key, 0);
	}
}

static void
make_key(const DynShape *shape, TableRow *row, const int64 *seeds, bool may_misfit)
{
	bool fits = true;
	DynBuffer key;

	DynBufferInit(&key);
	row->cells = palloc0(sizeof(TableCell) * shape->ncolumns);
	for (int i = 0; i < shape->nparts; i++)
	{
		row->cells[i] = TableMakeCell(&shape->columns[i], seeds[i], true);
		if (fits)
			put_key_part(&key, &shape->parts[i], row->cells[i].cell);
		if (fits && may_misfit && key.size > 1 && one_in(30))
		{
			spoil_key_part(&key, &shape->parts[i]);
			fits = false;
		}
		if (!fits)
			row->cells[i].state = CELL_UNKNOWN;
	}
	if (fits && (key.size == 0 || seeds[MAX_PARTS] % 2 != 0))
		DynPutFixed(&key, seeds[MAX_PARTS], 3);
	row->key = DynBufferSlice(&key);
}

static int
compare_rows(const void *a, const void *b)
{
	return DynSliceCompare(((const TableRow *) a)->key, ((const TableRow *) b)->key);
}

static void
make_keys(Table *table, int count, bool may_misfit)
{
	int64 *seeds = palloc(sizeof(int64) * (MAX_PARTS + 1) * count);

	for (int part = 0; part <= MAX_PARTS; part++)
		TableRandomIntegers(seeds + part * count, count);
	for (int i = 0; i < count; i++)
	{
		int64 own[MAX_PARTS + 1];

		for (int part = 0; part <= MAX_PARTS; part++)
			own[part] = seeds[part * count + i];
		make_key(&table->shape, &table->rows[i], own, may_misfit);
	}
	qsort(table->rows, count, sizeof(TableRow), compare_rows);
}

static void
fill_column(Table *table, int column, int count)
{
	static const uint64 nulls_in_100[] = {0, 0, 0, 2, 50, 97, 100};
	int64 *seeds = palloc(sizeof(int64) * count);
	uint64 nulls = PICK(nulls_in_100);
	uint64 repeat = one_in(2) ? 1 : 30;
	bool is_tame = one_in(2);
	bool is_null = nulls == 100;

	TableRandomIntegers(seeds, count);
	for (int i = 0; i < count; i++)
	{
		if (one_in(repeat))
			is_null = UnitRandomBelow(100) < nulls;
		table->rows[i].cells[column] =
			is_null ? (TableCell){.state = CELL_NULL}
					: TableMakeCell(&table->shape.columns[column], seeds[i], is_tame);
	}
}

DynSlice
TableRowBytes(const Table *table, const TableRow *row, const DynScope *scope)
{
	DynBuffer bytes;
	size_t bitmap;

	DynBufferInit(&bytes);
	DynPutReferences(&bytes, row->references);
	bitmap = DynStartRow(&bytes, row->ncolumns);
	for (int i = 0; i < row->ncolumns; i++)
	{
		const DynColumnShape *column = &table->shape.columns[i];

		if (row->cells[i].state != CELL_VALUE || is_in_key(&table->shape, i) ||
			!DynScopeHasColumn(scope, i))
			continue;
		DynSetBit(bytes.data + bitmap, i);
		if (column->type == DYN_TYPE_INTEGER || column->type == DYN_TYPE_FLOAT)
			DynPutFixed(&bytes, row->cells[i].cell.integer, column->length);
		else
			DynPutColumn(&bytes, column, row->cells[i].cell.bytes);
	}
	return DynBufferSlice(&bytes);
}

static void
move_to_hunks(const DynShape *shape, TableRow *row)
{
	DynBuffer list;

	DynBufferInit(&list);
	for (int i = shape->nparts; i < row->ncolumns; i++)
	{
		if (!one_in(3))
			continue;
		DynPutReference(&list, &(DynReference){.column = i, .chunk = UnitRandom()});
		row->cells[i].state = CELL_UNKNOWN;
	}
	row->references = DynBufferSlice(&list);
}

/* Makes bytes that are nearly a row, but would not come back if they were split. */
static DynSlice
spoil_row(const Table *table, TableRow *row)
{
	DynSlice sound = TableRowBytes(table, row, NULL);
	uint64 how = UnitRandomBelow(7);
	DynBuffer bytes;

	DynBufferInit(&bytes);
	if (how == 0)
		DynPutByte(&bytes, 0);
	else if (how == 1)
		DynPutFixed(&bytes, DYN_REFERENCE_MARKER, DYN_REFERENCE_MARKER_SIZE + 1);
	else if (how == 2)
		DynPutReferences(&bytes, LITERAL("\1cut"));
	DynPutBytes(&bytes, sound.data, sound.size);
	if (how == 3)
		DynPutByte(&bytes, 0);
	else if (how == 4)
		bytes.size--;
	else if (how == 5)
		bytes.size = 0;
	else if (how == 6)
		DynBufferSet(&bytes, one_in(2) ? LITERAL("\x81\0\0") : LITERAL("\1\2"));
	return DynBufferSlice(&bytes);
}

/* One version in "odds" is something other than a plain row; none if that is 0. */
static void
make_version(const Table *table, TableRow *row, uint64 odds, DynVersion *version)
{
	uint64 oddity = odds > 0 && one_in(odds) ? UnitRandomBelow(6) : PG_UINT64_MAX;
	CellState missing = CELL_UNKNOWN;

	row->ncolumns = table->shape.ncolumns;
	version->key = row->key;
	version->tag = oddity < DYN_LAST_VERSION_KIND ? oddity + 1 : DYN_VERSION_ROW;
	if (version->tag == DYN_VERSION_TOMBSTONE || version->tag == DYN_VERSION_LOCK)
		missing = CELL_UNCOUNTED;
	if (oddity == 4)
		row->ncolumns = 1 + (int) UnitRandomBelow(row->ncolumns);
	else if (oddity == 5)
		move_to_hunks(&table->shape, row);
	version->value = oddity <= 3 && (oddity == 3 || one_in(2))
						 ? spoil_row(table, row)
						 : TableRowBytes(table, row, NULL);
	if (oddity <= 3)
		row->ncolumns = 0;
	for (int i = row->ncolumns; i < table->shape.ncolumns; i++)
		row->cells[i].state = missing;
	version->tag |= odds > 0 ? UnitRandom() & DYN_TAG_MASK & ~DYN_TAG_KIND_MASK : 0;
}

Table *
TableRandom(int max_count)
{
	static const uint32 stride_rows[] = {16, 16, 50, 300, 4096};
	static const uint32 block_sizes[] = {64, 4096, 131072, 131072};
	static const uint64 stripe_sizes[] = {300, 20000, 1 << 25, 1 << 25};
	static const uint64 all_odds[] = {0, 0, 200, 20, 2};
	Table *table = palloc0(sizeof(Table));
	int count = 1 + (int) UnitRandomBelow(max_count);
	DynVersion *versions = palloc0(sizeof(DynVersion) * count);
	int64 *stamps = palloc(sizeof(int64) * count * 3);
	uint64 odds = PICK(all_odds);

	table->shape = random_shape();
	table->rows = palloc0(sizeof(TableRow) * count);
	make_keys(table, count, odds > 0 && one_in(2));
	for (int column = 0; column < table->shape.ncolumns; column++)
	{
		if (!is_in_key(&table->shape, column))
			fill_column(table, column, count);
	}
	for (int field = 0; field < 3; field++)
		TableRandomIntegers(stamps + field * count, count);
	for (int i = 0; i < count; i++)
	{
		make_version(table, &table->rows[i], odds, &versions[i]);
		versions[i].timestamp = stamps[i];
		versions[i].xid = stamps[count + i];
		versions[i].sequence = stamps[2 * count + i];
	}

	table->format = (DynChunkFormat){.level = 1,
									 .kind = DYN_CHUNK_COLUMNS,
									 .shape = &table->shape,
									 .bloom_filter_fpp = 0.01};
	table->format.codec = (DynCodec) UnitRandomBelow(DYN_CODEC_ZSTD + 1);
	table->format.block_size = PICK(block_sizes);
	table->format.stride_rows = PICK(stride_rows);
	table->format.stripe_size = PICK(stripe_sizes);
	table->sample = SampleBuild(versions, count, table->format);
	return table;
}

Sample *
TableOfSteps(int count, uint32 stride_rows)
{
	static const char *const names[] = {"one", "three", "two"};
	static const DynKeyPart part = {DYN_PART_UNSIGNED, 8, STEPS_KEY};
	static const DynColumnShape columns[STEPS_COLUMNS] = {
		{.type = DYN_TYPE_INTEGER, .length = 8},
		{.type = DYN_TYPE_INTEGER, .length = 8, .has_bloom_filter = true},
		{.type = DYN_TYPE_BYTES, .length = -1, .packable = true}};
	Table table = {.shape = {1, &part, STEPS_COLUMNS, columns}};
	DynVersion *versions = SampleEvenKeys(count);

	for (int i = 0; i < count; i++)
	{
		uint64 hash = (i + 1) * UINT64CONST(0x9E3779B97F4A7C15);
		const char *name = names[(hash >> 32) % lengthof(names)];
		TableCell cells[STEPS_COLUMNS] = {
			[STEPS_HASH] = {.state = CELL_VALUE, .cell.integer = (int64) (hash >> 3) * 2},
			[STEPS_NAME] = {.state = CELL_VALUE,
							.cell.bytes = DynMakeSlice(name, strlen(name))}};

		versions[i].value = TableRowBytes(
			&table, &(TableRow){.cells = cells, .ncolumns = STEPS_COLUMNS}, NULL);
	}
	return SampleBuild(versions, count,
					   (DynChunkFormat){.block_size = 131072,
										.kind = DYN_CHUNK_COLUMNS,
										.shape = &table.shape,
										.stride_rows = stride_rows,
										.stripe_size = 1 << 25,
										.bloom_filter_fpp = 0.01});
}

Sample *
SampleOfAnyKind(int max_count)
{
	return one_in(2) ? SampleRandom(max_count) : TableRandom(max_count)->sample;
}
