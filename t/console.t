# How the console is served, and the links to it.  What it does in a browser is
# tested elsewhere.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use File::Find qw(find);
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(checkout read_file);
use Test::More;

my $POLICY = "name: hush-hush\nagents: {writer: {}}\n";
my $SOURCE = checkout . '/src/console';
my $PAGE   = read_file("$SOURCE/index.html");
my @TOKEN  = (Authorization => 'Bearer all-of-it');
my @ADA    = (Authorization => 'Basic YWRhOnB3');

my %TYPES = (
    mjs => 'text/javascript; charset=utf-8',
    css => 'text/css; charset=utf-8',
    svg => 'image/svg+xml',
);

my $BOTH = <<'CONF';
location /ops/ { mesh_admin ops.tokens; }
location /basic/ {
    auth_basic ops;
    auth_basic_user_file passwords;
    mesh_admin user=$remote_user;
}
CONF

sub serving ($server) {
    return gateway(
        policy => $POLICY,
        server => $server,
        files  => {
            'ops.tokens' => "root:all-of-it\n",
            passwords    => "ada:{PLAIN}pw\n"
        },
    );
}

sub works_at ($gw, $prefix) {
    is $gw->fetch(GET => $prefix)->body, $PAGE, "the page is at $prefix";

    my @files = $PAGE =~ /(?:src|href)="([^"]+)"/g;

    is_deeply [ map { $gw->fetch(GET => "$prefix$_")->status } @files ],
      [ (200) x 5 ], 'with all that it names';
    is $gw->fetch(GET => "${prefix}v1/status", \@TOKEN)->json->{user}{name},
      'root', 'and the API';

    return;
}

sub linking ($url, @targets) {
    return <<~"YAML" . join '', map { "      - {$_}\n" } @targets;
        entry_points: [{name: ticket, target: writer}]
        mesh: {max_chain_events: 1, console_url: $url}
        agents:
          writer: {can_call: [critic]}
          critic: {can_call: [writer]}
        manager:
          escalation:
            targets:
        YAML
}

sub run_away ($gw, $session, @options) {
    return $gw->call(
        writer => session => $session,
        ask    => 'call=critic,writer',
        @options
    );
}

sub sent ($name, $count = 1) {
    return from_json((mock->await($name, $count))[-1]{body});
}

scenario 'every file is served as it is in the source' => sub {
    my $gw = serving(
        $BOTH . 'location ~ \.(js|css|svg)$ { return 410; } charset koi8-r;');
    my @files;

    find sub { push @files, $File::Find::name if /\.(?:mjs|css|svg)$/ },
      $SOURCE;
    cmp_ok scalar @files, '>', 20, 'there are files';

    for my $file (@files) {
        my ($name, $ending) = $file =~ m{^\Q$SOURCE\E/(.+)\.(\w+)$};
        my $reply = $gw->fetch(
            GET => "/ops/console/$name" . ($ending eq 'mjs' ? '.mjs' : ''));

        ok $reply->body eq read_file($file)
          && $reply->header('Content-Type') eq $TYPES{$ending}, "$name.$ending";
    }

    is $gw->fetch(GET => "/ops/console/$_")->status, 404, "no console/$_"
      for '', qw(README.md README index.html lib main main.mjs/ MAIN.mjs);
};

scenario 'headers' => sub {
    my $gw = serving($BOTH . 'gzip on; gzip_types text/javascript;');

    for my $path ('/ops/', '/ops/console/main.mjs') {
        my $reply = $gw->fetch(GET => $path);
        my %want  = (
            'Content-Security-Policy' => join('; ',
                "default-src 'none'",
                map({ "$_-src 'self'" } qw(script style img connect)),
                map({ "$_ 'none'" } qw(base-uri form-action frame-ancestors)),
                "require-trusted-types-for 'script'",
                "trusted-types 'none'"),
            'X-Content-Type-Options' => 'nosniff',
            'X-Frame-Options'        => 'DENY',
            'Referrer-Policy'        => 'no-referrer',
            'Cache-Control'          => 'no-cache',
        );

        is_deeply { map { $_ => $reply->header($_) } keys %want }, \%want,
          $path;

        my $head = $gw->fetch(HEAD => $path);
        my $etag = $reply->header('ETag');

        is_deeply [ $head->status, $head->header('Content-Length') ],
          [ 200, length $reply->body ], 'HEAD';
        is $gw->fetch(GET => $path, [ 'If-None-Match' => $_ ])->status, 304,
          "$_ is current"
          for $etag, "W/$etag";
        is $gw->fetch(GET => $path, [ 'If-None-Match' => '"1-2"' ])->status,
          200, 'another tag is not';
        is $gw->fetch(GET => $path, [ 'Accept-Encoding' => 'gzip' ])
          ->header('Content-Encoding'), 'gzip', 'gzip applies';

        for my $method (qw(POST PUT DELETE OPTIONS)) {
            my $refusal = $gw->fetch($method, $path, \@TOKEN, '{}');

            is_deeply [ $refusal->status, $refusal->header('Allow') ],
              [ 405, 'GET, HEAD' ], "no $method";
        }
    }

    isnt $gw->fetch(GET => '/ops/console/base')->header('ETag'),
      $gw->fetch(GET => '/ops/console/layout')->header('ETag'),
      'files have tags of their own';
};

scenario 'any prefix' => sub {
    my $gw = serving(<<~'CONF');
        location /a/b/        { mesh_admin ops.tokens; }
        location /bare        { mesh_admin ops.tokens; }
        location /console/    { mesh_admin ops.tokens; }
        location ~ ^/re\d/    { mesh_admin ops.tokens; }
        location /front/door/ { proxy_pass http://127.0.0.1:$server_port;
                                rewrite ^/front/door(/.*) $1 break; }
        CONF

    works_at $gw, $_
      for qw(/a/b/ /bare/ /console/ /re1/ /re2/console/ /front/door/a/b/);

    is $gw->fetch(GET => '/re2/console/metrics', \@TOKEN)->status, 200,
      'metrics are not taken for a file';
    like $gw->fetch(GET => '/a/b')->header('Location'), qr{/a/b/$},
      'a missing slash is added';
    is $gw->fetch(GET => $_)->header('Location'), './bare/',
      "and relatively, for $_"
      for '/bare', '/front/door/bare';
};

scenario 'at the root' => sub {
    works_at serving('location / { mesh_admin ops.tokens; }'), '/';
};

scenario 'no data without a token' => sub {
    my $gw = serving($BOTH);

    for my $path (
        qw(metrics v1 v1/ v1/status v1/mesh v1/inbox v1/events/stream other
        console console/../v1/status console/%2e%2e/metrics v1/console/main.mjs)
      )
    {
        is $gw->fetch(GET => "/ops/$path")->status, 401, $path;
    }

    for my $path ('/basic/', '/basic/console/main.mjs') {
        is $gw->fetch(GET => $path)->status, 401, "nginx's auth guards $path";
        is $gw->fetch(GET => $path, \@ADA)->status, 200, 'and lets a user in';
    }
};

scenario 'another site cannot act' => sub {
    my $gw = serving($BOTH);

    for my $auth ([ '/ops', @TOKEN ], [ '/basic', @ADA ]) {
        my ($prefix, @signed) = @$auth;
        my $act = sub ($action, @headers) {
            $gw->fetch(
                POST => "$prefix/v1/agents/writer/$action",
                [ @signed, @headers ]
            )->status;
        };

        is $act->(open => @$_), 403, "$prefix: @$_"
          for [ 'Sec-Fetch-Site' => 'cross-site' ],
          [ 'Sec-Fetch-Site' => 'same-site' ],
          [ Origin           => 'http://localhost:8080' ],
          [ Origin           => 'null' ];

        is $gw->breaker('writer')->{state}, 'closed', 'nothing was done';

        is $act->(reset => @$_), 200, "its own page can: @$_"
          for [ 'Sec-Fetch-Site' => 'same-origin' ],
          [ Origin           => 'http://localhost' ];
    }
};

scenario 'an escalation links to its item' => sub {
    my @chats = qw(slack discord teams telegram);

    mock->plan(slack => { body => '{"ok":true}' });

    my $gw = gateway(
        hooks  => [ qw(plain shaped labelled), @chats ],
        policy => linking(
            'https://ops.example/my_mesh',
            'type: webhook, connection: plain',
            'type: webhook, connection: shaped, '
              . 'payload_template: ["{{console_url}}", "{{url}}"]',
            'type: channel, provider: slack, connection: labelled, '
              . 'channel_id: C2, message_template: "<{{console_url}}|Go> {{url}}"',
            map { "type: channel, provider: $_, channel_id: C1" } @chats
        ),
    );

    mock->plan(labelled => { body => '{"ok":true}' });
    run_away $gw, 'one',
      body => { url => '<https://a.example>', console_url => 'forged' };

    my $link = 'https://ops.example/my_mesh/#/inbox/' . $gw->await_item->{id};

    is sent('plain')->{url}, $link, 'in the standard body';
    is_deeply sent('shaped'), [ $link, '<https://a.example>' ],
      "in a template, where url is still the handoff's";
    is sent('labelled')->{text}, "<$link|Go> &lt;https://a.example&gt;",
      'with a label, and no other value is a link';

    like sent('slack')->{text},      qr/^<\Q$link\E>$/m, 'at Slack';
    like sent('discord')->{content}, qr/^<\Q$link\E>$/m, 'at Discord';
    like sent('telegram')->{text},   qr/^\Q$link\E$/m,   'at Telegram';
    is_deeply sent('teams')
      ->{attachments}[0]{content}{body}[0]{inlines}[1]{selectAction},
      { type => 'Action.OpenUrl', url => $link }, 'at Teams';
};

scenario 'without console_url there is no link' => sub {
    my $gw = gateway(
        hooks  => [qw(plain shaped)],
        policy => linking(
            'null',
            'type: webhook, connection: plain',
            'type: webhook, connection: shaped, '
              . 'payload_template: ["{{console_url}}"]'
        ),
    );

    run_away $gw, 'one', body => { console_url => 'theirs' };

    ok !exists sent('plain')->{url}, 'in the standard body';
    is_deeply sent('shaped'), ['theirs'], "and the name is the handoff's";
};

scenario 'console_url is a plain web address' => sub {
    my $gw    = unstarted_gateway(policy => $POLICY);
    my $check = sub ($url) {
        $gw->change(policy => $POLICY . "mesh: {console_url: '$url'}\n");

        return ($gw->check)[1];
    };

    $gw->expect_in_log(qr/console_url/);

    like $check->($_), qr/test is successful/, $_
      for 'http://[::1]:8081/admin/', 'HTTPS://ops.example';

    like $check->($_), qr/"console_url" must be an http or https URL/,
      'not ' . substr $_, 0, 40
      for 'javascript:alert(1)', 'ftp://ops.example/', 'ops.example/admin',
      '/admin/', 'https://', 'https:/ops.example', 'https://:80/',
      'https://ops.example/?a=b', 'https://ops.example/#/',
      'https://ops.example/a b', 'https://ops.example/' . 'a' x 500;

    unlike $check->('https://ada:sesame@ops.example/'),
      qr/sesame|successful/, 'a password is refused, and not repeated';
};

done_testing;
