package Test::Mesh::Scenario;

# For tests that take several steps, concurrency or signals.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter   qw(import);
use Test::More ();

use Test::Mesh::Gateway;
use Test::Mesh::Mock;
use Test::Mesh::Util qw(from_json has wait_until);

our @EXPORT = qw(
  scenario gateway unstarted_gateway mock tally from_json has wait_until
  $CALLERS
);

# For the setting "http": a call's option "key" then names its caller.
our $CALLERS = <<'CONF';
map $http_x_api_key $caller { ~^key-of-(.+) $1; }
mesh_caller $caller;
CONF

my @gateways;

sub mock () { return Test::Mesh::Mock->instance }

sub unstarted_gateway (%settings) {
    push @gateways, Test::Mesh::Gateway->new(%settings);
    return $gateways[-1];
}

# The gateways of a file share a port, so one runs at a time.
sub gateway (%settings) { return unstarted_gateway(%settings)->start }

# How often each value occurs.
sub tally (@values) {
    my %count;

    $count{$_}++ for @values;

    return \%count;
}

sub survives ($steps) {
    return eval { $steps->(); 1 } || Test::More::fail("died: $@");
}

# A subtest with a cleared mock.  Its gateways are then stopped, and their logs
# checked.
sub scenario ($name, $steps) {
    return if $name !~ ($ENV{TEST_MESH_ONLY} // qr/^/);

    local $Test::Builder::Level = $Test::Builder::Level + 1;

    return Test::More::subtest $name => sub {
        mock->clear;
        survives($steps);

        for my $gateway (splice @gateways) {
            survives(sub { $gateway->finish }) or $gateway->stop('KILL');
        }
    };
}

1;
