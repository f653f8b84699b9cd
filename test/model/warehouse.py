"""A wide table of a few thousand rows and its heap twin, in the states that a scan can meet."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random

from cluster import Connection
from datatypes import (
    BY_NAME, HAS_ICU, KEY_TYPES, MAX_SPAN, NUMBERS, TEXT, VALUE_TYPES, DataType, quoted
)
from maintenance import set_option
from schema import (
    COUNTER, DYNAMIC, HEAP, HISTORY, OPTION_VALUES, Column, Schema, join_names, random_collation
)

SETUP = (
    "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    if HAS_ICU else 'CREATE COLLATION caseless FROM "C.utf8"',
)
TABLETS = 3
STRIDES = ("16", "50", "64", "100", "256", "256", "4096")

CASELESS = DataType("text", "(ARRAY['a', 'A', 'é', 'É'])[# % 4 + 1] || (# / 4)::text", ("''",))
SPECIAL = quoted("NaN|Infinity|-Infinity|-0")
# A table has a column of each group.
TYPE_GROUPS = (
    (BY_NAME["int2"],),
    (BY_NAME["int4"], DataType("int4", "2147483647 - # * 1000", (), NUMBERS)),
    (BY_NAME["int8"], DataType("int8", "9223372036854775807 - #", ("0", "-1"), NUMBERS)),
    # Of every width, for packing and for sums that outgrow a word.
    tuple(DataType("int8", f"hashint8extended(#, 0) >> {bits}", (), NUMBERS) for bits in range(60)),
    (BY_NAME["float4"], DataType("float4", "# % 64 / 4.0", SPECIAL, NUMBERS, 64, dyadic=True)),
    (BY_NAME["float8"], DataType("float8", "sqrt(#) - 9", ("'1.7e308'", "'1e160'"), NUMBERS)),
    (DataType("float8", "(# - 20) / 8.0", SPECIAL, NUMBERS, dyadic=True),),
    (
        BY_NAME["numeric"],
        DataType("numeric", "round((# - 20) / 4.0, # % 4)", BY_NAME["numeric"].edges, NUMBERS),
    ),
    (DataType("numeric(8,2)", "(# - 20) * 0.37", quoted("NaN|999999.99|-999999.99|0"), NUMBERS),),
    (
        DataType("numeric(18,0)", "999999999999999999 - #", quoted("NaN|-1"), NUMBERS),
        DataType("numeric(19,4)", "922337203685477 + # * 0.01", quoted("0|-0.0001"), NUMBERS),
        DataType("numeric(38,20)", "# / 7.0", quoted("NaN|1e17|-1e-20"), NUMBERS),
        DataType("numeric(6,-2)", "# * 100", quoted("99999900"), NUMBERS),
        *(
            DataType("numeric(20,3)", f"(hashint8extended(#, 1) >> {bits}) * 0.001", (), NUMBERS)
            for bits in (0, 2, 18, 19, 32)
        ),
    ),
    (TEXT,),
    (TEXT, BY_NAME["varchar"], BY_NAME["char(8)"], CASELESS),
    (BY_NAME["bool"],),
    (BY_NAME["date"],),
    (BY_NAME["timestamp"], BY_NAME["timestamptz"]),
)
# Rows are chosen by this for writes, on both sides alike.
SERIAL = Column("serial", DataType("int4", "#", (), NUMBERS, 10**6), MAX_SPAN, nullable=False)
# Its updates are stored as deltas.
TOTAL = Column("total", DataType("int8", "# * 3", (), NUMBERS), 100)


class WideSchema(Schema):
    """Has hunks and a computed key seldom, since either keeps a scan from its fastest ways."""

    has_hunks = False

    @property
    def hunk_candidates(self) -> list[Column]:
        return super().hunk_candidates[-2:] if self.has_hunks else []

    @property
    def bloom_candidates(self) -> list[Column]:
        return [column for column in super().bloom_candidates if "caseless" not in column.clauses]

    def computed_key(self, rng: Random) -> str:
        return super().computed_key(rng) if rng.random() < 0.3 else ""

    def new_column(self, rng: Random, datatype: DataType, default: str = "") -> Column:
        if not datatype.dyadic and rng.random() < 0.4:
            datatype = replace(datatype, edges=())
        collation = "COLLATE caseless" if datatype.formula == CASELESS.formula else ""
        span = min(rng.choice((2, 7, 40, 40, 300, MAX_SPAN)), datatype.cardinality)
        clauses = f"{collation or random_collation(rng, datatype)} {default}"
        return self.define(Column("", datatype, span, clauses))


def wide_schema(rng: Random, keyed: bool) -> WideSchema:
    common = [BY_NAME[name] for name in ("int2", "int4", "int8", "int8", "text", "date")]
    keys = []
    for span in rng.choice(((), (7,), (60,), (400,), (5, 30))) + (MAX_SPAN,):
        datatype = rng.choice([t for t in rng.choice((common, KEY_TYPES)) if t.cardinality >= span])
        if span == MAX_SPAN and keys:
            span = 3 * MAX_SPAN // Schema(keys, keyed, 0, {}).key_space
        keys.append(Column(f"k{len(keys)}", datatype, span, random_collation(rng, datatype), False))

    names = ("compression", "block_size", "desired_chunk_size", "in_memory_mode")
    options = {name: rng.choice(OPTION_VALUES[name]) for name in names if rng.random() < 0.4}
    options |= {"optimize_for": "scan", "row_index_stride": rng.choice(STRIDES)}
    options |= {"min_data_ttl": "1 day"} if keyed else {"tablet_count": str(TABLETS)}
    schema = WideSchema(keys, keyed, 3 if keyed and rng.random() < 0.12 else 0, options)
    schema.has_hunks = rng.random() < 0.2
    others = [datatype for datatype in VALUE_TYPES if not datatype.large]
    types = [rng.choice(group) for group in (*TYPE_GROUPS, others)]
    schema.values = [SERIAL, TOTAL, *(schema.new_column(rng, datatype) for datatype in types)]
    return schema


def scattered(rng: Random, modulus: int) -> str:
    return f"abs(hashint4(serial + {rng.randrange(10**6)}) % {modulus})"


def some_rows(rng: Random) -> str:
    """A test of the serial number, for few rows or many, adjacent or not."""
    if rng.random() < 0.5:
        return f"{scattered(rng, rng.choice((3, 20, 100, 500)))} = 0"
    return f"(serial + {rng.randrange(3000)}) % 3000 < {rng.choice((1, 20, 300, 900))}"


def random_value(rng: Random, column: Column) -> str:
    """A function of the serial number, in some shape that has an encoding of its own."""
    datatype, span = column.type, column.span
    index = rng.choice((
        scattered(rng, span),
        scattered(rng, span),
        f"serial % {span}",
        f"serial / {rng.choice((5, 40, 700))} % {span}",
        f"({scattered(rng, 30)} = 0)::int * {scattered(rng, span)}",
    ))
    cases = ""
    if column.nullable and rng.random() < 0.6:
        cases += f"WHEN {rng.choice(('', '', '', 'NOT '))}{some_rows(rng)} THEN NULL "
    if datatype.edges and datatype.name != "int4[]":
        edges = rng.sample(datatype.edges, min(len(datatype.edges), rng.choice((1, 2, 20))))
        listed = ", ".join(f"({edge})::{datatype.name}" for edge in edges)
        cases += f"WHEN {some_rows(rng)} THEN (ARRAY[{listed}])[{scattered(rng, len(edges))} + 1] "
    return f"CASE {cases}ELSE {datatype.nth(index)} END" if cases else datatype.nth(index)


@dataclass
class Warehouse:
    connection: Connection
    schema: WideSchema
    next_serial: int = 0
    timestamps: list[int] = field(default_factory=list)

    def create(self, rng: Random, rows: int) -> None:
        for statement in self.schema.creation(rng):
            self.connection.run(statement)
        if self.schema.keyed:
            for leaf in self.schema.leaves():
                self.connection.run(f"ALTER TABLE {leaf} ALTER total OPTIONS (aggregate 'sum')")
        else:
            self.connection.run(
                f'ALTER TABLE {DYNAMIC} ADD "$tablet_index" int8, ADD "$row_index" int8'
            )
        self.insert(rng, rows)
        self.on_leaves(rng.choice(("flush", "compact")))

    def on_both(self, sql: str) -> None:
        """Takes a statement with {} for the table."""
        for table in (HEAP, DYNAMIC):
            self.connection.run(sql.replace("{}", table, 1))

    def on_leaves(self, function: str, arguments: str = "") -> None:
        for leaf in self.schema.leaves():
            self.connection.run(f"SELECT dyntable.{function}('{leaf}'{arguments})")

    def insert(self, rng: Random, count: int = 0) -> None:
        """Keys go on from the last, or fall between and upon the others."""
        schema = self.schema
        first = self.next_serial
        self.next_serial += count or rng.choice((1, 30, 300, 800))
        key = schema.nth_key("serial * 2" if count or rng.random() < 0.5 else "serial * 7 + 1")
        if not count and rng.random() < 0.3:
            key[0] = schema.keys[0].type.sample(rng, schema.keys[0].span)
        values = ["serial" if c is SERIAL else random_value(rng, c) for c in schema.values]
        outputs = ", ".join((*key, COUNTER.type.nth(scattered(rng, COUNTER.span)), *values))
        rows = f"FROM generate_series({first}, {self.next_serial - 1}) serial"
        names = join_names(schema.columns)
        if schema.keyed:
            self.on_both(
                f"INSERT INTO {{}} ({names}) SELECT {outputs} {rows} ON CONFLICT DO NOTHING"
            )
        else:
            self.connection.run(f"INSERT INTO {HEAP} ({names}) SELECT {outputs} {rows}")
            self.connection.run(
                f'INSERT INTO {DYNAMIC} ({names}, "$tablet_index") '
                f"SELECT {outputs}, serial / {rng.choice((1, 500))} % {TABLETS} {rows}"
            )

    def update(self, rng: Random) -> None:
        columns = rng.sample([c for c in self.schema.values if c is not SERIAL], rng.randint(1, 5))
        assignments = ", ".join(f"{c.name} = {random_value(rng, c)}" for c in columns)
        self.on_both(f"UPDATE {{}} SET {assignments} WHERE {some_rows(rng)}")

    def add_deltas(self, rng: Random) -> None:
        self.on_both(f"UPDATE {{}} SET total = total + {rng.randint(-9, 9)} WHERE {some_rows(rng)}")

    def delete(self, rng: Random) -> None:
        self.on_both(f"DELETE FROM {{}} WHERE {some_rows(rng)}")

    def trim(self, rng: Random) -> None:
        tablet = rng.randrange(TABLETS)
        doomed = self.connection.run(
            f'SELECT "$row_index", serial FROM {DYNAMIC} WHERE "$tablet_index" = {tablet} '
            f'ORDER BY "$row_index" LIMIT {rng.choice((1, 40, 300))}'
        )
        if doomed:
            serials = b", ".join(row[1] or b"" for row in doomed).decode()
            count = int(doomed[-1][0] or 0) + 1
            self.connection.run(f"SELECT dyntable.trim('{DYNAMIC}', {tablet}, {count})")
            self.connection.run(f"DELETE FROM {HEAP} WHERE serial IN ({serials})")
            self.timestamps.clear()

    def alter(self, action: str) -> None:
        for table in (HEAP, HISTORY, DYNAMIC):
            self.connection.run(f"ALTER TABLE {table} {action}")

    def add_column(self, rng: Random) -> None:
        datatype = rng.choice(rng.choice(TYPE_GROUPS))
        default = f"DEFAULT {datatype.nth(1)}" if rng.random() < 0.6 else ""
        column = self.schema.new_column(rng, datatype, default)
        self.alter(f"ADD {column.definition}")
        self.schema.values.append(column)

    def drop_column(self, rng: Random) -> None:
        if len(self.schema.values) > 10:
            self.alter(f"DROP {self.schema.values.pop(rng.randrange(2, 10)).name}")

    def flush(self, rng: Random) -> None:
        self.on_leaves("flush")

    def compact(self, rng: Random) -> None:
        self.on_leaves("compact")

    def add_row_chunk(self, rng: Random) -> None:
        for layout in ("lookup", "scan"):
            for leaf in self.schema.leaves():
                set_option(self.connection, leaf, "optimize_for", layout)
            if layout == "lookup":
                rng.choice(self.writes)(rng)
                self.flush(rng)

    def change_stride(self, rng: Random) -> None:
        for leaf in self.schema.leaves():
            set_option(self.connection, leaf, "row_index_stride", rng.choice(STRIDES))

    def reshard(self, rng: Random) -> None:
        self.on_leaves("reshard", f", {rng.randint(1, 7)}")

    def analyze(self, rng: Random) -> None:
        self.connection.run(f"ANALYZE {DYNAMIC}")

    def remember(self, rng: Random) -> None:
        timestamp = self.connection.integer("SELECT dyntable.generate_timestamp()")
        names = join_names(self.schema.columns)
        self.connection.run(
            f"INSERT INTO {HISTORY} (moment, {names}) SELECT {timestamp}, {names} FROM {HEAP}"
        )
        self.timestamps.append(timestamp)

    @property
    def writes(self) -> list[Callable[[Random], None]]:
        if not self.schema.keyed:
            return [self.insert]
        return [self.insert, self.update, self.update, self.add_deltas, self.delete]

    @property
    def rearrangements(self) -> list[Callable[[Random], None]]:
        return [
            self.flush, self.flush, self.flush, self.compact, self.compact, self.add_row_chunk,
            self.change_stride, self.add_column, self.drop_column, self.analyze, self.analyze,
            *[self.reshard if self.schema.keyed else self.trim] * 3,
        ]
