# Says which runner is in use, and shows that its checks can fail.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";
use Test::Mesh::Util qw(nginx_file run scratch write_file);
use Test::More;

# Runs one block as a test file of its own.
sub run_block ($sections) {
    my $file = scratch . '/block.t';

    write_file($file, <<~"PERL");
        use Test::Mesh;
        run_tests();
        __DATA__
        === TEST 1: a block
        --- config
            location = /t { add_header X-A 1; return 200 '{"a": 1}'; }
        --- user_files
        >>> mesh.yaml
        entry_points: [{name: ticket, target: writer}]
        agents: {writer: {}}
        --- request
        GET /t
        $sections
        PERL

    return run($^X, "-I$FindBin::Bin/lib", $file);
}

my ($code, $output) = run_block('--- response_body_like: "a"');
my ($runner) = $output =~ /^# runner: (\S+)/m;

is $code, 0, 'a true block passes' or diag $output;

diag 'runner: ', $runner // 'none', '; ', (run(nginx_file, '-v'))[1];

my @wrong = (
    '--- error_code: 404',
    '--- response_headers: X-A: 2',
    '--- response_body: other',
    '--- response_json: {"a": 2}',
    '--- reached: writer',
    '--- error_log: no such line',
    '--- no_error_log: event method',
);

(undef, $output) = run_block(join "\n", @wrong);
is scalar(() = $output =~ /^not ok/mg), scalar @wrong,
  'each false section fails'
  or diag $output;

(undef, $output) = run_block("--- response_headers_like: X-A: [2-9]\n"
      . '--- response_body_like: other');
is scalar(() = $output =~ /^not ok/mg), 2, 'so does each false pattern'
  or diag $output;

# nginx raises an alert when it cannot write its access log.
(undef, $output) = run_block('--- http_config: access_log /dev/full;');
like $output, qr/^not ok.*no alert in the log/m, 'an alert fails its block';

SKIP: {
    skip 'Test::Nginx ignores unknown sections', 2
      if $runner eq 'Test::Nginx::Socket';

    ($code, $output) = run_block('--- respnse_body: other');
    isnt $code, 0, 'an unknown section is fatal';
    like $output, qr/unknown section "respnse_body"/, 'and is named';
}

done_testing;
