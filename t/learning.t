# Learning mode: the rates of routes, and what dispatch makes of them.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my $POLICY = <<'YAML';
entry_points: [hub]
mesh:
  max_chain_events: 1000
  max_retries: 0
  dead_letters: false
  circuit_breaker: {failure_threshold: 1000}
manager:
  routing: {mode: learning, memory_size: 10}
agents:
  hub: {can_call: [good, shaky]}
  good: {can_call: [shaky]}
  shaky: {}
YAML

my $sessions = 0;

sub learner (%settings) {
    return gateway(policy => $POLICY, located => [qw(good shaky)], %settings);
}

sub hub ($gw) { return $gw->context_of(hub => session => 's' . ++$sessions) }

# Direct calls from the hub, which get those statuses.
sub fares ($gw, $agent, @statuses) {
    my $context = hub($gw);

    $gw->call($agent, context => $context, ask => "status=$_") for @statuses;

    return $gw->settle;
}

sub names (@routes) { return [ map { "$_->{caller} $_->{agent}" } @routes ] }

# What each of that many dispatches did with the agent "shaky".
sub dispatches ($gw, $count) {
    my $context = hub($gw);

    return join '', map {
        my $reply = $gw->dispatch(context => $context)->json;

        $reply->{skipped}->@* ? '.' : $reply->{missing}->@* ? '-' : '+';
    } 1 .. $count;
}

sub changes ($gw) {
    return [ map { "$_->{type} $_->{agent}: $_->{detail}" }
          $gw->settle->events(type => 'manager.route.*') ];
}

scenario 'direct calls give rates, and are never refused for them' => sub {
    my $gw = learner(workers => 2);

    has $gw->get('routes'),
      { mode => 'learning', confidence_threshold => 0.7, items => [] },
      'nothing is known at first';

    fares($gw, shaky => 500, 200, 404);
    fares($gw, good => 200, 200);

    my $routes = $gw->get('routes');

    has $routes->{items},
      [
        { caller => 'hub', agent => 'good',  rate => 1,     samples => 2 },
        { caller => 'hub', agent => 'shaky', rate => 0.333, samples => 3 },
      ],
      'hops count, and entry calls do not';
    is_deeply [ map { 0 + $_->{dropped} } $routes->{items}->@* ], [ 0, 1 ],
      'one is dropped';
    is_deeply $gw->restart->get('routes'), $routes, 'rates survive a restart';

    is_deeply $gw->flood(10, shaky => context => hub($gw)), { 200 => 10 },
      'a dropped route can be called';
    has $gw->settle->get('routes')->{items}[1], { rate => 1, samples => 10 },
      'only the last outcomes count';
    has changes($gw),
      [ qr/^manager.route.dropped shaky: rate 0/, qr/route.restored shaky/ ],
      'each change is an event';
};

scenario 'an agent is not blamed for a call that it made' => sub {
    my $gw = learner();

    $gw->call(hub => ask => 'call=good,shaky&status=400');

    is_deeply names($gw->settle->items('routes')), ['good shaky'],
      'only the one that failed by itself';
};

scenario 'a repeated key counts once' => sub {
    my $gw      = learner();
    my $context = hub($gw);

    $gw->call_once_over(good => context => $context, once => 'key') for 1, 2;

    has [ $gw->settle->items('routes') ], [ { samples => 1 } ], 'one outcome';
};

scenario 'static mode learns nothing, and drops nothing' => sub {
    my $gw = learner();

    fares($gw, shaky => 500);
    $gw->change(policy => $POLICY =~ s/learning/static/r)->restart;
    fares($gw, $_ => 500) for qw(good shaky);

    has $gw->get('routes'),
      { mode => 'static', items => [ { agent => 'shaky', samples => 1 } ] },
      'what was learnt is kept';
    ok !$gw->get('routes')->{items}[0]{dropped}, 'but not acted on';
};

scenario 'routes are listed in pages, and reset by name' => sub {
    my $gw  = learner();
    my @all = ('good shaky', 'hub good', 'hub shaky');

    my $left = sub ($body) {
        $gw->call(hub => ask => 'call=good,shaky');
        fares($gw, shaky => 500);

        my $forgotten = $gw->post('routes/reset', $body)->{forgotten};

        return [ $forgotten, names($gw->items('routes'))->@* ];
    };

    is_deeply $left->({ agent => 'gone' }), [ 0, @all ], 'an unknown name';
    is_deeply names($gw->items(routes => limit => 2)), \@all, 'pages';
    is_deeply names($gw->items(routes => limit => 2, order => 'desc')),
      [ reverse @all ], 'and backwards';
    is $gw->admin(POST => 'routes/reset', $_)->status, 400, "$_ is refused"
      for '{"agent": ""}', '{"caller": 1}', '{"agnet": "good"}';

    is_deeply $left->({ agent  => 'shaky' }), [ 2, 'hub good' ],   'by agent';
    is_deeply $left->({ caller => 'hub' }),   [ 2, 'good shaky' ], 'by caller';
    is_deeply $left->(undef), [3], 'all';
    is_deeply $left->({ caller => 'hub', agent => 'shaky', reason => 'Mended' }),
      [ 1, @all[ 0, 1 ] ], 'one';

    has + ($gw->events(type => 'admin.routes.reset'))[-1],
      {
        actor  => 'ada',
        caller => 'hub',
        agent  => 'shaky',
        count  => 1,
        detail => 'Mended'
      },
      'a reset is on record';
};

scenario 'dispatch drops a route, which then earns its way back' => sub {
    my $gw = learner(workers => 2);

    mock->plan(shaky => ('status=500') x 2, 'status=200');

    is dispatches($gw, 1), '-', 'a route with no history is tried';
    has $gw->dispatch(context => hub($gw))->json,
      {
        status  => 'completed',
        results => [ { agent => 'good' } ],
        missing => [],
        skipped => ['shaky']
      },
      'then it is left out, and counts for nothing';

    is dispatches($gw, 3),           '...',    'and it stays out';
    is dispatches($gw->restart, 6),  '.....-', 'the tenth time is a trial';
    is dispatches($gw, 15), '.........++++++',
      'and a trial that succeeds leads to the next';
    is mock->count('shaky'), 8, 'nothing else reached the agent';

    is_deeply changes($gw),
      [
        'manager.route.dropped shaky: rate 0 over 1 outcome',
        'manager.route.restored shaky: rate 0.714 over 7 outcomes'
      ],
      'it was dropped once, and restored once';
};

scenario 'dispatch calls all rather than none' => sub {
    my $gw = learner();

    fares($gw, $_ => (500) x 5) for qw(good shaky);

    is dispatches($gw, 2), '++', 'both are dropped, so both are called';

    $gw->post('routes/reset', { agent => 'good' });
    is dispatches($gw, 2), '..', 'until one is not';

    $gw->post('routes/reset');
    is dispatches($gw, 2), '++', 'a reset brings a route back at once';
};

scenario 'a run learns too' => sub {
    my $gw = learner(located => [qw(hub good shaky)],
        policy => $POLICY =~ s/good: .*/good: {}/r);

    mock->plan(shaky => 'status=500');

    has $gw->enter('hub')->json, { status => 'partial', missing => ['shaky'] },
      'the first one meets the failure';
    has $gw->enter('hub')->json,
      { status => 'completed', skipped => ['shaky'] }, 'the next avoids it';
};

done_testing;
