"""A WebAssembly function, for computed keys and index expressions."""

import subprocess

MODULE = b"""(module (func (export "remainder") (param i64 i64) (result i64)
    (i64.rem_s (local.get 0) (local.get 1))))"""


def setup() -> tuple[str, ...]:
    binary = subprocess.check_output(["wat2wasm", "-", "--output=-"], input=MODULE)
    return (
        "CREATE EXTENSION dyntable_wasm",
        f"SELECT dyntable.create_wasm_module('model', '\\x{binary.hex()}')",
        "CREATE FUNCTION public.wasm_remainder(int8, int8) RETURNS int8"
        " LANGUAGE wasm IMMUTABLE STRICT PARALLEL SAFE AS 'model:remainder'",
    )
