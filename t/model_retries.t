# The model's retries, and what it does to a run that fails.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Advised;
use Test::Mesh::Model;
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

scenario 'a corrected retry, within reflection_budget' => sub {
    my $gw = advised;

    model(advice(retry => input => { tone => 'warm' }));
    refusals(1);

    my %call = (session => 'one', body => { tone => '' });

    is outline(heeded($gw, 'entry/write', %call)), 'completed: writer 200';
    is_deeply handoffs('writer'), [ { tone => '' }, { tone => 'warm' } ];

    has case_of((mock->received($MODEL))[0]),
      {
        status    => 422,
        decisions => [qw(continue retry escalate halt)],
        data      => { input => '{"tone":""}', output => '{"error":"no tone"}' }
      },
      'the case';

    refusals(1);
    is outline(heeded($gw, 'entry/write', %call)), 'failed: writer 422',
      'the session has had its one';

    refusals(1);
    is outline(heeded($gw, 'entry/write', session => 'two')),
      'completed: writer 200', 'another has its own';
};

scenario 'retries that are advised at once share the budget' => sub {
    my $gw = advised;

    model(advice(retry => hold => 'think'));
    mock->plan(writer => 'status=422');

    $gw->enter(write => session => 'one') for 1, 2;
    mock->await($MODEL, 2);
    mock->release('think');

    wait_until 'the runs have ended', sub { $gw->runs(state => 'ended') == 2 };

    is mock->count('writer'), 3;
    ok grep({ /spent its reflection_budget/ } details($gw, 'ignored')->@*);
};

scenario 'a retry takes the place of its dead letter' => sub {
    my $gw = mesh(policy() =~ s/keep_inputs/idempotent/r, hooks => [$MODEL]);

    model(advice('retry'));
    mock->plan(writer => 'status=500', 'status=200');

    is outline(heeded($gw, 'entry/write')), 'completed: writer 200';
    is_deeply [ $gw->letters ], [];
    has $gw->await_events(1, type => 'admin.deadletter.*'),
      { actor => 'manager.model' }, 'its discarding';

    my @keys = mock->headers(writer => 'idempotency-key');

    is_deeply \@keys, [ ($keys[0]) x 2 ], 'the same call has the same key';
};

scenario 'a call that may have been acted on is not retried' => sub {
    my $gw = advised;

    model(advice('retry'));
    mock->plan(writer => 'drop');

    is heeded($gw, 'entry/write')->json->{status}, 'failed';
    is_deeply details($gw, 'ignored'), ['the call may not be retried'];
    is mock->count('writer'), 1;
};

scenario "an operator's new_input wins" => sub {
    my $gw = advised;

    model(advice(retry => input => { by => 'model' }, hold => 'think'));
    refusals(1);

    my $reply = $gw->enter(write => session => 'one');

    mock->await($MODEL);
    $gw->post(
        'sessions/one/agents/writer/rerun',
        { new_input => { by => 'operator' } }
    );
    mock->release('think');
    $gw->await_run($reply, 'ended');

    is_deeply [ map { $_->{by} } handoffs('writer')->@* ],
      [ undef, 'operator' ];
    is_deeply details($gw, 'ignored'), ['an operator has rerun the agent'];
};

scenario 'a corrected input still meets the review' => sub {
    my $gw = advised;

    mock->plan(payments => 'status=422', 'status=200');
    model(advice(retry => input => { amount => 500 }));

    $gw->await_run($gw->enter(pay => body => { amount => 5 }), 'paused');

    is_deeply handoffs('payments'), [ { amount => 5 } ];
    is $gw->await_item(kind => 'pause')->{agent}, 'payments';
};

# The writer is idempotent, fails once, and its retry waits for a review.
sub reviewed_retry () {
    my $gw = advised(
        agents => {
            writer => 'idempotent: true, review: [{when: "get(risky, false)"}]'
        }
    );

    model(advice(retry => input => { risky => 1 }));
    mock->plan(writer => 'status=500', 'status=200');

    my $reply = $gw->enter(write => wait => 0);

    $gw->await_run($reply, 'paused');

    return ($gw, $reply, $gw->await_item(kind => 'pause'));
}

scenario 'a retry that is refused leaves the letter' => sub {
    my ($gw, $reply, $item) = reviewed_retry;

    $gw->decide($item, 'reject');
    $gw->await_run($reply, 'ended');

    has [ $gw->letters ], [ { agent => 'writer', state => 'open' } ],
      'the letter';
};

scenario 'a replay of the letter cancels a retry that waits' => sub {
    my ($gw, $reply, $item) = reviewed_retry;
    my ($letter) = $gw->letters;

    is $gw->post("dead-letters/$letter->{id}/replay")->{state}, 'replayed';
    $gw->decide($item, 'approve');

    is $gw->await_run($reply, 'ended')->{steps}[-1]{code}, 'Operator';
    is mock->count('writer'),                              2;
};

scenario 'a call that succeeded is not retried for its reply' => sub {
    my $gw = mesh(policy, hooks => [$MODEL], agents => 'mesh_body_limit 1k;');

    model(advice('retry'));
    mock->plan(writer => 'size=5000');

    is outline(heeded($gw, 'entry/write')), 'failed: writer ReplyTooLarge';
    is mock->count('writer'),               1;
};

# The writer is called, and the bill for it fails.
sub billed () {
    my $gw = advised(
        advice => 'timeout: 10m',
        agents => {
            writer => 'compensate: vault, can_call: [billing], '
              . 'narration: Tell payments.'
        }
    );

    answers(writer => { amount => 500 });

    return $gw;
}

scenario 'a slow model does not hold up a compensation' => sub {
    my $gw = billed;

    model(advice(continue => hold => 'never'));
    mock->plan(billing => 'status=500');

    has $gw->enter('write')->json,
      { status => 'failed', compensation => { undone => 1 } }, 'the reply';
};

scenario 'nor does a target that it has added' => sub {
    my $gw = billed;

    model(advice(continue => targets => ['payments']));
    mock->plan(billing => 'status=500&hold=latch');

    my $reply = $gw->enter(write => wait => 0);
    my $item  = $gw->await_item(kind => 'pause');

    mock->release('latch');

    is $gw->await_run($reply, 'ended')->{steps}[-1]{state}, 'skipped';
    is $gw->item($item->{id})->{state},                     'rejected';
    is agents_reached, 'writer billing vault';
};

scenario 'a run is not undone while a retry may save it' => sub {
    my $gw = billed;

    model(advice('retry'));
    mock->plan(billing => 'status=422', 'status=200');

    is outline(heeded($gw, 'entry/write')), 'completed: billing 200';
    is mock->count('vault'),                0;
};

scenario "the model's halt holds a run, and undoes nothing" => sub {
    my $gw = advised(
        agents => {
            writer  => 'compensate: vault, can_call: [billing]',
            billing => 'can_call: [retention]'
        }
    );

    model(advice('halt'), advice('continue'));
    mock->plan(billing => 'hold=latch');

    my $reply = $gw->enter(write => wait => 0);

    $gw->await_events(1, type => 'session.halted');
    mock->release('latch');

    is $gw->await_run($reply, 'paused')->{steps}[-1]{code}, 'SessionHalted';
    is agents_reached,                                      'writer billing';

    $gw->decide($gw->await_item, 'approve');

    is outline($gw->await_results($reply)), 'completed: retention 200';
    is agents_reached,                      'writer billing retention';
};

done_testing;
