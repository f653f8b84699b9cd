"""
Runs one seed of sqlsmith's statements, a step each, on a running scratch cluster.

sqlsmith writes only to plain tables, so it is shown the heap twins, and its
statements are then turned to the dynamic tables. They run as a role without
privileges, and are rolled back.
"""

import re
import subprocess
import sys
from collections import Counter
from random import Random

import warehouse
from analysis import random_settings, sandbox
from cluster import Connection, Failure, Server
from maintenance import set_option
from run import DATABASE, SETUP, create_database, main
from schema import DYNAMIC, HEAP, HISTORY
from warehouse import Warehouse, wide_schema

ROLE = "smith"
ROWS = 200
INTERNAL_ERROR = "XX000"
LAYOUTS = ("columns", "ordered", "rows", "partitioned")
CONFINEMENT = (
    f"DROP ROLE IF EXISTS {ROLE}; CREATE ROLE {ROLE} LOGIN",
    f"ALTER ROLE {ROLE} SET temp_file_limit = '100MB'",
    "REVOKE EXECUTE ON FUNCTION pg_terminate_backend, pg_cancel_backend, set_config FROM PUBLIC",
)
# sqlsmith never writes GROUP BY.
VIEWS = {
    "by_key": "SELECT k0, count(*), sum(total), min(v0), avg(v8) FROM {} GROUP BY k0",
    "by_value": "SELECT n, v10, sum(v1), max(v13), bool_or(v12) FROM {} GROUP BY n, v10",
}


def create_layout(connection: Connection, rng: Random, layout: str) -> None:
    """Leaves the twins in the schemas heap_LAYOUT and dynamic_LAYOUT."""
    schema = wide_schema(rng, keyed=layout != "ordered")
    schema.partition_count = 2 if layout == "partitioned" else 0
    table = Warehouse(connection, schema)
    table.create(rng, ROWS)
    if layout == "rows":
        set_option(connection, DYNAMIC, "optimize_for", "lookup")
        table.compact(rng)
    if layout in ("rows", "columns"):
        table.on_both("CREATE INDEX ON {} (n, v1)")
        table.reshard(rng)
    table.insert(rng, ROWS // 10)
    if schema.keyed:
        table.update(rng)
    table.analyze(rng)
    connection.run(f"DROP TABLE {HISTORY}; ANALYZE {HEAP}")
    for side in ("heap", "dynamic"):
        for name, query in VIEWS.items():
            connection.run(f"CREATE VIEW {side}.{name} AS {query.format(f'{side}.t')}")
        connection.run(f"ALTER SCHEMA {side} RENAME TO {side}_{layout}; CREATE SCHEMA {side}")


def grant(connection: Connection, side: str) -> None:
    schemas = ", ".join(f"{side}_{layout}" for layout in LAYOUTS)
    connection.run(f"GRANT USAGE ON SCHEMA {schemas} TO {ROLE}")
    connection.run(
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schemas} TO {ROLE}"
    )


def generate(seed: int, count: int) -> list[str]:
    result = subprocess.run(
        ["sqlsmith", f"--target=dbname={DATABASE} user={ROLE}", "--dry-run", "--exclude-catalog"]
        + [f"--seed={seed}", f"--max-queries={count}"],
        capture_output=True, text=True, check=False,
    )
    if result.returncode:
        raise Failure(f"sqlsmith failed: {result.stderr}")
    # Foreign tables cannot be sampled.
    return re.sub(r"tablesample \w+ \([\d.]+\)", "", result.stdout).split(";\n")[:-1]


def run_seed(server: Server, seed: int, steps: int) -> Counter[str]:
    rng = Random(seed)
    create_database(server, rng)
    admin = server.connect("admin", DATABASE)
    for statement in (*SETUP, *warehouse.SETUP, *CONFINEMENT):
        admin.run(statement)
    for layout in LAYOUTS:
        create_layout(admin, rng, layout)
    grant(admin, "heap")
    statements = generate(seed, steps)
    grant(admin, "dynamic")

    tally: Counter[str] = Counter()
    connection = server.connect(ROLE, DATABASE, ROLE)
    for original in statements:
        sql = re.sub(r"\bheap_(?=\w+\.)", "dynamic_", original)
        settings = (*random_settings(rng), "statement_timeout = '150ms'")
        with sandbox(connection, settings):
            outcome = connection.attempt(sql)
        if outcome.sqlstate == INTERNAL_ERROR:
            # Some of PostgreSQL's own functions answer a bad argument so.
            with sandbox(connection, settings):
                if connection.attempt(original).sqlstate != INTERNAL_ERROR:
                    raise Failure(f"{outcome}\n{settings}\n{sql}")
        tally["statements"] += 1
        if outcome.failed:
            tally[f"error {outcome.sqlstate}"] += 1
        else:
            tally.update(f"succeeded on {each}" for each in LAYOUTS if f"dynamic_{each}." in sql)
            tally["writes succeeded"] += bool(re.search(r"(into|update|delete from) dynamic_", sql))
    connection.close()
    admin.close()
    return tally


if __name__ == "__main__":
    sys.exit(main(run_seed))
