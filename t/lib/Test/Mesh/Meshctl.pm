package Test::Mesh::Meshctl;

# Runs meshctl, and checks what it prints.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use Exporter qw(import);

use Test::Mesh::Util
  qw(from_json has meshctl_file read_file run scratch write_file);

our @EXPORT = qw(file meshctl json prints fails url);

sub file ($name, $content) {
    write_file(scratch . "/$name", $content);
    return scratch . "/$name";
}

# Its exit code, output and errors.  A first argument \"text" is its input.
sub meshctl (@words) {
    my $in  = file(stdin  => ref $words[0] ? (shift @words)->$* : '');
    my $err = file(stderr => '');

    my ($code, $out) =
      run('sh', '-c', 'in=$1 err=$2; shift 2; cat "$in" | "$@" 2>"$err"',
        'sh', $in, $err, meshctl_file, @words);

    return { code => $code, out => $out, err => read_file($err) };
}

sub json (@words) { return from_json(meshctl('--json', @words)->{out}) }

sub prints ($words, $out) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;

    return has meshctl(@$words), { code => 0, out => $out, err => '' },
      "@$words[ 0 .. !!$#$words ] prints $out" =~ s/\n/\\n/gr;
}

sub fails ($words, $code, $err) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;

    return has meshctl(@$words), { code => $code, out => '', err => $err },
      "exit $code: $err" =~ s/\n/\\n/gr;
}

sub url ($gateway, $path) { return "http://127.0.0.1:${\ $gateway->port }$path" }

1;
