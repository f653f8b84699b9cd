# PostgreSQL::Test::Cluster, made cheaper: the scripts of a run share the work of initdb,
# and short waits end sooner.
package DynNode;

use strict;
use warnings;

use parent 'PostgreSQL::Test::Cluster';

use Carp;
use Digest::MD5 qw(md5_hex);
use Fcntl qw(:flock);
use List::Util qw(min);
use Time::HiRes qw(sleep time);

# A full import would hide the methods that have the names of its functions.
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Test::More import => ['diag'];

sub init
{
	my ($self, %options) = @_;
	my $has_archiving = delete $options{has_archiving};
	my $kind = join ' ', $self->install_path // '',
	  map { ref $options{$_} ? "$_ @{ $options{$_} }" : "$_ $options{$_}" } sort keys %options;
	my $template = "$ENV{TESTDIR}/initdb_" . md5_hex($kind);

	open my $lock, '>', "$template.lock" or die "could not open $template.lock: $!";
	flock $lock, LOCK_EX or die "could not lock $template.lock: $!";
	if (-d $template)
	{
		mkdir $_ or die "could not make $_: $!" for $self->backup_dir, $self->archive_dir;
		system_or_bail('cp', '-RPp', $template, $self->data_dir);
		$self->append_conf('postgresql.conf',
			sprintf "port = %d\nunix_socket_directories = '%s'", $self->port, $self->host);
	}
	else
	{
		$self->SUPER::init(%options);
		system_or_bail('cp', '-RPp', $self->data_dir, $template);
	}
	close $lock or die "could not close $template.lock: $!";
	$self->enable_archiving if $has_archiving;
	return;
}

# Returns whether the condition came true in time.
sub eventually
{
	my ($condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	for (my $pause = 0.01; time < $deadline; $pause = min(2 * $pause, 0.1))
	{
		return 1 if $condition->();
		sleep $pause;
	}
	return 0;
}

sub poll_query_until
{
	my ($self, $database, $sql, $expected) = @_;
	my ($output, $errors);

	$expected //= 't';
	return 1 if eventually(
		sub {
			# A psql that cannot connect may exit before it is given its input.
			if (!eval { (undef, $output, $errors) = $self->psql($database, $sql, on_error_stop => 0); 1 })
			{
				die $@ unless $@ =~ /Broken pipe/;
				($output, $errors) = ('', $@);
			}
			return $output eq $expected && $errors eq '';
		});
	diag "timed out waiting for \"$expected\" from:\n$sql\nThe last answer:\n$output\n$errors";
	return 0;
}

sub wait_for_log
{
	my ($self, $pattern, $offset) = @_;
	my $log;

	$offset //= 0;
	eventually(sub { ($log = slurp_file($self->logfile, $offset)) =~ $pattern })
	  or croak "timed out waiting for the log to match $pattern";
	return $offset + length $log;
}

1;
