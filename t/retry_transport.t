# Retries work with the rest of nginx, and leave streams alone.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Digest::SHA            qw(sha256_hex);
use IO::Uncompress::Gunzip qw(gunzip);
use List::Util             qw(pairmap uniq);
use Test::Mesh::Util       qw(chunks free_port scratch);

my $POLICY = <<'YAML';
mesh:
  backoff: {base: 1ms, max: 5s}
  circuit_breaker: {failure_threshold: 99}
agents:
  reader: {idempotent: true}
  payer: {}
YAML

my $LARGE   = join ',', 1 .. 50_000;
my @CHUNKED = (headers => [ 'Transfer-Encoding' => 'chunked' ]);

sub inflated ($reply) {
    gunzip(\$reply->body, \my $plain, Transparent => 0) or return 'not gzip';
    return $plain;
}

for my $spill ('client_body_buffer_size 1k;', 'client_body_in_file_only clean;')
{
    scenario "a body spilled to disk is sent again: $spill" => sub {
        my $gw = gateway(policy => $POLICY, agents => $spill);

        mock->plan(reader => 'status=503', 'drop', 'cut', 'echo');
        mock->plan(payer => 'status=429', 'echo');

        is sha256_hex($gw->call($_ => body => $LARGE)->body),
          sha256_hex($LARGE), "$_ echoes it in the end"
          for qw(reader payer);
        is_deeply [ mock->digests ], [ (sha256_hex($LARGE)) x 6 ],
          'every attempt had all of it';

        mock->plan(reader => 'status=503');

        is $gw->letter_of($gw->call(reader => body => 'text' x 10_000))
          ->{request}{body}, 'text' x 10_000, 'and so has a letter';
    };
}

for my $buffering (qw(on off)) {
    scenario "a chunked request, with proxy_request_buffering $buffering" =>
      sub {
        my $gw = gateway(
            policy => $POLICY,
            agents => "proxy_request_buffering $buffering;"
        );

        for my $body ('small', $LARGE) {
            mock->clear;
            mock->plan(reader => 'status=503', 'drop', '');
            mock->plan(payer => 'status=429', '');

            is $gw->call(reader => body => chunks($body), @CHUNKED)->verdict,
              200, 'is retried for an idempotent agent';
            is $gw->call(
                payer => body => chunks($body),
                once  => length $body,
                @CHUNKED
            )->verdict, 200, 'and for a call with a key';
            is_deeply [ mock->digests ], [ (sha256_hex($body)) x 5 ], 'whole';
        }
      };
}

scenario 'a body that was streamed to the agent is not sent again' => sub {
    my $gw =
      gateway(policy => $POLICY, agents => 'proxy_request_buffering off;');

    mock->plan(payer => 'status=429', '');

    my $call = $gw->begin(payer => body => "5\r\nfirst\r\n", @CHUNKED);

    wait_until 'the agent has the start', sub { mock->count };

    my $reply = $call->put(chunks(' half'))->reply;

    is $reply->verdict, 429, 'the caller gets the reply';
    has [ mock->received ], [ { body => 'first half' } ], 'of the one attempt';
    has $gw->letter_of($reply), { replayable => 'false' },
      'and the letter has no body to replay';
};

scenario 'HTTP/2' => sub {
    my $gw = gateway(policy => $POLICY, http2 => 1);

    for my $case (
        [ 'no body',        '' ],
        [ 'a large body',   $LARGE ],
        [ 'unknown length', $LARGE, -H => 'Content-Length:' ],
      )
    {
        my ($name, $body, @options) = @$case;

        mock->clear;
        mock->plan(reader => 'status=503', 'drop', 'cut', 'echo');

        my $reply = $gw->call_http2('reader/', $body, @options);

        is $reply->verdict,          200,               "$name: it heals";
        is sha256_hex($reply->body), sha256_hex($body), 'with the last reply';
        is_deeply [ mock->digests ], [ (sha256_hex($body)) x 4 ],
          'in four attempts';
    }

    mock->plan(reader => 'status=503&body=down');

    my $reply = $gw->call_http2('reader/', 'work');

    is $reply->verdict . ' ' . $reply->body,    '503 down', 'or it is given up';
    is $gw->letter_of($reply)->{request}{body}, 'work',     'and kept';
};

scenario 'gzip, by nginx and by the agent' => sub {
    my $gw = gateway(
        policy => $POLICY,
        agents => 'gzip on; gzip_types *; gzip_min_length 1;'
    );

    my @call = (reader => headers => [ 'Accept-Encoding' => 'gzip' ]);

    for my $case (
        [ 'nginx compresses',    'status=503&gzip', 'body=done' ],
        [ 'the agent does',      'status=503',      'body=done&gzip' ],
        [ 'after a cut-off one', 'gzip&cut',        'body=done&gzip&chunked' ],
      )
    {
        my ($name, @plan) = @$case;

        mock->plan(reader => @plan);

        my $reply = $gw->call(@call);

        is $reply->header('Content-Encoding'), 'gzip', $name;
        is inflated($reply),                   'done', 'once';
    }

    mock->plan(reader => 'status=503&gzip', 'body=done');

    my $reply = $gw->call('reader');

    is $reply->header('Content-Encoding') // $reply->body, 'done',
      'a failed attempt leaves no coding behind';

    mock->plan(reader => 'status=503&gzip&body=down');

    is inflated($gw->call(@call)), 'down', 'and the last one keeps its own';
};

for my $page ('/sorry', '@sorry') {
    scenario "error_page $page is for the end, not for each attempt" => sub {
        my $gw = gateway(
            policy => $POLICY,
            agents => 'proxy_intercept_errors on;',
            server => <<~"CONF");
                error_page 404 502 503 $page;
                location $page { return 200 "sorry"; }
                location ^~ /agents/payer/down {
                    mesh_agent payer;
                    proxy_pass http://127.0.0.1:${\ free_port };
                }
                CONF

        mock->plan(reader => 'status=503', 'drop', 'cut', '');

        is $gw->call('reader')->body, "reader answered\n", 'a call heals';

        for my $case (
            [ 503, 4, 'status=503', 'reader' ],
            [ 502, 4, 'cut',        'reader' ],
            [ 503, 1, 'status=503', 'payer' ],
            [ 502, 4, '',           payer => path => 'down' ],
          )
        {
            my ($status, $attempts, $way, @call) = @$case;

            mock->plan($call[0] => $way);

            my $reply = $gw->call(@call, body => 'work');

            is $reply->verdict . ' ' . $reply->body, "$status sorry",
              "@call $way: the page is shown";
            has $gw->letter_of($reply),
              {
                attempts => $attempts,
                request  => {
                    method => 'POST',
                    path   => qr{^/agents/$call[0]/},
                    body   => 'work'
                }
              },
              'and names a letter with the call as it came';
        }

        mock->clear;
        mock->plan(reader => 'status=503', 'status=404');

        my $reply = $gw->call('reader');

        is $reply->verdict . ' ' . $reply->body, '404 sorry',
          'a status that is not retried has its page too';
        is mock->count,         2, 'at once';
        is scalar $gw->letters, 4, 'and no letter';
    };
}

scenario 'without proxy_intercept_errors, the last reply is not replaced' =>
  sub {
    my $gw = gateway(policy => $POLICY, server => <<~'CONF');
        error_page 502 503 /sorry;
        location /sorry { return 200 "sorry"; }
        CONF

    is $gw->call(reader => ask => 'status=503&body=down')->body, 'down',
      "the agent's own goes to the caller";
    is $gw->call(reader => ask => 'drop')->body, 'sorry',
      'and the page is for what nginx makes';
  };

scenario 'auth_request is asked once for a call' => sub {
    my $gw = gateway(
        policy => $POLICY,
        agents => <<~'AGENTS', server => <<~'SERVER');
            auth_request /auth/guard;
            auth_request_set $user $upstream_http_x_user;
            proxy_set_header X-User $user;
            AGENTS
            location /auth/ {
                internal;
                proxy_pass http://mock;
                proxy_pass_request_body off;
                proxy_set_header Content-Length "";
            }
            SERVER

    mock->plan(guard  => 'header=X-User:ada', 'status=401', 'status=503');
    mock->plan(reader => 'status=503',        'cut',        '');

    is $gw->call(reader => body => $LARGE)->verdict, 200, 'the call heals';
    is mock->count('guard'),                         1,   'on one permission';
    has [ mock->received('reader') ],
      [ ({ sha256 => sha256_hex($LARGE), headers => { 'x-user' => 'ada' } }) x
          3 ], 'which every attempt carries';
    is $gw->call('reader')->verdict, $_, "the guard's $_ stands" for 401, 500;
    is mock->count,                  6,  'and is not retried';
    is scalar $gw->letters,          0,  'or kept';
};

scenario 'a truncated reply' => sub {
    my $gw = gateway(policy => $POLICY);

    for my $shape ('size=20', 'size=20&chunked', 'size=2000000') {
        my ($size) = $shape =~ /(\d+)/;

        mock->plan(reader => "$shape&cut&body=stale", "$shape&body=fresh");

        my $reply = $gw->call('reader');

        ok $reply->whole && $reply->body eq sprintf('%*s', $size, 'fresh'),
          "$shape: an idempotent agent is asked again";
    }

    mock->plan($_ => 'cut') for qw(reader payer);

    my $reply = $gw->call('reader');

    is $reply->verdict, 502, 'if every reply is cut off, the caller gets 502';
    has $gw->letter_of($reply),
      { outcome => 'failed', history => [ ({ code => 'ReplyCutOff' }) x 4 ] },
      'and the call is kept';

    $reply = $gw->call('payer');

    ok !$reply->whole || $reply->status == 502,
      "another agent's does not pass for whole";
    is mock->count('payer'), 1, 'and is not retried';
    has [ wait_until 'it is kept',
        sub { ($gw->letters(agent => 'payer'))[0] } ],
      [ { outcome => 'unknown', last_error => { code => 'ReplyCutOff' } } ],
      'but kept as unknown';
};

scenario 'a reply over mesh_body_limit is let through' => sub {
    my $gw = gateway(policy => $POLICY, agents => 'mesh_body_limit 64k;');

    for my $shape ('size=1000000', 'size=1000000&chunked') {
        mock->clear;
        mock->plan(reader => 'status=503', "$shape&body=end");

        ok $gw->call('reader')->body eq sprintf('%1000000s', 'end'),
          "$shape: a success is whole";

        mock->plan(reader => "$shape&status=503&body=end", '');

        ok $gw->call('reader')->body eq sprintf('%1000000s', 'end'),
          'and so is a failure';

        mock->plan(reader => "$shape&cut", '');

        ok !$gw->call('reader')->whole, 'one that is cut off has begun';
        is mock->count, 4, 'so neither is retried';
    }

    $gw->await_events(4, type => 'deadletter.created');

    is_deeply [ map { $_->{code} } $gw->letters ],
      [ qw(AgentError ReplyCutOff) x 2 ], 'but each is kept';
};

scenario 'HEAD, and replies with no body' => sub {
    my $gw         = gateway(policy => $POLICY);
    my $connection = $gw->open_connection;
    my @call       = (reader => on => $connection);

    mock->plan(reader => 'status=503', 'drop', 'size=500');

    my $reply = $gw->call(@call, method => 'HEAD');

    is $reply->verdict,                  200, 'HEAD is retried';
    is $reply->header('Content-Length'), 500, 'and gives the length';

    mock->plan(reader => 'status=503');
    $reply = $gw->call(@call, method => 'HEAD');

    is $gw->letter_of($reply)->{attempts}, 4, 'or is given up';

    for my $status (200, 204, 304) {
        mock->plan(reader => 'status=503&body=', "status=$status&body=");
        is $gw->call(@call)->verdict, $status, "an empty $status";
    }

    mock->plan(reader => '');
    like $gw->call(@call)->head, qr{\AHTTP/1.1 200}, 'no stray byte was sent';
};

scenario 'both connections are kept alive' => sub {
    my $gw         = gateway(policy => $POLICY);
    my $connection = $gw->open_connection;

    mock->plan(
        reader => 'status=503',
        'status=429&chunked', 'echo',
        ('status=500') x 4,   'echo'
    );

    $gw->begin(reader => body => $_, on => $connection) for qw(one two three);

    is_deeply [ map { $connection->reply->body } 1 .. 3 ],
      [ 'one', "reader answered\n", 'three' ],
      'three pipelined calls get their own answers';
    is scalar(uniq map { $_->{port} } mock->received), 1,
      'and their eight attempts share a connection to the agent';
};

scenario 'an upstream that fails at once is retried like any other' => sub {
    my $gw = gateway(
        policy => $POLICY,
        http   => <<~"HTTP", server => <<~'SERVER');
            upstream socket { server unix:${\ scratch }/absent.sock; }
            upstream none {
                server 127.0.0.1:${\ free_port } down;
                server 127.0.0.1:${\ free_port } down;
            }
            HTTP
            location ~ ^/agents/payer/(?<pool>socket|none) {
                mesh_agent payer;
                proxy_pass http://$pool;
            }
            SERVER

    $gw->expect_in_log(qr/connect\(\) to unix:.*absent\.sock failed/);

    my $connection = $gw->open_connection;

    for my $pool (qw(socket none)) {
        my $reply =
          $gw->call(payer => path => $pool, body => $LARGE, on => $connection);

        is $reply->verdict, 502, "upstream $pool is down";
        has $gw->letter_of($reply),
          {
            outcome => 'failed',
            history => [ ({ code => 'AgentUnreachable' }) x 4 ]
          },
          'for four attempts';
    }

    is $gw->call(payer => on => $connection)->verdict, 200,
      'the connection lives on';
};

sub frame ($type, $flags, $stream, $payload) {
    return
        substr(pack('N', length $payload), 1)
      . pack('CCN', $type, $flags, $stream)
      . $payload;
}

# curl cannot reset a stream and keep its connection, so these are the frames:
# the preface, SETTINGS, and HEADERS with literal fields and no body.
sub begin_http2 ($gw, $path, @headers) {
    my $fields = join '',
      pairmap { pack 'x C/a C/a', $a, $b } ':method' => 'POST',
      ':scheme'                                      => 'http',
      ':authority'                                   => 'localhost',
      ':path'                                        => $path,
      @headers;

    return Test::Mesh::HTTP->new($gw->http2_port)
      ->put("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
          . frame(4, 0, 0, '')
          . frame(1, 5, 1, $fields));
}

scenario 'a caller that hangs up during backoff causes no more attempts' =>
  sub {
    my $gw   = gateway(policy => $POLICY, http2 => 1);
    my $wait = 'status=503&header=Retry-After:2';

    mock->plan(reader => $wait);
    mock->plan(payer  => $wait =~ s/503/429/r, '');

    my $plain = $gw->begin(reader => body => $LARGE);
    my ($closed, $reset) = map { begin_http2($gw, '/agents/reader/') } 1, 2;

    $gw->await_events(3, type => 'manager.retry');

    $_->hang_up for $plain, $closed;
    $reset->put(frame(3, 0, 1, pack 'N', 8));

    # This call's retry is due after theirs.
    is $gw->call('payer')->verdict, 200, 'a caller that stays gets its retry';
    is mock->count('reader'), 3,
      'none is made after a close, on HTTP/1.1 or HTTP/2, or a reset stream';
    has [ $gw->settle->events(type => 'mesh.call.failed') ],
      [ ({ code => 'CallerGone', attempts => 1 }) x 3 ], 'the calls are over';
    is scalar $gw->letters, 0, 'and make no letter';
  };

scenario 'with a key, a hang-up ends the retries but not an attempt' => sub {
    my $gw = gateway(policy => $POLICY, http2 => 1);

    mock->plan(payer  => 'status=429&header=Retry-After:5', 'body=paid');
    mock->plan(reader => 'hold=late');

    my $waiting = $gw->begin(payer => once => 'one');
    my $running =
      begin_http2($gw, '/agents/reader/', 'idempotency-key' => 'one');

    $gw->await_events(1, type => 'manager.retry');
    mock->await('reader');
    $_->hang_up for $running, $waiting;

    has [ $gw->await_events(1, type => 'mesh.call.failed') ],
      [ { agent => 'payer', code => 'CallerGone' } ],
      'the call in backoff is over';

    mock->release('late');

    is $gw->call_once_over(payer => once => 'one')->body, 'paid',
      'and its key is free';
    is $gw->call_once_over(reader => once => 'one')
      ->header('Idempotent-Replayed'),
      'true', 'the other ran to its end';
    is mock->count, 3, 'and nothing was done twice';
};

scenario 'call_timeout on HTTP/2, and with an error_page' => sub {
    my $gw = gateway(
        policy => $POLICY =~ s/^mesh:\n\K/  call_timeout: 300ms\n/mr,
        http2  => 1,
        server => 'error_page 504 /late; location /late { return 200 late; }',
    );

    mock->plan($_ => 'hold=forever', 'echo') for qw(reader payer);

    is $gw->call_http2('reader/', 'work')->body, 'work', 'a call heals';

    my $reply = $gw->call_http2('payer/', 'work');

    is $reply->verdict . ' ' . $reply->body, '504 late', 'or gets the page';
    is $gw->letter_of($reply)->{outcome},    'unknown',  'and is kept';
};

for my $case (
    [ 'text/event-stream',                'on' ],
    [ 'text/event-stream; charset=utf-8', 'off' ],
    [ 'application/x-ndjson',             'off' ],
    [ 'application/json',                 'off' ],
  )
{
    my ($type, $buffering) = @$case;

    scenario "a stream that has begun is never retried or buffered: $type" =>
      sub {
        my $gw =
          gateway(policy => $POLICY, agents => "proxy_buffering $buffering;");

        mock->plan(reader => 'status=503', { stream => 'rest', type => $type });

        my $call = $gw->begin('reader');

        ok $call->await(qr/data: first/), 'after a retry, its start comes';

        mock->release('rest');

        is $call->reply->body, "data: first\n\ndata: last\n\n", 'then the rest';

        mock->clear;
        mock->plan(reader => { stream => 'end', type => $type, cut => 1 }, '');

        $call = $gw->begin('reader');
        $call->await(qr/data: first/);
        mock->release('end');

        my $reply = $call->reply;

        is $reply->body, "data: first\n\n", 'one that breaks off ends there';
        ok !$reply->whole, 'and the caller can tell';
        has [ wait_until 'it is kept', sub { ($gw->letters)[0] } ],
          [ { attempts => 1, last_error => { code => 'ReplyCutOff' } } ],
          'it is kept';
        is mock->count, 1, 'and not retried';
      };
}

scenario 'an upgrade to an idempotent agent is not held' => sub {
    my $gw = gateway(policy => $POLICY, agents => <<~'CONF');
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection upgrade;
        CONF

    my $socket = $gw->begin(
        reader  => method => 'GET',
        headers => [
            Connection          => 'Upgrade',
            Upgrade             => 'websocket',
            'Sec-WebSocket-Key' => 'AAAAAAAAAAAAAAAAAAAAAA==',
        ]
    );

    is $socket->reply->status,        101,    'the agent accepts';
    is $socket->put('ping')->take(4), 'ping', 'and bytes flow';
};

done_testing;
