# meshctl graph, and what Graphviz makes of it.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

use FindBin;
use lib "$FindBin::Bin/lib";

use Test::More;

use Test::Mesh::Meshctl;
use Test::Mesh::Scenario;
use Test::Mesh::Util qw(run);

my $POLICY = <<'YAML';
entry_points: [{name: ticket, target: writer, condition: urgent}]
agents:
  writer:
    can_call: [critic]
    fallback: [{agent: end}, {defer: true}]
  critic:
    can_call:
      - {agent: writer, condition: "score < 3", max_traversals: 2, on_exhausted: editor}
  end: {can_call: [{agent: "*", max_traversals: 1}]}
  editor: {agent_type: human}
YAML

my $NAME      = q{"]; x -> y <b>&lt; \N\\};
my $CONDITION = q{t == "a|b`c` %%{init}%% direction TB #35; \\\\"};

my $HOSTILE = <<"YAML";
entry_points: [{name: in, target: '$NAME'}]
agents:
  '$NAME':
    can_call: [{agent: "\\u202eb", condition: '$CONDITION'}]
  "\\u202eb":
YAML

delete $ENV{MESH_URL};
local $ENV{no_proxy} = '127.0.0.1';

# Each node and edge as Graphviz has drawn it: the ends, and the text.
sub drawn ($policy) {
    my $dot =
      meshctl( qw(graph --format dot), file 'mesh.yaml', $policy )->{out};
    my ( $code, $json ) = run( qw(dot -Tjson), file 'mesh.dot', $dot );

    is $code, 0, 'Graphviz reads it';

    my $graph = from_json($json);
    my $text  = sub ($it) {
        join '', map { $_->{text} // () } $it->{_ldraw_}->@*;
    };
    my @nodes = map { $text->($_) } $graph->{objects}->@*;

    return \@nodes,
      [ sort map { "$nodes[$_->{tail}] > $nodes[$_->{head}]: " . $text->($_) }
          $graph->{edges}->@* ];
}

scenario 'Mermaid' => sub {
    prints [ graph => file 'mesh.yaml', $POLICY ], <<~'TEXT';
        flowchart LR
            a_writer["writer"]
            a_critic["critic"]
            a_end["end"]
            a_editor[/"editor"/]
            a_4(["outside"])
            a_5(["any agent"])
            a_4 -->|"ticket, if urgent"| a_writer
            a_writer --> a_critic
            a_critic -->|"score #60; 3 (at most 2)"| a_writer
            a_critic -.->|"on_exhausted"| a_editor
            a_end -->|"(at most 1)"| a_5
            a_writer -.->|"fallback"| a_end
        TEXT

    my $out    = meshctl( graph => file 'mesh.yaml', $HOSTILE )->{out};
    my @labels = $out =~ /"([^"]*)"/g;

    is_deeply [ map { s/#(\d+);/chr $1/ger } @labels ],
      [ $NAME, '\u{202e}b', 'outside', 'in', $CONDITION ], 'labels are whole';
    unlike join( '', map { s/#\d+;//gr } @labels ), qr/[<&|`%#;\\\[]|direction/,
      'and hold nothing that Mermaid acts on';
};

scenario 'DOT' => sub {
    is_deeply [ drawn($POLICY) ],
      [
        [ qw(writer critic end editor outside), 'any agent' ],
        [
            'critic > editor: on_exhausted',
            'critic > writer: score < 3 (at most 2)',
            'end > any agent: (at most 1)',
            'outside > writer: ticket, if urgent',
            'writer > critic: ',
            'writer > end: fallback',
        ]
      ],
      'the mesh';

    is_deeply [ drawn($HOSTILE) ],
      [
        [ $NAME, '\u{202e}b', 'outside' ],
        [ "$NAME > \\u{202e}b: $CONDITION", "outside > $NAME: in" ]
      ],
      'names and conditions stay text';

    is_deeply(
        ( drawn('agents: {a: {can_call: [gone]}}') )[1],
        [ 'a > gone (undeclared): ', 'outside > any agent: ' ],
        'an open mesh, and an edge to nowhere'
    );
};

scenario 'the gateway is drawn as its file is' => sub {
    for my $policy ( $POLICY, $HOSTILE, 'agents: [a]' ) {
        my $gw = gateway( policy => $policy );

        local $ENV{MESH_URL}   = url( $gw, '/admin' );
        local $ENV{MESH_TOKEN} = 'token-of-ada';

        prints [ qw(graph --format), $_ ],
          meshctl( qw(graph --format), $_, file 'mesh.yaml', $policy )->{out}
          for qw(mermaid dot);

        $gw->stop;
    }
};

scenario 'the file may be named as it is for explain' => sub {
    my $file = file 'one.yaml', "entry_points: [solo]\nagents: [solo]";

    prints [ qw(graph --policy), $file ], qr/a_solo/;
    fails [ qw(graph --url x --policy), $file ], 2, qr/not both/;
};

scenario 'mistakes' => sub {
    fails ['graph'],                2, qr/--url or MESH_URL, or .* --policy/;
    fails [qw(graph --format svg)], 2, qr/mermaid or dot, not "svg"/;
    fails [ graph => file 'bad.yaml', 'agents: 3' ], 1, qr/bad\.yaml:1:/;
};

done_testing;
