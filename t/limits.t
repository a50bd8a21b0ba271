# Caps are exact, across workers and turns.

use v5.36;
use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $LOOP = <<'YAML';
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 50}
manager:
  escalation:
    targets: [{type: webhook, connection: oncall}]
agents:
  writer: {can_call: [critic]}
  critic: {can_call: [writer]}
YAML

scenario '200 hops at once over 4 workers, against a cap of 50' => sub {
    my $gw = gateway(policy => $LOOP, workers => 4, hooks => ['oncall']);

    my $calm    = $gw->context_of(writer => session => 'calm');
    my $runaway = $gw->context_of(writer => session => 'runaway');

    my @connections = map { $gw->open_connection } 1 .. 200;

    $gw->begin(
        critic  => on => $_,
        context => $runaway,
        ask     => 'hold=all&status=500'
    ) for @connections;

    wait_until 'every hop is refused or at the agent', sub {
        mock->count('critic') + (grep { $_->answered } @connections) >= 200;
    };

    mock->release('all');

    my @replies = map { $_->reply } @connections;

    is mock->count('critic'), 50, 'exactly 50 reach the agent';
    is_deeply tally(map { $_->verdict } @replies),
      { 500 => 50, '508 ChainCapExceeded' => 1, '403 SessionHalted' => 149 },
      'one hop meets the cap, and the rest meet the halt';
    is_deeply [
        sort { $a <=> $b }
        map  { /hops=(\d+)/ } mock->headers(critic => 'Mesh-Budget')
      ],
      [ 0 .. 49 ], 'no two hops spent the same unit';
    is keys tally(map { $_->header('X-Worker') } @replies)->%*, 4,
      'all 4 workers served';

    $gw->settle->drain_outbox;

    has [ map { from_json($_->{body}) } mock->received('oncall') ],
      [ { reason => 'ChainCapExceeded', session_id => 'runaway' } ],
      'one webhook arrives';
    has $gw->breaker('critic'), { state => 'closed', failures => 0 },
      'the 500s open no breaker';
    has $gw->get('sessions/runaway'),
      { state => 'halted', cause => 'ChainCapExceeded', hops => 50 },
      'the session is halted at its cap';
    is $gw->call(critic => context => $calm)->verdict, 200,
      'another session goes on';
    has $gw->get('sessions/calm'), { state => 'active', hops => 1 },
      'with its own count';
};

scenario 'a runaway loop is stopped, and unwinds without blame' => sub {
    my $gw = gateway(policy => $LOOP, workers => 2, hooks => ['oncall']);

    my $reply = $gw->call(
        writer => session => 'loop',
        ask    => 'unwind=500&call=' . join ',',
        qw(critic writer) x 40
    );

    is $reply->status,       500, 'the failure comes back up the chain';
    is $reply->json->{code}, 'ChainCapExceeded', 'from the refused hop';
    is mock->count('writer') + mock->count('critic'), 51,
      'the entry call and 50 hops were served';

    $gw->settle->drain_outbox;

    has $gw->breaker($_), { state => 'closed', failures => 0 },
      "$_ is not blamed"
      for qw(writer critic);
    is mock->count('oncall'), 1, 'one webhook arrives';
    is_deeply tally(map { $_->{type} } $gw->events(type => 'mesh.*')),
      {
        'mesh.call.admitted' => 51,
        'mesh.call.failed'   => 51,
        'mesh.call.refused'  => 1,
      },
      'every call is on record';
};

scenario 'max_agent_calls and max_traversals are exact too' => sub {
    my $gw = gateway(workers => 4, policy => <<~'YAML');
        entry_points: [{name: ticket, target: writer}]
        manager:
          coordination_rules: {max_agent_calls: 20}
        agents:
          writer: {can_call: [{agent: critic, max_traversals: 7}]}
          critic: {}
        YAML

    my @calls = map { $gw->begin(writer => session => 'new') } 1 .. 60;

    is_deeply tally(map { $_->reply->verdict } @calls),
      { 200 => 20, '403 CallLimitExceeded' => 1, '403 SessionHalted' => 39 },
      'entry calls that race to make a session share one count';

    my $context = $gw->context_of(writer => session => 'edge');

    @calls = map { $gw->begin(critic => context => $context) } 1 .. 60;

    is_deeply tally(map { $_->reply->verdict } @calls),
      { 200 => 7, '403 EdgeExhausted' => 53 }, 'the edge is taken 7 times';
    has $gw->get('sessions/edge'), { state => 'active', hops => 7, calls => 8 },
      'its refusals spend nothing, and halt nothing';
    is $gw->call(writer => ask => 'call=critic')->verdict, 200,
      'another session has traversals of its own';
};

scenario 'the depth limit refuses one call, and escalates once' => sub {
    my $gw = gateway(
        hooks  => ['oncall'],
        policy => $LOOP =~
          s/^manager:/$&\n  coordination_rules: {max_call_depth: 2}/mr
    );

    my $first  = $gw->context_of(writer => session => 'deep');
    my $second = $gw->context_of(critic => context => $first);

    is_deeply $gw->flood(3, writer => context => $second),
      { '508 CallDepthExceeded' => 3 }, 'depth 3 is refused';
    is $gw->call(critic => context => $first)->verdict, 200,
      'depth 2 still passes';

    $gw->drain_outbox;

    has [ map { from_json($_->{body}) } mock->received('oncall') ],
      [ { reason => 'CallDepthExceeded' } ], 'one webhook arrives';
};

my $CHAT = <<'YAML';
entry_points: [{name: chat, target: writer}]
mesh: {max_chain_events: 3, chain_scope: SCOPE}
agents:
  writer: {can_call: [{agent: critic, max_traversals: 1}, writer]}
  critic: {}
YAML

scenario 'chain_scope: session counts across entry calls' => sub {
    my $gw   = gateway(policy => $CHAT =~ s/SCOPE/session/r);
    my @turn = (writer => session => 'chat', ask => 'call=writer,critic');

    is $gw->call(@turn)->status,       200,             'the first turn passes';
    is $gw->call(@turn)->json->{code}, 'EdgeExhausted', 'the second does not';
};

scenario 'chain_scope: turn counts each entry call afresh' => sub {
    my $gw   = gateway(policy => $CHAT =~ s/SCOPE/turn/r);
    my @chat = (writer => session => 'chat');

    is_deeply $gw->flood(5, @chat, ask => 'call=writer,critic'), { 200 => 5 },
      'five turns of two hops pass';
    is $gw->call(@chat, ask => 'call=writer,writer,writer,writer')
      ->json->{code}, 'ChainCapExceeded', 'one turn of four does not';
    is $gw->call(@chat)->verdict, '403 SessionHalted',
      'and a new turn does not lift the halt';
};

scenario 'free requests are not counted' => sub {
    my $gw = gateway(policy => <<~'YAML');
        entry_points: [{name: ticket, target: writer}]
        manager:
          coordination_rules: {max_agent_calls: 1}
        agents:
          writer: {free: ["GET /agents/writer/health"]}
        YAML

    my @call = (writer => session => 'one');

    is_deeply $gw->flood(10, @call, method => 'GET', path => 'health'),
      { 200 => 10 }, 'they pass';
    is_deeply [ $gw->events ], [], 'and leave no event';
    is $gw->call(@call)->verdict, 200, 'the one call is still there to make';
};

scenario 'observe records what would happen, and binds nothing' => sub {
    my $gw = gateway(
        policy => $LOOP =~ s/50/2/r,
        hooks  => ['oncall'],
        server => 'mesh_mode observe;',
    );

    my $context = $gw->context_of(writer => session => 'seen');

    is_deeply $gw->flood(4, critic => context => $context), { 200 => 4 },
      'hops past the cap pass';
    ok $gw->context_of('critic'), 'a call with no route passes, with a context';
    is $gw->call(writer => context => 'forged')->verdict, 200,
      'a forged context passes';
    is $gw->call(writer => session => 'a b')->verdict, 200,
      'a malformed session passes';

    has [ $gw->events(type => 'mesh.call.refused') ],
      [
        map { +{ code => $_, enforced => 'false' } } ('ChainCapExceeded') x 2,
        qw(NotAnEntryPoint ContextInvalid BadRequest)
      ],
      'each is on record as not enforced';

    is_deeply $gw->flood(8, writer => ask => 'status=500'), { 500 => 8 },
      'no breaker refuses';

    $gw->settle->drain_outbox;

    is mock->count('oncall'), 0, 'nothing escalates';
    has $gw->get('sessions/seen'), { state => 'active', hops => 2 },
      'nothing is halted or overspent';

    ok $gw->change(server => '', policy => $LOOP)->reload, 'now it enforces';
    is $gw->call(critic => context => $context)->verdict, 200,
      'and the would-be halt does not bind';
};

scenario 'off records nothing' => sub {
    my $gw = gateway(
        policy => $LOOP,
        hooks  => ['oncall'],
        agents => 'mesh_mode off;'
    );

    is $gw->call($_)->verdict, 200, "$_ is reached" for qw(critic nobody);
    is_deeply [ $gw->events, $gw->items('sessions') ], [], 'the store is empty';
};

done_testing;
