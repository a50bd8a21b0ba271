# meshctl's help, man page and completions.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use List::Util qw(uniq);
use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(meshctl_file run scratch);

delete @ENV{qw(MESH_URL MESH_TOKEN)};

my @COMMANDS = uniq meshctl('help')->{out} =~ /^  ([a-z][a-z-]*) /gm;
my %HELP     = map { $_ => meshctl( help => $_ )->{out} } @COMMANDS;
my $SCRIPT   = file 'meshctl.bash', meshctl(qw(completion bash))->{out};

sub options ($command) { return uniq $HELP{$command} =~ /^  (--\S+)/gm }

# What bash offers at the end of a line, which it breaks at "=" and ":" too.
sub offers ($line) {
    my @words = $line =~ /([=:]|[^\s=:]+|(?<=\s)\z)/g;

    my ( undef, $out ) = run(
        'bash',    '--norc', '-c',
        <<~'BASH', 'bash',   scratch, $SCRIPT, $line, @words );
        cd "$1" && . "$2" || exit
        COMP_LINE=$3 COMP_POINT=${#3} COMP_WORDS=("${@:4}")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        read -r _ _ function _ < <(complete -p meshctl)
        $function && printf '%s\n' "${COMPREPLY[@]}"
        BASH

    return [ sort grep { length } split /\n/, $out ];
}

scenario 'help' => sub {
    cmp_ok scalar @COMMANDS, '>=', 30, 'it lists the commands';
    prints ['--help'], meshctl('help')->{out};
    fails [qw(help state)],      2, qr/no command "state"/;
    fails [qw(completion tcsh)], 2, qr/bash, zsh or fish, not "tcsh"/;
    prints [ qw(eval -o), '{"o": 1}' ], "true\n";

    for my $command (@COMMANDS) {
        my @examples = $HELP{$command} =~ /^Example:\n  meshctl ([^|>\n]+)/gm;

        is meshctl( $command, '--help' )->{out}, $HELP{$command},
          "$command has the same help both ways";
        is scalar @examples, scalar( () = $HELP{$command} =~ /^Usage:/gm ),
          'with an example of each form';

        # one that names a gateway or a store is given no chance to reach it
        for
          my $example ( map { s{http://\S+}{none}r =~ s{ /}{ ./}gr } @examples )
        {
            my ( undef, $out ) =
              run( 'sh', '-c', qq(cd "\$1" && "\$2" $example 2>&1 >/dev/null),
                'sh', scratch, meshctl_file );

            unlike $out, qr/no (option|command)|takes |too (few|many)/,
              "and $example is well formed";
        }
    }
};

scenario 'the man page' => sub {
    local @ENV{qw(LC_ALL MANWIDTH)} = ( 'C.UTF-8', 200 );

    my $page = file 'meshctl.1', meshctl('manual')->{out};
    my ( $code, $text ) =
      run( qw(groff -man -ww -Tascii -P-cbou -rLL=200n), $page );

    is_deeply [ $code, run( qw(groff -man -ww -z), $page ) ], [ 0, 0, '' ],
      'groff has no warning';

    for my $command (@COMMANDS) {
        my @parts =
          ( options($command), $HELP{$command} =~ /^  (meshctl .*)/gm );

        is_deeply [ grep { index( $text, $_ ) < 0 } @parts ], [],
          "it has the options and examples of $command";
    }
};

scenario 'completion in bash' => sub {
    file $_, '' for 'my mesh.yaml', 'mystore/data.mdb';

    is_deeply offers('meshctl '), [ sort @COMMANDS ], 'every command';

    is_deeply offers("meshctl $_ --"), [ sort '--help', options($_) ],
      "the options of $_"
      for @COMMANDS;

    my %offers = (
        'dead-letter-'                  => ['dead-letter-groups'],
        '--url http://host:80/admin su' => ['suggest'],
        '--url=http://host:80 --json g' => ['graph'],
        '--token-file check eve'        => ['events'],
        'help ex'                       => ['explain'],
        'completion '                   => [qw(bash fish zsh)],
        'graph --format '               => [qw(dot mermaid)],
        'graph --format=d'              => ['dot'],
        'graph --format='               => [qw(dot mermaid)],
        'inbox --kind q'                => [qw(question queue)],
        'check my'                      => [ 'my mesh.yaml', 'mystore' ],
        'suggest -o my'                 => [ 'my mesh.yaml', 'mystore' ],
        'backup my'                     => ['mystore'],
        'halt '                         => [],
        'events --agent '               => [],
        'nonsense '                     => [],
    );

    is_deeply offers("meshctl $_"), $offers{$_}, "after \"$_\""
      for sort keys %offers;
};

done_testing;
