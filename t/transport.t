# HTTP/2, streams, upgrades and large bodies pass through the gate.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Digest::SHA      qw(sha256_hex);
use Test::Mesh::Util qw(chunks listener spawn);

my $POLICY = <<'YAML';
entry_points:
  - {name: ticket, target: writer}
  - {name: pay, target: bank, condition: amount < 100}
agents:
  writer: {can_call: [bank]}
  bank: {}
YAML

my $CHUNKED = [ 'Transfer-Encoding' => 'chunked' ];

# JSON of about that size, with the field that matters at its very end.
sub invoice ($amount, $size) {
    return
        '{"lines": ['
      . join(',', 1 .. $size / 7)
      . qq(], "amount": $amount});
}

sub last_digest () { return (mock->received)[-1]{sha256} }

scenario 'HTTP/2' => sub {
    my $gw = gateway(policy => $POLICY, http2 => 1);

    my $entry =
      $gw->call_http2('writer/?show=mesh-context', '',
        -H => 'Mesh-Session: h2');
    my ($context) = $entry->body =~ /: (\S+)/;

    is $entry->header('Mesh-Session'), 'h2', 'an entry call';
    is $gw->call_http2(
        'bank/?show=mesh-caller,cookie',
        '{}',
        map { (-H => $_) } "Mesh-Context: $context",
        'Mesh-Caller: boss',
        'Cookie: a=1', 'Cookie: b=2'
      )->body,
      "mesh-caller: writer\ncookie: a=1; b=2\n", 'a hop';

    my $large = invoice(1, 1_000_000);

    is $gw->call_http2('bank/', $large)->verdict, 200, 'a large body is judged';
    is last_digest, sha256_hex($large),                'and delivered';
    is $gw->call_http2('bank/', $large, -H => 'Content-Length:')->verdict, 200,
      'so is one of unknown length';
    is last_digest, sha256_hex($large), 'to the byte';

    my $refusal = $gw->call_http2('bank/', invoice(100, 1000));

    is $refusal->verdict,      '403 ConditionNotMet', 'a refusal';
    is $refusal->json->{code}, 'ConditionNotMet',     'with its body';
};

scenario 'an event stream flows while its call lasts' => sub {
    my $gw   = gateway(policy => $POLICY, agents => 'proxy_buffering off;');
    my $call = $gw->begin(writer => ask => 'stream=rest');

    ok $call->await(qr/data: first/), 'the first event comes before the end';
    has [ $gw->events ], [ { type => 'mesh.call.admitted' } ], 'it is running';

    mock->release('rest');

    is $call->reply->body, "data: first\n\ndata: last\n\n", 'the rest follows';
    has [ $gw->settle->events ]->[1], { type => 'mesh.call.completed' },
      'and then it is complete';

    $call = $gw->begin(writer => ask => 'stream=never');
    $call->await(qr/data: first/);
    $call->hang_up;

    has [ $gw->settle->events ]->[-1], { code => 'CallerGone' },
      'a caller may leave in the middle';
    is $gw->breaker('writer')->{failures}, 0, 'at no cost to the agent';
};

scenario 'a WebSocket upgrade is one call' => sub {
    my $gw = gateway(policy => $POLICY, agents => <<~'CONF');
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection upgrade;
        CONF

    my @upgrade = (
        method  => 'GET',
        headers => [
            Connection          => 'Upgrade',
            Upgrade             => 'websocket',
            'Sec-WebSocket-Key' => 'AAAAAAAAAAAAAAAAAAAAAA==',
        ]
    );

    my $socket = $gw->begin(writer => @upgrade, session => 'ws');
    my $reply  = $socket->reply;

    is $reply->status,                 101,  'the agent accepts';
    is $reply->header('Mesh-Session'), 'ws', 'in a session';

    for my $text (qw(ping pong)) {
        my $frame = "\x81\x84\0\0\0\0$text";
        is $socket->put($frame)->take(length $frame), $frame, "$text returns";
    }

    $socket->hang_up;

    has [ $gw->settle->events ],
      [
        { type => 'mesh.call.admitted' },
        { type => 'mesh.call.completed', status => 101 }
      ],
      'it completes when the socket closes';
    is $gw->call(bank => @upgrade)->verdict, '403 ConditionNotMet',
      'an upgrade is judged like any call';
};

scenario 'bodies that no rule reads have no limit' => sub {
    my $gw   = gateway(policy => $POLICY);
    my $body = pack 'N*', 1 .. 1_500_000;

    is sha256_hex($gw->call(writer => body => $body, ask => 'echo')->body),
      sha256_hex($body), '6 MB go there and back';
    is $gw->call(writer => body => chunks($body), headers => $CHUNKED)->verdict,
      200, 'and in chunks';
    is last_digest, sha256_hex($body), 'unchanged';
};

for my $buffering (
    'client_body_buffer_size 8m;',
    'client_body_buffer_size 1k;',
    'client_body_in_file_only clean;',
    'proxy_request_buffering off;',
  )
{
    scenario "a condition reads the whole body: $buffering" => sub {
        my $gw = gateway(policy => $POLICY, agents => $buffering);

        for my $size (100, 1500, 2_000_000) {
            my ($good, $bad) = map { invoice($_, $size) } 99, 100;

            for my $framing (
                [ plain => sub ($body) { body => $body } ],
                [
                    chunked =>
                      sub ($body) { body => chunks($body), headers => $CHUNKED }
                ],
              )
            {
                my ($name, $frame) = @$framing;

                is $gw->call(bank => $frame->($bad))->verdict,
                  '403 ConditionNotMet', "$size bytes, $name: refused";
                is $gw->call(bank => $frame->($good))->verdict, 200, 'admitted';
                is last_digest, sha256_hex($good), 'and delivered unchanged';
            }
        }

        is mock->count, 6, 'no refused body reached the agent';
    };
}

scenario 'mesh_body_limit is 4m by default, in chunks too' => sub {
    my $gw   = gateway(policy => $POLICY);
    my $body = sprintf '%*s', 4 << 20, '{"amount": 1}';

    is $gw->call(bank => body => $body)->verdict, 200, 'at the limit';
    is $gw->call(bank => headers => [ 'Content-Length' => (4 << 20) + 1 ])
      ->verdict, '413 BodyTooLarge', 'a length over it is refused unread';
    is $gw->call(bank => body => chunks(" $body"), headers => $CHUNKED)
      ->verdict, '413 BodyTooLarge', 'and so are chunks that pass it';
};

scenario 'proxy_request_buffering off streams a body that no rule reads' =>
  sub {
    my $gw =
      gateway(policy => $POLICY, agents => 'proxy_request_buffering off;');

    my $call = $gw->begin(
        writer  => ask => 'echo',
        headers => [ 'Content-Length' => 10 ],
        body    => 'first'
    );

    wait_until 'the agent has the start', sub { mock->count };

    is $call->put(' half')->reply->body, 'first half', 'the rest follows';
  };

scenario 'a body that comes slowly, or never' => sub {
    my $gw   = gateway(policy => $POLICY);
    my @head = (bank => headers => [ 'Content-Length' => 13 ]);

    $gw->begin(@head, body => '{"amo')->hang_up;

    my $call = $gw->begin(
        bank => headers => [ 'Content-Length' => 13, Expect => '100-continue' ]
    );

    like $call->take_through("\r\n\r\n"), qr/ 100 /, 'nginx asks for the body';

    $call->put($_) for split //, '{"amount": 1}';

    is $call->reply->verdict, 200, 'it is judged once it is whole';
    is mock->count,           1,   'the abandoned one reached no agent';
    is scalar $gw->settle->events(type => 'mesh.call.admitted'), 1,
      'and was not admitted';
};

scenario 'large bodies that are read in place' => sub {
    my $gw =
      gateway(policy => $POLICY, agents => 'client_body_buffer_size 1m;');
    my ($good, $bad) = map { invoice($_, 30_000) } 99, 100;
    my $connection = $gw->open_connection;

    $gw->begin(bank => body => $_, on => $connection) for $good, $bad, $good;

    is $connection->reply->verdict, $_, "pipelined: $_"
      for 200, '403 ConditionNotMet', 200;
    is last_digest, sha256_hex($good), 'delivered unchanged';

    my $call = $gw->begin(
        bank    => body => substr($good, 0, 5000),
        headers => [ 'Content-Length' => length $good ]
   );

    is $gw->call(bank => body => invoice(1, 30_000))->verdict, 200,
      'another passes one that is not whole yet';
    is $call->put(substr $good, 5000)->reply->verdict, 200, 'then it does';
    is last_digest, sha256_hex($good), 'unchanged';
};

scenario 'a connection lives on after a refusal' => sub {
    my $gw         = gateway(policy => $POLICY);
    my $connection = $gw->open_connection;

    $gw->begin(@$_, on => $connection)
      for [ nobody => body => 'unread' x 500 ],
      [ bank   => body   => '{"amount": 100}' ],
      [ nobody => method => 'HEAD' ],
      [ bank   => body   => '{"amount": 1}' ];

    is_deeply [ map { $connection->reply->verdict } 1 .. 4 ],
      [ '404 UnknownAgent', '403 ConditionNotMet', '404 UnknownAgent', 200 ],
      'four pipelined calls get their own answers';
};

scenario 'early hints show no context' => sub {
    plan skip_all => 'nginx has them since 1.29'
      unless Test::Mesh::Gateway->at_least('1.29.0');

    my $listener = listener;
    my $gw = gateway(
        policy => $POLICY,
        server => 'location ^~ /agents/writer/ { mesh_agent writer;'
          . "early_hints 1; proxy_pass http://127.0.0.1:${\ $listener->sockport }; }"
    );

    my $curl = spawn(qw(curl -q -sS -i --noproxy *),
        "http://127.0.0.1:${\ $gw->port }/agents/writer/");

    my $agent     = $listener->accept;
    my $request   = do { local $/ = "\r\n\r\n"; readline $agent };
    my ($context) = $request =~ /^(Mesh-Context: .*\n)/m;

    print {$agent} "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n$context\r\n",
      "HTTP/1.1 204 No Content\r\n\r\n";

    my (undef, $output) = $curl->();

    like $output,   qr{ 103 .*Link: </a>.* 204 }s, 'the hint passes';
    unlike $output, qr/Mesh-Context/,              'without it';
};

done_testing;
