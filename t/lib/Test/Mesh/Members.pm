package Test::Mesh::Members;

# For tests of a cluster's roster: gateways that join it, and their sessions.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter qw(import);

use Test::Mesh::Scenario;
use Test::Mesh::Util qw(free_port);

our @EXPORT = qw($POLICY count await_event await_known pair member enter hops);

our $POLICY = <<'YAML';
entry_points: [writer, critic]
mesh: {max_chain_events: 5}
agents:
  writer: {can_call: [critic]}
  critic: {}
YAML

sub count ($gw, $event) { return scalar $gw->events(type => "cluster.$event") }

sub await_event ($event, $count, @gateways) {
    $_->await_events($count, type => "cluster.$event") for @gateways;
    return @gateways;
}

sub await_known (@gateways) {
    for my $gw (@gateways) {
        wait_until 'it has joined, and knows the others', sub {
            my $cluster = $gw->get('status')->{cluster};

            return $cluster->{state} eq 'joined'
              && @gateways == grep { $_->{up} } $cluster->{gateways}->@*;
        };
    }

    return @gateways;
}

sub pair ($server, %settings) {
    return await_known(cluster($server, 2, policy => $POLICY, %settings));
}

sub member ($server, $name, %settings) {
    return gateway(
        cluster => "${\ $server->url } name=$name",
        port    => free_port,
        policy  => $POLICY,
        %settings
    );
}

# The verdict of an entry call, once the gateway has an epoch.
sub enter ($gw, $session, $agent = 'writer') {
    return wait_until 'the cluster is available', sub {
        my $verdict = $gw->call($agent, session => $session)->verdict;
        return $verdict ne '503 ClusterUnavailable' && $verdict;
    };
}

# Begins a session, and returns the context for more hops than these.
sub hops ($gw, $session, $count) {
    my $context = $gw->context_of(writer => session => $session);

    $gw->call(critic => context => $context) for 1 .. $count;

    return $context;
}

1;
