# The admin API, route by route.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $POLICY = <<'YAML';
name: support
entry_points: [{name: ticket, target: writer}]
mesh: {max_chain_events: 2}
manager:
  coordination_rules: {max_agent_calls: 4}
  escalation:
    targets: [{type: webhook, connection: oncall}]
agents:
  writer:
    can_call: [critic]
    free: ["GET /agents/writer/health"]
  critic:
    can_call: [{agent: writer, condition: approved == false, max_traversals: 3}]
YAML

my @SUPPORT = (policy => $POLICY, hooks => ['oncall']);
my $TIME    = qr/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

sub ids (@items) {
    return [ map { $_->{id} } @items ];
}

sub is_problem ($reply, $status, $code, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;

    return has [ $reply->status, $reply->header('Content-Type'), $reply->json ],
      [
        $status,
        'application/problem+json',
        {
            status => $status,
            code   => $code,
            map { $_ => qr/\S/ } qw(type title detail)
        }
      ],
      $name;
}

scenario 'tokens and their scopes' => sub {
    my $gw = gateway(
        @SUPPORT,
        server => 'location /ops/ { mesh_admin ops.tokens; }',
        files  => {
                'ops.tokens' => "\xEF\xBB\xBFroot:all-of-it\r\n\r\n"
              . "viewer:eyes-only:read\r\nfinance:sums:review=finance,tax"
        },
    );

    my $as = sub ($authorization, $method, $route) {
        $gw->fetch($method, "/ops/v1/$route",
            [ Authorization => $authorization ]);
    };

    is_problem $as->($_, GET => 'status'), 401, 'Unauthorized',
      'refused: ' . ($_ // 'no header')
      for undef, 'Bearer', 'Bearer all-of-i', 'Bearer all-of-it2',
      'Bearer root',
      'Basic all-of-it', 'Bearer token-of-ada';

    like $as->(undef, GET => 'status')->header('WWW-Authenticate'), qr/^Bearer/,
      'a 401 says how to sign in';
    is $as->(undef, GET => 'no-such-route')->status, 401,
      'and hides the routes';

    for my $token (qw(eyes-only sums)) {
        is $as->("Bearer $token", GET => 'agents')->status, 200, "$token reads";
        is_problem $as->("Bearer $token", POST => 'agents/writer/open'), 403,
          'Forbidden', 'but may not act';
    }

    is $gw->breaker('writer')->{state}, 'closed', 'nothing was done';
    is $as->('Bearer all-of-it', POST => 'agents/writer/open')->status, 200,
      'a full token acts';
    has [ $gw->events(type => 'admin.*') ], [ { actor => 'root' } ],
      'under its name';
    unlike $gw->error_log, qr/all-of-i|eyes-only/, 'no token is logged';
};

scenario "user= leaves it to nginx's own auth" => sub {
    my $gw = gateway(
        @SUPPORT,
        files  => { passwords => "ada:{PLAIN}pw\n" },
        server => <<~'CONF');
        location /ops/ {
            auth_basic ops;
            auth_basic_user_file passwords;
            mesh_admin user=$remote_user;
        }
        location /open/ { mesh_admin user=$remote_user; }
        CONF

    my @ada  = (Authorization => 'Basic YWRhOnB3');
    my @open = (POST          => '/ops/v1/agents/writer/open');

    is $gw->fetch(@open)->status, 401, 'nginx asks for a password';
    is_problem $gw->fetch(GET => '/open/v1/status'), 403, 'Forbidden',
      'an empty user is refused';

    my @elsewhere =
      (Origin => 'https://other.example', 'Sec-Fetch-Site' => 'cross-site');

    is_problem $gw->fetch(@open, [ @ada, @elsewhere ]), 403, 'Forbidden',
      'so is an action from another site';
    is $gw->fetch(@open, \@ada)->status, 200, 'the user acts';
    has [ $gw->events(type => 'admin.*') ], [ { actor => 'ada' } ], 'by name';
};

scenario 'bad requests get clear errors' => sub {
    my $gw = gateway(@SUPPORT);

    $gw->call(writer => session => 'one');

    is_problem $gw->admin(@$_), 404, 'NotFound', "@$_"
      for [ GET => 'nothing' ], [ GET => 'agents/nobody' ],
      [ GET  => 'sessions/none' ],      [ POST => 'agents/nobody/reset' ],
      [ POST => 'sessions/none/halt' ], [ POST => 'sessions/none/resume' ];

    is_problem $gw->admin(GET => $_), 400, 'BadRequest', $_
      for (map { "events?$_" }
        qw(limit=0 limit=x order=up after=x since=soon sesion=one)),
      'sessions?state=sleepy';

    is_problem $gw->admin(POST => 'sessions/one/resume', $_), 400, 'BadRequest',
      'resume with ' . substr $_, 0, 20
      for '{', '[]', '{"hops": -1}', '{"hops": "many"}', '{"hopz": 1}',
      '[' x 10_000;

    is_problem $gw->admin(POST => 'sessions/one/halt', ' ' x 65_537), 413,
      'BodyTooLarge', 'a body over 64 KiB';

    my $reply = $gw->admin(GET => 'sessions/one/halt');

    is_problem $reply, 405, 'MethodNotAllowed', 'an action by GET';
    is $reply->header('Allow'),           'POST',   'Allow';
    is $gw->get('sessions/one')->{state}, 'active', 'none of it did anything';
};

scenario 'status, mesh and agents' => sub {
    my $gw = gateway(@SUPPORT);

    $gw->call(writer => ask => 'call=critic&status=500');
    $gw->call('critic');

    has $gw->settle->drain_outbox->get('status'),
      {
        status  => 'ok',
        version => qr/^\d+\.\d+\.\d+/,
        nginx   => qr/^1\.\d+\.\d+$/,
        started => $TIME,
        policy  => { name => 'support', agents => 2, warnings => 0 },
        store   => {
            state        => 'ok',
            error        => undef,
            format       => 1,
            max_bytes    => 1 << 30,
            events       => 8,
            first_event  => 1,
            last_event   => 8,
            lost_events  => 0,
            sessions     => 1,
            outbox       => 0,
            dead_letters => { open => 1, dropped => 0, full => 'false' },
            idempotency  => { keys => 0, full    => 'false' },
        },
        zone => { sessions => 1, calls => 0 },
      },
      'status';

    has $gw->get('mesh'),
      {
        name   => 'support',
        limits => {
            max_chain_events => 2,
            max_call_depth   => undef,
            max_agent_calls  => 4,
            chain_scope      => 'session',
            session_ttl      => 7200,
            context_ttl      => 3600,
        },
        entry_points => [ { name => 'ticket', target => 'writer' } ],
        agents       => [
            { name => 'writer', free => ['GET /agents/writer/health'] },
            { name => 'critic', type => 'llm', originates => 'false' },
        ],
        edges => [
            { from => 'writer', to => 'critic', condition => undef },
            { condition => 'approved == false', max_traversals => 3 },
        ],
        escalation_targets =>
          [ { type => 'webhook', connection => 'oncall', method => 'POST' } ],
        warnings => [],
      },
      'mesh';

    has $gw->get('agents'),
      {
        next  => undef,
        items => [
            {
                name      => 'writer',
                in_flight => 0,
                calls     => { with_context => 0, without_context => 1 },
            },
            {
                name    => 'critic',
                breaker =>
                  { name => 'critic', state => 'closed', failures => 1 },
                calls => { with_context => 1, refused => 1, failed => 1 },
            },
        ]
      },
      'agents';
};

scenario 'mesh shows the settings of recovery' => sub {
    my $gw = gateway(policy => <<~'YAML');
        entry_points: [{name: ticket, target: writer}]
        mesh: {backoff: {base: 50ms}, idempotency_ttl: 1h}
        manager: {coordination_rules: {max_retries: 2}}
        agents:
          writer:
            path: /agents/writer/run
            idempotent: true
            call_timeout: 1.5
            max_in_flight: 20
            persistent_statuses: [402]
            keep_inputs: true
            yields: {text: string}
            enforce_yields: true
            enforce_yields_retry: 1
            fallback: [{agent: spare}, {response: {text: none}}]
            can_call: [{agent: writer, max_traversals: 1, on_exhausted: spare}]
          spare: {path: /agents/spare/run, fallback: [{defer: true}]}
        YAML

    has $gw->get('mesh'),
      {
        retries => {
            max_retries       => 2,
            backoff           => { base => 0.05, max => 10 },
            idempotency_ttl   => 3600,
            dead_letter_alert => 10,
        },
        agents => [
            {
                path                 => '/agents/writer/run',
                idempotent           => 'true',
                call_timeout         => 1.5,
                max_in_flight        => 20,
                persistent_statuses  => [402],
                keep_inputs          => 'true',
                yields               => { text => 'string' },
                enforce_yields_retry => 1,
                fallback             =>
                  [ { agent => 'spare' }, { response => { text => 'none' } } ],
            },
            {
                idempotent    => 'false',
                call_timeout  => undef,
                max_in_flight => undef,
                dead_letters  => 'true',
                yields        => undef,
                fallback      => [ { defer => 'true' } ],
            },
        ],
        edges => [ { on_exhausted => 'spare' } ],
      },
      'mesh';
};

scenario 'a session shows its call tree' => sub {
    my $gw      = gateway(@SUPPORT);
    my $entry   = $gw->begin(writer => session => 'a:1', ask => 'hold=entry');
    my $context = (mock->await('writer'))[0]{headers}{'mesh-context'};

    $gw->call(
        critic => context => $context,
        ask    => 'call=writer',
        body   => '{}'
    );
    $gw->await_events(1, type => 'mesh.call.failed');

    my $refused = {
        caller   => 'critic',
        agent    => 'writer',
        depth    => 3,
        state    => 'refused',
        decision => 'refuse',
        code     => 'ConditionNotMet',
        children => [],
    };

    has $gw->get('sessions/a%3A1'),
      {
        id             => 'a:1',
        state          => 'active',
        cause          => undef,
        hops           => 1,
        calls          => 2,
        created        => $TIME,
        updated        => $TIME,
        tree_truncated => 'false',
        tree           => [ {
            caller   => undef,
            agent    => 'writer',
            state    => 'running',
            children =>
              [ { state => 'failed', status => 403, children => [$refused] } ],
        } ],
      },
      'while its entry call runs';

    mock->release('entry');

    my $call = $entry->reply->header('Mesh-Call');

    has $gw->settle->get('sessions/a:1')->{tree},
      [ {
        call        => $call,
        state       => 'completed',
        status      => 200,
        duration_ms => qr/^\d+$/
      } ],
      'and afterwards';
};

scenario 'halt and resume' => sub {
    my $gw    = gateway(@SUPPORT, workers => 2);
    my $entry = $gw->begin(writer => session => 'one', ask => 'hold=entry');
    my @hop   = (critic => context =>
          (mock->await('writer'))[0]{headers}{'mesh-context'});

    has $gw->post('sessions/one/halt', { reason => 'looks wrong' }),
      { state => 'halted', cause => 'Operator' }, 'a halt';
    has $gw->call(@hop)->json, { code => 'SessionHalted', cause => 'Operator' },
      'stops further hops';

    mock->release('entry');

    is $entry->reply->verdict, 200, 'but lets a running call finish';
    has $gw->post('sessions/one/resume'), { state => 'active', cause => undef },
      'a resume';
    is_deeply $gw->flood(3, @hop), { 200 => 2, '508 ChainCapExceeded' => 1 },
      'lets hops pass up to the cap';

    $gw->post('sessions/one/resume');

    is $gw->call(@hop)->verdict, '508 ChainCapExceeded',
      'with no grant it halts again';
    has $gw->post('sessions/one/resume', { hops => 3 }),
      { granted => { hops => 3, calls => 0 } }, 'a grant of hops';
    is_deeply $gw->flood(2, @hop), { 200 => 1, '403 CallLimitExceeded' => 1 },
      'leaves the call limit in force';

    $gw->post('sessions/one/resume', { calls => 10 });

    is_deeply $gw->flood(3, @hop), { 200 => 2, '508 ChainCapExceeded' => 1 },
      'with both, exactly the granted hops pass';
    has [ $gw->events(type => 'admin.*') ],
      [
        { type => 'admin.session.halt', actor => 'ada', detail => qr/wrong/ },
        ({ type => 'admin.session.resume', session => 'one' }) x 4,
      ],
      'each action is on record';
    is_deeply tally(map { $_->{type} } $gw->events(type => 'session.*')),
      { 'session.halted' => 5, 'session.resumed' => 4 }, 'and each change';
};

scenario 'sessions are listed, filtered and paged' => sub {
    my $gw = gateway(@SUPPORT);

    $gw->call(writer => session => $_) for qw(e d c b a);
    $gw->post('sessions/d/halt');
    $gw->flood(4, writer => session => 'b');

    my $list =
      sub (@filter) { join ' ', ids($gw->items(sessions => @filter))->@* };

    is $list->(), 'e d c b a', 'oldest first';
    is $list->(limit => 2),                   'e d c b a', 'in pages';
    is $list->(limit => 2, order => 'desc'),  'a b c d e', 'newest first';
    is $list->(state => 'halted'),            'd b',       'halted';
    is $list->(state => 'active'),            'e c a',     'active';
    is $list->(cause => 'CallLimitExceeded'), 'b',         'by cause';
};

scenario 'events tell the story, and are filtered and paged' => sub {
    my $gw = gateway(@SUPPORT);

    my $entry = $gw->call(
        writer  => session => 'one',
        ask     => 'call=critic',
        body    => '{"card": "top-secret"}',
        headers => [
            'X-Correlation-ID' => 'order-1',
            Authorization      => 'Bearer top-secret'
        ]
    )->header('Mesh-Call');

    $gw->settle->call(critic => session => 'two');

    my @events = $gw->events;
    my %one    = (time => $TIME, session => 'one', correlation_id => 'order-1');
    my %hop = (%one, parent => $entry, caller => 'writer', agent => 'critic');

    has \@events,
      [
        {
            %one,
            type     => 'mesh.call.admitted',
            call     => $entry,
            depth    => 1,
            decision => 'continue',
            rule     => 'entry_points',
            enforced => undef,
        },
        { %hop, type => 'mesh.call.admitted',  depth  => 2 },
        { %hop, type => 'mesh.call.completed', status => 200, attempts => 1 },
        { %one, type => 'mesh.call.completed', duration_ms => qr/^\d+$/ },
        {
            type     => 'mesh.call.refused',
            decision => 'refuse',
            code     => 'NotAnEntryPoint',
            status   => 403,
        },
      ],
      'a chain and a refusal';
    unlike $gw->admin(GET => 'events')->body, qr/top-secret/,
      'with no body and no credential';

    for my $case (
        [ '1 2 3 4 5', limit          => 2 ],
        [ '5 4 3 2 1', limit          => 2, order => 'desc' ],
        [ '4 5',       after          => 3 ],
        [ '1 2 3 4',   session        => 'one', limit => 3 ],
        [ '1 2 3 4',   correlation_id => 'order-1' ],
        [ '2 3 5',     agent          => 'critic' ],
        [ '3 2',       agent => 'critic', session => 'one', order => 'desc' ],
        [ '1 2',       type  => 'mesh.call.admitted' ],
        [ '1 2 3 4 5', type  => 'mesh.*' ],
        [ '',          type  => 'manager.*' ],
        [ '1 2 3 4 5', since => '10m' ],
        [ '1 2 3 4 5', since => $events[0]{time} ],
        [ '',          since => '2999-01-01T00:00:00Z' ],
      )
    {
        my ($wanted, @filter) = @$case;
        is join(' ', ids($gw->events(@filter))->@*), $wanted, "@filter";
    }

    $gw->flood(600, 'writer');

    is scalar $gw->get('events')->{items}->@*, 100, 'a page is 100 by default';
    is scalar $gw->get('events?limit=5000')->{items}->@*, 1000,
      'and 1,000 at most';
};

done_testing;
