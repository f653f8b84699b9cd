"""Column types, with ordinary values, awkward values and values of related types."""

import os
from dataclasses import dataclass, replace
from random import Random

# The labels' order differs from that of their OIDs.
SETUP = (
    "CREATE TYPE mood AS ENUM ('low', 'high')",
    "ALTER TYPE mood ADD VALUE 'middle' BEFORE 'high'",
    "ALTER TYPE mood ADD VALUE 'lowest' BEFORE 'low'",
    "CREATE DOMAIN amount AS int4",
    "CREATE DOMAIN label AS text",
    # Text that compresses badly. The pool is computed once, when noise() is planned.
    "CREATE FUNCTION pool() RETURNS bytea IMMUTABLE RETURN "
    "(SELECT string_agg(md5(n::text), '')::bytea FROM generate_series(1, 10000) n)",
    "CREATE FUNCTION noise(seed int, bytes int) RETURNS text IMMUTABLE LANGUAGE plpgsql AS "
    "$$ BEGIN RETURN encode(substr(pool(), seed * 997 + 1, bytes), 'escape'); END $$",
    # Texts that are alike, but not within themselves: what dictionaries are for.
    "CREATE FUNCTION document(n int) RETURNS text IMMUTABLE RETURN "
    "'a' || n::text || noise(n / 100 % 2, 90) || md5(n::text) || noise(3 + n % 3, n % 7 * 30)",
)

HAS_ICU = os.environ.get("MODEL_HAS_ICU") != ""
COLLATIONS = ('"C"', '"POSIX"', '"default"', '"und-x-icu"' if HAS_ICU else '"C.utf8"')
TIME_ZONES = ("UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Apia")
MAX_SPAN = 4000


@dataclass(frozen=True)
class DataType:
    name: str
    formula: str  # SQL that maps each "#" below cardinality to a different value
    edges: tuple[str, ...]  # awkward values, as SQL
    relatives: tuple[str, ...] = ()  # types whose values it can be compared with
    cardinality: int = MAX_SPAN
    textual: bool = False
    large: bool = False
    dyadic: bool = False  # a float whose values add up exactly, in any order

    @property
    def can_have_hunks(self) -> bool:
        return self.textual or self.large or self.name in ("bytea", "numeric", "jsonb", "int4[]")

    @property
    def can_have_bloom_filter(self) -> bool:
        return self.name not in ("bpchar", "char(8)", "name", "jsonb", "int4[]", "interval")

    def nth(self, index: int | str) -> str:
        return f"({self.formula.replace('#', f'({index})')})::{self.name}"

    def sample(self, rng: Random, span: int) -> str:
        if self.edges and rng.random() < 0.15:
            return f"({rng.choice(self.edges)})::{self.name}"
        return self.nth(rng.randrange(min(span, self.cardinality)))


def quoted(values: str) -> tuple[str, ...]:
    return tuple(f"'{value}'" for value in values.split("|"))


NUMBERS = ("int2", "int4", "int8", "float4", "float8", "numeric")
STRINGS = ("text", "varchar", "bpchar", "name")
LAST_DATE = "5874897-12-31"
MOMENTS = ("date", "timestamp", "timestamptz")

INT4 = DataType("int4", "# - 20", quoted("-2147483648|2147483647|32768|65536|16777217"), NUMBERS)
TEXT = DataType(
    "text",
    "(ARRAY['a', 'B', 'ab', 'é', 'A_', 'z%'])[# % 6 + 1] || #::text",
    quoted("| |a|A|a |ab|b|é|ÿ|z%")
    + (r"E'a\x01'", r"E'a\\'", r"E'\U0010FFFF'", "repeat('x', 600)", "repeat('x', 601)"),
    STRINGS,
    textual=True,
)

# Around New York's clock changes of 2021, and the day that Apia skipped.
CLOCK_EDGES = quoted(
    "infinity|-infinity|2000-01-01|1999-12-31 23:59:59.999999|0044-03-15 BC|2021-03-14 02:30"
    "|2021-03-14 03:00|2021-11-07 01:30|2011-12-30 12:00|2011-12-31|294276-12-30"
)

KEY_TYPES = (
    DataType("int2", "# * 3 - 60", quoted("-32768|32767|-1|255|256"), NUMBERS),
    INT4,
    DataType(
        "int8",
        "(# - 20)::int8 * CASE WHEN # % 2 = 0 THEN 1 ELSE 1000000007 END",
        quoted("-9223372036854775808|9223372036854775807|4294967296|9007199254740993"),
        NUMBERS,
    ),
    DataType(
        "float4", "(# - 20) / 4.0", quoted("NaN|Infinity|-Infinity|-0|0|0.1|1e-45|3e38"), NUMBERS
    ),
    DataType(
        "float8",
        "(# - 20) / 10.0",
        quoted("NaN|-NaN|Infinity|-Infinity|-0|0|5e-324|1e300|9007199254740992"),
        NUMBERS,
    ),
    DataType(
        "numeric",
        "round((# - 20) / 4.0, 2)",
        quoted("NaN|Infinity|-Infinity|0|0.000|2.5|2.500|-2.5|1e-30|-1e30|10000|9999.9999"),
        NUMBERS,
    ),
    DataType("bool", "# % 2 = 1", (), cardinality=2),
    TEXT,
    replace(TEXT, name="varchar"),
    replace(TEXT, name="bpchar"),
    replace(TEXT, name="char(8)"),
    DataType(
        "bytea",
        "int4send(# * 255)",
        quoted(r"|\x00|\x0000|\x0001|\x00ff|\x01|\xff|\xff00|\xffff"),
    ),
    DataType("uuid", "md5(#::text)", ("repeat('0', 32)", "repeat('f', 32)")),
    DataType(
        "date",
        "date '2021-03-01' + #",
        quoted(f"infinity|-infinity|2000-01-01|1999-12-31|2011-12-30|0044-03-15 BC|{LAST_DATE}"),
        MOMENTS,
    ),
    DataType("time", "time '00:00' + # * interval '20.5 s'", quoted("24:00|23:59:59.999999")),
    DataType("timestamp", "timestamp '2021-03-13' + # * interval '90 min'", CLOCK_EDGES, MOMENTS),
    DataType(
        "timestamptz", "to_timestamp(1615593600 + # * 5400)", CLOCK_EDGES, relatives=MOMENTS
    ),
    DataType("mood", "(enum_range(NULL::mood))[# % 4 + 1]", (), cardinality=4),
    replace(INT4, name="amount"),
    replace(TEXT, name="label"),
)

# Sizes on both sides of a page, a block and the TOAST threshold.
LARGE_TYPES = (
    DataType(
        "text",
        "noise(#, CASE # WHEN 97 THEN 20000 WHEN 13 THEN 3000 ELSE 60 END)",
        ("''", "noise(1, 2000)", "noise(1, 8150)", "noise(1, 9000)", "noise(2, 150000)"),
        large=True,
    ),
    DataType(
        "bytea",
        "convert_to(repeat(#::text, CASE # WHEN 29 THEN 5000 ELSE 30 END), 'UTF8')",
        ("''", "repeat('z', 5000)", "repeat('z', 70000)", "repeat('z', 300000)"),
        large=True,
    ),
    DataType("text", "document(#)", ("''", "'a'", "document(1) || 'z'"), large=True),
)

VALUE_TYPES = (
    KEY_TYPES
    + LARGE_TYPES
    + (
        DataType("jsonb", "jsonb_build_object('n', #)", quoted("null|[]|1.0|1.00")),
        DataType("int4[]", "ARRAY[#, NULL, 7]", quoted("{}|{{1,2},{3,4}}|[5:5]={1}")),
        DataType("interval", "# * interval '7 h'", quoted("1 day|24 h|-1 mon")),
        replace(TEXT, name="name", textual=False),
    )
)

BY_NAME = {datatype.name: datatype for datatype in VALUE_TYPES if not datatype.large}
