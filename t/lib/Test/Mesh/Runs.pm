package Test::Mesh::Runs;

# For tests of runs: agents that only answer, and a run's outcome in one line.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter qw(import);

use Test::Mesh::Scenario;

our @EXPORT = qw(mesh answers outline reached handoffs);

# A gateway with a literal location for each agent that is not human.  In the
# policy, "agents" comes last, and a human agent says so on its first line.
sub mesh ($policy, %settings) {
    my ($agents) = $policy =~ /^agents:\n(.*)/ms;

    return gateway(
        policy  => $policy,
        located => [ $agents =~ /^  (\w+):(?!.*agent_type: human)/mg ],
        %settings
    );
}

# Has each of these agents always answer with that JSON.
sub answers (%data) {
    mock->plan($_ => { body => $data{$_} }) for keys %data;
    return;
}

# Such as "partial: editor 200, critic EdgeExhausted", for a reply or a ticket.
# An agent's own failure is shown by its status.
sub outline ($from) {
    if (ref $from ne 'HASH') {
        return $from->verdict if $from->status != 200;
        $from = $from->json;
    }

    my @results = map {
        my $own = !$_->{error} || exists $_->{body};
        "$_->{agent} " . $_->{ $own ? 'status' : 'error' };
    } $from->{results}->@*;

    return join ': ', $from->{status}, @results ? join ', ', @results : ();
}

# The agents that got a request, in order.
sub reached () {
    return join ' ', map { $_->{name} } mock->received;
}

# The JSON of each request to an agent.
sub handoffs ($agent) {
    return [ map { from_json($_->{body}) } mock->received($agent) ];
}

1;
