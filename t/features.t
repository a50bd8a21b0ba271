# nginx's other features around a guarded location: none may hide an outcome,
# move the blame or open a way past the gate.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use IO::Socket::INET;
use Test::Mesh::Scenario;
use Test::More;

my $POLICY = <<'YAML';
entry_points:
  - {name: ticket, target: writer}
  - {name: filing, target: clerk}
mesh:
  circuit_breaker: {failure_threshold: 2, cooldown: 200ms}
agents:
  writer: {can_call: [critic]}
  critic: {can_call: [clerk], free: ["GET /public/health"]}
  clerk: {}
YAML

my $ONE_CALL = $POLICY . <<'YAML';
manager:
  coordination_rules: {max_agent_calls: 1}
  escalation:
    targets:
      - {type: webhook, connection: oncall, payload_template: {n: "{{amount}}"}}
YAML

my %CACHE = (
    http   => 'proxy_cache_path cache keys_zone=replies:1m;',
    agents => 'proxy_cache replies; proxy_cache_valid 200 1h;',
);

# How each call ended, in order: "agent code".
sub endings ($gw) {
    $gw->settle;

    return [
        map  { "$_->{agent} " . ($_->{code} // 'completed') }
        grep { $_->{type} =~ /completed|failed/ } $gw->events
    ];
}

sub open_breaker ($gw, $agent) {
    $gw->call($agent => ask => 'status=500') for 1 .. 2;

    return wait_until 'the cooldown is over',
      sub { $gw->breaker($agent)->{state} eq 'half_open' };
}

scenario 'a cache hit says nothing of the agent' => sub {
    my $gw  = gateway(policy => $POLICY, %CACHE);
    my @hit = (writer => method => 'GET', path => 'page');

    $gw->call(@hit);
    $gw->call(writer => ask => 'status=500');

    is $gw->call(@hit)->verdict, 200, 'a hit';
    is $gw->breaker('writer')->{failures}, 1, 'resets no count';

    open_breaker($gw, 'writer');

    is $gw->call(@hit)->verdict, 200, 'a hit as the probe';
    is $gw->breaker('writer')->{state}, 'half_open', 'closes nothing';
    is $gw->call('writer')->verdict,    200,         'and leaves the probe free';
};

scenario "a filter's own error keeps the call" => sub {
    my $gw  = gateway(policy => $POLICY, %CACHE);
    my @get = (writer => method => 'GET', path => 'page');

    $gw->call(@get);

    my $reply = $gw->call(@get, headers => [ 'If-Match' => '"other"' ]);

    is $reply->status, 412, 'the precondition fails';
    ok $reply->header('Mesh-Call'), 'and the reply names its call';
    is_deeply endings($gw), [ 'writer completed', 'writer CallRejected' ];
};

scenario 'a reply behind a named location is watched to its end' => sub {
    my $gw = gateway(policy => $POLICY, server => <<~'CONF');
        location /files/ { mesh_agent writer; try_files /none @writer; }
        location @writer { proxy_pass http://mock; }
        CONF

    $gw->fetch(POST => "/files/writer$_", [], '') for '', '?cut';

    is_deeply endings($gw), [ 'writer completed', 'writer ReplyCutOff' ];
};

scenario 'error_page hides no name that does not resolve' => sub {
    my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Proto => 'udp');

    my $gw = gateway(policy => $POLICY, server => <<~"CONF");
        resolver 127.0.0.1:${\ $silent->sockport };
        resolver_timeout 100ms;
        set \$lost writer.test;

        location /plain/ {
            mesh_agent writer;
            proxy_pass http://\$lost;
            error_page 502 = \@plain;
        }
        location /guarded/ {
            mesh_agent writer;
            proxy_pass http://\$lost;
            error_page 502 = \@guarded;
        }
        location \@plain   { proxy_pass http://mock; }
        location \@guarded { mesh_agent clerk; proxy_pass http://mock; }
        CONF

    is $gw->fetch(POST => "/$_/spare", [], '')->verdict, 200, "a $_ spare answers"
      for qw(plain guarded);

    is_deeply endings($gw),
      [ ('writer AgentUnreachable') x 2, 'clerk completed' ];

    my (undef, $first, $second) = $gw->events(type => 'mesh.call.admitted');

    is $second->{$_}, $first->{$_}, "a redirected call keeps its $_"
      for qw(session correlation_id);
};

scenario 'under one timeout, only the agent that hangs is blamed' => sub {
    my $gw = gateway(policy => $POLICY, agents => 'proxy_read_timeout 2s;');

    is $gw->call(writer => ask => 'call=critic,clerk&hold=never')->status, 504;
    $gw->settle;

    is_deeply [ map { $gw->breaker($_)->{failures} } qw(writer critic clerk) ],
      [ 0, 0, 1 ];
};

scenario 'a probe that begins a stream closes the breaker' => sub {
    my $gw = gateway(policy => $POLICY);

    open_breaker($gw, 'writer');

    my $probe = $gw->begin(writer => ask => 'stream=rest');

    $gw->await_events(1, type => 'breaker.closed');
    is $gw->call('writer')->verdict, 200, 'others pass while it streams';

    mock->release('rest');
    is $probe->reply->verdict, 200;
};

scenario 'a breaker that observe mode opened binds no enforced call' => sub {
    my $gw = gateway(
        policy => $POLICY =~ s/200ms/1h/r,
        server => <<~'CONF');
            location /watched/ {
                mesh_agent writer;
                mesh_mode observe;
                proxy_pass http://mock;
            }
            CONF

    $gw->fetch(POST => '/watched/writer?status=500', [], '') for 1 .. 2;
    is $gw->breaker('writer')->{state}, 'open', 'observed failures open it';

    is $gw->call(writer => ask => 'status=500')->verdict, 500, 'it admits'
      for 1 .. 2;
    is $gw->call('writer')->verdict, '503 CircuitOpen', 'until it is earned';
    is_deeply [ $gw->escalations ], [qw(DeadLetter CircuitOpen)],
      'only the enforced calls escalate';
};

scenario 'what is free, and what only looks it' => sub {
    my $gw = gateway(policy => $POLICY, server => <<~'CONF');
        location /public/ {
            mesh_agent critic;
            rewrite ^/public(/.*) /inner$1 break;
            proxy_pass http://mock;
        }
        CONF

    is $gw->fetch(GET => $_)->verdict, 200, $_ for qw(
      /public/health
      /public/.well-known/agent-card.json
      /agents/critic/.well-known/agent.json
    );

    is $gw->fetch(GET => $_)->verdict, '403 NotAnEntryPoint', $_ for qw(
      /public/run/../health
      /public/run%2F..%2Fhealth
      /agents/critic/run/.well-known/agent.json
      /agents/critic/run/critic/.well-known/agent.json
      /agents/critic/run%3Fx=/../.well-known/agent.json
    );
};

scenario '"return" in a guarded location is warned of, once' => sub {
    my $gw = gateway(
        policy => $POLICY,
        server => 'location /stub/ { mesh_agent critic; return 200; }',
    );

    is $gw->fetch(GET => '/stub/')->verdict, 200 for 1 .. 2;
    is scalar(() = $gw->error_log =~ /"return" answered before/g), 1;
};

scenario "an unknown agent's name is no way to write a header" => sub {
    my $gw      = gateway(policy => $POLICY, http => 'mesh_mode observe;');
    my $context = $gw->context_of('ghost%0d%0aX-Forged:1');

    $gw->call(clerk => context => $context);

    my ($headers) = map { $_->{headers} } mock->received('clerk');

    is $headers->{'mesh-caller'}, 'ghost';
    ok !exists $headers->{'x-forged'}, 'no header is forged';
};

scenario "callers' rate limits do not hold up webhooks" => sub {
    my $gw = gateway(
        policy => $ONE_CALL,
        hooks  => ['oncall'],
        http   => 'limit_req_zone $binary_remote_addr zone=slow:1m rate=1r/m;',
        server => 'limit_req zone=slow burst=50;',
        agents => 'limit_req_dry_run on;',
    );

    $gw->flood(2, writer => session => $_) for qw(one two three);

    is scalar(() = mock->await(oncall => 3)), 3;
};

scenario 'hanging up before the body spares no halt' => sub {
    my $gw = gateway(policy => $ONE_CALL, hooks => ['oncall']);

    $gw->call(writer => session => 'one');

    my $call = $gw->begin(
        writer  => session => 'one',
        headers => [ 'Content-Length' => 10, Expect => '100-continue' ],
    );

    like $call->take_through("\r\n"), qr/100 Continue/, 'its body is asked for';
    $call->hang_up;

    mock->await('oncall');
    is $gw->get('sessions/one')->{cause}, 'CallLimitExceeded';
};

scenario "a condition's variables stay out of refusals and events" => sub {
    local $ENV{MESH_TEST_KEY} = 'hush-hush';

    my $gw = gateway(policy => <<~'YAML');
        entry_points:
          - {name: ticket, target: writer, condition: "key == '${MESH_TEST_KEY}'"}
        agents: {writer: {}}
        YAML

    my $refused = $gw->call(writer => body => { key => 'guess' });

    is $refused->verdict, '403 ConditionNotMet';
    is $gw->call(writer => body => { key => 'hush-hush' })->verdict, 200;

    unlike $_->body, qr/hush/
      for $refused, map { $gw->admin(GET => $_) } qw(events mesh);
};

done_testing;
