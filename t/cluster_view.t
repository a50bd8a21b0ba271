# The admin API of any gateway shows, and acts on, the whole cluster.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $POLICY = <<'YAML';
entry_points:
  - {name: ticket, target: writer}
  - {name: bill, target: payments}
  - {name: trip, target: flight}
manager:
  coordination_rules: {max_retries: 0}
  escalation:
    targets: [{type: webhook, connection: oncall}]
mesh:
  console_url: http://mesh.test/admin
  circuit_breaker: {failure_threshold: 100}
agents:
  writer: {can_call: [critic, payments], keep_inputs: true}
  critic: {can_call: [editor, payments]}
  editor: {idempotent: true}
  payments:
    review: [{when: "amount > 100", pattern: queue, skill: finance}]
  flight: {compensate: unfly, idempotent: true}
  unfly: {}
YAML

my $TOKENS = <<'TOKENS';
ada:token-of-ada
rex:token-of-rex:read
fay:token-of-fay:review=finance
tom:token-of-tom:review=tax
TOKENS

sub trio (%settings) {
    return cluster(
        delete $settings{on} // redis, 3,
        policy  => $POLICY,
        hooks   => ['oncall'],
        located => [qw(writer payments flight unfly)],
        files   => { 'admin.tokens' => $TOKENS },
        options => 'timeout=20s',
        %settings
    );
}

# The writer is called through a, the critic through b, the editor through c.
sub chain ($gws, $session) {
    my $writer =
      $gws->[0]->context_of(writer => session => $session, body => 'Hello');
    my $critic = $gws->[1]->context_of(critic => context => $writer);

    $gws->[2]->call(editor => context => $critic);
    $_->settle for @$gws;

    return $critic;
}

sub shape ($calls) {
    return join ' ', map {
        "$_->{agent}\@$_->{gateway}"
          . ($_->{children}->@* ? '(' . shape($_->{children}) . ')' : '')
    } @$calls;
}

sub pay ($gw, @call) {
    my $reply = $gw->call(payments => body => { amount => 500 }, @call);

    return $reply->status == 202 || die 'not queued: ', $reply->verdict, "\n";
}

sub fail_at ($gw, @call) {
    return $gw->call(flight => ask => 'status=500', @call)
      ->header('Mesh-Dead-Letter');
}

sub as ($gw, $user, $method, $route, $body = undef) {
    return $gw->fetch($method, "/admin/v1/$route",
        [ Authorization => "Bearer token-of-$user" ], $body);
}

sub ids (@items) {
    return [ map { $_->{id} } @items ];
}

sub refusal ($reply) {
    return join ' ', $reply->status, $reply->json->@{qw(code detail)};
}

sub gauges ($gw) {
    my $reply = $gw->fetch(
        GET => '/admin/metrics',
        [ Authorization => 'Bearer token-of-rex' ]
    );

    return { $reply->body =~ /^mesh_cluster_(\w+) (\d+)$/mg };
}

scenario 'a chain across three gateways is one tree at each' => sub {
    my @gws    = trio(workers => 2);
    my $critic = chain(\@gws, 'one');
    my @views  = map { $_->get('sessions/one') } @gws;

    is shape($_->{tree}), 'writer@a(critic@b(editor@c))', 'it is whole'
      for @views;
    is_deeply $views[$_], $views[0], 'and the same' for 1, 2;
    has $views[0], { hops => 2, calls => 3, state => 'active', missing => [] },
      'with the counts of all';
    is shape($gws[0]->get('sessions/one?gateway=b')->{tree}), 'critic@b',
      'one gateway can be asked alone';

    my @events = $gws[2]->events(session => 'one', type => 'mesh.*');

    is_deeply tally(map { $_->{gateway} } @events), { a => 2, b => 2, c => 2 },
      "a session's events come from all";
    is scalar $gws[1]->events(correlation_id => $events[0]{correlation_id}), 6,
      "as do a correlation id's";
    is_deeply [ map { $_->{gateway} } $gws[1]->events(type => 'mesh.*') ],
      [qw(b b)], 'and any others from the one that is asked';

    pay($gws[1], context => $critic);

    for my $gw (@gws) {
        my $item = $gw->item('b.1');

        like shape($item->{tree}), qr/^writer\@a\(critic\@b\(editor\@c/,
          "an item's package has the whole tree";
        has $item, { first_request => { agent => 'writer', body => 'Hello' } },
          'and the request that began it elsewhere';
    }
};

scenario 'every open item is seen, and decided, anywhere' => sub {
    my @gws = trio();

    pay($_) for @gws;

    for my $gw (@gws) {
        is_deeply [ sort map { "$_->{id} $_->{gateway}" } $gw->inbox ],
          [ 'a.1 a', 'b.1 b', 'c.1 c' ], 'all are listed';
        has $gw->get('status')->{store}{inbox},
          { open => 3, open_by_kind => { queue => 3 } }, 'and counted';
    }

    is_deeply [
        sort map { join ' ', from_json($_->{body})->@{qw(item url)} }
          mock->await(oncall => 3) ],
      [ map { "$_.1 http://mesh.test/admin/#/inbox/$_%2E1" } qw(a b c) ],
      'webhooks have the same ids';

    is $gws[1]->item(1)->{id}, 'b.1', "a bare number is this gateway's";
    is $gws[1]->item('1?gateway=c')->{id}, 'c.1', 'or the named one\'s';

    my $approve = '{"decision": "approve"}';

    is as($gws[0], $_, POST => 'inbox/b.1/decision', $approve)->status, 403,
      "$_ may not decide it from elsewhere either"
      for qw(rex tom);
    has as($gws[0], fay => POST => 'inbox/b.1/decision', $approve)->json,
      { id => 'b.1', state => 'approved', decided_by => 'fay', missing => [] },
      'fay may, under her own name';
    like refusal($_->decide('b.1', 'reject')), qr/^409 NotOpen/,
      'a second decision is refused'
      for @gws;
    is scalar mock->await('payments'), 1, 'the call is delivered';

    my $large = $gws[0]->decide('c.1', 'approve',
        correction => { amount => 7, note => 'x' x 300_000 });

    is length $large->json->{correction}{note}, 300_000, 'large bodies travel';
    is_deeply ids($gws[2]->inbox(state => 'open')), ['a.1'], 'one is left';
};

scenario 'what names no gateway or item is refused' => sub {
    my ($gw) = trio();

    like refusal($gw->admin(GET => $_->[0])), $_->[1], $_->[0]
      for [ 'inbox/b.9', qr/^404 NotFound The inbox has no item b\.9/ ],
      [ 'inbox/z.1',               qr/^404 .* no gateway "z"/ ],
      [ 'status?gateway=z',        qr/^404 .* no gateway "z"/ ],
      [ 'inbox/b.',                qr/^404 .* no item's id/ ],
      [ 'runs/b.1.2',              qr/^404 .* no run's id/ ],
      [ 'inbox/b.1?gateway=c',     qr/^400 .* of gateway "b"/ ],
      [ 'inbox?gateway=a%20b',     qr/^400 .* a gateway's name/ ],
      [ 'inbox?after=a.1~b',       qr/^400 .* "after" must be/ ],
      [ 'agents?after=a.1',        qr/^400 .* "after" must be/ ],
      [ 'events/stream?gateway=b', qr/^400 .* no parameter "gateway"/ ],
      [ 'sessions/none',           qr/^404 .* no session "none"\.$/ ];
};

scenario 'pages neither skip nor repeat, either way' => sub {
    my @gws = trio();

    for my $n (1 .. 14) {
        my $gw = $gws[ (0, 1, 1, 2, 1)[ $n % 5 ] ];

        pay($gw, session => "s$n");
        fail_at($gw, session => "s$n");
        $gw->enter(trip => session => "s$n");
        $gws[ $n % 3 ]->call(writer => session => 's' . int($n / 2 + 1));
    }

    $_->settle for @gws;

    my %lists = (
        inbox          => [ created => 14, kind => 'queue' ],
        'dead-letters' => [ time    => 14 ],
        runs           => [ started => 14 ],
        sessions       => [ created => 14 ],
        events         => [ time    => 4, session => 's2', agent => 'writer' ],
    );

    for my $route (sort keys %lists) {
        my ($time, $count, %filter) = $lists{$route}->@*;

        for my $order (qw(asc desc)) {
            my @walks = map {
                [ $gws[ $_ % 3 ]
                      ->items($route, %filter, order => $order, limit => $_) ]
            } 1, 3, 100;
            my @names = map {
                [ map { ($_->{gateway} // '') . " $_->{id}" } @$_ ]
            } @walks;
            my @times = map { $_->{$time} } $walks[0]->@*;

            is_deeply [ values tally($names[0]->@*)->%* ], [ (1) x $count ],
              "$route, $order: each comes once";
            is_deeply [ @names[ 1, 2 ] ], [ @names[ 0, 0 ] ],
              'whoever is asked, and for pages of any size';
            is_deeply [ $order eq 'asc' ? @times : reverse @times ],
              [ sort @times ], 'in order of time';
        }
    }

    my $page = $gws[0]->get('sessions?order=desc&limit=5');

    $_->call(writer => session => 's1'), $_->call(writer => session => 's14')
      for @gws;

    is_deeply ids($page->{items}->@*,
        $gws[1]->items(sessions => order => 'desc', after => $page->{next})),
      [ map { "s$_" } reverse 1 .. 14 ],
      'a session that reaches more gateways meanwhile keeps its place';
};

scenario 'a gateway controls a session that it has never seen' => sub {
    my @gws     = trio();
    my $context = $gws[0]->context_of(writer => session => 'one');

    my $listed = sub ($state) {
        return [ map { scalar $_->items(sessions => state => $state) } @gws ];
    };

    has $gws[1]->post('sessions/one/halt'),
      { state => 'halted', cause => 'Operator', calls => 1, missing => [] },
      'b halts it';
    is_deeply $listed->('halted'), [ 1, 1, 1 ], 'all list it as halted';
    is_deeply $listed->('active'), [ 0, 0, 0 ], 'though a has not heard';
    is $gws[0]->call(critic => context => $context)->verdict,
      '403 SessionHalted', 'and it is';

    my $resumed = $gws[2]->post('sessions/one/resume', { hops => 5 });

    has $resumed, { state => 'active', granted => { hops => 5 } },
      'c resumes it';
    like shape($resumed->{tree}), qr/^writer\@a/, 'and shows its tree';
    is_deeply $listed->('halted'), [ 0, 0, 0 ], 'none lists it as halted';
    is_deeply $listed->('active'), [ 1, 1, 1 ], 'and all once as active';

    $gws[0]->post('agents/critic/open');

    has $gws[1]->breaker('critic'), { state => 'open' }, 'a breaker is shared';
    is_deeply [
        map  { $_->{name} }
        grep { $_->{breaker}{forced} }
          $gws[2]->items(agents => order => 'desc')
      ],
      ['critic'], 'in the list too';
};

scenario 'dead letters are handled from anywhere' => sub {
    my @gws = trio();

    is_deeply [ map { fail_at($_) } @gws, @gws ], [qw(a.1 b.1 c.1 a.2 b.2 c.2)],
      'the caller is told the whole id';
    has $gws[0]->get('dead-letters/groups'),
      { items => [ { agent => 'flight', count => 6 } ], missing => [] },
      'groups count them all';

    mock->plan(flight => 'status=200');

    has $gws[0]->post('dead-letters/c.2/replay'),
      { id => 'c.2', state => 'replayed', last_replay => { actor => 'ada' } },
      'one is replayed where it is kept';
    has $gws[0]->post('dead-letters/discard?gateway=b', { all => \1 }),
      { discarded => 2 }, "one gateway's are discarded";
    is $gws[0]->admin(POST => 'dead-letters/discard?gateway=', { all => \1 })
      ->status, 400, 'but a name that is empty does not mean all';
    has $gws[1]->post('dead-letters/discard', { agent => 'flight' }),
      { matched => 3, discarded => 3, missing => [] }, 'and then the rest';
    is scalar $gws[2]->letters, 0, 'so that none is left';
};

scenario 'a rollback and a rerun find what other gateways keep' => sub {
    my @gws = trio();

    $_->call(flight => session => 'one') for @gws[ 0, 1 ];
    $_->settle for @gws;

    is scalar $gws[2]->get('sessions/one')->{compensations}->@*, 2,
      'the calls that can be undone are listed';

    my $reply = $gws[2]->admin(POST => 'sessions/one/rollback');

    is $reply->status, 202, 'a rollback is accepted';
    has $reply->json, { pending => 2, missing => [] }, 'by both';
    is scalar mock->await(unfly => 2), 2, 'and both undo theirs';

    $gws[0]->call(writer => session => 'one', body => 'old');
    $gws[1]->settle->call(writer => session => 'one', body => 'new');

    has $_->post('sessions/one/agents/writer/rerun'),
      {
        status       => 'completed',
        input_source => 'stored_original',
        missing      => []
      },
      'a rerun'
      for @gws[ 0, 2 ];
    is_deeply [ map { $_->{body} } mock->received('writer') ],
      [qw(old new new new)], 'sends the latest input, wherever that is';

    $gws[1]->stop;

    has $_->post('sessions/one/agents/writer/rerun'),
      { status => 'completed', missing => ['b'] },
      'or says who may have a later'
      for @gws[ 0, 2 ];
    is((mock->received('writer'))[-1]{body}, 'old', 'than the one it sent');
};

scenario 'the view says which gateway is missing' => sub {
    my @gws = trio();

    pay($_) for @gws;
    chain(\@gws, 'one');

    has $gws[2]->get('status'),
      {
        status  => 'ok',
        missing => [],
        cluster => {
            name     => 'c',
            state    => 'joined',
            on_error => 'refuse',
            fault    => undef,
            gateways => [ map { { name => $_, up => 'true' } } qw(a b c) ],
        }
      },
      'all are up';

    my $page = $gws[0]->get('inbox?limit=1');

    $gws[1]->stop;

    my $session = $gws[0]->get('sessions/one');

    has $session, { hops => 2, missing => ['b'] }, 'b has stopped';
    is shape($session->{tree}), 'writer@a editor@c', 'the tree has a gap';
    ok $session->{tree}[1]{parent}, 'which its orphan names';
    is_deeply $gws[2]->get($_)->{missing}, ['b'], "so says $_"
      for qw(status inbox inbox/a.1 sessions runs dead-letters
      events?session=one);
    like refusal($gws[0]->decide('b.1', 'approve')),
      qr/^503 ClusterUnavailable Gateway "b" is down/, 'its items must wait';
    like refusal($gws[0]->admin(GET => 'sessions/none')), qr/^404 .*missing: b/,
      'and it may have what the others lack';
    is_deeply gauges($gws[0]), { joined => 1, gateways => 3, gateways_up => 2 },
      'the metrics count it out';

    $gws[1]->start->get('inbox');

    is_deeply [ sort map { $_->{id} } $page->{items}->@*,
        $gws[0]->inbox(after => $page->{next}) ],
      [qw(a.1 b.1 c.1)], 'it is seen as soon as it is back';
};

scenario 'a gateway or a server that is silent is not waited for' => sub {
    my $server = redis;
    my @gws    = trio(on => $server, options => 'timeout=500ms');

    my $await_view = sub ($missing) {
        return wait_until "the view lacks [$missing]", sub {
            my $page = $gws[0]->get('inbox');
            return "$page->{missing}->@*" eq $missing && $page;
        };
    };

    $await_view->('');
    pay($_) for @gws;
    chain(\@gws, 'one');

    kill STOP => $gws[1]->workers;

    my $page = $gws[0]->get('inbox');
    my $item = $gws[0]->admin(GET => 'inbox/b.1');

    kill CONT => $gws[1]->workers;

    is_deeply [ sort map { $_->{id} } $page->{items}->@* ], [qw(a.1 c.1)],
      'a paused gateway is left out';
    is_deeply $page->{missing}, ['b'], 'and named';
    like refusal($item), qr/^503 ClusterUnavailable Gateway "b"/,
      'as it is for an item of its own';

    for my $fault ([qw(pause resume)], [qw(stop start)]) {
        my ($begin, $end) = @$fault;

        is scalar $await_view->('')->{items}->@*, 3, 'the view is whole again';

        $server->$begin;

        has $gws[0]->get('inbox'),
          { items => [ { id => 'a.1' } ], missing => [qw(b c)] },
          "after the server's $begin, a gateway shows its own";
        has $gws[0]->get('sessions/one'), { missing => [qw(b c)] },
          'of a session too';
        has $gws[0]->get('status'),
          {
            status  => 'degraded',
            cluster => { state => 'lost', fault => qr/\w/ }
          },
          'and says why';
        like refusal($gws[0]->admin(POST => 'sessions/one/halt')),
          qr/^503 ClusterUnavailable/, 'a halt is refused';
        is_deeply gauges($gws[0]),
          { joined => 0, gateways => 3, gateways_up => 1 }, 'as metrics do';

        $server->$end;
    }

    $await_view->('');
};

scenario 'a reload loses no answer' => sub {
    my @gws = trio(workers => 2);
    my @seen;

    chain(\@gws, 'one');

    my $rerun = $gws[2]->open_connection;

    mock->plan(writer => 'hold=late');
    $rerun->request(
        POST => '/admin/v1/sessions/one/agents/writer/rerun?wait=60',
        [ Authorization => 'Bearer token-of-ada' ]
    );
    mock->await(writer => 2);

    $_->reload(sub { push @seen, $gws[1]->get('sessions/one') })
      for @gws[ 0, 2 ];
    mock->release('late');

    is_deeply [ map { $_->{missing}->@* } @seen ], [],
      'no gateway is missed meanwhile';
    has $rerun->reply->json, { status => 'completed' },
      'and leaving workers finish what one has asked of another';
};

scenario 'without a cluster, nothing names a gateway' => sub {
    my $gw = gateway(policy => $POLICY, hooks => ['oncall']);

    pay($gw, session => 'one');

    unlike $gw->admin(GET => $_)->body, qr/"(gateway|missing|cluster|own)"/, $_
      for qw(status inbox inbox/1 sessions sessions/one events?session=one);
    is $gw->admin(GET => $_)->status, 400, $_
      for qw(inbox?gateway=a inbox?after=a.1);
    is $gw->admin(GET => 'inbox/a.1')->status, 404, 'an id is a number';
    is $gw->admin(GET => 'traffic')->header('Mesh-Gateway'), undef,
      'no header names one';
    is_deeply gauges($gw), {}, 'and there are no gauges';
};

done_testing;
