# An Idempotency-Key is one key, at whichever gateway of a cluster it is shown.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

my @POLICY = (policy => <<~'YAML');
    mesh: {circuit_breaker: {failure_threshold: 99}}
    manager: {coordination_rules: {max_retries: 0}}
    agents:
      reader: {idempotent: true}
      payer: {}
    YAML

my @PAY  = (payer  => once => 'pay-1', body => { amount => 90 });
my @READ = (reader => once => 'read-1');

# "200 first", and for a reply from the store "200 first again".
sub told ($reply) {
    return $reply->verdict if $reply->header('Mesh-Error');

    return join ' ', $reply->status, $reply->body,
      $reply->header('Idempotent-Replayed') ? 'again' : ();
}

sub keys_at ($gw) { return $gw->get('status')->{store}{idempotency}{keys} }

# What a call is told, once that is no longer a passing refusal.
sub at_last ($gw, @call) {
    return wait_until 'the call has a lasting answer', sub {
        my $told = told($gw->call(@call));
        return $told !~ /ClusterUnavailable|KeyInUse/ && $told;
    };
}

# A merged list renews the roster, which else takes until the next heartbeat.
sub await_missing ($gw, @names) {
    return wait_until "the view lacks [@names]",
      sub { "@{ $gw->get('inbox')->{missing} }" eq "@names" };
}

# Makes the gateway the key's home, and leaves the key free.
sub settle_at ($gw, $agent, @call) {
    mock->plan($agent => 'status=401');
    $gw->call($agent, @call)->status == 401 or die "no home\n";
    mock->clear;

    return;
}

scenario 'one key at three gateways at once' => sub {
    my @gws = cluster(redis, 3, @POLICY, workers => 2);

    mock->plan(payer => 'hold=first&status=201&body=paid&header=X-Note:kept');

    my @calls = map { $_->begin(@PAY) } (@gws) x 4;

    wait_until 'all but one are answered', sub {
        11 == grep { $_->answered } @calls;
    };
    mock->release('first');

    is_deeply tally(map { told($_->reply) } @calls),
      { '201 paid' => 1, '409 IdempotencyKeyInUse' => 11 }, 'one passes';

    for my $gw (@gws) {
        my $reply = $gw->call(@PAY);

        is told($reply) . ' ' . $reply->header('X-Note'), '201 paid again kept',
          'its reply is replayed anywhere';
        is $gw->call(@PAY, body => 'other')->verdict,
          '422 IdempotencyKeyReused', 'and another request refused';
    }

    is mock->count, 1, 'the agent had one call';
    is_deeply tally(map { keys_at($_) } @gws), { 0 => 2, 1 => 1 },
      'and one gateway has the key';
};

scenario 'a reply is left at the home of its key' => sub {
    my ($home, $guest) = cluster(redis, 2, @POLICY);

    settle_at($home, @PAY);
    mock->plan(payer => 'size=200000&body=paid');

    my $first = $guest->call(@PAY);

    is length $first->body, 200_000, 'a key that was freed passes elsewhere';
    ok told($_->call(@PAY)) eq told($first) . ' again', 'once'
      for $home, $guest;
    is_deeply [ map { keys_at($_) } $home, $guest ], [ 1, 0 ], 'where it was';
};

scenario 'a home that is down' => sub {
    my ($home, $guest, $third) = cluster(redis, 3, @POLICY);

    mock->plan($_ => 'body=1', 'body=2', 'body=3') for qw(payer reader);
    $home->call(@$_) for \@PAY, \@READ;
    $home->stop;
    await_missing($_, 'a') for $guest, $third;

    is at_last($guest, @READ), '200 2', "an idempotent agent's key moves";
    is at_last($third, @READ), '200 2 again', 'and is found there';

    my $reply = $guest->call(@PAY);

    is $reply->verdict, '503 ClusterUnavailable', 'any other is refused';
    like $reply->header('Retry-After'), qr/^[1-9]\d*$/, 'for a time';

    $home->start;
    await_missing($guest);

    is at_last($guest, @PAY), '200 1 again', 'until its home is back';
    is at_last($home, @READ), '200 2 again', 'which lets the first one stay';
};

scenario 'a claim lasts as long as its call, or its worker' => sub {
    my ($home, $killed, $slow) =
      cluster(redis, 3, @POLICY, options => 'timeout=500ms');

    my @long = (@PAY, once => 'long');

    settle_at($home, @$_) for \@PAY, \@READ, \@long;
    mock->plan(payer  => 'hold=work&body=paid');
    mock->plan(reader => 'hold=work', 'body=read');

    my $long = $slow->begin(@long);

    mock->await('payer');

    my @lost = map { $killed->begin(@$_) } \@PAY, \@READ;

    mock->await(payer => 2);
    mock->await('reader');
    $killed->kill_worker($killed->workers);

    is at_last($home, @PAY), '409 OutcomeUnknown', 'a lost call is in doubt';
    is at_last($slow, @READ), '200 read', 'or, if idempotent, is sent again';
    is $home->call(@long)->verdict, '409 IdempotencyKeyInUse',
      'an older one still holds its key';

    mock->release('work');

    is told($long->reply),       '200 paid',       'and ends';
    is told($home->call(@long)), '200 paid again', 'with its reply on record';
    is mock->count('payer'),     2,                'none was paid twice';
};

scenario 'a reply waits for a home that restarts' => sub {
    my ($home, $guest) = cluster(redis, 2, @POLICY, options => 'timeout=500ms');

    settle_at($home, @PAY);
    mock->plan(payer => 'hold=work&body=paid');

    my $call = $guest->begin(@PAY);

    mock->await('payer');
    $home->stop;
    await_missing($guest, 'a');
    mock->release('work');

    is told($call->reply), '200 paid', 'the caller has it';

    $home->start;
    await_missing($guest);

    ok wait_until('it is on record',
        sub { told($home->call(@PAY)) eq '200 paid again' }),
      'and so has the home, later';
    is mock->count, 1, 'one payment';
};

scenario 'a claim whose answer comes too late is given back' => sub {
    my ($home, $guest) = cluster(redis, 2, @POLICY, options => 'timeout=500ms');

    settle_at($home, @PAY);
    mock->plan(payer => 'body=paid');

    my @workers = $home->workers;

    kill STOP => @workers;
    my $reply = $guest->call(@PAY);
    kill CONT => @workers;

    is $reply->verdict, '503 ClusterUnavailable', 'the call is refused';
    is at_last($guest, @PAY), '200 paid', 'and its key is not spoilt';
    is mock->count,           1,          'one payment';
};

scenario 'a claim is void if its key has moved meanwhile' => sub {
    my $server = redis;
    my ($home, $guest) = cluster($server, 2, @POLICY, options => 'timeout=20s');

    settle_at($home, @PAY);
    mock->plan(payer => 'body=paid');
    $server->ask(qw(CONFIG RESETSTAT));

    my @workers = $home->workers;

    kill STOP => @workers;

    my $call = $guest->begin(@PAY);

    wait_until 'the home has been asked',
      sub { $server->ask(qw(INFO commandstats)) =~ /rpush:calls/ };
    $server->ask(
        EVAL => "redis.call('set', redis.call('keys', '*home:k*')[1], 'b')",
        0
    );
    kill CONT => @workers;

    is $call->reply->verdict, '503 ClusterUnavailable', 'the call is refused';
    is told($guest->call(@PAY)), '200 paid', 'and passes at the new home';
    ok wait_until('it is given back', sub { keys_at($home) == 0 }),
      'the old one does not keep it';
    is mock->count, 1, 'one payment';
};

scenario 'a dead letter has the key of its call' => sub {
    my ($home, $guest) = cluster(redis, 2, @POLICY);

    settle_at($home, @PAY);
    mock->plan(payer => 'status=429', 'body=paid', 'body=twice');

    my $id = $guest->letter_of($guest->call(@PAY))->{id};

    $guest->admin(POST => "dead-letters/$id/replay");
    wait_until 'it is replayed',
      sub { $guest->get("dead-letters/$id")->{state} eq 'replayed' };

    is at_last($home, @PAY), '200 paid again', 'its replay is that call';
    is mock->count,          2,                'which is not made again';
};

scenario 'a server that is emptied is told the homes again' => sub {
    my $server = redis;
    my ($home, $guest) = cluster($server, 2, @POLICY);

    mock->plan(payer => 'body=paid', 'body=twice');
    $home->call(@PAY);

    is told($guest->call(@PAY)), '200 paid again', 'before';

    $server->ask('FLUSHALL');
    is at_last($guest, @PAY), '200 paid again', 'after a flush';

    $server->stop;
    is $guest->call(@PAY)->verdict, '503 ClusterUnavailable', 'without it';

    $server->start;
    is at_last($guest, @PAY), '200 paid again', 'and after a restart';
};

scenario 'on_error=local goes by the keys that a gateway has' => sub {
    my $server = redis;
    my ($home, $guest) =
      cluster($server, 2, @POLICY, options => 'on_error=local');

    my @new = (@PAY, once => 'new');

    mock->plan(payer => map { "body=$_" } 1 .. 3);
    $home->call(@PAY);
    $guest->call(@READ);
    $server->stop;

    is told($home->call(@PAY)), '200 1 again', 'an old one has its reply';
    is told($home->call(@new)), '200 2',       'a new one passes';
    is told($home->call(@new)), '200 2 again', 'once';

    $server->start;
    wait_until 'the server has all three', sub {
        $server->ask(EVAL => "return #redis.call('keys', '*home:k*')", 0) == 3;
    };
    wait_until 'both have joined', sub {
        2 == grep { $_->get('status')->{cluster}{state} eq 'joined' } $home,
          $guest;
    };

    is at_last($guest, @new), '200 2 again', 'and is shared afterwards';
};

done_testing;
