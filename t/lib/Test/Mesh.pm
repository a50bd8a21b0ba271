package Test::Mesh;

# Runs a file's blocks under Test::Nginx::Socket if Perl can load it, and under
# Test::Mesh::Runner if not.  Either way each block gets the module, a fresh
# store, the mock, and the sections that t/README.md describes.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter   qw(import);
use Test::More ();

use Test::Mesh::Mock;
use Test::Mesh::Util qw(
  from_json has log_is_clean module_file nginx_file read_file scratch wait_until
);

our @EXPORT = qw(run_tests);

my $MOCK = Test::Mesh::Mock->instance;
my $ROOT = scratch . '/servroot';

my ($runner, @logs);

# Test::Nginx reads its settings as it loads.
$ENV{TEST_NGINX_BINARY}         = nginx_file;
$ENV{TEST_NGINX_SERVROOT}       = $ROOT;
$ENV{TEST_NGINX_SERVER_PORT}    = '127.0.0.1:' . $MOCK->gateway_port;
$ENV{TEST_NGINX_CLIENT_PORT}    = $MOCK->gateway_port;
$ENV{TEST_NGINX_TIMEOUT}        = Test::Mesh::Util::PATIENCE;
$ENV{TEST_NGINX_MASTER_PROCESS} = 'on';
$ENV{TEST_NGINX_LOG_LEVEL}      = 'notice';

if (eval { require Test::Nginx::Socket }) {
    $runner = 'Test::Nginx::Socket';
    $runner->import('no_plan');

} else {
    $runner = 'Test::Mesh::Runner';
    require Test::Mesh::Runner;
    Test::Mesh::Runner::add_sections(qw(response_json reached));
}

# Test::Nginx leaves each nginx up until the next block, and then waits for
# init to reap it, which takes seconds in some containers.
sub stop_nginx () {
    my $file = "$ROOT/logs/nginx.pid";
    my ($pid) = read_file($file) =~ /(\d+)/ or return;

    kill QUIT => $pid;

    return wait_until 'nginx has stopped', sub { !-e $file };
}

sub prepare ($block) {
    my $log  = scratch . '/block-' . @logs . '.log';
    my $http = $block->http_config // '';

    stop_nginx();
    $MOCK->clear;
    push @logs, [ $block->name, $log ] if !defined $block->must_die;

    # A second log, which outlives the server's folder.  As the more verbose
    # one it also gets standard error, where sanitizers write.
    $block->set_value(main_config => 'load_module '
          . module_file
          . ";\nerror_log $log info;\n"
          . ($block->main_config // ''));

    if ($http !~ /\bmesh_(?:policy|store)\b/) {
        $http = "mesh_policy mesh.yaml;\nmesh_store logs/store;\n$http";
    }

    $block->set_value(http_config =>
          "upstream mock { server 127.0.0.1:${\ $MOCK->port }; }\n$http");

    $block->set_value(user_files => beside_conf($block->user_files // ''));

    return;
}

# Relative paths in directives start at nginx.conf, not in html/.
sub beside_conf ($files) {
    return [ map { [ "../conf/$_->[0]", $_->[1] ] } @$files ] if ref $files;
    return $files =~ s{^>>> }{>>> ../conf/}gmr;
}

sub check_reply ($block, $body, $index, @) {
    my $name     = $block->name;
    my $requests = ref $block->request ? $block->request->@* : 1;

    if (defined(my $wanted = $block->response_json)) {
        $wanted = $wanted->[$index]  if ref $wanted eq 'ARRAY';
        $wanted = from_json($wanted) if defined $wanted && !ref $wanted;

        has(eval { from_json($body) } // $body, $wanted, "$name - JSON")
          if defined $wanted;
    }

    if (defined $block->reached && $index == $requests - 1) {
        Test::More::is(
            join(' ', map { $_->{name} } $MOCK->received) || 'nobody',
            join(' ', split ' ', $block->reached),
            "$name - reached"
        );
    }

    return;
}

sub run_tests () {
    Test::More::note("runner: $runner");

    $runner->can('add_block_preprocessor')->(\&prepare);
    $runner->can('add_response_body_check')->(\&check_reply);
    $runner->can('run_tests')->();

    stop_nginx();

    for my $log (@logs) {
        my ($name, $file) = @$log;
        log_is_clean(read_file($file), [], "$name - no alert in the log");
    }

    return;
}

1;
