# Nodes for the TAP tests, which scripts/test runs.
package DynTest;

use strict;
use warnings;

use DynNode;
use Exporter 'import';
use File::Basename qw(dirname);
use File::Spec;
use PostgreSQL::Test::Utils;

our @EXPORT = qw(init_node start_node start_standby);

my $settings = File::Spec->rel2abs(dirname(__FILE__) . '/../server.conf');

# init_node(NAME, OPTION => VALUE, ...)
#
# Returns a stopped node that preloads the library and allows streaming.  Options: conf
# (more settings), install_path (another server, such as $ENV{DYNTABLE_OLD_INSTALL}),
# and those of PostgreSQL::Test::Cluster's init.
sub init_node
{
	my ($name, %options) = @_;
	my $conf = delete $options{conf} // '';
	my @initdb = (
		qw(--encoding=UTF8 --no-locale --data-checksums --wal-segsize=1),
		@{ delete $options{extra} // [] });
	my $node = DynNode->new($name,
		install_path => delete $options{install_path});

	$node->init(allows_streaming => 1, %options, extra => \@initdb);
	$node->append_conf(
		'postgresql.conf',
		join("\n",
			slurp_file($settings), 'log_statement = ddl',
			'restart_after_crash = on', $conf));
	return $node;
}

# start_node(NAME, OPTION => VALUE, ...)
#
# As init_node, but running, with the extension created in database postgres.
sub start_node
{
	my (@arguments) = @_;
	my $node = init_node(@arguments);

	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION dyntable_fdw');
	return $node;
}

# start_standby(PRIMARY, NAME, conf => SETTINGS)
#
# Returns a running hot standby that streams from PRIMARY.
sub start_standby
{
	my ($primary, $name, %options) = @_;
	my $standby = DynNode->new($name,
		install_path => $primary->install_path);

	$primary->append_conf('postgresql.conf', 'wal_keep_size = 256MB');
	$primary->reload;
	$primary->backup($name);
	$standby->init_from_backup($primary, $name, has_streaming => 1);
	$standby->append_conf('postgresql.conf', $options{conf} // '');
	$standby->start;
	return $standby;
}

1;
