# shellcheck shell=bash disable=SC2154  # scripts/test sets the variables
# The suite "valgrind" of scripts/test.

# Puts the staged server under memcheck, with a log for each process in $scratch/memcheck.
stage_valgrind() {
	local command
	stage_library valgrind
	install -m 644 "$root/test/valgrind/postgres.supp" "$scratch"
	mkdir "$scratch/memcheck"
	give_to_server "$scratch/memcheck"

	# The server finds its files from the folder that it is in.  At this pace, autovacuum's
	# snapshots would last long enough to keep what the tests expect to be dropped.
	mv "$bindir"/postgres{,.real}
	command=(valgrind --leak-check=no --num-callers=30 '--error-markers=REPORT,END'
		--suppressions="$scratch/postgres.supp" --log-file="$scratch/memcheck/%p.log")
	install /dev/stdin "$bindir/postgres" <<-SCRIPT
		#!/usr/bin/env bash
		exec ${command[*]@Q} ${bindir@Q}/postgres.real "\$@" -c autovacuum=off -c jit=off
	SCRIPT
}

# A worker's snapshot can keep a compaction from dropping what a test expects it to, and here
# such snapshots last long.  So a test whose output differs has three tries.
regress_with_retries() {
	local failed_before=$failed try again
	run_regress "$@"
	for try in 2 3; do
		mapfile -t again < <(sed -nE 's/^(test|not ok [0-9]+ +-) +([^ ]+) +(\.\.\. FAILED|[0-9]+ ms).*/\2/p' \
			"$output/summary.log")
		((${#again[@]} > 0 && ${#again[@]} == failed - failed_before)) || return 0
		! grep -qE '^TRAP:|PANIC:|was terminated by signal' "$scratch/server.log" || return 0
		echo "Try $try of ${again[*]}"
		failed=$failed_before
		rm -rf "$work"
		run_regress "${again[@]}"
	done
}

run_valgrind() {
	local logs reports
	need_stage
	stage_valgrind
	regress_with_retries "$@"
	# Unlike an immediate stop, this has the server write its pages.
	as_server_user pg_ctl stop -s -m fast -t 600 -D "$scratch/data" || failed=$((failed + 1))

	output=$(build_dir test/valgrind)
	rm -rf "$output"
	cp -r "$scratch/memcheck" "$output"
	logs=("$output"/*.log)
	((${#logs[@]})) || die "the server did not run under valgrind"
	reports=$(awk '$2 == "REPORT" { count++ } END { print count + 0 }' "${logs[@]}")
	echo "memcheck: $reports reports from ${#logs[@]} processes; their logs are in $output"
	if ((reports == 0)); then
		passed=$((passed + 1))
	else
		awk '$2 == "REPORT", $2 == "END" { if (++lines <= 200) print }' "${logs[@]}"
		failed=$((failed + 1))
	fi
}
