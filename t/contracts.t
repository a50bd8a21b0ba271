# Output contracts: a reply that breaks its "yields" never reaches the caller.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use IO::Uncompress::Gunzip qw(gunzip);
use List::Util             qw(uniq);
use Test::Mesh::Util       qw(chunks);

my $BROKEN = '502 YieldContractFailure';
my %GOOD   = (body => { approved => \1 });
my %BAD    = (body => { approved => 'perhaps' });

# The critic gets two more chances, and the judge none.
sub policy (%o) {
    $o{$_} //= '' for qw(critic manager);

    return <<~"YAML";
        mesh:
          backoff: {base: 1ms}
          circuit_breaker: {failure_threshold: 2}
          dead_letter_alert: 1000
        manager: {$o{manager}}
        agents:
          critic:
            yields: {approved: boolean}
            enforce_yields: true
            enforce_yields_retry: 2
            $o{critic}
          judge: {yields: {approved: boolean}, enforce_yields: true}
          lenient: {yields: {approved: boolean}}
          spare: {path: /agents/spare/}
        YAML
}

sub inputs () {
    return map { from_json($_->{body}) } mock->received('critic');
}

scenario 'a reply that keeps its contract passes unchanged' => sub {
    my $gw   = gateway(policy => policy);
    my $body = qq({ "extra": [1.50],\n  "approved": false }\n);

    mock->plan(critic => { status => 201, body => $body, header => 'X-A: 1' });

    my $reply =
      $gw->call(critic => headers => [ 'Accept-Encoding' => 'br, gzip' ]);

    is $reply->verdict,       201,   'its status';
    is $reply->body,          $body, 'its bytes, whatever its type';
    is $reply->header('X-A'), 1,     'and its headers';
    is_deeply [ mock->headers(critic => 'Accept-Encoding') ], ['identity'],
      'it was asked once, for a reply in the clear';
    is $gw->call(lenient => ask => \%BAD)->body, '{"approved":"perhaps"}',
      'without enforce_yields, anything passes';
};

scenario 'a broken contract is asked again, with _rerun_context' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(
        critic => { %BAD, header => 'X-Stale: 1' },
        { body => qq(Sure! "Yes".\n) }, \%GOOD
    );

    my $reply =
      $gw->call(critic => body => { draft => 'Dear Ada' }, session => 'one');

    is $reply->body, '{"approved":true}', 'the caller gets the good one';
    is $reply->header('X-Stale'), undef,  'and nothing of the others';
    has [inputs],
      [
        { draft => 'Dear Ada', _rerun_context => undef },
        {
            draft          => 'Dear Ada',
            _rerun_context => {
                error           => qr/approved.*boolean/,
                previous_output => { approved => 'perhaps' },
                expected_shape  => { approved => 'boolean' },
                attempt         => 2,
            }
        },
        {
            draft          => 'Dear Ada',
            _rerun_context => {
                error           => qr/JSON/,
                previous_output => qq(Sure! "Yes".\n),
                attempt         => 3,
            }
        },
      ],
      'the agent is told what was wrong';
    is scalar(() = (mock->received)[-1]{body} =~ /_rerun_context/g), 1,
      'the last time only';
    is scalar(uniq grep { defined } mock->headers(critic => 'Idempotency-Key')),
      3, 'under a new key each time';
    has [ $gw->settle->events ],
      [
        { type => 'mesh.call.admitted' },
        ({ type => 'manager.retry', code => 'YieldContractFailure' }) x 2,
        { type => 'mesh.call.completed', attempts => 3 },
      ],
      'it is one call, and nobody is troubled';
};

scenario 'when enforce_yields_retry is spent, the caller gets 502' => sub {
    my $gw = gateway(policy => policy);

    mock->plan($_ => \%BAD) for qw(critic judge);

    my $reply = $gw->call(critic => body => { draft => 1 }, session => 'one');

    is $reply->verdict,       $BROKEN, 'the contract has failed';
    is mock->count('critic'), 3,       'three times';
    has $reply->json, { retryable => 'false', detail => qr/approved/ },
      'the problem names the field';
    unlike $reply->head . $reply->body, qr/perhaps/, 'and quotes no value';
    is $reply->header('x-should-retry'), 'false', 'it is not to be retried';
    has $gw->letter_of($reply),
      {
        attempts   => 3,
        last_error => { code => 'YieldContractFailure', body => qr/perhaps/ },
        request    => { body => '{"draft":1}' },
      },
      'the call is kept, as it came';
    is_deeply [ $gw->escalations ], ['YieldContractFailure'], 'one escalation';

    $gw->call(critic => session => 'one');

    is mock->count('critic'),       6,       'the budget is for each call';
    is $gw->call('judge')->verdict, $BROKEN, 'with no enforce_yields_retry';
    is mock->count('judge'),        1,       'the first fault is the last';
};

scenario
  'a broken contract neither counts against the breaker nor resets it' => sub {
    my $gw = gateway(policy => policy);

    $gw->call(judge => ask => 'status=500');

    is_deeply $gw->flood(3, judge => ask => \%BAD), { $BROKEN => 3 },
      'three calls break it';
    has $gw->settle->breaker('judge'), { state => 'closed', failures => 1 },
      'the breaker is as it was';
  };

scenario 'asking again and retrying have separate budgets' => sub {
    my $gw = gateway(
        policy => policy(
            critic  => 'idempotent: true',
            manager => 'coordination_rules: {max_retries: 2}'
        )
    );

    mock->plan(
        critic => 'status=503',
        \%BAD, { %GOOD, cut => 1 }, \%BAD, \%GOOD
    );

    is $gw->call(critic => body => {})->verdict, 200,
      'two of each, and it heals';

    my @keys = mock->headers(critic => 'Idempotency-Key');

    is_deeply [ map { $keys[$_] eq $keys[ $_ - 1 ] ? 'same' : 'new' } 1 .. 4 ],
      [qw(same new same new)], 'a retry keeps its key';
    is_deeply [ map { $_->{_rerun_context}{attempt} } inputs ],
      [ undef, undef, 2, 2, 3 ], 'and its input';
};

# A declaration, values that keep it, and values that break it.
my @SHAPES = (
    [ 'string',         [ '""', '"\\u00e9"' ], [ 1, 'null', '["a"]' ] ],
    [ 'number',         [ 0, '-1.5e3' ],       [ '"3"', 'true' ] ],
    [ 'integer',        [ 3, -3 ],             [ 3.5, '"3"' ] ],
    [ 'boolean',        [ 'true', 'false' ],   [ 0, '"true"' ] ],
    [ 'list',           [ '[]', '[1,"a"]' ],   [ '{}', '"a"' ] ],
    [ 'array',          ['[]'],                ['{}'] ],
    [ 'object',         [ '{}', '{"a":1}' ],   [ '[]', 'null' ] ],
    [ 'dict',           ['{}'],                ['[]'] ],
    [ '{type: string}', ['"a"'],               [1] ],
    [ '{type: string, nullable: true}', [ '"a"', 'null' ], [1] ],
    [
        '{type: list, items: number}',
        [ '[]',      '[1,2]' ],
        [ '[1,"2"]', '[null]' ]
    ],
    [
        '{type: object, fields: {id: number, note: string}}',
        ['{"note":"","id":1,"more":0}'],
        [ '{"id":1}', '{"id":"1","note":""}', '{"id":1,"id":"x","note":""}' ]
    ],
    [
        '{type: array, items: '
          . '{type: object, fields: {tags: {type: array, items: string}}}}',
        ['[{"tags":["a"]},{"tags":[]}]'],
        [ '[{"tags":["a"]},{"tags":[1]}]', '[{}]' ]
    ],
);

scenario 'yields in every shape' => sub {
    my $gw = gateway(
        policy => join '',
        "mesh: {dead_letters: false}\nagents:\n",
        map {
"  a$_: {enforce_yields: true, yields: {x: $SHAPES[$_][0], y: number}}\n"
          }
          keys @SHAPES
    );

    while (my ($i, $shape) = each @SHAPES) {
        my ($declaration, $good, $bad) = @$shape;

        my @bodies = ((map { qq({"y":0,"x":$_}) } @$good, @$bad), '{"y":0}');

        is_deeply [ map { $gw->call("a$i", ask => 'echo', body => $_)->verdict }
              @bodies ],
          [ (200) x @$good, ($BROKEN) x (@$bad + 1) ], $declaration;
    }
};

scenario 'what is no JSON object breaks any contract' => sub {
    my $gw = gateway(policy => policy);

    my %bodies = (
        'nothing'        => '',
        'prose'          => 'Approved!',
        'a list'         => '[{"approved":true}]',
        'half an object' => '{"approved":true',
        'two objects'    => '{"approved":true}{}',
        'a fence'        => qq(```json\n{"approved":true}\n```),
        'bad UTF-8'      => qq({"approved":true,"a":"\xff"}),
        'a deep nest'    => '{"approved":true,"a":'
          . '[' x 5000
          . ']' x 5000 . '}',
    );

    is $gw->call(judge => ask => 'echo', body => $bodies{$_})->verdict, $BROKEN,
      $_
      for sort keys %bodies;

    mock->plan(critic => { body => "\xff\0" }, \%GOOD);

    is $gw->call('critic')->verdict, 200, 'after bytes that are no text';
    has from_json((mock->received('critic'))[1]{body}),
      { _rerun_context => { attempt => 2 } },
      'the agent still gets JSON, though the call had no body';
};

scenario 'errors, redirects, HEAD and streams are not checked' => sub {
    my $gw = gateway(policy => policy);

    is $gw->call(critic => ask => "status=$_")->verdict, $_, "$_ passes"
      for 302, 400, 500;
    is $gw->call(critic => method => 'HEAD')->verdict, 200, 'HEAD passes';

    my $call = $gw->begin(critic => ask => 'stream=rest');

    ok $call->await(qr/data: first/), 'a stream flows';

    mock->release('rest');

    is $call->reply->body, "data: first\n\ndata: last\n\n", 'to its end';
    is mock->count,        5, 'and none is asked again';
};

scenario 'compressed, chunked, large and cut-off replies' => sub {
    my $gw    = gateway(policy => policy, agents => 'mesh_body_limit 1m;');
    my $judge = sub (%way) {
        mock->plan(judge => \%way);
        return $gw->call(judge => headers => [ 'Accept-Encoding' => 'gzip' ]);
    };

    for my $way ([ gzip => 1 ], [ chunked => 1 ], [ gzip => 1, chunked => 1 ]) {
        my $reply = $judge->(%GOOD, @$way, size => 900_000);
        my $body  = $reply->body;

        gunzip(\$reply->body, \$body) if $reply->header('Content-Encoding');

        ok $body eq sprintf('%900000s', '{"approved":true}'),
          "@$way: a good one passes";
        is $judge->(%BAD, @$way, size => 900_000)->verdict, $BROKEN,
          'a bad one does not';
        is $judge->(%GOOD, @$way, size => 1_100_000)->verdict, $BROKEN,
          'nor one over mesh_body_limit';
    }

    is $judge->(%GOOD, size => 1_100_000)->verdict, $BROKEN,
      'nor one whose length says so';
    is $judge->(%GOOD, header => "Content-Encoding: $_")->verdict, $BROKEN,
      "nor one that is not the $_ it claims"
      for qw(gzip br);

    my $reply = $judge->(body => '{"approved":true}   ', cut => 1);

    is $reply->status, 502, 'a cut-off one fails, though what came is good';
    is $gw->letter_of($reply)->{last_error}{code}, 'ReplyCutOff', 'as that';
};

scenario 'proxy_buffering off lets no broken reply through' => sub {
    my $gw = gateway(policy => policy, agents => 'proxy_buffering off;');

    is $gw->call(judge => ask => { %BAD, @$_ })->verdict, $BROKEN, "(@$_)"
      for [], [ chunked => 1 ];
};

scenario 'nor does proxy_cache' => sub {
    my $gw = gateway(
        policy => policy,
        http   => 'proxy_cache_path cache keys_zone=replies:1m;',
        agents => 'proxy_cache replies; proxy_cache_valid 1h;'
    );

    is $gw->call(judge => method => 'GET', ask => \%BAD)->verdict, $BROKEN,
      "call $_"
      for 1, 2;
};

scenario 'the context goes into the object at handoff_root' => sub {
    my $gw = gateway(policy => policy(critic => 'handoff_root: input'));

    mock->plan(critic => \%BAD, \%GOOD);
    $gw->call(critic => body =>
          { id => 7, input => { draft => 1, _rerun_context => 'old' } });

    has + (inputs)[1],
      {
        id             => 7,
        _rerun_context => undef,
        input          => { draft => 1, _rerun_context => { attempt => 2 } }
      },
      "in place of the caller's";
};

scenario 'an input that is no object is never altered' => sub {
    my $gw = gateway(policy => policy);

    mock->plan(critic => \%BAD);

    for my $body ('plain text', '[1]') {
        my $before = mock->count;

        is $gw->call(critic => body => $body)->verdict, $BROKEN, $body;
        is_deeply [ uniq map { $_->{body} } splice @{ [ mock->received ] },
            $before ],
          [$body], 'is sent as it came';
    }
};

scenario 'a spilled, chunked or HTTP/2 input gets its context' => sub {
    my $gw = gateway(
        policy => policy,
        http2  => 1,
        agents => 'client_body_buffer_size 1k; proxy_request_buffering off;'
    );

    my $draft = 'word ' x 10_000;
    my $body  = qq({"draft":"$draft"});
    my %calls = (
        spilled => sub { $gw->call(critic => body => $body) },
        chunked => sub {
            $gw->call(
                critic  => body => chunks($body),
                headers => [ 'Transfer-Encoding' => 'chunked' ]
            );
        },
        'HTTP/2' => sub { $gw->call_http2('critic/', $body) },
    );

    for my $name (sort keys %calls) {
        mock->clear;
        mock->plan(critic => \%BAD, \%GOOD);

        is $calls{$name}->()->verdict, 200, "$name: it heals";
        has [inputs],
          [
            { draft => $draft },
            { draft => $draft, _rerun_context => { attempt => 2 } }
          ],
          'with the whole input';
    }
};

scenario "under a caller's key, only the good reply is stored" => sub {
    my $gw   = gateway(policy => policy);
    my @call = (critic => once => 'review-1', body => {});

    mock->plan(critic => \%BAD, \%GOOD, \%BAD);

    is $gw->call(@call)->body, '{"approved":true}', "call $_" for 1, 2;
    has [ mock->headers(critic => 'Idempotency-Key') ],
      [ 'review-1', qr/^(?!review-1$)./ ], 'the agent was asked under two keys';
};

scenario 'a fallback follows a contract that stays broken' => sub {
    my $gw = gateway(policy =>
          policy(critic => "idempotent: true\n    fallback: [{agent: spare}]"));

    mock->plan(critic => \%BAD);

    my $reply = $gw->call(critic => body => { draft => 1 });

    is $reply->body,                    "spare answered\n", 'an agent answers';
    is $reply->header('Mesh-Degraded'), 'spare',            'and is named';
    has [ mock->received('spare') ], [ { body => '{"draft":1}' } ],
      'it gets the input as it came';
    is_deeply [ $gw->escalations ], ['YieldContractFailure'], 'it escalates';

    $gw->change(
        policy => policy(critic => 'fallback: [{response: {approved: false}}]'))
      ->reload;

    is $gw->call('critic')->body, '{"approved":false}', 'or a response';

    $gw->change(policy =>
          policy(critic => "idempotent: true\n    fallback: [{defer: true}]"))
      ->reload;
    $reply = $gw->call('critic');

    is $reply->verdict,                 $BROKEN, 'or it is deferred';
    is $reply->header('Mesh-Degraded'), 'defer', 'and says so';
};

scenario 'with can_intervene: false, the contract holds and nobody is asked' =>
  sub {
    my $gw = gateway(policy => policy(manager => 'can_intervene: false'));

    mock->plan(critic => \%BAD, \%GOOD);

    is $gw->call('critic')->verdict, $BROKEN, 'the first fault is the last';
  };

scenario 'observe lets a broken reply through' => sub {
    my $gw = gateway(policy => policy, agents => 'mesh_mode observe;');

    is $gw->call(critic => ask => \%BAD)->body, '{"approved":"perhaps"}',
      'unchanged';
    is mock->count, 1, 'from one attempt';
};

done_testing;
