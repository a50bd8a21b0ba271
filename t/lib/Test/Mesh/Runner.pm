package Test::Mesh::Runner;

# Runs Test::Nginx::Socket blocks where that module is not installed.  It knows
# the sections that these suites use, and dies on any other.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use File::Path qw(remove_tree);
use List::Util qw(any);
use Test::Base 'no_plan';

use Test::Mesh::HTTP;
use Test::Mesh::Nginx;
use Test::Mesh::Util qw(write_file);

# Each of these gives one value, or a list with a value for each request.
my %REPLY_CHECKS = (
    response_headers      => \&check_headers,
    response_headers_like => \&check_headers_like,
    response_body         => \&check_body,
    response_body_like    => \&check_body_like,
);

my %known = map { $_ => 1 } keys %REPLY_CHECKS, qw(
  main_config http_config config user_files request more_headers error_code
  error_log no_error_log must_die suppress_stderr ONLY LAST
);

my (@preprocessors, @body_checks);

sub add_block_preprocessor ($code) { return unshift @preprocessors, $code }
sub add_response_body_check ($code) { return push @body_checks, $code }

# Names the sections that a preprocessor or a body check reads.
sub add_sections (@names) {
    $known{$_} = 1 for @names;
    return;
}

sub run_tests () {
    my @blocks = blocks;

    @blocks or die "there are no blocks to run\n";
    vet($_) for @blocks;

    for my $block (@blocks) {
        $_->($block) for @preprocessors;
        run_block($block);
    }

    return;
}

sub vet ($block) {
    my $name = $block->name;

    for my $section (sort keys $block->original_values->%*) {
        $known{$section} or die "$name: unknown section \"$section\"\n";
    }

    # Test::Nginx would check the first of the two, and skip the other.
    for my $section (qw(response_headers response_body)) {
        if ($block->{$section} && $block->{"${section}_like"}) {
            die "$name: \"$section\" hides \"${section}_like\"\n";
        }
    }

    return;
}

sub list ($value = undef) {
    return ref $value eq 'ARRAY' ? @$value : $value // ();
}

sub expand ($text) {
    return $text =~ s{\$(TEST_NGINX_\w+)}{$ENV{$1} // die "$1 is not set\n"}ger;
}

sub prepare ($block) {
    my $root = $ENV{TEST_NGINX_SERVROOT};

    remove_tree($root);

    my $nginx = Test::Mesh::Nginx->new($root);
    my $files = $block->user_files // [];

    if (!ref $files) {
        $files = [ map { [ split /\n/, $_, 2 ] } split /^>>> /m, $files ];
        shift @$files;
    }

    write_file("$root/html/$_->[0]", expand($_->[1])) for @$files;

    $nginx->configure(
        listen => $ENV{TEST_NGINX_SERVER_PORT},
        main   => expand($block->main_config // ''),
        http   => expand($block->http_config // ''),
        server => expand($block->config      // ''),
    );

    return $nginx;
}

sub run_block ($block) {
    my $nginx = prepare($block);
    my $name  = $block->name;

    if (defined $block->must_die) {
        ok(!$nginx->launch && $nginx->exit_code == 1, "$name - nginx refuses");
        print {*STDERR} $nginx->stderr if !defined $block->suppress_stderr;

    } else {
        my @requests = list($block->request) or die "$name: no request\n";

        $nginx->start;
        exchange($block, $_, scalar @requests) for keys @requests;
    }

    check_log($block, $nginx->error_log);

    return $nginx->stop;
}

# A section's value for one of the block's requests.
sub pick ($block, $section, $index, $count) {
    my @values = list($block->$section) or return;

    @values == $count
      or die $block->name, ": \"$section\" needs a value for each request\n";

    return $values[$index];
}

sub fields ($text) {
    return map { [ split /:\s*/, $_, 2 ] } grep { /\S/ } split /\n/, $text;
}

sub send_request ($block, $index) {
    my ($line, $body) = split /\n/, (list($block->request))[$index], 2;
    my ($method, $target) = split ' ', $line;

    my $headers = $block->more_headers // '';
    $headers = $headers->[$index] if ref $headers;

    # The line end after a literal body belongs to the block, not the body.
    $body =~ s/\n+\z// if defined $body && !ref $block->request;

    return Test::Mesh::HTTP->new($ENV{TEST_NGINX_CLIENT_PORT})->request(
        $method, $target,
        [ Connection => 'close', map { @$_ } fields($headers) ],
        length $body ? $body : undef
    )->reply;
}

sub exchange ($block, $index, $count) {
    my $reply = send_request($block, $index);
    my $name  = $block->name . " - request $index";

    is(
        $reply->status,
        pick($block, 'error_code', $index, $count) // 200,
        "$name - status"
    );
    ok($reply->whole, "$name - the reply is whole");

    for my $section (sort keys %REPLY_CHECKS) {
        my $wanted = pick($block, $section, $index, $count) // next;
        $REPLY_CHECKS{$section}->($reply, $wanted, "$name - $section");
    }

    $_->($block, $reply->body, $index, 0, 0) for @body_checks;

    return;
}

# "!Name" says that the header is absent.
sub check_headers ($reply, $wanted, $name) {
    for my $field (fields($wanted)) {
        my ($header, $value) = @$field;
        my $absent = $header =~ s/^!//;

        is($reply->header($header), $absent ? undef : $value, "$name $header");
    }

    return;
}

sub check_headers_like ($reply, $wanted, $name) {
    for my $field (fields($wanted)) {
        my ($header, $pattern) = @$field;
        like($reply->header($header) // '', qr/^$pattern$/, "$name $header");
    }

    return;
}

sub check_body ($reply, $wanted, $name) {
    return ref $wanted
      ? like($reply->body, $wanted, $name)
      : is($reply->body, expand($wanted), $name);
}

sub check_body_like ($reply, $pattern, $name) {
    return like($reply->body, qr/$pattern/s, $name);
}

sub check_log ($block, $log) {
    my @lines = split /\n/, $log;

    for my $section (qw(error_log no_error_log)) {
        my $value = $block->$section // next;

        for my $wanted (ref $value ? list($value) : split /\n+/, $value) {
            my $pattern = ref $wanted ? $wanted : qr/\Q$wanted/;
            my $found   = any { $_ =~ $pattern } @lines;

            ok(
                $section eq 'error_log' ? $found : !$found,
                $block->name . " - $section $wanted"
            ) or diag($log);
        }
    }

    return;
}

1;
