# Circuit breakers: who is blamed, and the one probe.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Test::Mesh::Util qw(free_port);

sub policy ($threshold, $cooldown) {
    return <<~"YAML";
        entry_points:
          - {name: ticket, target: writer}
          - {name: review, target: critic}
        mesh:
          circuit_breaker: {failure_threshold: $threshold, cooldown: $cooldown}
        agents:
          writer: {can_call: [critic]}
          critic: {}
        YAML
}

sub fail_calls ($gw, $count, $agent = 'writer') {
    my $verdicts = $gw->flood($count, $agent => ask => 'status=500');

    $gw->settle;

    return $verdicts;
}

sub await_cooldown ($gw) {
    return wait_until 'the cooldown is over',
      sub { !$gw->breaker('writer')->{retry_after} };
}

# Returns the connection and the request of a probe that its agent holds.
sub hold_probe ($gw, $ask = 'hold=probe') {
    await_cooldown($gw);

    my $before = mock->count('writer');
    my $probe  = $gw->begin(writer => ask => $ask);

    return ($probe, (mock->await(writer => $before + 1))[-1]);
}

scenario 'failures in a row open the breaker, for every worker' => sub {
    my $gw = gateway(
        policy  => policy(3, '1h'),
        workers => 4,
        agents  => 'add_header X-Breaker $mesh_breaker always;',
    );

    fail_calls($gw, 2);
    is $gw->call('writer')->verdict, 200, 'a success';
    $gw->settle;
    is_deeply fail_calls($gw, 3), { 500 => 3 }, 'resets the count';

    my @replies = map { $gw->call(writer => session => 'one') } 1 .. 30;

    is_deeply tally(map { $_->verdict } @replies), { '503 CircuitOpen' => 30 },
      'then calls are refused';
    is mock->count('writer'), 6, 'and the agent is spared';
    has $replies[0]->json, { retryable => 'true' }, 'they may be tried again';
    like $replies[0]->header('Retry-After'), qr/^3[56]\d\d$/,
      'after the cooldown';
    is $replies[0]->header('x-should-retry') // 'true', 'true',
      'and no header says otherwise';
    is $replies[0]->header('X-Breaker'), 'open', '$mesh_breaker';
    has $gw->breaker('writer'),
      {
        state             => 'open',
        forced            => 'false',
        failures          => 3,
        failure_threshold => 3,
        cooldown          => 3600,
      },
      'the admin API agrees';
    is $gw->call('critic')->verdict, 200, 'other agents are untouched';
};

scenario '100 callers at the end of a cooldown give one probe' => sub {
    my $gw = gateway(policy => policy(1, '300ms'), workers => 4);

    fail_calls($gw, 1);

    my @connections = map { $gw->open_connection } 1 .. 100;

    await_cooldown($gw);
    $gw->begin(writer => on => $_, ask => 'hold=probe') for @connections;

    wait_until 'every caller is refused or at the agent', sub {
        mock->count('writer') - 1 + (grep { $_->answered } @connections) >= 100;
    };

    is $gw->breaker('writer')->{state}, 'half_open', 'the breaker is half open';

    mock->release('probe');

    my @replies = map { $_->reply } @connections;

    is_deeply tally(map { $_->verdict } @replies),
      { 200 => 1, '503 CircuitOpen' => 99 }, 'one gets through';
    cmp_ok keys tally(map { $_->header('X-Worker') } @replies)->%*, '>', 1,
      'though several workers served';

    $gw->settle;

    is_deeply $gw->flood(5, 'writer'), { 200 => 5 }, 'its success closes it';
    has [ $gw->events(type => 'breaker.*') ],
      [ map { +{ type => "breaker.$_", agent => 'writer' } }
          qw(opened closed) ],
      'both changes are on record';
};

scenario 'a failed probe reopens the breaker, and pages nobody again' => sub {

    # Each dead letter would page for itself.
    my $policy = policy(2, '1s') =~ s/^mesh:\n\K/  dead_letters: false\n/mr;

    my $gw = gateway(
        hooks  => ['oncall'],
        agents => 'proxy_set_header X-Breaker $mesh_breaker;',
        policy => $policy . <<~'YAML');
        manager:
          escalation:
            targets: [{type: webhook, connection: oncall}]
        YAML

    fail_calls($gw, 2);

    my ($probe, $request) = hold_probe($gw, 'status=500');

    is $request->{headers}{'x-breaker'}, 'half_open', '$mesh_breaker';
    is $probe->reply->verdict,           500,         'the probe fails';
    is $gw->settle->call('writer')->verdict, '503 CircuitOpen',
      'a new cooldown begins';

    $gw->drain_outbox;

    has [ map { from_json($_->{body}) } mock->received('oncall') ],
      [ { reason => 'CircuitOpen', agent => 'writer' } ], 'one webhook';
};

scenario 'a probe whose caller hangs up does not stick' => sub {
    my $gw = gateway(policy => policy(1, '200ms'), workers => 2);

    fail_calls($gw, 1);

    my ($probe) = hold_probe($gw);

    is $gw->call('writer')->verdict, '503 CircuitOpen', 'others wait for it';

    $probe->hang_up;

    is $gw->settle->call('writer')->verdict,    200, 'the next caller probes';
    is $gw->settle->breaker('writer')->{state}, 'closed', 'and closes it';
};

scenario 'a probe whose worker is killed does not stick' => sub {
    my $gw = gateway(policy => policy(1, '200ms'), workers => 2);

    fail_calls($gw, 1);

    my ($probe, $request) = hold_probe($gw);

    $gw->kill_worker($request->{headers}{'x-worker'});

    is $probe->reply->status, 0, 'its caller gets nothing';
    has + ($gw->await_events(2, type => 'mesh.call.failed'))[1],
      { call => $request->{headers}{'x-call'}, code => 'WorkerLost' },
      'the call is closed on record';
    is $gw->call('writer')->verdict, 200, 'the next caller probes';
    has $gw->settle->get('agents/writer'),
      { in_flight => 0, breaker => { state => 'closed' } }, 'and closes it';
};

scenario '400s, 429s and hang-ups open nothing' => sub {
    my $gw = gateway(policy => policy(2, '1h'), workers => 2);

    fail_calls($gw, 1);

    is_deeply $gw->flood(20, writer => ask => "status=$_"), { $_ => 20 },
      "twenty ${_}s"
      for 400, 429;

    my @calls = map { $gw->begin(writer => ask => 'hold=forever') } 1 .. 20;

    mock->await(writer => 61);
    is $gw->get('agents/writer')->{in_flight}, 20, 'twenty calls in flight';

    $_->hang_up for @calls;

    has $gw->settle->breaker('writer'), { state => 'closed', failures => 1 },
      'they neither count nor reset';
    is_deeply tally(map { $_->{code} } $gw->events(type => 'mesh.call.failed')),
      { AgentError => 1, CallRejected => 40, CallerGone => 20 },
      'but are on record';
};

scenario 'every way for an agent to fail counts' => sub {
    my $gw = gateway(policy => policy(10, '1h'), server => <<~"CONF");
        location ^~ /agents/writer/down {
            mesh_agent writer;
            proxy_pass http://127.0.0.1:${\ free_port };
        }
        location ^~ /agents/writer/hasty {
            mesh_agent writer;
            proxy_read_timeout 100ms;
            proxy_pass http://mock;
        }
        location ^~ /agents/writer/masked {
            mesh_agent writer;
            proxy_intercept_errors on;
            error_page 500 =200 /sorry;
            proxy_pass http://mock;
        }
        location = /sorry { return 200; }
        CONF

    my $failures = 0;

    for my $case (
        [ AgentError           => 503, ask  => 'status=503' ],
        [ AgentUnreachable     => 502, path => 'down' ],
        [ AgentTimeout         => 504, path => 'hasty', ask => 'hold=forever' ],
        [ ReplyCutOff          => 200, ask  => 'cut' ],
        [ qr/^(?:Agent|Reply)/ => 502, ask  => 'drop' ],
        [ AgentError           => 200, path => 'masked', ask => 'status=500' ],
      )
    {
        my ($code, $status, @call) = @$case;
        my $reply = $gw->call(writer => @call);

        is $reply->verdict, $status, "@call: the caller gets $status";
        is $gw->settle->breaker('writer')->{failures}, ++$failures, 'it counts';
        has + ($gw->events(type => 'mesh.call.failed'))[-1],
          { call => $reply->header('Mesh-Call'), code => $code }, "as $code";
    }
};

scenario 'an agent is not blamed for the call that it made' => sub {
    my $gw = gateway(policy => policy(5, '1h'));

    is $gw->call(writer => ask => 'call=critic&status=500')->status, 500,
      'its callee fails';
    is $gw->call(writer => ask => 'call=writer&unwind=500')->status, 500,
      'its call is refused';
    is $gw->settle->breaker('writer')->{failures}, 0, 'neither counts for it';
    is $gw->breaker('critic')->{failures},         1, 'the callee is blamed';
};

scenario 'a late reply from before the opening changes nothing' => sub {
    my $gw   = gateway(policy => policy(1, '1h'));
    my $late = $gw->begin(writer => ask => 'hold=late');

    mock->await('writer');
    $gw->call(writer => ask => 'status=500');
    $gw->await_events(1, type => 'breaker.opened');
    mock->release('late');

    is $late->reply->verdict, 200, 'it is delivered';
    is $gw->settle->breaker('writer')->{state}, 'open',
      'the breaker stays open';
};

scenario 'agents share a breaker by name' => sub {
    my $gw = gateway(policy => <<~'YAML');
        agents:
          writer: {circuit_breaker: &model {name: model, failure_threshold: 2}}
          critic: {circuit_breaker: *model}
          clerk: {}
        YAML

    fail_calls($gw, 1, $_) for qw(writer critic);

    is $gw->call($_)->verdict, '503 CircuitOpen', "$_ is refused"
      for qw(writer critic);
    has $gw->breaker('clerk'),
      { state => 'closed', failure_threshold => 5, cooldown => 30 },
      'a third has its own, with the defaults';
};

scenario 'a forced breaker stays open until it is reset' => sub {
    my $gw = gateway(policy => policy(1, '100ms'));

    has $gw->post('agents/critic/open', { reason => 'maintenance' }),
      { name => 'critic', breaker => { state => 'open', forced => 'true' } },
      'it is forced open';

    # The other agent's breaker is the clock.
    fail_calls($gw, 1);
    await_cooldown($gw);

    my $context = $gw->context_of(writer => session => 'one');

    is $gw->call(critic => context => $context)->verdict, '503 CircuitOpen',
      'no probe passes after the cooldown';
    is $gw->get('sessions/one')->{hops}, 0, 'and the refusal spends nothing';
    has $gw->post('agents/critic/reset'),
      { breaker => { state => 'closed', forced => 'false' } }, 'it is reset';
    is $gw->call(critic => context => $context)->verdict, 200, 'calls pass';
    has [ $gw->events(type => 'admin.*') ],
      [
        { type => 'admin.breaker.open', actor => 'ada', detail => qr/mainten/ },
        { type => 'admin.breaker.reset', actor => 'ada', agent => 'critic' },
      ],
      'both actions are on record';
};

done_testing;
