# The agents' API at whichever gateway of a cluster is asked.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Runs;
use Test::Mesh::Scenario;
use Test::More;

my $AWAY = '503 ClusterUnavailable';

my $PLAIN = <<'YAML';
agents:
  draft: {can_call: [edit]}
  edit: {can_call: [print]}
  print: {}
  planner: {originates: true, can_call: [print]}
YAML

my $REVIEWED = <<'YAML';
agents:
  draft: {can_call: [edit]}
  edit: {review: {pattern: pause, hold: 0s}}
YAML

sub await_roster ($state, @gateways) {
    for my $gw (@gateways) {
        wait_until "the cluster is $state", sub {
            my $cluster = $gw->get('status')->{cluster};

            return $cluster->{state} eq $state
              && ( $state eq 'lost'
                || @gateways == grep { $_->{up} } $cluster->{gateways}->@*);
        };
    }

    return @gateways;
}

sub gateways ($server, $count, $policy, %settings) {
    return await_roster joined => cluster(
        $server, $count,
        policy  => $policy,
        located => [ $policy =~ /^  (\w+):/mg ],
        %settings
    );
}

sub empty ($server, @gateways) {
    my $before = $server->ask(GET => '{mesh}:epoch');

    $server->ask('FLUSHALL');

    wait_until 'another epoch is open', sub {
        my $epoch = $server->ask(GET => '{mesh}:epoch');
        return $epoch =~ /^\d+$/ && $epoch ne $before;
    };

    return await_roster joined => @gateways;
}

sub as ($gw, $agent, $session, @more) {
    return [
        'Mesh-Context' => $gw->context_of($agent, session => $session, @more) ];
}

sub outcome ($reply) {
    return $reply->status < 300 ? $reply->status : join ' ', $reply->status,
      $reply->json->{code};
}

sub put ($gw, $who, $key, $value) {
    return outcome($gw->api(PUT => "state/$key", $who, $value));
}

sub get ($gw, $who, $key) {
    my $reply = $gw->api(GET => "state/$key", $who);

    return $reply->status == 200 ? $reply->body : outcome($reply);
}

sub escalate ($gw, $who) {
    return $gw->api(POST => 'escalate', $who, { reason => 'Stuck.' });
}

# The headers of a "print" whose call is in flight until the latch is released.
sub busy ($gw, $session) {
    state @connections;

    my $count = mock->count('print') + 1;

    push @connections,
      $gw->begin(print => session => $session, ask => "hold=$session");

    my $request = (mock->await(print => $count))[-1];

    return [ 'Mesh-Context' => $request->{headers}{'mesh-context'} ];
}

scenario 'a call for help, and its ticket' => sub {
    my ($one, $two, $three) = gateways(redis, 3, $PLAIN);

    my $context = $one->context_of(draft => session => 'chat');
    my $editor  = as($one, edit => undef, context => $context);
    my $reply   = escalate($two, $editor);

    is outcome($three->api(POST => 'heartbeat', $editor)), 200,
      'a context serves for a heartbeat anywhere';
    is outcome($reply),      202,   'and for help where its session never was';
    is $reply->json->{item}, 'b.1', 'the item names its gateway';

    has $three->item('b.1'),
      { session => 'chat', agent => 'edit', caller => 'draft' },
      'and the call that another one admitted';
    is $_->ticket($reply)->{status}, 'pending', 'the ticket is good anywhere'
      for $one, $two, $three;

    $one->decide({ id => 'b.1' }, resolve => message => 'Try again.');

    has $three->ticket($reply), { status => 'resolved', message => 'Try again.' },
      'and shows the decision';

    my $ticket = $reply->json->{ticket};
    my $forged = $ticket =~ s/(.)(.{9}\.b)$/($1 eq 'x' ? 'y' : 'x') . $2/er;

    is outcome($one->api(GET => "tickets/$_")), '404 NotFound', "not $_"
      for $forged, $ticket =~ s/b$/c/r;

    my $run = $two->enter('print')->json->{ticket};

    my @strangers = map {
        $_->open_connection->request(
            GET => '/agent-api/v1/tickets/' . $run =~ s/b$/old/r)
    } $one, $two;

    is_deeply [ map { outcome($_->reply) } @strangers ], [ '404 NotFound', 200 ],
      "under a name that no gateway has, it is tried on one's own store";

    $two->stop;

    wait_until 'it is known to be down', sub {
        grep { !$_->{up} } $one->get('status')->{cluster}{gateways}->@*;
    };

    is outcome($one->api(GET => "tickets/$forged")), '404 NotFound',
      'a forged one is refused with no question to its gateway';

    for my $lost (map { $one->api(GET => "tickets/$_") } $ticket, $run) {
        is outcome($lost), $AWAY, 'a gateway that is down';
        like $lost->json->{detail}, qr/"b"/, 'is named';
        ok $lost->header('Retry-After'), 'with a time to try again';
    }
};

scenario "a run's results name its dead letter" => sub {
    my ($one, $two) = gateways(redis, 2,
        "manager: {coordination_rules: {max_retries: 0}}\n$PLAIN");

    mock->plan(print => 'status=500');

    my $results = $one->await_results($two->enter('print'))->{results};

    has $results, [ { dead_letter => 'b.1' } ], 'with its gateway';
    is $one->get('dead-letters/b.1')->{run}, 'b.1', 'and it is found anywhere';
};

scenario 'a heartbeat reaches every gateway' => sub {
    my @gws = gateways(redis, 3, "agents:\n  indexer: {heartbeat: true}\n");

    my $seen = sub ($gw) { $gw->get('agents/indexer')->{health}{last_seen} };

    is $seen->($gws[0]), undef, 'there has been none';

    $gws[1]->api(POST => 'heartbeat', [], { agent => 'indexer' });

    for my $gw (@gws) {
        like wait_until('it has been seen', sub { $seen->($gw) }), qr/Z$/,
          'one is enough';
    }
};

scenario 'checkpoints have one home' => sub {
    my $server = redis;
    my @gws    = gateways($server, 3, $PLAIN, workers => 2);
    my $drafts = as($gws[0], draft => 'chat');
    my $large  = '"' . 'x' x 65_534 . '"';

    is get($gws[2], $drafts, 'page'),    '404 NotFound', 'none at first';
    is put($gws[1], $drafts, page => 1), 200, 'put where no call has been';
    is get($_, $drafts, 'page'),         1,   'it is read anywhere' for @gws;

    is put($gws[2], $drafts, page => $large), 200, 'replaced elsewhere';
    ok get($gws[0], $drafts, 'page') eq $large, 'it is whole';

    is get($gws[0], as($gws[2], print => 'chat'), 'page'), '404 NotFound',
      'no other agent sees it';
    is get($gws[0], as($gws[1], draft => 'other'), 'page'), '404 NotFound',
      'nor another session';

    is_deeply tally(map { put($gws[ $_ % 3 ], $drafts, "k$_", $_) } 1 .. 65),
      { 200 => 63, '409 TooManyKeys' => 2 }, 'the keys have one limit';

    empty($server, @gws);
    is get($gws[2], $drafts, 'k3'), 3, 'an emptied server gets the home back';

    $gws[1]->stop;

    wait_until 'it is known to be down', sub {
        grep { !$_->{up} } $gws[0]->get('status')->{cluster}{gateways}->@*;
    };

    is put($gws[0], $drafts, k3 => 0), $AWAY, 'no second home is made';
    is get($gws[0], $drafts, 'k3'),    $AWAY, 'nor is the value said to be gone';
};

scenario 'they last as long as their session does, anywhere' => sub {
    my ($one, $two) =
      gateways(redis, 2, "mesh: {session_ttl: 300ms}\n$PLAIN", store => 'store max_size=16m');

    my ($lasting, $brief) = map { busy($one, $_) } qw(lasting brief);
    my $large = '"' . 'x' x 30_000 . '"';

    put($two, $_, page => 1) for $lasting, $brief;

    my $full = tally(map { put($two, $brief, "k$_", $large) } 1 .. 12);

    ok $full->{200} && $full->{'503 GatewayFull'}, 'one session fills the room';

    mock->release('brief');

    wait_until 'the room is given back',
      sub { put($two, $lasting, large => $large) eq '200' };

    is put($two, $brief, k1 => 1), '403 ContextExpired', 'once it has ended';
    is outcome(escalate($two, $brief)), '403 ContextExpired', 'for help too';
    is get($one, $lasting, 'page'), 1, 'a call at another gateway keeps its own';
    is get($two, busy($two, 'brief'), 'page'), '404 NotFound',
      'a session that is made anew starts with none';

    mock->release($_) for qw(lasting brief);
};

scenario 'checkpoints from before the cluster' => sub {
    my $server = redis;
    my $one    = gateway(policy => $PLAIN);

    put($one, as($one, draft => 'chat'), page => 7);

    $one->stop;
    $one->change(cluster => $server->url . ' name=a');
    $one->start;

    my $two = gateway(
        policy  => $PLAIN,
        cluster => $server->url . ' name=b',
        port    => Test::Mesh::Util::free_port()
    );

    await_roster joined => $one, $two;

    is get($two, as($two, draft => 'chat'), 'page'), 7, 'are found';
};

scenario 'a part in a session counts wherever it was played' => sub {
    my ($one, $two, $three) = gateways(redis, 3, $PLAIN, http => $CALLERS);

    my $named = sub ($agent, $session = 'chat') {
        return [ 'X-Api-Key' => "key-of-$agent", 'Mesh-Session' => $session ];
    };

    $three->call(print => key => 'planner', session => 'chat');

    is put($one, $named->('planner'), step => 1), 200, 'by who began it';
    is put($one, $named->('print'),   step => 2), 200, 'or was called in it';
    is get($two, $named->('print'), 'step'), 2, 'at a third gateway too';
    is put($one, $named->('edit'), step => 3), '400 BadRequest', 'by no other';
    is put($one, $named->(print => 'new'), step => 4), '404 NotFound',
      'nor before it has begun';

    is_deeply [
        map { outcome(escalate($two, $named->(@$_))) } ['print'],
        ['edit'], [ edit => 'new' ]
      ],
      [ 202, '400 BadRequest', 202 ], 'and so for help';
};

scenario 'an item keeps alive a session that was never here' => sub {
    my $server = redis;
    my ($one, $two) = gateways($server, 2, "mesh: {session_ttl: 1s}\n$PLAIN");
    my ($asking, $idle) = map { busy($one, $_) } qw(asking idle);

    is outcome(escalate($two, $asking)), 202, 'help is asked for';

    mock->release('asking');
    $one->await_events(1, type => 'mesh.call.completed');
    mock->release('idle');

    wait_until 'a later session has ended',
      sub { get($one, $idle, 'page') eq '403 ContextExpired' };

    is put($one, $asking, page => 1), 200, 'the one that waits has not';
};

scenario 'without the server' => sub {
    my $server = redis;
    my ($one, $two) = gateways($server, 2, $PLAIN);
    my $drafts = as($one, draft => 'chat');

    put($one, $drafts, page => 1);

    my $ticket = escalate($one, $drafts)->json->{ticket};

    $one->stop;
    $one->change(cluster => $server->url . ' name=a on_error=local');
    await_roster joined => $one->start, $two;

    $server->stop;
    await_roster lost => $one, $two;

    is get($two, $drafts, 'page'),                   $AWAY, 'no checkpoint';
    is outcome($two->api(GET => "tickets/$ticket")), $AWAY, "no other's ticket";
    is outcome($two->enter(print => once => 'k')),   $AWAY, 'and no run';
    is outcome(escalate($two, $drafts)), 202, 'but a person can be told';

    is get($one, $drafts, 'page'), 1, 'on_error=local goes by its own store';
    is outline($one->enter(print => once => 'k')), 'completed: print 200',
      'and begins runs';

    $server->start;
    await_roster joined => $one, $two;

    is $two->enter(print => once => 'k')->json->{run}, 'a.1',
      'which the cluster then knows of';
};

scenario 'a key finds its run' => sub {
    my $server = redis;
    my @gws    = gateways($server, 3, $PLAIN, workers => 2);

    mock->plan(edit => 'hold=edit');

    my @waiting =
      map { $gws[ $_ % 3 ]->begin_run('entry/draft', once => 'k') } 1 .. 9;

    mock->await('edit');

    my $early = $gws[0]->enter(draft => once => 'k', wait => 0);

    is $early->status, 202, 'it is under way';
    is $early->header('Mesh-Ticket'), $early->json->{ticket}, 'with a ticket';

    push @waiting, map {
        $_->open_connection->request(
            GET => "/agent-api/v1/tickets/${\ $early->json->{ticket} }?wait=60")
    } @gws;

    mock->release('edit');

    my @replies = map { $_->reply } @waiting;
    my $run     = $early->json->{run};

    is_deeply tally(map { $_->json->{run} . ' ' . outline($_) } @replies),
      { "$run completed: print 200" => 12 }, 'all that wait get its results';
    is_deeply tally(map { $_->header('Mesh-Session') } @replies),
      { $early->json->{session} => 12 }, 'and its session';

    is $_->enter(draft => once => 'k', body => [1])->verdict,
      '422 IdempotencyKeyReused', 'another body is refused'
      for @gws;

    empty($server, @gws);

    is $_->enter(draft => once => 'k')->json->{run}, $run,
      'an emptied server gets the home back'
      for @gws;
    is reached, 'draft edit print', 'each step was sent once';
};

scenario "a new store's run is not taken for the old one's" => sub {
    my $server = redis;
    my ($home, $guest) = gateways($server, 2, $PLAIN, options => 'timeout=20s');

    mock->plan(print => 'hold=print', 'body=private');
    $home->enter(print => once => 'k', wait => 0);
    mock->await('print');
    $server->ask(qw(CONFIG RESETSTAT));

    my $waiting = $guest->begin_run('entry/print', once => 'k', wait => 60);
    my @workers = $guest->workers;

    # two questions, their answers, and then the one that waits
    wait_until 'it waits', sub {
        $server->ask(qw(INFO commandstats)) =~ /rpush:calls=(\d+)/ && $1 >= 5;
    };
    kill STOP => @workers;
    mock->release('print');
    $home->stop;

    my $other = $home->lose_store->start->enter('print');

    kill CONT => @workers;

    is $other->json->{run},      'a.1',          'another run has its number';
    is outcome($waiting->reply), '404 NotFound', 'whose results are its own';
};

scenario 'a dispatch that waited for a person is found again' => sub {
    my $server = redis;
    my ($one, $two, $three) = gateways($server, 3, $REVIEWED);

    my @dispatch = (context => $one->context_of('draft'), body => [1]);
    my $reply    = $two->dispatch(@dispatch);

    is outline($reply), 'failed: edit ReviewPending', 'it waits';
    is $three->dispatch(@dispatch)->json->{run}, 'b.1', 'at another gateway';
    is $one->dispatch(@dispatch, once => 'k')->json->{run}, 'b.1',
      'even with a key';

    empty($server, $one, $two, $three);

    is $one->dispatch(@dispatch)->json->{run}, 'b.1', 'and with an empty server';

    $one->decide($one->await_item, 'approve');
    $three->await_results($reply);

    is outline($three->dispatch(@dispatch)), 'completed: edit 200',
      'approved, it has its results';
    is mock->count('edit'), 1, 'of one call';

    is $three->dispatch(@dispatch, once => 'new')->json->{run}, 'c.1',
      'a key of its own then makes another';
    is $one->dispatch(@dispatch)->json->{run}, 'c.1', 'which is the one found';
};

scenario 'the steps of runs share the limits' => sub {
    my @gws = gateways(redis, 3, "mesh: {max_chain_events: 4}\n$PLAIN");

    my $context = $gws[0]->context_of('edit');
    my @runs =
      map { $gws[ $_ % 3 ]->begin_run(dispatch => context => $context) } 1 .. 12;

    is tally(map { outline($_->reply) } @runs)->{'completed: print 200'}, 4,
      'of twelve dispatches at three gateways';
    is mock->count('print'), 4, 'four reach the agent';
};

scenario 'a step waits for the server' => sub {
    my $server = redis;
    my ($one, $two) = gateways($server, 2, $PLAIN);

    mock->plan(edit => 'hold=edit');

    my $reply = $one->enter(draft => wait => 0);

    mock->await('edit');
    $server->stop;
    mock->release('edit');

    wait_until 'the next step has been refused', sub {
        ($one->run_of($reply)->{steps}[-1]{code} // '') eq 'ClusterUnavailable';
    };

    $server->start;
    await_roster joined => $one, $two;

    is outline($two->await_results($reply)), 'completed: print 200',
      'it is sent later';
    is reached, 'draft edit print', 'once';
};

scenario 'a step goes on after a resume at another gateway' => sub {
    my ($one, $two) = gateways(redis, 2, <<~'YAML');
        agents:
          draft: {can_call: [edit]}
          edit: {}
          legal: {review: {pattern: handover}}
        YAML

    mock->plan(draft => 'hold=draft');

    my $reply = $one->enter(draft => session => 'chat', wait => 0);

    mock->await('draft');
    $two->call(legal => session => 'chat');
    $two->await_events(1, type => 'session.halted');
    mock->release('draft');

    has $one->await_run($reply, 'paused')->{steps}[-1],
      { agent => 'edit', state => 'waiting', code => 'SessionHalted' },
      'it waits for a halt that was made there';

    $two->post('sessions/chat/resume');

    # asking after the session would bring the news to the run's gateway
    mock->await('edit');

    is outline($two->await_results($reply)), 'completed: edit 200', 'and goes on';
};

done_testing;
