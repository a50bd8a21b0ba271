# The inbox's routes for operators, and the agents' calls for help and tickets.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use MIME::Base64 qw(decode_base64);
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(to_json);
use Test::More;

my $POLICY = <<'YAML';
mesh: {max_chain_events: 3}
manager:
  coordination_rules:
    agent_rules: {payments: {max_items: 2}}
agents:
  triage:
    keep_inputs: true
    can_call: [{agent: payments, condition: amount < 50000}, critic, lawyer]
  critic: {can_call: [payments]}
  payments:
    review: {name: large, when: amount > 10000, skill: finance, hold: 0}
  mailer:
    review: {pattern: queue, priority: P3}
  tools:
    can_call: [{agent: bank, condition: _tool == "pay" and amount < 50000}]
  bank:
    review: {hold: 0}
  lawyer: {agent_type: human, skill: legal, hold: 0}
YAML

my $TOKENS = <<'TEXT';
ada:token-of-ada
eve:eyes:read
fay:sums:review=finance, tax
max:boss:review=manager
TEXT

my $TIME  = qr/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
my $LARGE = { amount => 20_000 };

sub desk (%settings) {
    return gateway(
        policy => $POLICY,
        files  => { 'admin.tokens' => $TOKENS },
        %settings
    );
}

sub as ($gw, $token, $method, $route, $body = undef) {
    return $gw->fetch(
        $method, "/admin/v1/$route",
        [ Authorization => "Bearer $token" ],
        $body && to_json($body)
    );
}

sub help ($gw, $context, $body = { reason => 'Help!' }) {
    return $gw->api(POST => 'escalate', [ 'Mesh-Context' => $context ], $body);
}

sub problem ($reply) {
    return join ' ', $reply->status, $reply->json->{code} // ();
}

sub ids ($gw, %filter) {
    return join ' ', map { $_->{id} } $gw->inbox(%filter);
}

# Makes a call that is stopped for a person, and returns the whole of its item.
sub stop ($gw, @call) {
    $gw->call(@call)->header('Mesh-Ticket') or die "@call was not stopped\n";

    return $gw->item($gw->await_item->{id});
}

scenario 'an agent calls for help, and reads the answer' => sub {
    my $gw     = desk();
    my $triage = $gw->context_of(triage => session => 'one', body => 'Refund?');
    my $critic = $gw->context_of(critic => context => $triage);

    my $reply = help($gw, $critic,
            '{"reason": "Stuck", "message": "a \"b\"", "priority": "p1",'
          . ' "skill": "legal", "data": {"sum": 1234567890123.25}, "x": 1}');
    my $ticket = $reply->header('Mesh-Ticket');

    has [ $reply->status, $reply->json ],
      [ 202, { ticket => $ticket, item => '1', status => 'open' } ], 'accepted';

    my $item = $gw->admin(GET => 'inbox/1');

    has $item->json,
      {
        kind          => 'escalation',
        state         => 'open',
        code          => 'HelpRequested',
        reason        => 'Stuck: a "b"',
        priority      => 'P1',
        tier          => 1,
        skill         => 'legal',
        created       => $TIME,
        deadline      => $TIME,
        session       => 'one',
        caller        => 'triage',
        agent         => 'critic',
        depth         => 2,
        agent_chain   => [qw(triage critic)],
        first_request => { agent => 'triage', body => 'Refund?' },
        tree => [ { agent => 'triage', children => [ { agent => 'critic' } ] } ],
      },
      'the item has its transfer package';
    like $item->body, qr/"handoff":\{"sum": 1234567890123\.25\}/,
      'with every digit of the data';

    has $gw->ticket($reply), { status => 'pending', decision => undef },
      'the ticket is pending';

    has $gw->decide(1, 'Refund it', message => 'Now.', data => [1])->json,
      {
        state      => 'answered',
        decision   => 'Refund it',
        decided_by => 'ada',
        decided_at => $TIME,
        data       => [1],
      },
      'who decided what, and when';

    my $shown = $gw->api(GET => "tickets/$ticket");

    has [ $shown->header('Cache-Control'), $shown->json ],
      [ 'no-store', { status => 'answered', message => 'Now.', data => [1] } ],
      'the ticket has the answer';
    unlike $shown->body, qr/ada/, 'but not its author';

    has [ $gw->events(type => 'human.input.received') ],
      [ { item => '1', actor => 'ada', detail => 'answered' } ], 'its event';

    unlike $gw->admin(GET => $_)->body, qr/\Q$ticket\E|\Q$critic\E/,
      "no secret in $_"
      for qw(inbox inbox/1 events);

    is as($gw, $_, GET => 'inbox')->status, 401,
      'neither a ticket nor a context is a token'
      for $ticket, $critic;
    is $gw->fetch(
        POST => '/admin/v1/inbox/1/decision',
        [ 'Mesh-Context' => $critic, 'Mesh-Ticket' => $ticket ], '{}'
    )->status, 401, 'nor do their own headers open anything';

    is problem($gw->api(GET => "tickets/$_")), '404 NotFound', 'a forged ticket'
      for $ticket =~ s/(.)(.{5})$/($1 eq 'a' ? 'b' : 'a') . $2/er,
      "${ticket}a", 1;
    is $gw->api(POST => "tickets/$ticket")->status, 405, 'it is only read';
};

scenario 'a call for help must be whole, and its own' => sub {
    my $gw      = desk();
    my $context = $gw->context_of('triage');

    is problem(help($gw, $context, $_)), '400 BadRequest', 'a bad body'
      for '', '[]', '{"reason": "a", "reason": "b"}', { reason => ' ' },
      { reason => 1 }, { reason => 'x' x 4097 },
      { reason => 'a', priority => 'P0' }, { reason => 'a', skill => "a\nb" };

    is help($gw, $context, { data => 'x' x 65_536 })->status, 413, 'a large one';
    is help($gw, undef, { reason => 'a', agent => 'triage' })->verdict,
      '403 ContextMissing', 'a name in the body is not enough';
    is help($gw, "x$context")->verdict, '403 ContextInvalid', 'nor a forgery';

    $gw->stop('QUIT');
    $gw->change(http => $CALLERS)->start;
    $gw->call(triage => session => 'one', key => 'shop');

    my $named = sub ($agent, $session) {
        return $gw->api(
            POST => 'escalate',
            [ 'X-Api-Key' => "key-of-$agent", 'Mesh-Session' => $session ],
            { message => 'Help!' }
        );
    };

    is problem($named->(@$_[ 0, 1 ])), $_->[2], "mesh_caller: $_->[3]"
      for [ triage => 'one', 202, 'a session that it was called in' ],
      [ critic => 'new', 202,                  'a new one' ],
      [ critic => 'one', '400 BadRequest',     'that of others' ],
      [ critic => 'a b', '400 BadRequest',     'a malformed one' ],
      [ critic => undef, '403 ContextMissing', 'none' ],
      [ shop   => 'one', '403 Forbidden',      'no agent' ];

    has [ $gw->inbox ],
      [
        { agent => 'triage', session => 'one', priority => 'P2', depth => 1 },
        { agent => 'critic', session => 'new', reason   => 'Help!' },
      ],
      'only those two made items';
};

scenario 'a flood of calls for help leaves room for others' => sub {
    my $gw      = desk(workers => 2);
    my $context = $gw->context_of('triage');

    my @flood = map {
        $gw->open_connection->request(
            POST => '/agent-api/v1/escalate',
            [ 'Mesh-Context' => $context ], '{"reason": "Again"}'
        )
    } 1 .. 150;

    is_deeply tally(map { $_->reply->verdict } @flood),
      { 202 => 100, '503 InboxFull' => 50 }, 'an agent has 100 in a session';

    my $events = $gw->get('status')->{store}{events};

    is help($gw, $context)->header('Retry-After'), 60, 'one more is refused';
    is $gw->get('status')->{store}{events}, $events,   'and writes nothing';
    is help($gw, $gw->context_of('triage'))->status, 202, 'another session may';

    $gw->decide(1, 'resolve');

    is help($gw, $context)->status, 202, 'as may this, after a decision';

    $gw->stop('QUIT');
    $gw->change(store => 'small max_size=16m')->start;

    my $big = { reason => 'Again', data => 'x' x 20_000 };

    is help($gw, $gw->context_of('triage'), $big)->status, $_ <= 3 ? 202 : 503,
      "large one $_"
      for 1 .. 4;
    is help($gw, $gw->context_of('critic'), $big)->status, 202,
      'an agent takes only its share of the room';

    my $ask = sub ($agent, $priority) {
        return help(
            $gw,
            $gw->context_of($agent),
            { reason => 'x' x 4000, priority => $priority }
        )->status;
    };

    $ask->(tools => 'P2') for 1 .. 5;

    $context = $gw->context_of('tools');
    help($gw, $context) for 1 .. 100;

    my $dropped = $gw->get('status')->{store}{inbox}{dropped};

    ok $dropped >= 1 && $dropped < 20, 'with no room, few refusals are recorded';
    is $ask->(tools => 'P1'), 202, 'and an urgent call is not taken for one';
};

scenario 'of two decisions at once, one counts' => sub {
    my $gw      = desk(workers => 2);
    my $context = $gw->context_of('triage');
    my @two     = values $gw->connections->%*;

    for my $id (1 .. 5) {
        help($gw, $context);

        $two[$_]->request(
            POST => "/admin/v1/inbox/$id/decision",
            [ Authorization => 'Bearer token-of-ada' ],
            to_json({ decision => "way $_" })
        ) for 0, 1;

        my @replies = sort { $a->status <=> $b->status } map { $_->reply } @two;

        is_deeply [ $replies[0]->status, problem($replies[1]) ],
          [ 200, '409 NotOpen' ], 'one 200 and one 409';
        is $gw->item($id)->{decision}, $replies[0]->json->{decision},
          'and the first stands';
    }

    is scalar $gw->events(type => 'human.input.received'), 5, 'one event each';
};

scenario 'a grant resumes its session before the reply' => sub {
    my $gw  = desk();
    my @hop = (critic => context => $gw->context_of(triage => session => 'one'));

    is $gw->flood(4, @hop)->{'508 ChainCapExceeded'}, 1, 'it is halted';

    my $item = $gw->await_item(kind => 'escalation');

    is problem($gw->decide($item, 'resolve', data => { hops => 'lots' })),
      '400 BadRequest', 'a grant is a number';
    has $gw->decide($item, 'resolve', data => { hops => 2 })->json,
      { state => 'resolved', granted => { hops => 2, calls => 0 } }, 'granted';
    is_deeply $gw->flood(3, @hop), { 200 => 2, '508 ChainCapExceeded' => 1 },
      'just so many pass';

    $gw->decide($gw->await_item, 'approve', hops => 1);

    has $gw->get('sessions/one'), { state => 'active', granted => { hops => 3 } },
      'it may also stand beside the decision';
};

scenario 'lists, counts and scopes' => sub {
    my $gw = desk();

    $gw->call(payments => session => 'a', body => $LARGE);
    $gw->call(mailer   => session => 'b', body => {});
    $gw->call(lawyer   => session => 'c', body => {});
    help($gw, $gw->context_of(triage => session => 'd'));

    is ids($gw, @$_[ 0, 1 ]), $_->[2], "$_->[0]=$_->[1]"
      for [ kind => 'pause,question', '1 3' ],
      [ priority => 'P1,p3',  '2' ],
      [ skill    => 'legal',  '3' ],
      [ session  => 'd',      '4' ],
      [ agent    => 'mailer', '2' ],
      [ assignee => 'nobody', '' ],
      [ since    => '1h',     '1 2 3 4' ],
      [ order    => 'desc',   '4 3 2 1' ];

    has $gw->get('inbox?limit=2&after=1'),
      { items => [ { id => '2' }, { id => '3' } ], next => '3' }, 'a page';
    is $gw->admin(GET => "inbox?$_")->status, 400, "$_ is refused"
      for 'state=opn', 'kind=pause,x', 'priority=,', 'correlation_id=a';
    is $gw->admin(GET => "inbox/$_")->status, 404, "no item $_"
      for 5, 0, 'x', 2**32 + 1;

    is_deeply [ map { $_->{id} } $gw->items(sessions => state => 'paused') ],
      [qw(a c)], 'a pause and a question pause their sessions';
    has $gw->get('sessions/a'),
      { state => 'paused', tree => [ { item => '1', decision => 'pause' } ] },
      'a call names its item';

    has as($gw, 'sums', GET => 'status')->json,
      {
        user  => { name => 'fay', scope => 'review', skills => [qw(finance tax)] },
        store => { inbox => { open => 4, open_by_kind => { queue => 1 } } },
      },
      'the status says who asks, and what is open';
    has $gw->get('status')->{user}, { scope => 'all', skills => undef },
      'a token with no scope has every skill';
    like $gw->fetch(GET => '/admin/metrics', [ Authorization => 'Bearer eyes' ])
      ->body, qr/^mesh_inbox_open\{kind="question"\} 1$/m, 'the metrics count';

    my $no = { decision => 'reject' };

    is problem(as($gw, $_->[0], POST => $_->[1], $no)), '403 Forbidden',
      "$_->[0] may not POST $_->[1]"
      for [ eyes => 'inbox/1/decision' ], [ sums => 'inbox/2/decision' ],
      [ sums => 'inbox/3/decision' ], [ sums => 'sessions/a/resume' ];

    is as($gw, 'sums', GET => 'inbox/3')->status, 200, 'a reviewer reads all';
    has as($gw, 'sums', POST => 'inbox/1/decision', $no)->json,
      { state => 'rejected', decided_by => 'fay' }, 'and decides her own';

    is ids($gw, state => 'open,waiting'), '2 3 4', 'three are left';
    is ids($gw),                          '1 2 3 4', 'of the four';
    is $gw->get('sessions/a')->{state},   'active',  'the pause is over';
};

scenario 'an open item keeps its session alive' => sub {
    my $gw = desk(policy => $POLICY =~ s/^mesh: \{/mesh: {session_ttl: 1s, /r);

    help($gw, $gw->context_of(triage => session => 'asks'));

    my $context = $gw->context_of(triage => session => 'idle');

    wait_until 'the other has ended',
      sub { $gw->get('sessions/idle')->{state} eq 'ended' };

    is $gw->get('sessions/asks')->{state}, 'active', 'it has not ended';
    is help($gw, $context)->verdict, '403 ContextExpired',
      'the context of one that has is of no use';
};

scenario 'a decision must suit its item' => sub {
    my $gw   = desk();
    my @call = (payments => context => $gw->context_of('triage'), body => $LARGE);
    my $item = stop($gw, @call);

    is problem($gw->decide($item, @$_)), '400 BadRequest', 'a bad decision'
      for ['aprove'], [''], [undef], [ approve => amount => 1 ],
      [ approve => message    => 'x' x 4097 ],
      [ approve => data       => 'x' x 65_536 ],
      [ reject  => correction => { amount => 1 } ];

    for (
        [ { amount => 60_000 },                  qr/amount < 50000/ ],
        [ { sum    => 1 },                       qr/amount/ ],
        [ { amount => 1, items => [ 1, 2, 3 ] }, qr/items/ ],
      )
    {
        has $gw->decide($item, approve => correction => $_->[0])->json,
          { status => 422, code => 'BadCorrection', detail => $_->[1] },
          'a correction is vetted';
    }

    my $correction = { amount => 15_000, note => 'x' x 100_000 };

    has $gw->decide($item, ' Approve ', correction => $correction)->json,
      {
        decision   => 'approve',
        outcome    => 'ready',
        handoff    => $LARGE,
        correction => $correction,
      },
      'it was still open for a good one';

    mock->plan(payments => 'status=201');
    $gw->call(@call);

    has $gw->settle->item($item->{id}), { outcome => 'done', status => 201 },
      'the item says how its call ended';

    my $reply    = $gw->call(lawyer => body => {});
    my $question = $gw->await_item;

    is $gw->decide($question, approve => correction => {})->status, 400,
      'a question has nothing to correct';
    is $gw->decide($question, reject => data => { calls => [] })->json->{state},
      'answered', 'and any word answers it';
    has $gw->ticket($reply)->{answer},
      { human_decision => 'reject', human_data => { calls => [] } },
      'as its ticket shows';
};

scenario 'the correction of an MCP call keeps its tool' => sub {
    my $gw = desk(server => <<~'CONF');
        location ^~ /agents/bank/ {
            mesh_agent bank protocol=mcp;
            proxy_pass http://mock;
        }
        CONF

    my $item = stop(
        $gw, 'bank',
        context => $gw->context_of('tools'),
        headers => [ 'Content-Type' => 'application/json' ],
        body    => {
            jsonrpc => '2.0',
            id      => 1,
            method  => 'tools/call',
            params  => { name => 'pay', arguments => $LARGE },
        }
    );

    is $gw->decide($item, approve => correction => $_)->status, 422, 'refused'
      for [1], {}, { _tool => 'burn', amount => 1 };
    is $gw->decide($item, approve => correction => { amount => 1 })->status, 200,
      'it need not name it';
};

scenario 'any handoff is shown safely' => sub {
    my $gw = desk();

    for my $text ('amount=1 <b>', '{"amount":1,"amount":20000}',
        '{"amount":123456789012345678901234567890}', '[' x 600 . ']' x 600)
    {
        has stop($gw, bank => body => $text),
          { handoff => $text, handoff_format => 'text' }, 'as text';
    }

    my $item = stop($gw, bank => body => "\xFF\0\"");

    has $item, { handoff => '??"', handoff_format => 'binary' }, 'or bytes';
    is decode_base64($_), "\xFF\0\"", 'which are all there'
      for $item->{handoff_base64}, $item->{first_request}{body_base64};
};

scenario 'the first request is shown only where it is kept' => sub {
    my $gw = desk();

    my $first = sub ($agent, $session) {
        my $context = $gw->context_of($agent, session => $session, body => 'Hi');

        return stop($gw, payments => context => $context, body => $LARGE)
          ->{first_request};
    };

    has $first->(triage => 'a'),
      { method => 'POST', path => '/agents/triage/', body => 'Hi' }, 'kept';
    is $first->(critic => 'b'), undef, 'not kept';

    $gw->call(triage => session => 'a', body => 'Later');

    is $gw->item(1)->{first_request}, undef, 'a later input is not the first';

    $gw->call(payments => session => 'c', body => '{"amount": 30000}');

    has $first->(critic => 'c'),
      { agent => 'payments', body => '{"amount": 30000}' }, 'an earlier item';
};

scenario 'a ticket follows a second review to the reply' => sub {
    my $gw = desk();

    mock->plan(mailer => { status => 201, body => 'sent', gzip => 1 });

    my $reply = $gw->call(
        'mailer',
        body    => { to => 'all' },
        path    => '?key=hush-hush',
        headers => [ Authorization => 'Bearer hush-hush' ]
    );

    unlike $gw->admin(GET => 'inbox/1')->body, qr/hush/, 'no credential shows';
    is $gw->decide(1, 'escalate')->json->{next}, '2', 'a second review';
    has $gw->ticket($reply), { status => 'pending', decision => undef },
      'for which the ticket waits';

    has as($gw, 'boss', POST => 'inbox/2/decision', { decision => 'approve' })
      ->json, { previous => '1', decided_by => 'max' }, 'a manager approves';
    has $gw->await_ticket($reply, 'delivered'),
      { state => 'approved', reply => { status => 201, body => 'sent' } },
      'and the ticket has the reply';
};

done_testing;
