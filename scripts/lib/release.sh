# shellcheck shell=bash
# What the scripts that make and try packages share.

# shellcheck source=scripts/lib/scratch.sh
source "$(dirname "${BASH_SOURCE[0]}")/scratch.sh"

release_version() {
	sed -n 's/^  "version": "\(.*\)",$/\1/p' "$root/META.json"
}

archive_path() {
	echo "$root/build/dyntable_fdw-$(release_version).zip"
}

need_debian_server() {
	[[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/$(server_major)/bin ]] ||
		die "$PG_CONFIG is not from a Debian package:" \
			"set PG_CONFIG to /usr/lib/postgresql/MAJOR/bin/pg_config"
}

# Makes the private folder $work, which goes when the script ends.
make_work() {
	work=$(mktemp -d "${TMPDIR:-/tmp}/dyntable.XXXXXX")
	trap 'rm -rf "$work"' EXIT
}
