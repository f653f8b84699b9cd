"""A random table definition, and rows for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from random import Random

from datatypes import BY_NAME, COLLATIONS, KEY_TYPES, LARGE_TYPES, MAX_SPAN, VALUE_TYPES, DataType

DYNAMIC = "dynamic.t"
HEAP = "heap.t"
HISTORY = "heap.history"
COUNTERS = "dynamic.counters"
DELTAS = "heap.deltas"
QUEUE = "dynamic.queue"
MESSAGES = "heap.messages"

HASHED_TYPES = ("bool", "int2", "int4", "int8", "text", "bytea", "uuid")

FORMAT_VALUES = {
    "optimize_for": ("scan", "lookup"),
    "row_index_stride": ("16", "16", "50", "4096"),
    "bloom_filter_fpp": ("0.0001", "0.01", "0.5"),
    "dictionary_compression": ("on", "on", "on", "off"),
    "in_memory_mode": ("none", "none", "compressed", "uncompressed"),
}
OPTION_VALUES = FORMAT_VALUES | {
    "compression": ("none", "lz4", "zstd", "zstd:1"),
    "block_size": ("256B", "4kB", "64kB"),
    "desired_chunk_size": ("8kB", "128kB", "64MB"),
    "min_data_ttl": ("0", "1 day", "1 day"),
    "min_data_versions": ("1", "1", "3"),
    "max_data_versions": ("0", "1", "4"),
    "merge_rows_on_flush": ("on", "off"),
    "max_obsolete_timestamp_ratio": ("0", "0.5", "1"),
    "auto_compaction_period": ("1 s", "1 day"),
    "desired_tablet_size": ("16kB", "1GB"),
    "dynamic_store_auto_flush_period": ("50 ms", "15 min"),
}


@dataclass(frozen=True)
class Column:
    name: str
    type: DataType
    span: int  # how many of the type's ordinary values it uses
    clauses: str = ""
    nullable: bool = True

    @property
    def definition(self) -> str:
        return f"{self.name} {self.type.name} {self.clauses}".strip()

    def definition_with_hunks(self, rng: Random) -> str:
        return f"{self.name} {self.type.name} {hunk_clause(rng)} {self.clauses}"

    @property
    def output(self) -> str:
        return f"md5({self.name})" if self.type.large else self.name

    def sample(self, rng: Random) -> str:
        if self.nullable and rng.random() < 0.12:
            return f"NULL::{self.type.name}"
        return self.type.sample(rng, self.span)


# Every table has this column, for increments and for constraint violations.
COUNTER = Column("n", BY_NAME["int2"], 50, "NOT NULL CHECK (n > -10000)", nullable=False)


def join_names(columns: list[Column], prefix: str = "") -> str:
    return ", ".join(prefix + column.name for column in columns)


def some_names(rng: Random, columns: list[Column]) -> str:
    return join_names([column for column in columns if rng.random() < 0.7])


def random_choices(rng: Random, choices: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return {name: rng.choice(values) for name, values in choices.items()}


def option_list(options: dict[str, str]) -> str:
    return ", ".join(f"{name} '{value}'" for name, value in options.items())


def hunk_limit(rng: Random) -> str:
    return rng.choice(("1B", "4B", "4B", "200B", "4kB"))


def hunk_clause(rng: Random) -> str:
    return f"OPTIONS (max_inline_hunk_size '{hunk_limit(rng)}')" if rng.random() < 0.6 else ""


def random_collation(rng: Random, datatype: DataType) -> str:
    return f"COLLATE {rng.choice(COLLATIONS)}" if datatype.textual else ""


@dataclass
class Schema:
    keys: list[Column]  # in a keyless table, just the columns that predicates favour
    keyed: bool
    partition_count: int
    options: dict[str, str]
    values: list[Column] = field(default_factory=list)
    ever_defined: dict[str, Column] = field(default_factory=dict)

    @property
    def columns(self) -> list[Column]:
        return [*self.keys, COUNTER, *self.values]

    @property
    def key_space(self) -> int:
        return prod(column.span for column in self.keys)

    @property
    def hunk_candidates(self) -> list[Column]:
        return [column for column in self.values if column.type.can_have_hunks]

    @property
    def bloom_candidates(self) -> list[Column]:
        """A column chunk may not be able to tell a key's later columns apart."""
        columns = [*self.keys[: 1 if self.keyed else None], COUNTER, *self.values]
        return [column for column in columns if column.type.can_have_bloom_filter]

    def leaves(self, table: str = DYNAMIC) -> list[str]:
        """The tables that hold the rows."""
        return [f"{table}{i}" for i in range(self.partition_count)] or [table]

    def new_value_column(self, rng: Random) -> Column:
        datatype = rng.choice(LARGE_TYPES if rng.random() < 0.3 else VALUE_TYPES)
        clauses = random_collation(rng, datatype)
        if not datatype.large and rng.random() < 0.4:
            clauses += f" DEFAULT {datatype.nth(rng.randrange(2))}"
        return self.define(Column("", datatype, min(200, datatype.cardinality), clauses))

    def define(self, column: Column) -> Column:
        """Gives a value column a name that none has had."""
        name = f"v{len(self.ever_defined)}"
        self.ever_defined[name] = replace(column, name=name)
        return self.ever_defined[name]

    def nth_key(self, index: int | str) -> list[str]:
        """Different indexes below key_space give different keys."""
        parts = []
        stride = self.key_space
        for column in self.keys:
            stride //= column.span
            parts.append(column.type.nth(f"({index}) / {stride} % {column.span}"))
        return parts

    def sample_key(self, rng: Random) -> list[str]:
        return [column.sample(rng) for column in self.keys]

    def series(self, rng: Random, count: int) -> str:
        """A query for up to count rows with different keys, adjacent or scattered."""
        start = rng.randrange(self.key_space)
        key = self.nth_key(f"{start} + g * {rng.choice((1, 1, 7919))}")
        rest = [
            column.type.nth(f"(g + {rng.randrange(1000)}) % {column.span}")
            for column in (COUNTER, *self.values)
        ]
        outputs = ", ".join(f"{sql} AS {c.name}" for sql, c in zip(key + rest, self.columns))
        return f"SELECT {outputs} FROM generate_series(1, {min(count, self.key_space)}) g"

    def computed_key(self, rng: Random) -> str:
        """An expression over some key columns, to lead the dynamic table's key; or none."""
        inputs = [c for c in self.keys if c.type.name in HASHED_TYPES and rng.random() < 0.8]
        if not inputs or not self.keyed or self.partition_count or rng.random() < 0.5:
            return ""
        shape = rng.choice(("{}", "public.wasm_remainder({}, 3)", "{} / 7"))
        return shape.format(f"dyntable.farm_hash({join_names(inputs)})")

    def creation(self, rng: Random) -> list[str]:
        """Creates the dynamic table, its heap twin and the table of remembered states."""
        columns = self.columns
        rng.shuffle(columns)
        body = ", ".join(column.definition for column in columns)
        key = join_names(self.keys)
        primary_key = f"PRIMARY KEY ({key})"
        options = [f"{name} '{value}'" for name, value in self.options.items()]
        options.append(f"bloom_filter_columns '{some_names(rng, self.bloom_candidates)}'")
        key_clause = f", {primary_key}" if self.keyed else ""
        statements = [f"CREATE TABLE {HISTORY} (moment int8, {body})"]

        dynamic_body = ", ".join(
            c.definition_with_hunks(rng) if c in self.hunk_candidates else c.definition
            for c in columns
        )
        if computed := self.computed_key(rng):
            options.append(f"key 'h, {key}'")
            dynamic_body += f", h int8 GENERATED ALWAYS AS ({computed}) STORED"
        elif self.keyed and (self.partition_count or rng.random() < 0.5):
            options.append(f"key '{key}'")
        else:
            dynamic_body += key_clause
        server = f"SERVER dyntable OPTIONS ({', '.join(options)})"
        if not self.partition_count:
            return statements + [
                f"CREATE TABLE {HEAP} ({body}{key_clause})",
                f"CREATE FOREIGN TABLE {DYNAMIC} ({dynamic_body}) {server}",
            ]

        # Enums hash by OID, so both parents route a row alike.
        statements += [f"CREATE TABLE {t} ({body}) PARTITION BY HASH (k0)" for t in (HEAP, DYNAMIC)]
        constraint = f"({primary_key})" if self.keyed else ""
        for i, (heap, dynamic) in enumerate(zip(self.leaves(HEAP), self.leaves())):
            bound = f"FOR VALUES WITH (MODULUS {self.partition_count}, REMAINDER {i})"
            statements += [
                f"CREATE TABLE {heap} PARTITION OF {HEAP} {constraint} {bound}",
                f"CREATE FOREIGN TABLE {dynamic} PARTITION OF {DYNAMIC} {bound} {server}",
            ]
            statements += [
                f"ALTER FOREIGN TABLE {dynamic} ALTER {column.name} {clause}"
                for column in self.hunk_candidates
                if (clause := hunk_clause(rng))
            ]
        return statements


def random_schema(rng: Random) -> Schema:
    keyed = rng.random() < 0.88
    key_count = rng.choice((1, 1, 2, 2, 3))
    room = rng.choice((60, 600, MAX_SPAN, MAX_SPAN))
    keys = []
    for i in range(key_count):
        datatype = rng.choice([t for t in KEY_TYPES if key_count > 1 or t.cardinality > 2])
        span = min(room if i == key_count - 1 else rng.choice((3, 7, 20)), datatype.cardinality)
        room = max(room // span, 2)
        keys.append(Column(f"k{i}", datatype, span, random_collation(rng, datatype), not keyed))

    options = {
        name: rng.choice(values)
        for name, values in OPTION_VALUES.items()
        if name == "min_data_ttl" or name in FORMAT_VALUES or rng.random() < 0.7
    }
    schema = Schema(keys, keyed, rng.choice((0, 0, 0, 0, 3)), options)
    schema.values = [schema.new_value_column(rng) for _ in range(rng.randrange(5))]
    return schema
