# Agent cards lead through the gateway, or are not served.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use IO::Socket::INET;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Test::Mesh::Util qw(nginx_file read_file run scratch);

my $POLICY = <<'YAML';
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}}
YAML

my $NAME = '.well-known/agent-card.json';
my $OWN  = 'http://writer.internal:9000/v2/writer';
my $CARD = card("$OWN/rpc", ', "signatures": [{"signature": "c2ln"}]');

sub card ($url, $more = '') {
    return qq({ "n": 1.0, "url": "$url", "iconUrl": "$OWN/i.png"$more }\n);
}

sub location ($path, $more = '') {
    return "location $path { mesh_agent writer protocol=a2a; $more"
      . ' proxy_pass http://mock/v2/writer/; }';
}

sub start (%settings) {
    mock->plan(writer => { body => $CARD });

    return gateway(policy => $POLICY, server => location('/w/'), %settings);
}

sub get ($gw, @headers) { return $gw->fetch(GET => "/w/$NAME", \@headers) }

scenario 'a card is rewritten, and its headers with it' => sub {
    my $gw      = start();
    my $wanted  = card('http://localhost/w/rpc');
    my @headers = ('ETag:"own"', 'Cache-Control:public, max-age=3600');

    mock->plan(writer => { body => $CARD, header => join "\r\n", @headers });

    my $reply = get(
        $gw,
        'Accept-Encoding' => 'gzip',
        Range             => 'bytes=0-9',
        'If-None-Match'   => '"own"'
    );

    is $reply->body,                     $wanted,        'only the URL differs';
    is $reply->header('Content-Length'), length $wanted, 'its length';
    like $reply->header('ETag'), qr/\A"[0-9a-f]{32}"\z/, 'a tag of its own';
    is $reply->header('Cache-Control'), 'private, no-cache', 'for this client';

    my $sent = (mock->received)[0]{headers};

    is_deeply [ @$sent{qw(accept-encoding range if-none-match)} ],
      [ 'identity', undef, undef ], 'the agent is asked for all of it';

    my $kept = $gw->open_connection;

    is $kept->request(
        GET => "/w/$NAME",
        [ 'If-None-Match' => $reply->header('ETag') ]
    )->reply->status, 304, 'the tag validates';

    my $head = $kept->request(HEAD => "/w/$NAME")->reply;

    is_deeply [ $head->status,
        map { $head->header($_) } qw(ETag Content-Length) ],
      [ 200, undef, undef ], 'HEAD tells nothing of the original';

    for my $way (qw(gzip chunked)) {
        mock->plan(writer => { body => $CARD, $way => 1, size => 300_000 });
        $reply = $kept->request(GET => "/w/$NAME")->reply;

        is $reply->body =~ s/\A +//r,          $wanted, "a large one, $way";
        is $reply->header('Content-Encoding'), undef,   'in its plain form';
    }

    is scalar $gw->events, 0, 'none of it is a call';
};

scenario 'HTTP/2, and gzip after the rewrite' => sub {
    my $gw = start(
        http2 => 1,
        http  => 'gzip on; gzip_types *; gzip_min_length 1;'
    );

    my $curl = sub {
        return (
            run(
                qw(curl -q -sS --noproxy * --compressed),
                '--http2-prior-knowledge',
                "http://127.0.0.1:${\ $gw->http2_port }/w/$NAME"
            )
        )[1];
    };

    mock->plan(writer => { body => $CARD, type => 'application/json' });
    is $curl->(), card("http://127.0.0.1:${\ $gw->http2_port }/w/rpc"),
      'a card';

    mock->plan(writer => { body => $CARD, size => 1_100_000, chunked => 1 });
    is from_json($curl->())->{code}, 'CardUnusable', 'a refusal';
};

scenario 'HTTP/3 has no Host header, and its port counts too' => sub {
    plan skip_all => 'it needs gtlsclient, and an nginx with HTTP/3'
      if (run(nginx_file, '-V'))[1] !~ /http_v3_module/
      || (run(qw(gtlsclient --help)))[0];

    my $folder = scratch;
    my $port =
      IO::Socket::INET->new(LocalAddr => '127.0.0.1', Proto => 'udp')->sockport;

    run(
        qw(openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=gw.example),
        -keyout => "$folder/key",
        -out    => "$folder/crt"
    );

    start(server => "listen 127.0.0.1:$port quic; ssl_certificate $folder/crt;"
          . "ssl_certificate_key $folder/key;"
          . location('/w/'));

    run(qw(gtlsclient -q --exit-on-all-streams-close),
        "--download=$folder", '127.0.0.1', $port,
        "https://gw.example:8443/w/$NAME");

    is read_file("$folder/agent-card.json"),
      card('https://gw.example:8443/w/rpc'), 'the card leads back';
};

scenario 'a signed card with the public URL passes untouched' => sub {
    my $gw     = start();
    my $signed = card('http://localhost/w/rpc', ', "signatures": [{}]');

    mock->plan(writer => { body => $signed, header => 'ETag:"own"' });

    my $reply = get($gw);

    is $reply->body,           $signed, 'byte for byte';
    is $reply->header('ETag'), '"own"', 'with its tag';
};

scenario 'the extended card' => sub {
    my $gw = start();

    is $gw->fetch(GET => '/w/rest/extendedAgentCard')->json->{url},
      'http://localhost/w/rpc', 'by REST';

    my $ask = sub ($answer) {
        mock->plan(writer => { body => $answer });

        return $gw->fetch(
            POST => '/w/rpc',
            [ 'Content-Type' => 'application/json' ],
            '{"jsonrpc": "2.0", "id": 7, "method": "GetExtendedAgentCard"}'
        );
    };

    has $ask->(qq({"jsonrpc": "2.0", "id": 7, "result": $CARD}))->json,
      { id => 7, result => { url => 'http://localhost/w/rpc' } }, 'by JSON-RPC';

    is + (mock->headers(writer => 'accept-encoding'))[-1], 'identity', 'plain';

    my $error = '{"jsonrpc": "2.0", "id": 7, "error": {"code": -32007}}';

    is $ask->($error)->body, $error, 'an error passes';
};

scenario 'a card is rewritten however it is asked for' => sub {
    my $gw = start();

    for my $path ("$NAME/", uc $NAME, 'agent.json;v=1', 'extendedAgentCard/',
        'agent/authenticatedExtendedCard')
    {
        is $gw->fetch(GET => "/w/$path")->body, card('http://localhost/w/rpc'),
          $path;
    }

    mock->plan(writer => 'status=503', { body => card("$OWN/app/rpc") });

    $gw->change(policy => <<~'YAML')->restart;
        entry_points: [{name: ticket, target: writer}]
        mesh: {backoff: {base: 1ms}}
        manager: {coordination_rules: {max_retries: 1}}
        agents: {writer: {idempotent: true, free: [GET /w/v1/*]}}
        YAML

    my $wanted = card('http://localhost/w/app/rpc');

    is $gw->fetch(GET => "/w/app/$NAME")->body, $wanted,
      'below the root, as a call that is retried';
    is $gw->fetch(GET => '/w/v1/card')->body, $wanted,
      'an extended one that is listed as free';
};

scenario 'a binding under the names of both versions' => sub {
    my $gw = start();

    my $with = sub ($binding) {
        my $entry = card("$OWN/rpc",
            qq(, "transport": "$binding", "protocolBinding": "JSONRPC"));

        mock->plan(writer => { body => qq({"supportedInterfaces": [$entry]}) });
        return get($gw);
    };

    is $with->('JSONRPC')->json->{supportedInterfaces}[0]{url},
      'http://localhost/w/rpc', 'is taken if they agree';
    is $with->('GRPC')->verdict, '502 CardUnusable', 'and only then';
};

scenario 'a card that cannot be rewritten does not get out' => sub {
    my $gw    = start();
    my @cases = (
        [ 'not a JSON object',  body   => "<a href='$OWN'>" ],
        [ 'not under the path', body   => card('http://writer.internal/rpc') ],
        [ 'larger than 1 MiB',  size   => 1_100_000 ],
        [ 'larger than 1 MiB',  size   => 1_100_000, chunked => 1 ],
        [ 'does not inflate',   size   => 1_100_000, gzip    => 1 ],
        [ 'broke off',          cut    => 1 ],
        [ 'comes in ranges',    status => 206 ],
        [ 'redirects',          status => 302, header => "Location:$OWN/card" ],
    );

    for my $case (@cases) {
        my ($reason, @way) = @$case;
        my $logged = length $gw->error_log;

        mock->plan(writer => { body => $CARD, @way });

        my $reply = get($gw);

        is $reply->verdict, '502 CardUnusable', $reason;
        unlike $reply->head . $reply->body, qr/internal/, 'with none of it';
        like $gw->log_since($logged),       qr/rewritten: .*$reason/, 'logged';
    }

    mock->plan(writer => 'status=404&body=none');
    is get($gw)->body, 'none', "the agent's own error passes";
};

scenario 'the Host is checked, and stays out of the cache' => sub {
    my $gw = start(
        http   => 'proxy_cache_path cache keys_zone=cards:1m;',
        server => location('/w/', 'proxy_cache cards; proxy_cache_valid 1h;')
    );

    my $as = sub ($line) {
        my $connection = $gw->open_connection;

        $connection->put("GET /w/$NAME HTTP/1.0\r\n$line\r\n");
        return $connection->take(1 << 20);
    };

    like $as->("Host: one.example:81\r\n"), qr{"http://one\.example:81/w/rpc"},
      'one client';
    like $as->("Host: two.example\r\n"), qr{"http://two\.example/w/rpc"},
      'another';
    like $as->(''), qr{"http://127\.0\.0\.1:${\ $gw->port }/w/rpc"}, 'no Host';
    like $as->(qq(Host: a"b\r\n)), qr{\AHTTP/1.1 400}, 'a bad one';
    is mock->count, 1, 'from one cached reply';
};

scenario 'mesh_public_url, and the modes' => sub {
    my $gw = start(
        http   => 'mesh_public_url https://lb.example/mesh/;',
        server => join "\n",
        location('/w/'),
        location('/host/',    'mesh_public_url https://gw.example;'),
        location('/root/',    'mesh_public_url https://writer.example/;'),
        location('/var/',     'mesh_public_url https://$http_x_public;'),
        location('/observe/', 'mesh_mode observe;'),
    );

    my $at = sub ($path, @headers) {
        return $gw->fetch(GET => "/$path/$NAME", \@headers);
    };

    mock->plan(writer => { body => $CARD, header => 'Cache-Control:public' });

    is $at->('w')->json->{url}, 'https://lb.example/mesh/w/rpc', 'a prefix';
    is $at->('w')->header('Cache-Control'), 'public', 'the same for all';
    is $at->('host')->json->{url}, 'https://gw.example/host/rpc', 'a host';
    is $at->('root')->json->{url}, 'https://writer.example/rpc',  'a root';

    my $reply = $at->('var', 'X-Public' => 'a.example');

    is $reply->json->{url}, 'https://a.example/var/rpc',     'a variable';
    is $reply->header('Cache-Control'), 'private, no-cache', 'is not shared';
    is $at->('var')->verdict,  '502 CardUnusable', 'nor may it be empty';
    is $at->('observe')->body, $CARD,              'observe changes nothing';

    $gw->change(http => 'mesh_public_url lb.example;');
    like + ($gw->expect_in_log(qr/\[emerg\]/)->check)[1],
      qr/"mesh_public_url" directive must be an http or https URL/,
      'nginx -t refuses what is no URL';
};

done_testing;
