# shellcheck shell=bash
# Assertions for the scripts in this folder.

passed=0 failed=0

# expect WHAT ACTUAL PATTERN
expect() {
	if [[ $2 =~ $3 ]]; then
		echo "ok - $1"
		passed=$((passed + 1))
	else
		echo "not ok - $1: got \"$2\", which does not match \"$3\""
		failed=$((failed + 1))
	fi
}

report() {
	echo "$passed passed, $failed failed"
	((failed == 0))
}
