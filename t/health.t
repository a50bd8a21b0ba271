# Probes, heartbeats and self-healing.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Digest::SHA  qw(hmac_sha256);
use MIME::Base64 qw(encode_base64);
use Time::HiRes  qw(CLOCK_MONOTONIC clock_gettime);

use Test::Mesh::HTTP;
use Test::Mesh::Util qw(free_port read_file run to_json);

my $PROBED = 'health: {path: /agents/writer/health}';
my $ACTS   = 'actions_enabled: true';
my $KEY    = 'k' x 32;

sub policy (%o) {
    my $healing =
      defined $o{healing}
      ? "self_healing: {monitoring_interval_s: 0.05, $o{healing}}"
      : '';

    return <<~"YAML";
        entry_points: [{name: ticket, target: writer}, {name: spare, target: critic}]
        mesh:
          dead_letters: false
          context_ttl: ${\ ($o{context_ttl} // '1h') }
          circuit_breaker:
            failure_threshold: ${\ ($o{breaker} // 1000) }
            cooldown: ${\ ($o{rest} // '1h') }
        manager:
          health_check_interval: ${\ ($o{interval} // '50ms') }
          agent_timeout_threshold: ${\ ($o{timeout} // '1s') }
          escalation: {targets: [{type: webhook, connection: oncall}]}
        $healing
        agents:
          writer: {${\ ($o{writer} // '') }}
          critic: {path: /agents/critic/}
        YAML
}

# The mock knows the writer's probes as "pulse", apart from its calls.
sub settings (%o) {
    return (
        policy  => policy(%o),
        workers => 2,
        hooks   => [ 'oncall', 'ops sign=ops.key' ],
        files   => { 'ops.key' => 'whsec_' . encode_base64($KEY) },
        http    => $o{http}   // '',
        server  => $o{server} // <<~"CONF",
            location /mesh/ { mesh_api; ${\ ($o{api} // '') } }

            location = /agents/writer/health {
                internal;
                mesh_agent writer;
                proxy_pass http://mock/agents/pulse/;
                ${\ ($o{pulse} // '') }
            }
            CONF
    );
}

sub watching (%o) { return gateway(settings(%o)) }

sub health ($gw) { return $gw->get('agents/writer')->{health} }

sub await_health ($gw, $field, $value) {
    return wait_until "the writer's $field is $value",
      sub { (health($gw)->{$field} // 'null') eq $value };
}

sub history ($gw) {
    return [ map { $_->{type} =~ s/^healing\.//r }
          $gw->events(type => 'healing.*') ];
}

sub more_probes ($count) {
    return mock->await(pulse => mock->count('pulse') + $count);
}

sub beat ($gw, $body = undef, @headers) {
    return $gw->fetch(
        POST => '/mesh/v1/heartbeat',
        \@headers, ref $body ? to_json($body) : $body
    );
}

sub served_by ($gw) {
    my $reply = $gw->call('writer');

    return $reply->status != 200
      ? $reply->verdict
      : $reply->header('Mesh-Degraded') // 'writer';
}

sub fail_calls ($gw, $count) {
    $gw->flood($count, writer => ask => 'status=500');
    return $gw->settle;
}

sub outcome ($reply) {
    my $json = $reply->json;
    return join ' ', $reply->status, $json->{code} // $json->{agent};
}

scenario 'the workers share one probe an interval, and it is no call' => sub {
    my $began = clock_gettime(CLOCK_MONOTONIC);
    my $gw    = watching(writer => $PROBED, timeout => '1h');

    my @probes = more_probes(10);
    my $spent  = clock_gettime(CLOCK_MONOTONIC) - $began;

    cmp_ok scalar @probes, '<=', 2 + $spent / 0.05, 'no more than that';
    has $probes[0],
      {
        method  => 'GET',
        headers =>
          { 'user-agent' => qr{^ngx_mesh_module/}, 'mesh-context' => undef }
      },
      'a plain GET';
    has health($gw),
      {
        state       => 'healthy',
        last_seen   => qr/^\d{4}-.*Z$/,
        healing     => 'ok',
        diverted_to => undef
      },
      'the agent is healthy';
    has $gw->get('agents/critic')->{health},
      { state => 'unwatched', last_seen => undef }, 'and the other unwatched';
    is_deeply [ $gw->events ], [], 'nothing is recorded';
};

scenario 'an agent that fails its probes is unhealthy until one is good' =>
  sub {
    mock->plan(pulse => 'status=503', 'drop', 'cut', 'status=302');

    my $gw = watching(writer => $PROBED);

    await_health($gw, state => 'unhealthy');
    more_probes(3);

    my $refusal = $gw->call('writer');

    is $refusal->verdict, '503 AgentUnhealthy', 'calls are refused';
    is $refusal->header('Retry-After'), 1,      'until the next probe';
    is mock->count('writer'),           0,      'and the agent is spared';

    has from_json((mock->await('oncall'))[0]{body}),
      {
        reason  => 'AgentUnhealthy',
        agent   => 'writer',
        message => qr/no good probe within .* 1 s/
      },
      'a person is told';
    is scalar(() = $gw->error_log =~ /probe of "writer": status 503/g), 1,
      'and the log says why, once';

    mock->plan(pulse => 'status=204');
    await_health($gw, state => 'healthy');

    is $gw->call('writer')->verdict, 200, 'then it takes calls';
    is_deeply history($gw),         [qw(unhealthy recovered)], 'two events';
    is_deeply [ $gw->escalations ], ['AgentUnhealthy'], 'and one escalation';
  };

scenario 'a probe that hangs fails' => sub {
    mock->plan(pulse => 'hold=never');

    my $gw = watching(writer => $PROBED, timeout => '300ms');

    await_health($gw, state => 'unhealthy');
    like $gw->error_log, qr/probe of "writer": no answer/, 'at its timeout';
};

scenario 'a probe does not hold up a worker that is leaving' => sub {
    mock->plan(pulse => 'hold=never');

    my $gw = watching(writer => $PROBED, interval => '1h', timeout => '1h');

    mock->await('pulse');
    ok $gw->reload, 'the old workers leave';
    unlike $gw->error_log, qr/probe of/, 'and the agent is not blamed';
};

scenario 'a probe is not from 127.0.0.1, and spends no limit' => sub {
    my $gw = watching(
        writer => $PROBED,
        pulse  => 'allow 127.0.0.1; deny all;'
    );

    await_health($gw, state => 'unhealthy');
    like $gw->error_log, qr/probe of "writer": status 403/, 'it is denied';

    $gw->change(
        settings(
            writer => $PROBED,
            http   => 'limit_req_zone all zone=calls:64k rate=1r/m;',
            pulse  => 'allow unix:; deny all; limit_req zone=calls;',
        )
    )->reload;

    more_probes(3);
    is health($gw)->{state}, 'healthy', 'until "unix:" is allowed';
};

scenario '$mesh_detached lets probes past auth, and out of the log' => sub {
    my $gw = watching(
        writer => $PROBED,
        pulse  => 'auth_basic $realm; auth_basic_user_file admin.tokens;',
        http   => <<~'CONF',
            map $mesh_detached $realm { 1 off; default agents; }
            map $mesh_detached$mesh_call_id $not_a_probe { 1 0; default 1; }
            access_log logs/calls.log combined if=$not_a_probe;
            CONF
    );

    $gw->call('writer');
    more_probes(3);
    $gw->stop;

    my $log = read_file($gw->root . '/logs/calls.log');

    like $log,   qr{POST /agents/writer/ }, 'a call is logged';
    unlike $log, qr{/health},               'and no probe';
};

scenario 'a probe reaches a server that only takes client certificates' => sub {
    my $port = free_port;

    my $gw = unstarted_gateway(
        settings(writer => $PROBED, server => '', http => <<~"CONF"));
        server {
            listen 127.0.0.1:$port ssl proxy_protocol;
            server_name agents.example;
            ssl_certificate cert.pem;
            ssl_certificate_key key.pem;
            ssl_client_certificate cert.pem;
            ssl_verify_client on;

            location /agents/writer/ {
                mesh_agent writer;
                proxy_set_header Host \$host;
                proxy_pass http://mock/agents/pulse/;
            }
        }
        CONF

    my $conf = $gw->root . '/conf';

    run(
        qw(openssl req -x509 -newkey ed25519 -nodes -subj /CN=agents.example),
        -keyout => "$conf/key.pem",
        -out    => "$conf/cert.pem"
    );

    $gw->start;

    is((mock->await('pulse'))[0]{headers}{host},
        'agents.example', 'its own location is preferred to a variable one');
};

scenario 'health lasts over a reload, unless the watch ends' => sub {
    mock->plan(pulse => 'status=500');

    my $gw = watching(writer => $PROBED, timeout => '200ms');

    await_health($gw, state => 'unhealthy');
    $gw->reload;
    $gw->kill_worker(($gw->workers)[0]);
    more_probes(3);

    is health($gw)->{state}, 'unhealthy', 'it is still unhealthy';
    is_deeply history($gw), ['unhealthy'], 'in the same episode';

    $gw->change(policy => policy())->reload;
    is health($gw)->{state},         'unwatched', 'then it is not watched';
    is $gw->call('writer')->verdict, 200,         'and takes calls';

    $gw->change(policy => policy(writer => $PROBED, timeout => '1h'))->reload;
    is health($gw)->{state}, 'healthy', 'a new watch starts afresh';
};

scenario 'a heartbeat makes a silent agent healthy' => sub {
    my $gw = watching(writer => 'heartbeat: true', timeout => '200ms');

    await_health($gw, state => 'unhealthy');
    is health($gw)->{last_seen}, undef, 'it was never seen';

    is_deeply beat($gw, { agent => 'writer', load => 0.5 })->json,
      { agent => 'writer', state => 'healthy' }, 'a beat is taken';

    $gw->await_events(2, type => 'healing.unhealthy');
    is_deeply history($gw), [qw(unhealthy recovered unhealthy)],
      'and lasts until it is silent again';
    like health($gw)->{last_seen}, qr/Z$/, 'it has been seen';
};

scenario 'who a heartbeat is from' => sub {
    my $gw = watching(
        writer  => 'heartbeat: true',
        timeout => '1h',
        api     => 'limit_except GET { allow all; }'
    );
    my @context = ('Mesh-Context' => $gw->context_of('writer'));

    is outcome(beat($gw, undef, @context)), '200 writer', 'its context says';
    is outcome(beat($gw, { agent => 'critic' }, @context)), '403 Forbidden',
      'which the body cannot overrule';
    is outcome(beat($gw, { agent => 'writer' }, 'Mesh-Context' => 'made-up')),
      '403 ContextInvalid', 'a bad context is not passed over';
    is outcome(beat($gw)), '403 ContextMissing', 'nobody';
    is outcome(beat($gw, { agent => 'nobody' })), '404 UnknownAgent',
      'a stranger';
    is beat($gw, qq(\xEF\xBB\xBF{"agent": "critic"}\r\n))->json->{state},
      'unwatched', 'an agent that need not beat';

    is outcome(beat($gw, $_)), '400 BadRequest', "the body $_"
      for 'writer', '["writer"]', '{"agent": 1}';
    is outcome(beat($gw, ' ' x 70_000)), '413 BodyTooLarge', 'a large body';
    is outcome($gw->fetch(POST => '/mesh/v1/pulse')), '404 NotFound',
      'another route';

    my $get = $gw->fetch(GET => '/mesh/v1/heartbeat');

    is outcome($get),         '405 MethodNotAllowed', 'another method';
    is $get->header('Allow'), 'POST',                 'is told the right one';
};

scenario 'a context beats only while it is good' => sub {
    my $gw = watching(
        writer      => 'heartbeat: true',
        context_ttl => '1ms',
        timeout     => '1h'
    );

    my $call = $gw->begin(writer => ask => 'hold=work');
    my @context =
      ('Mesh-Context' => (mock->await('writer'))[0]{headers}{'mesh-context'});

    is outcome(beat($gw, undef, @context)), '200 writer', 'during its call';

    mock->release('work');
    $call->reply;
    $gw->settle;

    is outcome(beat($gw, undef, @context)), '403 ContextExpired', 'not after';
};

scenario 'with mesh_caller, an agent beats only for itself' => sub {
    my $gw = watching(
        writer  => 'heartbeat: true',
        timeout => '1h',
        api     => 'mesh_caller $caller;',
        http    => 'map $http_x_api_key $caller { w writer; c critic; x app; }',
    );
    my $body = { agent => 'writer' };

    is outcome(beat($gw, $body, 'X-Api-Key' => $_)), '403 Forbidden',
      "not with the key '$_'"
      for qw(c x wrong);
    is outcome(
        beat(
            $gw, undef,
            'X-Api-Key'    => 'c',
            'Mesh-Context' => $gw->context_of('writer')
        )
      ),
      '403 ContextInvalid', "nor with another's context";
    is health($gw)->{last_seen}, undef, 'none of them counted';

    is outcome(beat($gw, undef, 'X-Api-Key' => 'w')), '200 writer',
      'its own key is enough';
};

scenario 'a restart is asked for once, and signed' => sub {
    mock->plan(pulse => 'status=500');

    my $gw = watching(
        writer  => "$PROBED, restart: ops, backup: critic",
        healing => $ACTS
    );

    my ($restart) = mock->await('ops');
    my %h = $restart->{headers}->%*;
    my $mac =
      hmac_sha256("$h{'webhook-id'}.$h{'webhook-timestamp'}.$restart->{body}",
        $KEY);

    has from_json($restart->{body}),
      { action => 'restart', agent => 'writer', reason => 'AgentUnhealthy' },
      'it says which agent, and why';
    is $h{'webhook-signature'}, 'v1,' . encode_base64($mac, ''), 'signed';
    has health($gw), { healing => 'critical', diverted_to => 'critic' },
      'its work is diverted';

    is served_by($gw), 'critic', 'to its backup';

    more_probes(5);
    mock->plan(pulse => 'status=200');
    await_health($gw, healing => 'ok');

    is health($gw)->{diverted_to}, undef, 'until a probe is good';
    is mock->count('ops'),         1,     'there was one restart';
    is_deeply history($gw),
      [qw(unhealthy triggered action.taken action.taken recovered completed)],
      'one episode';
    has [ $gw->events(type => 'healing.action.taken') ],
      [
        { rule => 'backup',  detail => 'critic' },
        { rule => 'restart', detail => 'ops' }
      ],
      'with two actions';
    is_deeply [ $gw->escalations ], ['AgentUnhealthy'], 'and one escalation';
};

scenario 'restarts stop at max_actions_per_hour, over reloads too' => sub {
    mock->plan(pulse => 'status=500');
    mock->plan(ops   => 'status=500');

    my $gw = watching(
        writer  => "$PROBED, restart: ops",
        timeout => '200ms',
        healing => "$ACTS, cooldown_s: 0.1, max_actions_per_hour: 2",
    );

    mock->await(ops => 2);
    $gw->reload;
    more_probes(10);

    is mock->count('ops'), 2, 'two in all';
    like $gw->error_log, qr/restart of "writer": status 500/,
      'and their failure is logged';
};

scenario 'without actions, a failing agent is only reported' => sub {
    my $gw = watching(
        writer  => 'backup: critic',
        healing => 'consecutive_failures: 3'
    );

    fail_calls($gw, 3);

    has from_json((mock->await('oncall'))[0]{body}),
      { reason => 'AgentFailing', message => qr/its last 3 calls failed/ },
      'a person is told';
    is served_by($gw), 'writer', 'it keeps its work';

    await_health($gw, healing => 'ok');
    is_deeply history($gw), [qw(triggered completed)], 'and a success ends it';
};

scenario 'failures that open the breaker escalate once' => sub {
    my $gw = watching(breaker => 3, healing => 'consecutive_failures: 3');

    fail_calls($gw, 3);
    await_health($gw, healing => 'critical');

    is_deeply [ $gw->escalations ], ['CircuitOpen'], 'as the breaker';
};

scenario 'an agent with no probe earns its work back by a trial' => sub {
    my $gw = watching(
        writer  => 'backup: critic',
        rest    => '300ms',
        healing => "$ACTS, consecutive_failures: 2"
    );

    mock->plan(writer => ('status=500') x 3, 'status=200');
    fail_calls($gw, 2);
    $gw->await_events(1, type => 'healing.action.taken');

    wait_until 'the writer has a call again',
      sub { served_by($gw) eq 'writer' };
    await_health($gw, healing => 'ok');

    is mock->count('writer'), 4, 'after a trial that failed';
    is_deeply history($gw), [qw(triggered action.taken completed)],
      'all in one episode, with one action';
};

scenario 'a reset ends a diversion' => sub {
    my $gw = watching(writer => 'backup: critic', healing => $ACTS);

    fail_calls($gw, 5);
    await_health($gw, diverted_to => 'critic');

    is served_by($gw), 'critic', 'the backup has the work';
    is $gw->post('agents/writer/reset')->{health}{diverted_to}, undef,
      'until the reset';
    is served_by($gw), 'writer', 'which gives it back';

    await_health($gw, healing => 'ok');
};

scenario 'an agent that slows down is reported, and keeps its work' => sub {
    my $gw = watching(
        writer  => "$PROBED, backup: critic",
        healing => $ACTS,
        timeout => '1h'
    );

    $gw->call('writer') for 1 .. 20;

    my @calls = map { $gw->begin(writer => ask => 'hold=work') } 1 .. 5;

    mock->await(writer => 25);
    more_probes(20);
    mock->release('work');
    $_->reply for @calls;

    is from_json((mock->await('oncall'))[0]{body})->{reason}, 'AgentSlow',
      'a person is told';
    has health($gw), { healing => 'slow', diverted_to => undef }, 'no more';
};

scenario 'a backup is called in the server that the call came to' => sub {
    my %port = map { $_ => free_port } qw(east west);

    my $gw = watching(
        writer  => 'heartbeat: true, backup: critic',
        timeout => '50ms',
        healing => $ACTS,
        http    => join('', map { <<~"CONF" } sort keys %port),
            server {
                listen 127.0.0.1:$port{$_};
                location /agents/writer/ { mesh_agent writer; proxy_pass http://mock; }
                location /agents/critic/ { mesh_agent critic; proxy_pass http://mock/agents/$_/; }
            }
            CONF
    );

    await_health($gw, diverted_to => 'critic');

    for my $name (sort keys %port) {
        Test::Mesh::HTTP->new($port{$name})->request(POST => '/agents/writer/')
          ->reply;

        is mock->count($name), 1, "$name, though neither has a name";
    }
};

scenario 'observing pages nobody and restarts nothing, until it ends' => sub {
    my %o = (
        writer  => 'heartbeat: true, restart: ops',
        timeout => '50ms',
        healing => $ACTS,
    );

    my $gw = watching(%o, http => 'mesh_mode observe;');

    await_health($gw, healing => 'critical');

    my @events = $gw->events;

    is_deeply [ map { $_->{type} } @events ],
      [ map { "healing.$_" } qw(unhealthy triggered action.taken) ],
      'it is recorded, with no escalation';
    is scalar(grep { $_->{enforced} // 1 } @events), 0, 'as not enforced';

    $gw->change(settings(%o))->reload;

    is from_json((mock->await('oncall'))[0]{body})->{reason}, 'AgentUnhealthy',
      'once it is enforced, a person is told';

    mock->await('ops');
    my @actions = $gw->events(type => 'healing.action.taken');

    is scalar @actions,    2, 'and the would-be action has spent nothing';
    is mock->count('ops'), 1, 'so the only restart is the real one';
};

scenario "a probe's path may be the agent's own" => sub {
    my $gw = watching(
        writer => 'health: {path: /health}',
        server => <<~'CONF',
            location = /health { return 200; }
            location /w/ { mesh_agent writer; proxy_pass http://mock/agents/pulse/; }
            CONF
    );

    ok scalar more_probes(2), "it reaches the agent, and not nginx's /health";
};

scenario "a heartbeat's other fields may hold any JSON" => sub {
    my $gw = watching(writer => 'heartbeat: true', timeout => '1h');

    is outcome(beat($gw, qq({"agent": "writer", "x": $_}))), '200 writer',
      "such as $_"
      for '"a\u0000"', '18446744073709551615';
    like beat($gw, qq({"agent": "writer",\n}))->json->{detail},
      qr/line 2, column 1/, 'and bad JSON is pointed at';
};

scenario 'nginx -t warns of what the gateway cannot reach' => sub {
    my $gw = unstarted_gateway(
        policy => <<~'YAML',
            entry_points: [a]
            self_healing: {actions_enabled: true}
            agents:
              a: {backup: b, restart: ops, fallback: [{agent: c}, {agent: d}]}
              b: {health: {path: /health}}
              c: {path: /agents/c/}
              d: {health: {path: /health}}
            YAML
        server =>
          'location /d/ { mesh_agent d; } location ~ /b { mesh_agent b; }',
    );

    my $said = join '', $gw->check;

    like $said, qr/test is successful/, 'the file loads';
    like $said, qr/mesh.yaml:4:\d+: agent "b" cannot stand in.*"path"/,
      'a backup with no path';
    like $said,   qr/agent "b" is probed outside/, 'a stray probe';
    like $said,   qr/agent "a" cannot be restarted/, 'a missing connection';
    unlike $said, qr/agent "[cd]"/, 'a path, or a prefix location, will do';
};

done_testing;
