# shellcheck shell=bash
# Builds the extension out of tree, and runs it on a scratch cluster that touches nothing
# of the system's.  Sourced by the scripts in the folder above.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PG_CONFIG=${PG_CONFIG:-pg_config}
JOBS=${JOBS:-$(getconf _NPROCESSORS_ONLN)}

# Our builds are independent of any make that called us.
unset MAKEFLAGS MFLAGS MAKELEVEL DESTDIR

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

PG_CONFIG=$(command -v "$PG_CONFIG") ||
	die "pg_config not found: set PG_CONFIG, or run scripts/setup"
[[ $PG_CONFIG == /* ]] || PG_CONFIG=$PWD/$PG_CONFIG
export PG_CONFIG

# The functions below act on the server that PG_CONFIG names when they are called.

server_major() {
	"$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# build_dir NAME
build_dir() {
	echo "$root/build/$(server_major)/$1"
}

# The folder of pg_regress, isolationtester and the Perl modules.
pgxs_test_dir() {
	echo "$(dirname "$("$PG_CONFIG" --pgxs)")/../test"
}

# The folder of PostgreSQL::Test::Cluster.  Some builds ship none; Debian's serves them.
perl_module_dir() {
	local dir
	for dir in "$(pgxs_test_dir)/perl" /usr/lib/postgresql/*/lib/pgxs/src/test/perl; do
		if [[ -f $dir/PostgreSQL/Test/Cluster.pm ]]; then
			echo "$dir"
			return
		fi
	done
	die "PostgreSQL's Perl test modules not found: run scripts/setup test"
}

# build FLAVOR [MAKE_ARGUMENT...]
build() {
	local flavor=$1 dir flags identity
	shift
	dir=$(build_dir "$flavor")
	# -isystem keeps -Wextra out of the server's headers.
	flags="-Wall -Wextra -Wno-unused-parameter -isystem $("$PG_CONFIG" --includedir-server)"
	case $flavor in
		release) ;;
		assert) flags+=" -DUSE_ASSERT_CHECKING" ;;
		strict-release) flags+=" -Werror" ;;
		strict-assert) flags+=" -Werror -DUSE_ASSERT_CHECKING -O0 -U_FORTIFY_SOURCE" ;;
		coverage)
			flags+=" -DUSE_ASSERT_CHECKING --coverage"
			# These come last, and conda's have -O2, which would blur the lines.
			set -- "$@" CPPFLAGS="$("$PG_CONFIG" --cppflags) -O0 -U_FORTIFY_SOURCE"
			;;
		*) die "unknown build flavor \"$flavor\"" ;;
	esac
	flags+=" -g ${COPT:-}"
	identity=$("$PG_CONFIG" && echo "$flags" && cat "$root/Makefile")

	mkdir -p "${dir%/*}"
	(
		flock 9
		if [[ ! -f $dir/identity || $(<"$dir/identity") != "$identity" ]]; then
			rm -rf "$dir"
			mkdir "$dir"
			echo "$identity" >"$dir/identity"
		fi
		# A relative path, because make cannot take spaces in one.
		make -s -j"$JOBS" -C "$dir" -f ../../../Makefile PG_CONFIG="$PG_CONFIG" \
			PG_CFLAGS="$flags" COPT= "$@"
	) 9>"$dir.lock"
}

# Makes the private folder $scratch, which goes, with its servers, when the script ends.
make_scratch() {
	scratch=$(mktemp -d "${TMPDIR:-/tmp}/dyntable.XXXXXX")
	trap remove_scratch EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
	give_to_server "$scratch"
}

remove_scratch() {
	trap '' INT TERM HUP
	stop_servers
	rm -rf "$scratch"
}

stop_servers() {
	local pid_file
	while IFS= read -r pid_file; do
		as_server_user "$("$PG_CONFIG" --bindir)/pg_ctl" stop -s -m immediate \
			-D "${pid_file%/*}" 2>/dev/null || true
	done < <(find "$scratch" -name postmaster.pid)
}

# The server refuses to run as root, and may be unable to read the checkout.  So under
# root it runs as postgres, and all that it needs is copied to $scratch.
give_to_server() {
	((EUID != 0)) || chown -hR postgres: "$@"
}

as_server_user() (
	cd "$scratch" || exit
	((EUID == 0)) || exec "$@"
	HOME=$scratch USER=postgres LOGNAME=postgres \
		exec setpriv --reuid postgres --regid postgres --init-groups "$@"
)

# stage FLAVOR
#
# Installs the extension in a private image of the server's installation, and sets
# $bindir to its programs.  PostgreSQL finds its files relative to its executable, so
# this needs no setting and works on every version.
stage() {
	local image dir
	image=$scratch/install-$(server_major)
	(umask 022 && build "$1" install DESTDIR="$image") || die "the build failed"

	bindir=$image$("$PG_CONFIG" --bindir)
	mkdir -p "$bindir"
	# These two would follow a link back to the real installation.
	cp "$("$PG_CONFIG" --bindir)"/{postgres,pg_ctl} "$bindir"
	[[ ! -d $("$PG_CONFIG" --bindir)/../conda-meta ]] || relocate_conda_server "$image"
	for dir in "$("$PG_CONFIG" --bindir)" "$("$PG_CONFIG" --pkglibdir)" \
		"$("$PG_CONFIG" --sharedir)"{/extension,}; do
		link_missing "$dir" "$image$dir"
	done
	give_to_server "$image"
}

# stage_library NAME: replaces the staged library with the one that test/NAME/rules.mk links.
stage_library() {
	build assert -f "../../../test/$1/rules.mk" "$1/dyntable_fdw.so" || die "the build failed"
	install "$(build_dir assert)/$1/dyntable_fdw.so" \
		"$scratch/install-$(server_major)$("$PG_CONFIG" --pkglibdir)"
}

# conda moves a program by rewriting the paths in it, which it pads for the purpose, and
# that defeats PostgreSQL's own relocation.  Move our copy in the same way.
relocate_conda_server() {
	local dir
	for dir in "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)"; do
		IMAGE=$1 DIR=$dir perl -0777 -pi -e '
			my $padding = "\0" x length $ENV{IMAGE};
			s/\Q$ENV{DIR}\E\0$padding/$ENV{IMAGE}$ENV{DIR}\0/g
				or die "could not relocate $ENV{DIR}\n";' "$bindir/postgres"
	done
}

# link_missing FROM TO: links what FROM holds and TO lacks, but no installed copy of ours.
link_missing() {
	local entry missing=()
	for entry in "$1"/*; do
		[[ -e $2/${entry##*/} || ${entry##*/} == dyntable* ]] || missing+=("$entry")
	done
	ln -s "${missing[@]}" "$2"
}

# start_cluster < SETTINGS
#
# Starts a cluster from $bindir on a private socket, and points libpq's variables at it.
start_cluster() {
	local variable
	for variable in $(compgen -e PG); do
		[[ $variable == PG_* ]] || unset "$variable"
	done
	export PGHOST=$scratch PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PATH=$bindir:$PATH

	as_server_user initdb -D "$scratch/data" -U postgres -A trust -E UTF8 --no-locale \
		--no-sync >/dev/null
	{
		echo "listen_addresses = ''"
		echo "unix_socket_directories = '$scratch'"
		cat
	} >>"$scratch/data/postgresql.conf"
	if ! as_server_user pg_ctl start -s -D "$scratch/data" -l "$scratch/server.log"; then
		cat "$scratch/server.log" >&2
		die "the server did not start"
	fi
}

# start_with_extension FLAVOR < SETTINGS: all of the above, then CREATE EXTENSION.
start_with_extension() {
	echo "Building for PostgreSQL $(server_major) and starting a scratch cluster"
	make_scratch
	stage "$1" </dev/null
	start_cluster < <(echo "shared_preload_libraries = 'dyntable_fdw'" && cat)
	psql -X -q -c 'CREATE EXTENSION dyntable_fdw'
}
