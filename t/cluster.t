# Several gateways enforce one set of limits.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use List::Util qw(sum0);
use Test::Mesh::Scenario;
use Test::More;

sub policy ($mesh = '') {
    return <<~"YAML";
        entry_points:
          - {name: ticket, target: writer}
          - {name: lookup, target: reader}
        mesh: {$mesh}
        manager:
          coordination_rules: {max_retries: 3}
          escalation:
            targets: [{type: webhook, connection: oncall}]
        agents:
          writer:
            can_call: [critic, {agent: editor, max_traversals: 7}]
          critic: {can_call: [writer]}
          editor: {}
          reader: {idempotent: true}
        YAML
}

sub trio ($mesh = '', %settings) {
    return cluster(
        $settings{on} // redis, 3,
        policy  => policy($mesh),
        hooks   => ['oncall'],
        options => 'timeout=20s',
        %settings{ grep { $_ ne 'on' } keys %settings }
    );
}

# Sends a call that many times at once, through each gateway in turn.
sub spread ($gateways, $count, @call) {
    my @pairs = map { [ $_, $_->open_connection ] }
      map { $gateways->[ $_ % @$gateways ] } 1 .. $count;

    return map { $_->[0]->begin(@call, on => $_->[1]) } @pairs;
}

sub verdicts (@calls) {
    return tally(map { $_->reply->verdict } @calls);
}

sub everywhere ($gateways, @call) {
    return [ map { $_->call(@call)->verdict } @$gateways ];
}

sub recorded ($gateways, $type) {
    return map { $_->settle->events(type => $type) } @$gateways;
}

# The reason of every webhook, once no more are on their way.
sub pages ($gateways) {
    $_->settle->drain_outbox for @$gateways;

    return [ map { from_json($_->{body})->{reason} } mock->received('oncall') ];
}

# Returns the connection of a call that its agent holds, and its context.
sub hold ($gw, $agent, $ask, @call) {
    my $before = mock->count($agent);
    my $call   = $gw->begin($agent, ask => "hold=$agent&$ask", @call);

    return ($call,
        (mock->await($agent, $before + 1))[-1]{headers}{'mesh-context'});
}

scenario '600 hops at once over three gateways, against a cap of 50' => sub {
    my @gws     = trio('max_chain_events: 50', workers => 2);
    my $calm    = $gws[0]->context_of(writer => session => 'calm');
    my $runaway = $gws[0]->context_of(writer => session => 'runaway');

    my @calls = spread(
        \@gws, 600,
        critic => context => $runaway,
        ask    => 'hold=all&status=500'
    );

    wait_until 'every hop is refused or at the agent', sub {
        mock->count('critic') + (grep { $_->answered } @calls) >= 600;
    };

    mock->release('all');

    is_deeply verdicts(@calls),
      { 500 => 50, '508 ChainCapExceeded' => 1, '403 SessionHalted' => 549 },
      'one hop meets the cap, and the rest meet the halt';
    is_deeply [
        sort { $a <=> $b }
        map  { /hops=(\d+)/ } mock->headers(critic => 'Mesh-Budget')
      ],
      [ 0 .. 49 ], 'exactly 50 pass, and no two spent the same unit';
    is_deeply pages(\@gws), ['ChainCapExceeded'], 'one webhook arrives';
    is scalar recorded(\@gws, 'session.halted'), 1, 'one halt is on record';
    is_deeply everywhere(\@gws, critic => context => $calm), [ (200) x 3 ],
      'the 500s open no breaker, and another session goes on';
};

scenario 'an admission is one script' => sub {
    my $server  = redis(qw(--slowlog-log-slower-than 0 --slowlog-max-len 9999));
    my @gws     = trio('token_budget: 1000', on => $server);
    my $context = $gws[0]->context_of(writer => session => 'counted');

    my $scripts = sub ($agent, @call) {

        # Each waits for the server, so nothing earlier is still on its way.
        everywhere(\@gws, writer => session => 'other', ask => 'status=404');
        $server->ask(qw(slowlog reset));

        my ($call)   = hold($gws[1], $agent, '', @call);
        my @commands = split /^EVALSHA$/m, $server->ask(qw(slowlog get 9999));

        mock->release($agent);
        $call->reply;
        mock->clear;

        return
          scalar grep { /\A\n\w{40}\n\d+\n(?:\{mesh\}.*\n)*.*counted/ }
          @commands;
    };

    is $scripts->(critic => context => $context),   1, 'for a hop';
    is $scripts->(editor => context => $context),   1, 'on a limited edge';
    is $scripts->(writer => session => 'counted'),  1, 'for a next turn';
    is $scripts->(writer => session => 'counted2'), 1, 'for a new session';
};

scenario 'calls and edges are counted once for all' => sub {
    my @gws = cluster(
        redis, 3,
        options => 'timeout=20s',
        policy  => policy() =~ s/max_retries: 3/max_agent_calls: 20/r,
        hooks   => ['oncall']
    );

    is_deeply verdicts(spread(\@gws, 60, writer => session => 'new')),
      { 200 => 20, '403 CallLimitExceeded' => 1, '403 SessionHalted' => 39 },
      'entry calls that race to make a session share one count';

    my $context = $gws[2]->context_of(writer => session => 'edge');

    is_deeply verdicts(spread(\@gws, 60, editor => context => $context)),
      { 200 => 7, '403 EdgeExhausted' => 53 }, 'the edge is taken 7 times';
    is_deeply pages(\@gws), ['CallLimitExceeded'], 'one webhook arrives';
};

scenario 'a halt on one gateway, and a resume on another' => sub {
    my @gws     = trio('max_chain_events: 3');
    my $context = $gws[0]->context_of(writer => session => 'one');
    my @hop     = (critic => context => $context);

    $gws[0]->call(@hop);
    $gws[1]->post('sessions/one/halt');

    is_deeply everywhere(\@gws, @hop), [ ('403 SessionHalted') x 3 ],
      'the halt binds all';

    $gws[2]->post('sessions/one/resume', { hops => 1 });

    is_deeply everywhere(\@gws, @hop), [ (200) x 3 ], 'and so does the resume';
    is $gws[0]->call(@hop)->verdict, '508 ChainCapExceeded',
      'with the one hop that it granted';
    is $gws[1]->admin(POST => 'sessions/none/halt')->status, 404,
      'a session that none of them knows is not found';
};

scenario "a person's grant resumes the session for all" => sub {
    my @gws = trio('max_chain_events: 1');
    my @hop = (critic => context => $gws[0]->context_of('writer'));

    is_deeply everywhere(\@gws, @hop),
      [ 200, '508 ChainCapExceeded', '403 SessionHalted' ], 'the cap is met';

    $gws[1]->decide($gws[1]->await_item, approve => hops => 2);

    is_deeply everywhere([ @gws[ 2, 0, 1 ] ], @hop),
      [ 200, 200, '508 ChainCapExceeded' ], 'two more hops pass';
};

scenario 'hanging up spares no caller the halt that it has earned' => sub {
    my @gws = cluster(
        redis, 2,
        hooks  => ['oncall'],
        policy => policy('max_chain_events: 1') =~
          s/connection: oncall/$&, payload_template: {text: "{{topic}}"}/r
    );
    my @hop = (critic => context => $gws[0]->context_of('writer'));

    $gws[0]->call(@hop);

    # The gateway asks for the body only to quote it in the escalation.
    my $call = $gws[1]->begin(@hop,
        headers => [ 'Content-Length' => 9, Expect => '100-continue' ]);

    $call->await(qr/100 Continue/);
    $call->hang_up;

    ok mock->await('oncall'), 'a webhook arrives';
    is $gws[0]->call(@hop)->verdict, '403 SessionHalted', 'the halt binds all';
};

scenario 'one breaker, and one probe across three gateways' => sub {
    my @gws = trio('circuit_breaker: {failure_threshold: 3, cooldown: 2s}',
        workers => 2);

    is_deeply everywhere(\@gws, writer => ask => 'status=500'), [ (500) x 3 ],
      'a failure at each';
    is_deeply everywhere(\@gws, 'writer'), [ ('503 CircuitOpen') x 3 ],
      'opens it for all';
    is scalar(grep { $_ eq 'CircuitOpen' } pages(\@gws)->@*), 1,
      'with one webhook';

    wait_until 'the cooldown is over',
      sub { !$gws[2]->breaker('writer')->{retry_after} };

    my @calls = spread(\@gws, 90, writer => ask => 'hold=probe');

    wait_until 'every caller is refused or at the agent', sub {
        mock->count('writer') - 3 + (grep { $_->answered } @calls) >= 90;
    };

    mock->release('probe');

    is_deeply verdicts(@calls), { 200 => 1, '503 CircuitOpen' => 89 },
      'one gets through';
    is_deeply everywhere(\@gws, 'writer'), [ (200) x 3 ], 'and closes it';
    is scalar recorded(\@gws, 'breaker.closed'), 1, 'once';

    $gws[1]->post('agents/writer/open');

    is_deeply everywhere(\@gws, 'writer'), [ ('503 CircuitOpen') x 3 ],
      'one gateway forces it open';

    $gws[2]->post('agents/writer/reset');

    is_deeply everywhere(\@gws, 'writer'), [ (200) x 3 ], 'another resets it';
};

scenario 'failures at once trip the breaker once' => sub {
    my @gws   = trio('circuit_breaker: {failure_threshold: 10, cooldown: 1h}');
    my @calls = spread(\@gws, 60, writer => ask => 'hold=all&status=500');

    mock->await(writer => 60);
    mock->release('all');

    is_deeply verdicts(@calls), { 500 => 60 }, 'each gets its reply';
    is scalar recorded(\@gws, 'breaker.opened'), 1, 'it opens once';
};

scenario 'replies that break off count, though nothing waits' => sub {
    my @gws = trio('circuit_breaker: {failure_threshold: 3, cooldown: 1h}');

    mock->release('now');

    for my $gw (@gws) {
        ok !$gw->call(writer => ask => 'stream=now&cut', body => {})->whole,
          'a stream is cut off';
        $gw->settle->drain_outbox;
    }

    is_deeply everywhere(\@gws, 'writer'), [ ('503 CircuitOpen') x 3 ],
      'the breaker is open for all';
    is_deeply pages(\@gws), [qw(DeadLetter DeadLetter CircuitOpen)],
      'each gives one escalation, also the one that tripped it';
    is sum0(map { scalar $_->events(type => 'deadletter.created') } @gws), 3,
      'and each is kept';
};

scenario 'max_retries is one budget' => sub {
    my @gws = trio('backoff: {base: 1ms, max: 2ms}, '
          . 'circuit_breaker: {failure_threshold: 99}');
    my @calls = spread(
        \@gws, 9,
        reader => session => 'one',
        ask    => 'hold=all&status=503'
    );

    mock->await(reader => 9);
    mock->release('all');

    is_deeply verdicts(@calls), { 503 => 9 }, 'nine calls fail';
    is mock->count('reader'), 12, 'after three retries between them';
    is_deeply everywhere(\@gws, reader => session => 'one'),
      [ ('503 AgentFailedInSession') x 3 ],
      'and the session gives the agent up';
};

scenario "another gateway's halt stops a retry" => sub {
    my @gws = trio;

    mock->plan(reader => 'status=503&header=Retry-After:2', '');

    my $call = $gws[0]->begin(reader => session => 'one');

    $gws[0]->await_events(1, type => 'manager.retry');
    $gws[1]->post('sessions/one/halt');

    is $call->reply->verdict, 503, 'the caller gets the failure';
    is mock->count('reader'), 1,   'and the agent no second attempt';
};

scenario 'a persistent error halts the session for all' => sub {
    my @gws = trio;

    $gws[1]->call(
        writer => session => 'one',
        ask    => {
            status => 401,
            body   => { error => { code => 'invalid_api_key' } }
        }
    );

    is_deeply everywhere(\@gws, writer => session => 'one'),
      [ ('403 SessionHalted') x 3 ], 'the next calls are refused';
    is_deeply pages(\@gws), ['PersistentError'], 'one webhook arrives';
};

scenario 'token_budget is one budget' => sub {
    my @gws = trio('token_budget: 1000');

    mock->plan(writer => 'header=Mesh-Tokens:400');

    is_deeply everywhere(\@gws, writer => session => 'one'), [ (200) x 3 ],
      'a call through each';
    is_deeply [ map { /tokens=(\d+)/ } mock->headers(writer => 'Mesh-Budget') ],
      [ 1000, 600, 200 ], 'finds what the last one left';
    is_deeply everywhere(\@gws, writer => session => 'one'),
      [ '403 TokenBudgetExceeded', ('403 SessionHalted') x 2 ],
      'and then it is spent';
};

scenario "a hop has a share of its parent's, at any gateway" => sub {
    my @gws = trio('token_budget: 1000, child_budget_share: 0.5');

    my ($writer, $of_writer) = hold($gws[0], writer => '', session => 'one');
    my ($critic, $of_critic) =
      hold($gws[1], critic => '', context => $of_writer);

    mock->plan(writer => 'header=Mesh-Tokens:300');

    is_deeply everywhere([ @gws[ 2, 0, 1 ] ], writer => context => $of_critic),
      [ 200, 200, '403 TokenBudgetExceeded' ], 'until that is spent';
    is_deeply [ map { /tokens=(\d+)/ } mock->headers(writer => 'Mesh-Budget') ],
      [ 1000, 250, 100 ], 'each has half of what is left of it';

    mock->release($_) for qw(critic writer);
    $_->reply for $critic, $writer;
};

scenario 'a child through another gateway excuses its parent' => sub {
    my @gws = trio('circuit_breaker: {failure_threshold: 1, cooldown: 1h}');

    for my $child (
        [ refused => reader => () ],
        [ failed  => critic => ask => 'status=500' ],
      )
    {
        my ($how,    @call)    = @$child;
        my ($parent, $context) = hold($gws[0], writer => 'status=500');

        isnt $gws[1]->call(@call, context => $context)->status, 200,
          "a child has $how";

        mock->release('writer');

        is $parent->reply->verdict,          500, 'so its parent fails';
        is $gws[2]->call('writer')->verdict, 200, 'and is not blamed';
        is scalar $gws[0]->events(type => 'deadletter.created'), 0, 'nor kept';

        mock->clear;
    }
};

scenario 'a child excuses a parent whose reply has begun' => sub {
    my @gws    = trio('circuit_breaker: {failure_threshold: 1, cooldown: 1h}');
    my $parent = $gws[0]->begin(writer => ask => 'stream=all&cut', body => {});

    my $context = (mock->await('writer'))[0]{headers}{'mesh-context'};

    is $gws[1]->call(reader => context => $context)->verdict,
      '403 RouteNotAllowed', 'a child is refused';

    mock->release('all');

    ok !$parent->reply->whole, 'and the stream breaks off';
    is_deeply pages(\@gws), [], 'nobody is told';
    is scalar $gws[0]->events(type => 'deadletter.created'), 0,
      'it is not kept';
    is $gws[2]->call('writer')->verdict, 200, 'nor blamed';
};

scenario 'a call in flight keeps its context and its session' => sub {
    my @gws = trio('context_ttl: 300ms, session_ttl: 600ms');

    my ($slow, $held) = hold($gws[0], writer => '', session => 'slow');
    my $done = $gws[0]->context_of(writer => session => 'done');

    wait_until 'the later session has ended',
      sub { $gws[0]->get('sessions/done')->{state} eq 'ended' };

    is $gws[1]->call(critic => context => $done)->verdict, '403 ContextExpired',
      'the context of a call that is over expires';
    is $gws[1]->call(critic => context => $held)->verdict, 200,
      'an earlier one works at another gateway while its call lasts';
    is_deeply [
        map {
            $gws[2]->api(POST => 'heartbeat', [ 'Mesh-Context' => $_ ])->verdict
        } $held,
        $done
      ],
      [ 200, '403 ContextExpired' ], "as it does at the agents' API";

    mock->release('writer');
    $slow->reply;

    # There is no edge to the reader, so asking spends nothing.
    ok wait_until(
        'it has expired',
        sub {
            $gws[2]->call(reader => context => $held)->verdict eq
              '403 ContextExpired';
        }
      ),
      'and no longer';
};

scenario "a killed worker's probe is given back" => sub {
    my @gws = trio('circuit_breaker: {failure_threshold: 1, cooldown: 100ms}');

    $gws[0]->call(writer => ask => 'status=500');

    wait_until 'the cooldown is over',
      sub { !$gws[0]->breaker('writer')->{retry_after} };

    my ($probe) = hold($gws[0], writer => '');

    is $gws[1]->call('writer')->verdict, '503 CircuitOpen',
      'it is the only one';

    $gws[0]->kill_worker($gws[0]->workers);
    $gws[0]->await_events(2, type => 'mesh.call.failed');

    is $gws[1]->call('writer')->verdict, 200, 'another gateway makes the next';
};

scenario 'a run is refused, and counted, by the shared state' => sub {
    my @gws =
      trio('max_chain_events: 2', located => [qw(writer critic editor)]);
    my $context = $gws[0]->context_of(writer => session => 'one');

    is $gws[1]->dispatch(context => $context)->status, 200,
      'a dispatch in a session that began elsewhere';
    is $gws[2]->call(critic => context => $context)->verdict,
      '508 ChainCapExceeded', 'has spent its two hops';
    is $gws[0]->dispatch(context => $context)->verdict, '403 SessionHalted',
      'and the halt refuses the next';
};

done_testing;
