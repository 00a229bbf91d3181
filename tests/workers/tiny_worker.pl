# A small worker for `--worker 'cmd:perl tiny_worker.pl SPOOLS WORKSPACE'`, after
# docs/worker-protocol.md. It has `exec` and `check`, with no time-outs, caps or --protect.
use strict;
use warnings;
use Digest::SHA 'sha256_hex';
use Fcntl qw(:DEFAULT :flock);
use File::Path qw(make_path remove_tree);
use IO::Handle;
use IO::Select;
use JSON::PP;
use POSIX 'setsid';
use Sys::Hostname;

my ($spools, $workspace) = @ARGV;
my $json = JSON::PP->new->utf8->canonical;
my ($spool, $call, $claim, $shown);
my $input = '';
$SIG{CHLD} = 'IGNORE';
STDOUT->autoflush;

sub tell_runner { print $json->encode({@_}), "\n" }
sub text_of { open my $file, '<:encoding(UTF-8)', shift or return ''; local $/; <$file> // '' }

sub save {
    my ($path, $text) = @_;
    open my $file, '>', "$path.new" or die $!;
    print $file $text;
    $file->flush && $file->sync && rename "$path.new", $path or die $!;
}

# The claim is a file. Its lock passes to a detached process, which holds it while the call runs.
sub start {
    my ($request) = @_;
    sysopen my $lock, $claim, O_CREAT | O_EXCL | O_WRONLY or return;
    flock $lock, LOCK_EX;
    $lock->sync;
    return save("$claim.status", 'cancelled') if $request->{cancel};
    return save("$claim.status", 'error') unless $request->{name} =~ /^(exec|check)$/;
    return if fork // die $!;
    setsid;
    $SIG{CHLD} = 'DEFAULT';
    open STDIN, '<', '/dev/null';
    open STDOUT, '>', "$claim.output";
    open STDERR, '>&', \*STDOUT;
    my $command = fork // die $!;
    if (!$command) { setpgrp; chdir $workspace and exec 'bash', '-c', $request->{args}{command}; die $! }
    my $status;
    until (waitpid $command, POSIX::WNOHANG) {
        if (-e "$claim.cancel") { kill KILL => -$command; $status = 'cancelled' }
        select undef, undef, undef, 0.01;
    }
    save("$claim.status", $status // ($? ? 'error' : 'ok'));
    POSIX::_exit(0);
}

sub report {
    open my $lock, '<', $claim or die $!;
    my $over = flock $lock, LOCK_SH | LOCK_NB;
    my $output = text_of("$claim.output");
    tell_runner(type => 'output', call => $call, text => substr $output, $shown) if length $output > $shown;
    $shown = length $output;
    return unless $over;
    tell_runner(type => 'result', call => $call, output => $output, status => text_of("$claim.status") || 'unknown');
    undef $call;
}

my %on = (
    open => sub {
        my ($message) = @_;
        if ($message->{v} != 1 || $message->{key} !~ /^[A-Za-z0-9][\w.-]*\z/) {
            tell_runner(type => 'refused', error => 'This worker speaks protocol 1.');
            exit;
        }
        make_path($spool = "$spools/$message->{key}");
        save("$spool/id", sha256_hex(rand, $$, time)) unless -e "$spool/id";
        tell_runner(type => 'opened', v => 1, spool => text_of("$spool/id"), host => hostname, workspace => $workspace);
    },
    survey => sub { tell_runner(type => 'surveyed', instructions => [], protected => {}) },
    ping => sub { tell_runner(type => 'pong') },
    run => sub {
        my ($request) = @_;
        ($call, $shown) = ($request->{call}, 0);
        $claim = "$spool/" . sha256_hex($json->encode([@$request{qw(call name args)}]));
        start($request);
        save("$claim.cancel", '') if $request->{cancel};
    },
    cancel => sub { save("$claim.cancel", '') if $call && $call eq $_[0]{call} },
    close => sub {
        remove_tree($spool) if $_[0]{forget};
        tell_runner(type => 'closed');
        exit;
    },
);

my $runner = IO::Select->new(\*STDIN);
while (1) {
    if ($runner->can_read(0.01)) { sysread STDIN, $input, 65536, length $input or exit }
    while ($input =~ s/\A(.*)\n//) {
        my $message = $json->decode("$1");
        ($on{$message->{type}} // next)->($message);
    }
    report() if $call;
}
