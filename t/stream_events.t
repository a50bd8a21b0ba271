# The admin API's event stream, and "meshctl tail".

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Test::Mesh::Util qw(PATIENCE free_port meshctl_file run);

my $POLICY = <<'YAML';
entry_points: [{name: ticket, target: writer}]
agents: {writer: {}, critic: {}}
YAML

my $TOKENS = { 'admin.tokens' => "ada:token-of-ada\nbo:token-of-bo:read\n" };

local $ENV{no_proxy}   = '127.0.0.1';
local $ENV{MESH_TOKEN} = 'token-of-bo';
local $ENV{MESH_URL}   = "http://127.0.0.1:${\ mock->gateway_port }/admin";

sub start (%settings) {
    return gateway(policy => $POLICY, files => $TOKENS, %settings);
}

sub ask ($gw, $query = '', @headers) {
    return $gw->open_connection->request(
        GET => "/admin/v1/events/stream?$query",
        [ Authorization => 'Bearer token-of-bo', @headers ]
    );
}

sub stream (@request) {
    my $connection = ask(@request);

    return {
        connection => $connection,
        head       => $connection->take_through("\r\n\r\n"),
        text       => '',
    };
}

# The next frame, or nothing at the stream's end.
sub frame ($stream) {
    my $from = $stream->{connection};

    while (index($stream->{text}, "\n\n") < 0) {
        my $size = hex($from->take_through("\r\n") =~ s/\r\n//r || 0) or return;

        $stream->{text} .= substr $from->take($size + 2), 0, $size;
    }

    return substr $stream->{text}, 0, index($stream->{text}, "\n\n") + 2, '';
}

sub events ($stream, $count) {
    my $deadline = time + PATIENCE;
    my @events;

    while (@events < $count) {
        die "gave up waiting for an event\n" if time > $deadline;

        my $frame = frame($stream) // die "the stream has ended\n";
        next if $frame =~ /\A:/;

        my ($id, $data) = $frame =~ /\Aid: (\d+)\ndata: (.*)\n\n\z/
          or die "not a frame: $frame\n";

        push @events, from_json($data);
        die "the frame has another id\n" if $id != ($events[-1]{id} // $id);
    }

    return \@events;
}

sub ids (@read) {
    return join ' ', map { $_->{id} } events(@read)->@*;
}

scenario 'events come as they happen, from any worker' => sub {
    my $gw = start(workers => 2, http => 'gzip on; gzip_types *;');

    $gw->call(writer => session => 'before');
    $gw->settle;

    my $all     = stream($gw, '', 'Accept-Encoding' => 'gzip');
    my $refused = stream($gw, 'type=mesh.call.refused&agent=critic');

    like $all->{head},   qr{^Content-Type: text/event-stream\r$}m, 'its type';
    like $all->{head},   qr{^X-Accel-Buffering: no\r$}m, 'it is not buffered';
    unlike $all->{head}, qr{Content-Encoding},           'nor compressed';
    is frame($all), ": after 2\n\n", 'it starts from now';

    $gw->call('writer');
    is_deeply events($all, 2), [ $gw->events(after => 2) ], 'as in the list';

    $gw->call('critic');
    is ids($all,     1), 5, 'the next';
    is ids($refused, 1), 5, 'a filter';

    is ids(stream($gw, 'after=3'),  2), '4 5', 'after an id';
    is ids(stream($gw, 'since=1h'), 2), '1 2', 'since a time';
    is ids(stream($gw, 'after=0', 'Last-Event-ID' => 4), 1), 5,
      'Last-Event-ID wins';

    has events(stream($gw, 'after=99'), 2),
      [ { type => 'stream.reset', after => 99 }, { id => 1 } ],
      'an id of another store';
};

scenario 'HTTP/2' => sub {
    my $gw = start(http2 => 1);

    $gw->flood(300, 'writer');

    my $pid = open my $from, '-|', qw(curl -q -sN --noproxy * -m), PATIENCE,
      '--http2-prior-knowledge', '-H', 'Authorization: Bearer token-of-bo',
      "http://127.0.0.1:${\ $gw->http2_port }/admin/v1/events/stream?after=0"
      or die "curl: $!\n";

    my @ids = map { scalar(readline $from) =~ /\Aid: (\d+)/ } 1 .. 3 * 600;

    kill TERM => $pid;
    close $from;

    is "@ids", "@{[ 1 .. 600 ]}", 'page after page';
};

scenario 'refusals' => sub {
    my $gw = start();

    is $gw->fetch(GET => '/admin/v1/events/stream')->status, 401, 'no token';
    is ask($gw, 'order=desc')->reply->status,                400, 'an order';
    is ask($gw, '', 'Last-Event-ID' => 'x')->reply->status,  400, 'a bad id';
    is $gw->admin(HEAD => 'events/stream')->status, 200, 'HEAD ends at once';

    my @streams = map { stream($gw) } 1 .. 64;

    is_deeply tally(map { $_->{head} =~ /\A\S+ (\d+)/ } @streams),
      { 200 => 64 }, 'a worker serves 64';
    is ask($gw)->reply->json->{code}, 'TooManyStreams', 'and no more';

    $streams[0]{connection}->hang_up;

    ok wait_until('there is room', sub { stream($gw)->{head} =~ /\A\S+ 200/ }),
      'until one leaves';
};

scenario 'it says that events were pruned' => sub {
    my $gw = start(store => 'store max_age=1s');

    $gw->call('writer');
    wait_until 'its events are pruned', sub { !$gw->settle->events };

    my $late    = stream($gw, '', 'Last-Event-ID' => 1);
    my $current = stream($gw, '', 'Last-Event-ID' => 2);

    is frame($late),
      qq(id: 2\ndata: {"type":"stream.pruned","after":1,"oldest":3}\n\n),
      'in a frame of its own';
    is frame($current), ": after 2\n\n", 'only to one that missed some';
};

scenario 'a slow client loses nothing, and a stalled one is cut off' => sub {
    my $port = free_port;
    my $gw   = start(server => <<~"CONF");
        listen 127.0.0.1:$port sndbuf=4k;
        location /brief/ {
            mesh_admin admin.tokens;
            send_timeout 200ms;
            error_log logs/error.log info;
        }
        CONF

    my $open = sub ($location) {
        return Test::Mesh::HTTP->new($port)->request(
            GET => "/$location/v1/events/stream?after=0",
            [ Authorization => 'Bearer token-of-bo' ]
        );
    };

    my ($slow, $stalled) = map { $open->($_) } qw(admin brief);

    $gw->flood(1000, 'writer');

    ok wait_until('it is cut off',
        sub { $gw->error_log =~ /client timed out/ }),
      'send_timeout applies';

    my $held = $open->('admin');

    $slow->take_through("\r\n\r\n");
    is ids({ connection => $slow, text => '' }, 2000), "@{[ 1 .. 2000 ]}",
      'each event once, in order';

    ok $gw->reload, 'one that does not read keeps no worker from leaving';
};

scenario 'a worker that leaves ends its streams' => sub {
    my $gw     = start();
    my $stream = stream($gw);

    frame($stream);
    $gw->reload;

    is frame($stream), "id: 0\n\n", 'with the id to go on from';
    is frame($stream), undef,       'and nothing more';
};

scenario 'meshctl tail' => sub {
    my $gw = start();

    $gw->call(writer => session => 'one');
    $gw->settle;

    my ($code, $out) = run(meshctl_file, qw(tail --since 1h --limit 1));

    is $code, 0, 'it stops at --limit';
    like $out, qr/\A1 +\S+Z +one +mesh\.call\.admitted +writer .*\n\z/,
      'a line';

    local $SIG{ALRM} = sub { die "gave up waiting for meshctl\n" };
    alarm PATIENCE;

    my @tail = qw(tail --json --after 0 --type mesh.call.admitted --limit 3);

    ## no critic (RequireBriefOpen) -- it runs throughout
    my $pid = open my $from, '-|', 'sh', '-c', 'exec "$@" 2>/dev/null', 'sh',
      meshctl_file, @tail
      or die "meshctl: $!\n";

    my $next = sub { from_json(scalar readline $from)->{session} };
    my @seen = eval {
        my @sessions = $next->();

        $gw->reload;
        $gw->call(writer => session => 'two');
        push @sessions, $next->();

        $gw->restart;
        $gw->call(writer => session => 'three');
        (@sessions, $next->());
    } or kill TERM => $pid;

    ok close($from), 'it ends well';
    alarm 0;

    is "@seen", 'one two three', 'across a reload and a restart';

    has [ run(meshctl_file, qw(tail --after 99 --limit 1)) ],
      [ 0, qr/no such event; going on from event 1\n1 / ], 'a gap is told';

    local $ENV{MESH_TOKEN} = 'token-of-nobody';

    has [ run(meshctl_file, 'tail') ], [ 1, qr/401 Unauthorized/ ], 'a refusal';

    $gw->stop;

    has [ run(meshctl_file, 'tail') ], [ 1, qr/no answer from/ ], 'no gateway';
};

done_testing;
