# shellcheck shell=bash disable=SC2154  # scripts/test sets the variables
# The suite "fuzz" of scripts/test.

# Without FUZZ_SECONDS, each fuzzer stops after this many inputs.
short_fuzz_runs=1000

# single_user DATA < SQL: runs a backend without a postmaster, under the sanitizers.
single_user() {
	local asan
	asan=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")
	as_server_user timeout --foreground --signal KILL $((${FUZZ_SECONDS:-0} + 300)) \
		env -C "$work" ASAN_OPTIONS=detect_leaks=0:malloc_context_size=8 \
		UBSAN_OPTIONS=print_stacktrace=1 LD_PRELOAD="$asan $work/start_asan.so" \
		"$bindir/postgres" --single -j -F -D "$1" -c shared_preload_libraries=dyntable_fdw \
		-c shared_buffers=8MB -c log_min_messages=error -c client_min_messages=error \
		-c log_checkpoints=off -c log_error_verbosity=verbose "${@:2}" postgres
}

# fuzz_one NAME: starts from the seeds, the kept cases and, in a long run, the last corpus.
fuzz_one() {
	local name=$1 kept=$root/build/corpus/$1 log=$output/$1.log status=0
	local flags="-max_len=20000 -timeout=60 -malloc_limit_mb=64"
	flags+=" -artifact_prefix=$work/found/$name-"
	mkdir -p "$work"/{corpus,seeds,cases}/"$name" "$work/found"
	if [[ -n ${FUZZ_SECONDS:-} ]]; then
		flags+=" -max_total_time=$FUZZ_SECONDS -print_coverage=1 -entropic_scale_per_exec_time=1"
		mkdir -p "$kept"
		cp -r "$kept" "$work/corpus"
	else
		flags+=" -seed=1 -runs=$short_fuzz_runs"
	fi
	cp -r "$work/template" "$work/data"
	give_to_server "$work"

	single_user data >"$log" 2>&1 <<-SQL || status=$?
		SELECT fuzz('$name', '$work/seeds/$name',
			'$flags $work/corpus/$name $work/seeds/$name $work/cases/$name');
	SQL
	rm -rf "$work/data"
	[[ -z ${FUZZ_SECONDS:-} ]] || cp -r "$work/corpus/$name/." "$kept"

	if ((status == 0)) && grep -q '^Done ' "$log"; then
		awk -v name="$name" '$2 == "DONE" {
			print "ok - " name ": " substr($1, 2) " inputs, " $4 " edges" }' "$log"
		passed=$((passed + 1))
	else
		grep -vE '^(#[0-9]|(UN)?COVERED|  UNCOVERED|\s*NEW_FUNC)' "$log" | cut -c -200 | tail -n 100
		cp -r "$work/found/." "$output"
		echo "not ok - $name: its log, and the input if one is to blame, are in $output"
		failed=$((failed + 1))
	fi
}

run_fuzz() {
	local name
	! skips_sanitizers 'the fuzzers' || return 0
	(($#)) || set -- chunk journal manifest keys options
	need_stage
	# A short run's time goes into its build.
	FUZZ_LEVEL=$([[ -n ${FUZZ_SECONDS:-} ]] && echo 1 || echo 0) stage_library fuzz
	begin_suite fuzz
	cp -r "$root/test/fuzz/cases" "$(build_dir assert)/fuzz/start_asan.so" "$work"
	give_to_server "$work"

	as_server_user "$bindir/initdb" -D "$work/template" -A trust -E UTF8 --no-locale --no-sync \
		--wal-segsize 1 >/dev/null
	# A server's errors do not show in its exit status unless they end it.
	if ! single_user template -c exit_on_error=on <"$root/test/fuzz/tables.sql" \
		>"$output/tables.log" 2>&1; then
		cat "$output/tables.log"
		die "test/fuzz/tables.sql failed"
	fi
	for name in "$@"; do
		fuzz_one "$name"
	done
}
