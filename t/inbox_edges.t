# The inbox at its edges: overdue halts, and what its quotas keep room for.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

# Every review and question is a P1, and overdue at once.
sub urgent () {
    return gateway(
        server => 'location ^~ /agents/lawyer/ { mesh_agent lawyer; }',
        policy => <<~'YAML');
        manager: {sla: {P1: 300ms, tiers: 1}}
        agents:
          planner: {}
          lawyer: {agent_type: human, priority: P1, hold: 1h}
          payments: {review: {priority: P1, hold: 1h}}
          mailer: {review: {priority: P1, pattern: queue}}
        YAML
}

sub begin ($gw, $agent) {
    return $gw->begin($agent, session => 'one', body => {});
}

sub state_of ($gw) { return $gw->get('sessions/one')->{state} }

sub await_overdue ($gw, $count) {
    $gw->await_events($count, type => 'human.input.timeout');

    return wait_until 'the session is halted',
      sub { state_of($gw) eq 'halted' };
}

for my $agent (qw(payments lawyer)) {
    scenario "a call to $agent is held through the halt of its own item" =>
      sub {
        my $gw   = urgent();
        my $held = begin($gw, $agent);

        await_overdue($gw, 1);

        is $gw->decide(1, 'approve')->status, 200,      'it is decided';
        is state_of($gw),                     'active', 'the halt is lifted';
        is $held->reply->verdict,             200,      'and the call passes';
      };
}

scenario 'a second review lifts the halt of the first' => sub {
    my $gw     = urgent();
    my $queued = begin($gw, 'mailer')->reply;

    await_overdue($gw, 1);

    # The second review is not to fall due itself.
    $gw->change(policy => $gw->{settings}{policy} =~ s/300ms/1h/r)->restart;
    $gw->decide(1, 'escalate');

    is state_of($gw), 'halted', 'the first decision lifts nothing';

    $gw->decide(2, 'approve');

    is state_of($gw), 'active', 'the second does';
    ok $gw->await_ticket($queued, 'delivered'), 'and the call is delivered';
};

scenario 'an overdue halt is lifted by its last item, and no other' => sub {
    my $gw      = urgent();
    my $context = $gw->context_of(planner => session => 'one');

    $gw->api(
        POST => 'escalate',
        [ 'Mesh-Context' => $context ], { reason => 'Another matter' }
    );

    # Both calls must be in before either is overdue.
    my @workers = $gw->workers;

    kill STOP => @workers;
    my @held = map { begin($gw, $_) } qw(payments lawyer);
    kill CONT => @workers;

    await_overdue($gw, 2);

    $gw->decide(1, 'approve', hops => 1);
    is state_of($gw), 'halted', 'not by an item that is not overdue';

    $gw->decide(2, 'approve');
    is state_of($gw), 'halted', 'nor while another is undecided';

    $gw->decide(3, 'approve');
    is state_of($gw), 'active', 'but by the last';
};

scenario 'a rejection leaves an overdue halt' => sub {
    my $gw = urgent();

    begin($gw, 'mailer')->reply;
    await_overdue($gw, 1);

    $gw->decide(1, 'reject');

    is state_of($gw), 'halted', 'for an operator to lift';
};

scenario 'corrections cannot fill the store' => sub {
    my $gw = gateway(
        store  => 'store max_size=2m',
        policy => 'agents: {planner: {}, payments: {review: {hold: 0}}}'
    );

    $gw->flood(20, 'payments');

    my $correction = { note => 'x' x 50_000 };
    my @replies =
      map { $gw->decide($_, 'approve', correction => $correction) } 1 .. 20;

    is $replies[0]->status,  200, 'the first has room';
    is $replies[-1]->status, 413, 'the last has none';

    is $gw->decide(20, 'approve')->status, 200, 'its item can still be decided';
    is $gw->call('planner')->verdict,      200, 'and other calls pass';
};

scenario "an item's names do not hide a handoff's from a template" => sub {
    my $gw = gateway(hooks => ['oncall'], policy => <<~'YAML');
        agents: {payments: {review: {hold: 0}}}
        manager:
          escalation:
            targets:
              - type: webhook
                connection: oncall
                payload_template: ["{{item}} {{tier}}", "{{inbox.item}}"]
        YAML

    $gw->call(payments =>
          body => { item => 'book', tier => 'gold', inbox => { item => 9 } });

    my ($hook) = mock->await('oncall', 1);

    is_deeply from_json($hook->{body}), [ 'book gold', '1' ],
      "nor does a handoff's hide the item's";
};

done_testing;
