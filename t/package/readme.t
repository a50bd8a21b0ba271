#!/usr/bin/perl

# Follows the README's steps as they stand, once from the package and once from
# "make install".  Only the folders and the ports are changed.

use v5.36;

## no critic (ProhibitSubroutinePrototypes) -- they are signatures

# One of the steps is a whole build.
BEGIN { $ENV{TEST_MESH_PATIENCE} ||= 900 }

use FindBin;
use lib "$FindBin::Bin/../lib";

use Carp       qw(croak);
use File::Find qw(find);
use File::Path qw(make_path);
use Test::More;

use Test::Mesh::Util qw(
  checkout free_port nginx_file read_file run scratch wait_until
  write_file
);

my $NAME = 'libnginx-mod-http-mesh';

my ($VERSION) = read_file(checkout . '/src/base/version.h') =~ /"(.+)"/;
my ($STEPS) =
  read_file(checkout . '/README.md') =~ /^## Getting started\n(.*?)^## /ms;

my ($FROM_PACKAGE, $FROM_SOURCE) = $STEPS =~ /^```sh\n(.*?)^```/msg;
my @FILES     = $STEPS =~ /^```\w+\n(# \/.*?)^```/msg;
my ($SESSION) = $STEPS =~ /^```console\n(.*?)^```/ms;
my ($CONSOLE) = $STEPS =~ /The console is at <(.+?)>/;

local $ENV{CHECKOUT}          = checkout;
local $ENV{DEB_BUILD_OPTIONS} = 'noopt';
local $ENV{TEST_NGINX_BINARY} = nginx_file;
local $ENV{no_proxy}          = '127.0.0.1';

my ($root, %port);

END { local $? = $?; stop_nginx() }

sub stop_nginx () {
    my $file = ($root // return) . '/nginx.pid';
    my ($pid) = read_file($file) =~ /(\d+)/ or return;

    kill TERM => $pid;
    return wait_until 'nginx has stopped', sub { !-e $file };
}

# A folder with what matters here of Debian's nginx, and one to work in.
sub new_machine ($name) {
    stop_nginx();

    $root = scratch . "/$name/root";

    make_path(map { "$root/$_" }
          qw(etc/nginx/modules-enabled usr/share/nginx var/lib/nginx ../work));

    symlink checkout . '/tools', "$root/../work/tools" or croak "symlink: $!";
    symlink '../../lib/nginx/modules', "$root/usr/share/nginx/modules"
      or croak "symlink: $!";

    my $temp_paths = join ' ',
      map { "${_}_temp_path $root/var/lib/nginx/$_;" }
      qw(client_body proxy fastcgi uwsgi scgi);

    return write_file("$root/etc/nginx/nginx.conf", <<~"CONF");
        pid $root/nginx.pid;
        error_log $root/error.log;
        include $root/etc/nginx/modules-enabled/*.conf;
        events { }
        http {
            access_log off;
            $temp_paths
            include $root/etc/nginx/conf.d/*.conf;
        }
        CONF
}

sub moved ($text) {
    $text =~ s{(?<![\w.*])/(?:etc|usr|var)/}{$root$&}g;
    $text =~ s{127\.0\.0\.1:\K(\d+)}{$port{$1} //= free_port}ge;

    return $text;
}

sub shell ($script) {
    local $ENV{ROOT} = $root;
    return run("$FindBin::Bin/machine", moved($script));
}

# Returns the output of a script, which must succeed.
sub succeeds ($script, $name) {
    my ($status, $output) = shell($script);

    is $status, 0, $name or die "$script\n$output\n";
    return $output;
}

sub files_in ($folder) {
    my @files;

    find(sub { push @files, $File::Find::name if !-d }, $folder);
    return [ sort map { substr $_, 1 + length $folder } @files ];
}

sub has_files ($prefix, $documents, $zsh) {
    ok -s "$root$prefix/$_", "$prefix/$_"
      for 'lib/nginx/modules/ngx_mesh_module.so',
      'share/bash-completion/completions/meshctl',
      'share/fish/vendor_completions.d/meshctl.fish', "share/zsh/$zsh/_meshctl",
      map { "share/doc/$documents/$_" }
      qw(LICENSE README.md conf/mesh.yaml conf/nginx.conf);

    is_deeply files_in("$root$prefix/share/doc/$documents/docs"),
      files_in(checkout . '/docs'), 'every page and schema';

    like succeeds("zcat -f $prefix/share/man/man1/meshctl.1*", 'a man page'),
      qr/^\.TH MESHCTL 1/mi, 'of meshctl';

    return;
}

# Types the session's commands, and expects the lines that follow each.  There,
# "..." stands for anything.
sub follow_session () {
    my ($script, $expected) = ('', '');

    for my $step (split /^\$ /m, $SESSION) {
        my ($command, @lines) = split /\n/, $step or next;

        # "set -e" overlooks a failure before "&&"
        $script   .= "{ $command; } 2>>errors || { cat errors; exit 1; }\n";
        $expected .= join('.*', map { quotemeta } split / ?\.\.\. ?/) . '\n?'
          for @lines;
    }

    return like succeeds($script, 'the commands succeed'), qr/\A$expected\z/,
      'and print what the README shows';
}

sub guards_a_call ($prefix) {
    write_file(moved(/\A# (\S+)/), moved($_)) for @FILES;

    follow_session();

    is + (stat "$root/etc/nginx/admin.tokens")[2] & oct 777, oct 600,
      'the token is private';

    like succeeds("curl -fsS $CONSOLE", 'the console answers'),
      qr/<!doctype html>/i, 'with its page';

    my $session = succeeds(
        "$prefix/bin/meshctl --url $CONSOLE --token-file "
          . '/etc/nginx/admin.tokens session first',
        'meshctl reaches the gateway'
    );

    like $session, qr/writer\s+200/,             'which recorded the call';
    like $session, qr/critic.*NotAnEntryPoint/, 'and the refusal';

    return;
}

subtest 'from the package' => sub {
    new_machine('package');
    succeeds($FROM_PACKAGE, 'it builds and installs');

    my $control = read_file("$root/DEBIAN/control");

    like $control, qr/^Version: \Q$VERSION\E$/m, 'at the version of the source';
    like $control, qr/^Depends:.*nginx-abi-/m,   'for one ABI of nginx';

    succeeds('lintian --fail-on error,warning build/*.deb', 'lintian agrees');
    has_files('/usr', $NAME, 'vendor-completions');

    like succeeds('nginx -T', 'an nginx with no mesh directive still works'),
      qr/^load_module .*ngx_mesh_module/m, 'with the module loaded';

    guards_a_call('/usr');

    like succeeds("apt purge $NAME", 'it is purged'), qr/nginx-reload/,
      'which reloads nginx';
    is_deeply files_in("$root/etc/nginx/modules-enabled"), [],
      'and leaves no link';
};

subtest 'a version that differs stops the build' => sub {
    my $tree = "build/deb/$NAME";

    write_file("$root/../work/$tree/src/base/version.h",
        qq{#define MESH_VERSION "99.0"\n});

    my ($status, $output) =
      shell("cd $tree && debian/rules override_dh_auto_configure");

    isnt $status, 0, 'it fails';
    like $output, qr/changelog has version \Q$VERSION\E/, 'and says why';
};

subtest 'from make install' => sub {
    new_machine('source');

    my $output = succeeds($FROM_SOURCE, 'it builds and installs');
    my ($line) = $FROM_SOURCE =~ /(load_module .*;)/;

    like $output, qr/^ +\Q$line\E$/m, 'and prints the line that the README adds';

    has_files('/usr/local', 'ngx_mesh_module', 'site-functions');
    guards_a_call('/usr/local');

    my $module = "$root/usr/local/lib/nginx/modules/ngx_mesh_module.so";
    my $inode  = (stat $module)[1];

    succeeds('make install', 'it installs again');
    isnt + (stat $module)[1], $inode, 'as a new file, beside a running nginx';

    succeeds('make uninstall', 'it uninstalls');
    is_deeply files_in("$root/usr/local"), [], 'and leaves no file';
    ok !-e "$root/usr/local/share/doc/ngx_mesh_module", 'nor its own folder';
};

subtest 'other folders, and a strict umask' => sub {
    new_machine('other');

    my $where = q{PREFIX='/opt/a b' MODULESDIR=/opt/modules};

    like succeeds("umask 077; make install $where", 'it installs'),
      qr{load_module /opt/modules/ngx_mesh_module\.so;}, 'and names the module';

    ok -s "$root/opt/modules/ngx_mesh_module.so", 'which is there';
    ok -x "$root/opt/a b/bin/meshctl",            'as is meshctl';
    is succeeds('find "$ROOT/opt" ! -perm -o=r', 'a search'), '',
      'finds nothing that others cannot read';

    write_file("$root/opt/a b/share/doc/ngx_mesh_module/conf/mine.yaml", '');
    succeeds("make uninstall $where", 'it uninstalls');

    is_deeply files_in("$root/opt"),
      ['a b/share/doc/ngx_mesh_module/conf/mine.yaml'], 'only its own files';
};

done_testing;
