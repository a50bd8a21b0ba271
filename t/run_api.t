# The routes that begin a run: who may, what is refused, how long they wait,
# tickets and repeats; and the admin API's views of runs.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

use Digest::SHA      qw(sha256_hex);
use Test::Mesh::Util qw(chunks);

my $POLICY = <<'YAML';
entry_points:
  - {name: write, target: writer}
  - {name: urgent, target: writer, condition: "level > 2"}
  - {name: pay, target: payer}
mesh: {max_retries: 0}
agents:
  writer: {can_call: [{agent: critic, condition: "get(send, false)"}]}
  critic: {}
  payer: {review: [{pattern: pause, hold: 0}]}
  planner:
    originates: true
    can_call:
      - critic
      - {agent: payer, condition: "get(pay, false)"}
      - {agent: clerk, condition: "get(ask, false)"}
      - {agent: archive, condition: "get(keep, false)"}
  clerk: {agent_type: human, hold: 1m}
  archive: {review: [{pattern: queue}]}
YAML

my @PLANNER = (key => 'planner', session => 'plan');

sub refusals ($gw) {
    return join ' ',
      map { $_->{code} } $gw->events(type => 'mesh.call.refused');
}

scenario 'an entry is for outside callers, and a dispatch for agents' => sub {
    my $gw      = mesh($POLICY);
    my $context = $gw->context_of(writer => session => 'one');

    is outline($gw->enter(write => context => $context)),
      '403 RouteNotAllowed', 'an agent cannot start afresh';
    is outline($gw->enter(write => context => 'made-up')),
      '403 ContextInvalid', 'nor does a bad context count as none';

    my $nameless = $gw->dispatch(session => 'one');

    has $nameless->json,
      { code => 'ContextMissing', session => undef, detail => qr{v1/entry} },
      'a dispatch needs a context';
    is $nameless->header('x-should-retry'), 'false', 'as a call is told';
    is refusals($gw), 'RouteNotAllowed ContextInvalid ContextMissing',
      'each has its event';
    is scalar $gw->runs, 0, 'and none a run';

    is outline($gw->dispatch(context => $context, body => { send => \1 })),
      'completed: critic 200', 'with its context, it may';
};

scenario 'mesh_caller says who may ask, and in which session' => sub {
    my $gw = mesh($POLICY, http => $CALLERS);

    is outline($gw->enter(write => key => 'shop', session => 'one')),
      'completed: writer 200', 'an outside name enters';
    is outline($gw->enter(write => key => 'rival', session => 'one')),
      '400 BadRequest', 'but not a session of another';
    is outline($gw->enter(write => key => 'critic')), '403 ContextMissing',
      'an agent does not';
    is outline($gw->enter(write => @PLANNER)), '403 RouteNotAllowed',
      'even if it originates';

    is outline($gw->dispatch(@PLANNER)), 'completed: critic 200',
      'which lets it dispatch';
    is outline($gw->dispatch(key => 'planner')), '403 ContextMissing',
      'in a session that it names';
    is outline($gw->dispatch(key => 'planner', session => 'one')),
      '400 BadRequest', 'and that is its own';
    is outline($gw->dispatch(key => $_, session => 'two')),
      '403 ContextMissing', "$_ may not"
      for qw(writer shop);
};

scenario 'what would refuse every step refuses the run' => sub {
    my $gw      = mesh($POLICY);
    my $context = $gw->context_of(writer => session => 'one');

    has $gw->enter(urgent => body => { level => 1 })->json,
      { code => 'ConditionNotMet', detail => qr/`level > 2` holds/ },
      'its own condition, though another entry point leads to its agent';
    is outline($gw->enter(urgent => body => 'level: 3')),
      '403 ConditionNotMet', 'which needs JSON';

    $gw->post('sessions/one/halt');

    has $_->json, { code => 'SessionHalted', cause => 'Operator' }, 'a halt'
      for $gw->enter(write => session => 'one'),
      $gw->dispatch(context => $context);

    is scalar $gw->runs, 0, 'no run is made';
    is outline($gw->enter(urgent => body => { level => 3 })),
      'completed: writer 200', 'a body that meets it passes';
};

scenario 'an observed entry point refuses nothing' => sub {
    my $gw = mesh($POLICY, agents => 'mesh_mode observe;');

    is outline($gw->enter(urgent => body => { level => 1 })),
      'completed: writer 200', 'it is called';
};

scenario 'a context that has expired begins nothing' => sub {
    my $gw      = mesh($POLICY =~ s/max_retries: 0/context_ttl: 1ms/r);
    my $context = $gw->context_of(writer => session => 'one');

    ok wait_until(
        'it is refused',
        sub {
            outline($gw->dispatch(context => $context)) eq '403 ContextExpired';
        }
      ),
      'it is refused';
};

scenario 'bad input is named' => sub {
    my $gw = mesh($POLICY, server => 'mesh_body_limit 1k;');

    has $gw->enter(write => wait => $_)->json,
      { status => 400, detail => qr/"wait"/ }, "wait=$_"
      for qw(-1 3601 soon 99999999999999999999);
    has $gw->enter(write => wait => '1&advice=no')->json,
      { status => 400, detail => qr/"advice"/ }, 'advice';
    has $gw->enter(write => headers => [ 'Content-Encoding' => 'gzip' ])->json,
      { status => 400, detail => qr/Content-Encoding/ }, 'an encoding';
    is outline($gw->enter(write => session => 'a b')), '400 BadRequest',
      'a session';
    is $gw->enter($_)->status, 404, "no entry point is named $_"
      for qw(nowhere critic);
    is $gw->api(GET => $_)->header('Allow'), 'POST', "$_ is posted"
      for qw(dispatch entry/write);

    has $gw->enter(write => body => 'x' x 1025)->json,
      { code => 'BodyTooLarge', limit => 1024 }, 'a body over the limit';

    my @chunked = (
        body    => chunks('x' x 1025),
        headers => [ 'Transfer-Encoding' => 'chunked' ]
    );

    is outline($gw->enter(write => @chunked)), '413 BodyTooLarge', 'in chunks too';
    is reached(),                '',                 'nobody is called';

    is $gw->enter(write => body => $_)->status, 200, length . ' bytes pass'
      for '', 'x' x 1024;
};

scenario 'bodies pass as they were written' => sub {
    my $gw    = mesh($POLICY, server => 'client_max_body_size 4m;');
    my $large = '{"pad": "' . 'x' x 900_000 . '"}';
    my $exact = '{"n": 12345678901234567890123, "x": 0.10000000000000000001}';

    mock->plan(writer => map { { body => $_ } } $exact, qq(a "text"\n));

    like $gw->enter(write => body => $large)->body, qr/"body":\Q$exact\E,/,
      'no number loses a digit';
    is_deeply [ mock->digests('writer') ], [ sha256_hex($large) ],
      'a large input arrives whole';
    is $gw->enter('write')->json->{results}[0]{body}, qq(a "text"\n),
      'what is not JSON is a string';
};

scenario 'an entry waits for as long as it is told' => sub {
    my $gw = mesh($POLICY, workers => 2);

    mock->plan(writer => 'hold=writer');

    my $reply = $gw->enter(
        write   => wait => '20ms',
        headers => [ 'X-Correlation-ID' => 'order-17' ]
    );
    my $ticket = $reply->json->{ticket};

    is $reply->status . ' ' . $reply->json->{status}, '202 running', 'then 202';
    is_deeply [ map { $reply->header($_) }
          qw(Mesh-Ticket Mesh-Session X-Correlation-ID Cache-Control) ],
      [ $ticket, $reply->json->{session}, 'order-17', 'no-store' ],
      'with its headers';
    has $gw->ticket($ticket),
      { kind => 'entry', state => 'running', status => 'pending' },
      'its ticket is pending';

    my %connections = $gw->connections->%*;
    my @waiting =
      map { $_->request(GET => "/agent-api/v1/tickets/$ticket?wait=600") }
      values %connections;

    is $gw->get('status')->{runs}{live}, 1, 'it is live';
    like $gw->admin(GET => '../metrics')->body, qr/^mesh_runs_live 1$/m,
      'in the metrics too';
    ok !(grep { $_->answered } @waiting), 'a ticket can be waited for';

    mock->release('writer');

    is outline($_->reply), 'completed: writer 200', 'at any worker'
      for @waiting;
    is $gw->get('status')->{runs}{live}, 0, 'and then it is not';
};

scenario 'a dispatch holds each branch as a direct call is held' => sub {
    my $gw    = mesh($POLICY, http => $CALLERS);
    my $reply = $gw->dispatch(@PLANNER, body => { pay => \1, keep => \1 });

    has $reply->json,
      {
        status  => 'partial',
        missing => [qw(payer archive)],
        results => [
            { status => 200 },
            { status => 409, error => 'ReviewPending' },
            { status => 202, error => 'ReviewPending' },
        ],
      },
      'with no hold, it answers at once';
    is $gw->ticket($reply->json->{results}[1]{ticket})->{kind}, 'pause',
      "with the item's ticket";

    my $held = $gw->begin_run(dispatch => @PLANNER, body => { ask => \1 });
    my $item = $gw->await_item(kind => 'question');

    ok !$held->answered, 'with one, it waits';
    $gw->decide($item, 'yes');

    my $answer = $held->reply;

    is outline($answer), 'completed: critic 200, clerk 200', 'for the answer';
    is $item->{run},     $answer->json->{run}, 'whose item names the run';

    mock->plan(critic => 'hold=critic');

    has $gw->dispatch(@PLANNER, wait => 0)->json->{results}[0],
      { status => 504, error => 'ChainIncomplete' }, 'but not past "wait"';
    mock->release('critic');
};

scenario 'a worker that leaves answers with the ticket' => sub {
    my $gw = mesh(
        $POLICY,
        http => $CALLERS,
        main => 'worker_shutdown_timeout 1s;'
    );
    my @held = (
        $gw->begin_run('entry/pay'),
        $gw->begin_run(dispatch => @PLANNER, body => { ask => \1 })
    );

    $gw->await_inbox(2);
    wait_until 'both are paused', sub { $gw->runs(state => 'paused') == 2 };
    $gw->reload;

    my @replies = map { $_->reply } @held;

    is $_->status . ' ' . $_->json->{status}, '202 paused', 'it says 202'
      for @replies;

    $gw->decide($_, 'approve') for $gw->inbox;

    is $gw->await_results($_)->{status}, 'completed', 'and the run goes on'
      for @replies;
};

scenario 'a ticket opens only its own' => sub {
    my $gw    = mesh($POLICY);
    my $run   = $gw->enter(pay => wait => 0)->json->{ticket};
    my $item  = $gw->call(payer => body => {})->header('Mesh-Ticket');
    my $shown = sub ($ticket) { $gw->api(GET => "tickets/$ticket")->status };

    is $shown->($_), 200, 'each is genuine' for $run, $item;
    is $shown->($_), 404, 'but not as the other kind'
      for $run =~ s/^run-//r, "run-$item";

    my @altered = map {
        my $copy = $run;
        substr($copy, $_, 1) =~ tr/A-Za-z0-9_\-/B-Za-z0-9_\-A/;
        $copy;
    } 0 .. length($run) - 1;

    is_deeply tally(map { $shown->($_) } @altered), { 404 => scalar @altered },
      'every character counts';
    is $gw->api(GET => "tickets/$run?wait=x")->status, 400, 'a bad wait';
};

scenario 'the same sender and key find the same run' => sub {
    my $gw    = mesh($POLICY, http => $CALLERS);
    my @order = (once => 'order-17', body => { level => 3 });
    my $first = $gw->enter(write => key => 'shop', @order);

    $gw->restart;

    my $again = $gw->enter(write => key => 'shop', @order);

    is $again->body,                   $first->body, 'it has the same reply';
    is $again->header('Mesh-Session'), $first->json->{session}, 'and session';
    is reached(),                      'writer', 'and calls nobody';

    is outline($gw->enter(write => key => 'shop', @order, body => {})),
      '422 IdempotencyKeyReused', 'another body is refused';
    is refusals($gw), 'IdempotencyKeyReused', 'on record';

    isnt $gw->enter(@$_, @order)->json->{run}, $first->json->{run},
      "@$_ is another run"
      for [ write => key => 'rival' ], [ urgent => key => 'shop' ];
};

scenario "an agent may pass its own call's key on with each output" => sub {
    my $gw = mesh($POLICY =~ s/max_retries: 0/max_retries: 1/r);
    my @from = (context => $gw->context_of(writer => session => 'one'));

    push @from, once => mock->headers(writer => 'idempotency-key');

    is outline($gw->dispatch(@from, body => { send => $_ })),
      'completed: critic 200', "output $_"
      for 1, 2, 1;
    is mock->count('critic'), 2, 'each is sent once';
};

scenario 'operators see runs, but no bodies' => sub {
    my $gw = mesh($POLICY, http => $CALLERS);

    answers(writer => { send => \1, secret => 'hunter2' });
    mock->plan(critic => 'status=500', '');

    my $failed = $gw->enter(write => session => 'one');
    my $id     = $failed->json->{run};

    $gw->dispatch(@PLANNER);
    $gw->await_run($gw->enter(pay => wait => 0), 'paused');

    has $gw->run_of($failed),
      {
        id         => $id,
        kind       => 'entry',
        entry      => 'write',
        state      => 'ended',
        status     => 'failed',
        session    => 'one',
        step_count => 2,
        steps      => [
            { step => 1, parent => undef, state => 'done', depth => 1 },
            {
                step   => 2,
                parent => 1,
                state  => 'failed',
                caller => 'writer',
                code   => 'AgentError',
                call   => $failed->json->{results}[0]{call},
            },
        ],
      },
      'a run has its steps';
    unlike $gw->admin(GET => "runs/$id")->body, qr/hunter2|run-/,
      'with no body or ticket';
    is $_->{run}, $id, 'its letter and its calls name it'
      for $gw->letters, $gw->events(session => 'one', type => 'mesh.call.*');

    my $listed = sub (%filter) {
        join ' ', map { $_->{entry} // $_->{caller} } $gw->runs(%filter);
    };

    is $listed->(limit   => 1),          'write planner pay', 'in pages';
    is $listed->(order   => 'desc'),     'pay planner write', 'backwards';
    is $listed->(kind    => 'dispatch'), 'planner',           'by kind';
    is $listed->(session => 'one'),      'write',             'by session';
    is $listed->(state => 'running,paused'), 'pay', 'by state';
    is [ $gw->runs(state => 'paused') ]->[0]{status}, undef,
      'one that is not settled has no status';

    is $gw->admin(GET => "runs?$_")->status, 400, "$_ is refused"
      for qw(state=open kind=pause agent=writer);
    is $gw->admin(GET => "runs/$_")->status, 404, "there is no run $_"
      for qw(0 99 x 4294967297);
};

done_testing;
