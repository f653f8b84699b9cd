# shellcheck shell=bash
# Programs that the distribution lacks, from conda-forge.

cache=${DYNTABLE_CI_CACHE:-/var/tmp}
mkdir -p "$cache"

# conda_prefix NAME PACKAGE[=VERSION]: installs the package if it is missing, and prints where.
conda_prefix() (
	local prefix=$cache/dyntable-$1
	flock 9
	if [[ -e $prefix && ! -O $prefix ]]; then
		echo "$prefix is another user's: set DYNTABLE_CI_CACHE" >&2
		exit 1
	fi
	# conda writes a package's record after its files.
	if ! compgen -G "$prefix/conda-meta/${2/=/-}*.json" >/dev/null; then
		rm -rf "$prefix"
		micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$2" >&2 || exit
	fi
	echo "$prefix"
) 9<"$cache"
