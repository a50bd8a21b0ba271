# Runs through crashes, reloads and a full store.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

# Five steps, from a to e.  Each option is YAML for the place it names.
sub policy (%o) {
    $o{$_} //= '' for qw(mesh sla c);

    return <<~"YAML";
        entry_points: [{name: order, target: a}]
        mesh: {$o{mesh}}
        manager: {sla: {$o{sla}}}
        agents:
          a: {can_call: [b]}
          b: {can_call: [c]}
          c: {can_call: [d], $o{c}}
          d: {can_call: [e]}
          e: {}
        YAML
}

# Begins a run, and returns its 202 once the third step is at its agent.  That
# answers when "c" is released, or at once if it is called again.
sub midway ($gw) {
    answers(map { $_ => { by => $_ } } qw(a b d e));
    mock->plan(c => { hold => 'c' }, { body => { by => 'c' } });

    my $reply = $gw->enter(order => session => 'one', wait => 0);

    mock->await('c');

    return $reply;
}

sub ending ($gw, $reply) { return outline $gw->await_results($reply) }

sub await_exit ($gw, $pid) {
    return wait_until "worker $pid has left",
      sub { $gw->error_log =~ /worker process $pid exited with code 0/ };
}

my %CRASHES = (
    'a worker' => sub ($gw) {
        $gw->kill_worker((mock->headers(c => 'X-Worker'))[-1]);
    },
    'all of nginx' => sub ($gw) { $gw->restart('KILL') },
);

for my $victim (sort keys %CRASHES) {
    scenario "kill -9 of $victim at an idempotent step" => sub {
        my $gw    = mesh(policy(c => 'idempotent: true'), workers => 2);
        my $reply = midway($gw);

        $CRASHES{$victim}->($gw);

        is ending($gw, $reply), 'completed: e 200', 'the run finishes';
        is reached,             'a b c c d e', 'only that step is repeated';
        is_deeply handoffs('c'), [ ({ by => 'b' }) x 2 ], 'with its input';

        my @keys = mock->headers(c => 'Idempotency-Key');

        has \@keys, [ qr/./, $keys[0] ], 'and its key';
        is scalar $gw->inbox, 0, 'nobody is troubled';
    };

    scenario "kill -9 of $victim at a step that is not idempotent" => sub {
        my $gw    = mesh(policy(), workers => 2);
        my $reply = midway($gw);

        $CRASHES{$victim}->($gw);

        my $item = $gw->await_item;

        has $gw->item($item->{id}),
          {
            kind     => 'escalation',
            code     => 'StepUnknown',
            priority => 'P1',
            session  => 'one',
            agent    => 'c',
            handoff  => { by => 'b' },
          },
          'a person is asked';
        has $gw->run_of($reply),
          {
            state => 'paused',
            steps => [ map { +{ state => $_ } } qw(done done doubted) ]
          },
          'and the run waits';
        is reached, 'a b c', 'with nothing sent twice';

        $gw->decide($item, 'approve');

        is ending($gw, $reply), 'completed: e 200', 'approved, it finishes';
        is reached,             'a b c c d e',      'from that step on';
        is scalar $gw->events(type => 'admin.session.resume'), 0,
          'and there was no halt to lift';
    };
}

scenario 'a step in doubt is resolved, after another crash' => sub {
    my $gw    = mesh(policy());
    my $reply = midway($gw);
    my ($lost) =
      $gw->await_events(1, type => 'mesh.call.admitted', agent => 'c');
    my $item = $gw->restart('KILL')->await_item;

    $gw->restart('KILL')->decide($item, resolve => data => { by => 'hand' });

    is ending($gw, $reply), 'completed: e 200', 'the run finishes';
    is reached,             'a b c d e',        'without sending it again';
    is_deeply handoffs('d'), [ { by => 'hand' } ], 'the data is its output';
    is scalar $gw->inbox, 1, 'a person was asked once';

    has [ $gw->await_events(1, type => 'mesh.call.admitted', agent => 'd') ],
      [ { parent => $lost->{call} } ], 'the lost call is the next parent';
};

for my $case (
    [ fallback => 'b', 'fallback: [{agent: c}]', 'a b c' ],
    [
        on_exhausted => '{agent: b, max_traversals: 1, on_exhausted: c}',
        'can_call: [a]', 'a b a c'
    ],
  )
{
    my ($way, $edge, $settings, $calls) = @$case;

    scenario "a stop at a stand-in that is not idempotent: $way" => sub {
        my $gw = mesh(<<~"YAML");
            manager: {coordination_rules: {max_retries: 0}}
            agents:
              a: {can_call: [$edge]}
              b: {idempotent: true, $settings}
              c: {}
            YAML

        mock->plan(b => 'status=503') if $way eq 'fallback';
        mock->plan(c => 'hold=never', '');

        my $reply = $gw->enter(a => wait => 0);

        mock->await('c');

        has $gw->restart('TERM')->await_run($reply, 'paused')->{steps}[-1],
          { agent => 'b', state => 'doubted' }, 'a person is asked';
        is reached, $calls, 'and it is not called twice';
    };
}

scenario 'a step in doubt is rejected, after a fast stop' => sub {
    my $gw    = mesh(policy());
    my $reply = midway($gw);

    $gw->decide($gw->restart('TERM')->await_item, 'reject');

    is ending($gw, $reply), 'failed: c OutcomeUnknown', 'the run fails';
    is reached,             'a b c',                    'and goes no further';
};

for my $decision (qw(approve resolve)) {
    scenario "a late '$decision' lifts the halt of a step in doubt" => sub {
        my $gw    = mesh(policy(sla => 'P1: 50ms'));
        my $reply = midway($gw);

        has [ $gw->restart('TERM')->await_events(1, type => 'session.halted') ],
          [ { code => 'Overdue' } ], 'nobody came in time';

        $gw->decide($gw->await_item, $decision);

        is ending($gw, $reply), 'completed: e 200', 'the run still finishes';
    };
}

scenario 'a crash gives a loop no more hops' => sub {
    my $gw = mesh(<<~'YAML', store => 'store sync=each');
        mesh: {max_chain_events: 6}
        agents:
          a: {can_call: [a], idempotent: true}
        YAML

    mock->plan(a => ('') x 3, 'hold=never', '');

    my $reply = $gw->enter(a => wait => 0);

    mock->await(a => 4);

    is ending($gw->restart('KILL'), $reply), 'failed: a ChainCapExceeded',
      'it stops at the cap';
    is mock->count, 7, 'which the lost call counts towards';
};

for my $case (
    [ question => 'agent_type: human',        'a b d e' ],
    [ pause    => 'review: {pattern: pause}', 'a b c d e' ],
  )
{
    my ($kind, $settings, $calls) = @$case;

    scenario "restarts while a run waits on a $kind" => sub {
        my $gw    = mesh(policy(c => $settings), workers => 2);
        my @order = (order => session => 'one', once => 'key');
        my $reply = $gw->enter(@order, wait => 0);

        $gw->await_run($reply, 'paused');
        $gw->restart($_) for qw(KILL QUIT);

        has $gw->enter(@order, wait => 0)->json,
          { status => 'paused', run => $reply->json->{run} },
          'its caller finds it again';

        $gw->decide($gw->await_item(kind => $kind), 'approve');

        is ending($gw, $reply), 'completed: e 200', 'it goes on';
        is_deeply [ reached, scalar $gw->inbox ], [ $calls, 1 ],
          'nobody was called or asked twice';
        is ending($gw->restart('KILL'), $reply), 'completed: e 200',
          'and its results outlive another crash';
    };
}

scenario 'a step that outlasts session_ttl keeps its session' => sub {
    my $gw    = mesh(policy(mesh => 'session_ttl: 1s, context_ttl: 1s'));
    my $reply = midway($gw);

    $gw->call(a => session => 'later');
    $gw->await_events(1, type => 'mesh.call.completed', session => 'later');

    wait_until 'a later session has ended',
      sub { $gw->get('sessions/later')->{state} eq 'ended' };

    mock->release('c');

    is ending($gw, $reply), 'completed: e 200', 'the run finishes';
    has $gw->settle->get('sessions/one'), { calls => 5 }, 'on the same counts';
};

scenario 'a reload in the middle of a run' => sub {
    my $gw    = mesh(policy());
    my ($old) = $gw->workers;
    my $reply = midway($gw);

    ok $gw->reload, 'the reload';

    my ($new) = $gw->workers;

    mock->release('c');

    is ending($gw, $reply), 'completed: e 200', 'the run finishes';
    is_deeply [ mock->headers('', 'X-Worker') ], [ ($old) x 3, ($new) x 2 ],
      'the old worker ends its step, and the new one takes the rest';
    is scalar $gw->inbox, 0, 'nobody is troubled';
    ok await_exit($gw, $old), 'the old worker leaves';
};

scenario 'a waiting caller does not keep an old worker alive' => sub {
    my $gw = mesh(policy(c => 'agent_type: human'),
        main => 'worker_shutdown_timeout 2s;');
    my ($old) = $gw->workers;
    my $run   = $gw->begin_run('entry/order', wait => 3600);
    my $item  = $gw->await_item;

    $gw->reload;

    my $reply = $run->reply;

    $run->hang_up;
    await_exit($gw, $old);

    is $reply->status, 202, 'it is left a ticket';

    $gw->decide($item, 'yes');

    is ending($gw, $reply), 'completed: e 200', 'which the new one honours';
};

scenario 'a reload removes the agent of a waiting step' => sub {
    my $gw    = mesh(policy(c => 'review: {pattern: pause}'));
    my $reply = $gw->enter(order => wait => 0);
    my $item  = $gw->await_item;

    ok $gw->change(policy => 'agents: {a: {}, b: {}}', located => [qw(a b)])
      ->reload, 'the reload';

    $gw->decide($item, 'approve');

    is ending($gw, $reply), 'failed: c UnknownAgent', 'the step fails';
    is reached,             'a b',                    'and reaches nobody';
};

scenario 'a full store refuses new runs, and lets the live ones end' => sub {
    my $gw = mesh(policy(), store => 'store max_size=16m');

    mock->plan(a => 'hold=full');

    my ($refusal, @runs);

    while (!$refusal && @runs < 100) {
        my $reply = $gw->enter(order => wait => 0, body => 'x' x 30_000);

        $reply->status == 202 ? push @runs, $reply : ($refusal = $reply);
    }

    cmp_ok scalar @runs, '>', 2, 'some fit';
    is $refusal->verdict,       '503 GatewayFull', 'and then the room is full';
    is $gw->call('e')->verdict, '403 NotAnEntryPoint', 'the gate still judges';

    mock->release('full');

    is_deeply tally(map { ending($gw, $_) } @runs),
      { 'completed: e 200' => scalar @runs }, 'each that was taken finishes';
    is outline($gw->enter(order => body => 'x' x 30_000)), 'completed: e 200',
      'which makes room';
};

scenario 'an output with no room fails its step' => sub {
    my $gw = mesh(policy(), store => 'store max_size=16m');

    mock->plan(b => 'size=3000000', '');

    is outline($gw->enter('order')), 'failed: b GatewayFull', 'and its run';
    is outline($gw->enter('order')), 'completed: e 200',      'but no other';
};

scenario 'ended runs make way for newer ones' => sub {
    my $gw = mesh("agents:\n  a: {}\n", store => 'store max_size=16m');

    mock->plan(a => 'size=2000');

    my @runs = map { $gw->enter('a') } 1 .. 120;

    is_deeply tally(map { outline $_ } @runs), { 'completed: a 200' => 120 },
      'more pass than can be kept';
    is_deeply [ map { $gw->api(GET => 'tickets/' . $_->json->{ticket})->status }
          @runs[ 0, -1 ] ],
      [ 404, 200 ], 'the oldest are forgotten';
    has $gw->get('status'), { runs => { live => 0 } }, 'none is left behind';
};

done_testing;
