package Test::Mesh::Fixture;

# The gateway that wrote the stores in t/fixture, and that opens them.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Config;
use Exporter qw(import);
use POSIX    ();
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(checkout read_file);

our @EXPORT = qw(fixture_file fixture_gateway fixture_policy machine);

sub fixture_file ($name) { return checkout . "/t/fixture/$name" }

# With "advised", the manager has a model.
sub fixture_policy ($advised = 0) {
    my $policy = read_file(fixture_file 'mesh.yaml');

    return $advised
      ? $policy =~ s/^manager:\n\K/  model: judge-1\n/mr
      : $policy;
}

sub fixture_gateway ($advised = 0) {
    return unstarted_gateway(
        policy  => fixture_policy($advised),
        located => [qw(draft edit undo print mail vault pay post)],
        hooks   => [qw(oncall manager-model)],
        http    => 'mesh_secret_file fixture.key;',
        files   => { 'fixture.key' => 'This key guards nothing but a test.' },
    );
}

# What a store's files depend on.
sub machine () {
    return "byte order $Config{byteorder}, pages of "
      . POSIX::sysconf(POSIX::_SC_PAGESIZE);
}

1;
