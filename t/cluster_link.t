# mesh_cluster: what "nginx -t" says of it, and the link to the server.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Scenario;
use Test::More;

use Carp qw(croak);

use Test::Mesh::Util qw(free_port read_file run scratch);

my $POLICY = <<'YAML';
entry_points: [{name: ticket, target: writer}]
agents:
  writer: {can_call: [critic]}
  critic: {}
YAML

my $PASSWORD = 'open sesame';
my $AWAY     = '503 ClusterUnavailable';
my %FILES    = (password => "$PASSWORD\r\n", wrong => 'open barley');

sub unstarted ($arguments, %settings) {
    return unstarted_gateway(
        policy  => $POLICY,
        cluster => $arguments,
        files   => \%FILES,
        %settings
    );
}

sub linked (@settings) { return unstarted(@settings)->start }

sub outages ($gw) { return $gw->error_log =~ /\[error\].* unreachable: (.*)/g }

# An entry call and its hop.
sub chain ($gw) { return $gw->call(writer => ask => 'call=critic')->verdict }

sub await_service ($gw) {
    return wait_until 'calls pass', sub { chain($gw) eq '200' };
}

# A gateway with these arguments refuses calls, and its log says why.
sub is_turned_away ($name, $arguments, $reason) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;

    my $gw      = linked($arguments);
    my $verdict = chain($gw);

    $gw->stop;

    has [ $verdict, (outages($gw))[-1] ], [ $AWAY, $reason ], $name;
    unlike $gw->error_log, qr/sesame|barley/, 'and no password is logged';

    return;
}

# Makes NAME.pem and NAME.key, which vouch for themselves, and returns both.
sub certificate ($name, $subject) {
    my @files = map { scratch . "/$name.$_" } qw(pem key);

    my ($code, $output) = run(
        qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256),
        '-nodes',
        -subj   => "/CN=$name",
        -addext => "subjectAltName=$subject",
        -out    => $files[0],
        -keyout => $files[1],
    );

    return $code == 0 ? @files : croak $output;
}

# Returns the port on which it speaks TLS.
sub secure_redis ($certificate, $key, @arguments) {
    my $port = free_port;

    redis(
        '--tls-port'      => $port,
        '--tls-cert-file' => $certificate,
        '--tls-key-file'  => $key,
        @arguments
    );

    return $port;
}

my ($BY_ADDRESS, $ADDRESS_KEY) = certificate(address => 'IP:127.0.0.1');
my ($BY_NAME,    $NAME_KEY)    = certificate(name    => 'DNS:localhost');

scenario 'nginx -t takes each form, and connects to nothing' => sub {
    my $server = redis;
    my $port   = $server->port;
    my $count  = sub {
        return ($server->ask(qw(INFO stats)) =~ /connections_received:(\d+)/)[0];
    };
    my $before = $count->();

    for my $arguments (
        "redis://127.0.0.1:$port/",
        'valkey://localhost',
        'redis://[::1]:7000/15',
        'unix:/run/valkey.sock on_error=refuse',
        "valkeys://mesh\@127.0.0.1:$port/3 password_file=password",
        "rediss://localhost:$port on_error=local name=Gw_1-a timeout=250ms"
        . " prefix=blue ca_file=$BY_NAME certificate=$BY_ADDRESS"
        . " certificate_key=$ADDRESS_KEY",
      )
    {
        my ($code, $output) = unstarted($arguments)->check;

        is $code, 0, $arguments =~ s/ .*//r or diag $output;
    }

    is $count->(), $before + 1, 'only the count itself has connected';
};

scenario 'nginx -t says what is wrong' => sub {
    my $url   = 'redis://127.0.0.1';
    my $tls   = 'rediss://127.0.0.1';
    my @cases = (
        [ '127.0.0.1:6379'               => 'a URL that starts with redis://' ],
        [ 'redis://'                     => 'no host' ],
        [ "$url:70000"                   => 'invalid port' ],
        [ "$url/first"                   => 'invalid database' ],
        [ "$url/0?password=sesame"       => 'invalid database' ],
        [ 'redis://:sesame@127.0.0.1'    => 'no password in its URL' ],
        [ 'redis://a:b/@sesame@[::1]/1'  => 'no password in its URL' ],
        [ 'redis://sesame@127.0.0.1'     => 'so needs "password_file"' ],
        [ "$url password=sesame"         => 'unknown parameter' ],
        [ "$url password_file=missing"   => 'cannot read' ],
        [ "$url password_file=mesh.yaml" => 'a password, on one line' ],
        [ "$url password_file=/dev/null" => 'a password, on one line' ],
        [ "$url on_error=pass"           => '"refuse" or "local"' ],
        [ "$url timeout=0"               => 'from 10ms to 60s' ],
        [ "$url timeout=2m"              => 'from 10ms to 60s' ],
        [ "$url timeout=soon"            => 'from 10ms to 60s' ],
        [ "$url name=a.b"                => 'invalid "name"' ],
        [ "$url name=" . 'n' x 41        => 'invalid "name"' ],
        [ "$url name="                   => '"name=" is empty' ],
        [ "$url name=a name=b"           => '"name=" is duplicate' ],
        [ "$url prefix=a:b"              => 'invalid "prefix"' ],
        [ "$url; mesh_cluster $url"      => 'is duplicate' ],
        [ "$url ca_file=$BY_NAME"        => 'needs a rediss://' ],
        [ "$tls ca_file=missing"         => 'No such file' ],
        [ "$tls ca_file=password"        => 'cannot load' ],
        [ "$tls certificate=$BY_NAME"    => 'needs both' ],
        [
            "$tls certificate=$BY_NAME certificate_key=$ADDRESS_KEY" =>
              'key values mismatch'
        ],
    );

    for my $case (@cases) {
        my ($arguments, $message) = @$case;
        my $gw = unstarted($arguments)->expect_in_log(qr/\[emerg\]/);

        has [ $gw->check ],
          [ 1, qr/\A(?!.*sesame).*\Q$message\E.* in \S*nginx\.conf:\d+/s ],
          $arguments;
    }

    my $gw = unstarted(undef, http => "mesh_cluster $url;");

    has [ $gw->expect_in_log(qr/\[emerg\]/)->check ],
      [ 1, qr/must share a secret.*"mesh_secret_file".*nginx\.conf:\d+/ ],
      'a cluster with no secret';
};

scenario 'a password, a database and a prefix' => sub {
    my $server = redis;
    my $url    = $server->url;

    is_turned_away 'a password that is not wanted',
      "$url password_file=password", qr/refused the password/;
    is_turned_away 'a database that there is not', "$url/99",
      qr/DB index is out of range/;

    $server->ask(qw(CONFIG SET requirepass), $PASSWORD);

    is_turned_away 'no password', $url, qr/wants a password/;
    is_turned_away 'a wrong one', "$url password_file=wrong",
      qr/refused the user or the password/;

    is chain(linked("$url/5 password_file=password prefix=blue")), 200,
      'the right one';

    local $ENV{REDISCLI_AUTH} = $PASSWORD;

    is_deeply [ $server->ask(qw(INFO keyspace)) =~ /^db(\d+):/mg ], [5],
      'only that database is used';
    is_deeply [ grep { !/\A\{blue\}:/ } split /\n/,
        $server->ask(qw(-n 5 KEYS *)) ],
      [], 'and only that prefix';
};

scenario 'a user with the rights that the manual gives' => sub {
    my $server = redis;
    my $url    = $server->url =~ s{//}{//mesh@}r;

    my ($rights) = read_file("$FindBin::Bin/../docs/directives.md") =~
      /`ACL SETUSER mesh on >PASSWORD (.*?)`/;

    $server->ask(qw(ACL SETUSER mesh on), ">$PASSWORD", split ' ', $rights);

    my $gw = linked("$url password_file=password");

    is chain($gw), 200, 'calls pass';
    ok wait_until(
        'it listens',
        sub { $server->ask(qw(CLIENT LIST)) =~ /cmd=blpop user=mesh/ }
      ),
      'it listens as that user';

    $gw->stop;

    is $server->ask(qw(ACL LOG)), '', 'and nothing was denied';
};

scenario 'a socket' => sub {
    my $socket = scratch . '/redis.sock';

    redis('--unixsocket' => $socket, '--unixsocketperm' => 777);

    is chain(linked("unix:$socket")), 200, 'calls pass';
};

scenario 'TLS checks the server and its name' => sub {
    my @open    = qw(--tls-auth-clients no);
    my $address = secure_redis($BY_ADDRESS, $ADDRESS_KEY, @open);
    my $name    = secure_redis($BY_NAME,    $NAME_KEY,    @open);

    is_turned_away 'an unknown authority', "rediss://127.0.0.1:$address",
      qr/not trusted: self.signed/;
    is_turned_away 'another authority',
      "rediss://127.0.0.1:$address ca_file=$BY_NAME", qr/not trusted/;
    is_turned_away 'another address',
      "rediss://127.0.0.1:$name ca_file=$BY_NAME", qr/address mismatch/;
    is_turned_away 'another name',
      "rediss://localhost:$address ca_file=$BY_ADDRESS", qr/name mismatch/i;

    for my $arguments ("rediss://127.0.0.1:$address ca_file=$BY_ADDRESS",
        "valkeys://localhost:$name ca_file=$BY_NAME")
    {
        my $gw = linked($arguments);

        is_deeply $gw->flood(200, 'writer'), { 200 => 200 },
          $arguments =~ s/ .*//r;
        $gw->stop;
    }
};

scenario 'TLS shows a certificate of its own' => sub {
    my $port =
      secure_redis($BY_ADDRESS, $ADDRESS_KEY, '--tls-ca-cert-file' => $BY_NAME);
    my $url = "rediss://127.0.0.1:$port ca_file=$BY_ADDRESS";

    is_turned_away 'none', $url, qr/certificate required|connection broke/;

    is chain(linked("$url certificate=$BY_NAME certificate_key=$NAME_KEY")),
      200, 'one that the server trusts';
};

scenario 'what is no single primary will not do' => sub {
    my $sharded = redis('--cluster-enabled' => 'yes',
        '--cluster-port' => free_port);

    is_turned_away 'a node of a Redis Cluster', $sharded->url,
      qr/cluster mode is not supported/;
    is_turned_away 'nothing', 'redis://127.0.0.1:' . free_port,
      qr/Connection refused/;
};

scenario 'lost scripts are loaded again' => sub {
    my $server = redis;
    my $gw     = linked($server->url);

    is chain($gw), 200, 'a call passes';

    for my $round (1 .. 3) {
        my @calls = map { $gw->begin('writer') } 1 .. 20;

        $server->ask(qw(SCRIPT FLUSH));
        push @calls, map { $gw->begin('writer') } 1 .. 20;

        is_deeply tally(map { $_->reply->verdict } @calls), { 200 => 40 },
          "and so do all around flush $round";
    }

    like $server->ask(qw(INFO errorstats)), qr/NOSCRIPT/, 'scripts were missed';
    unlike $gw->error_log,                  qr/\[error\]/, 'which is no error';
};

scenario 'a replica is unreachable until it is promoted' => sub {
    my $server = redis;
    my $gw     = linked($server->url);

    is chain($gw), 200, 'a primary serves';

    $server->ask(REPLICAOF => '127.0.0.1', free_port);

    is_deeply $gw->flood(50, 'writer'), { $AWAY => 50 }, 'a replica does not';
    has $gw->get('status'), { cluster => { fault => qr/is a replica/ } },
      'the status says why';

    $server->ask(qw(REPLICAOF NO ONE));

    ok await_service($gw), 'a promoted one does';
    is_deeply [ outages($gw) ], ['the server is a replica'],
      'the outage was logged once';
};

scenario 'a server that comes late, stalls or hangs up' => sub {
    my $server = redis->stop;
    my $gw     = linked($server->url . ' timeout=500ms');

    is chain($gw), $AWAY, 'nginx starts without it';

    $server->start;
    ok await_service($gw), 'and finds it';

    $server->pause;
    is chain($gw), $AWAY, 'a call does not outwait the timeout';

    $server->resume;
    ok await_service($gw), 'calls pass once it answers';

    $server->ask(qw(CLIENT KILL TYPE normal));
    ok await_service($gw), 'and after it has hung up';

    has [ outages($gw) ], [ qr/refused/, qr/in time/, qr/closed|broke/ ],
      'each outage was logged once';
};

scenario 'a leaving worker keeps its link for its calls, and no longer' => sub {
    my $server = redis;
    my $gw     = linked($server->url . ' timeout=500ms', workers => 2);
    my $held   = $gw->begin(writer => ask => 'hold=reload');
    my @old    = $gw->workers;

    mock->await(writer => 1);

    ok $gw->reload, 'a reload is taken';
    is chain($gw), 200, 'the new workers serve at once';

    mock->release('reload');
    is $held->reply->verdict, 200, 'the old call ends well';

    for my $pid (@old) {
        wait_until "$pid has left",
          sub { $gw->error_log =~ /process $pid exited with code 0/ };
    }

    is_deeply [ outages($gw) ], [], 'with no outage';

    $server->pause;
    $gw->stop;

    is $gw->exit_code, 0, 'nginx stops though the server has stalled';
};

scenario 'gateways on one host have names of their own' => sub {
    my $server = redis;
    my @pair   = map { linked($server->url, port => free_port) } 1 .. 2;
    my @names  = map { $_->get('status')->{cluster}{name} } @pair;

    like $_, qr/\A[\w-]{0,33}-[0-9a-f]{6}\z/a, "$_ is a name" for @names;
    isnt $names[0], $names[1], 'they differ';
    is $pair[0]->restart->get('status')->{cluster}{name}, $names[0],
      'and outlast a restart';
};

done_testing;
