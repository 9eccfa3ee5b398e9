# Usage: perl hook.pl NODE_PATH HARNESS [DAEMON_DIRECTORY]
# Sends the hook payload on stdin to the daemon. If the daemon does not respond, runs hook.cjs in a new process.
# Perl starts in a tenth of the time of Node.js and a quarter of the time of curl. To keep startup fast, this script
# loads no modules, so it defines the socket constants itself.
my ($AF_UNIX, $SOCK_STREAM, $SHUT_WR) = (1, 1, 1);
# The file names and the timeout must match src/hooks/daemon/server.ts.
my $SOCKET_FILE = "socket";
my $RESPONSE_TIMEOUT_SECONDS = 3;

my ($node_path, $harness, $daemon_directory) = @ARGV;
my $node_executable = $node_path ne "node" && -x $node_path ? $node_path : "node";
my $hook_script = $0 =~ s/pl$/cjs/r;
# A portable command has no directory. The default is unique to this file, and its prefix matches `getUserDirectories`.
$daemon_directory //= (
    $ENV{CG_HOME} ? "$ENV{CG_HOME}/state"
  : $^O eq "darwin" ? "$ENV{HOME}/Library/Logs/constraintguard"
  : ($ENV{XDG_STATE_HOME} || "$ENV{HOME}/.local/state") . "/constraintguard"
) . "/resident/" . join "_", (stat $0)[0, 1];
# The flags must match `STANDALONE_NODE_FLAGS` in src/hooks/install/command.ts.
my @node_flags = ("--min-semi-space-size=8", "--no-sparkplug", "--regexp-tier-up-ticks=100");
my @standalone_command = ($node_executable, @node_flags, $hook_script, $harness, $daemon_directory);
exec(@standalone_command) || die "constraintguard: cannot run $node_path: $!\n" if $ENV{CG_RESIDENT} eq "0";

# `binmode` disables any encoding layer that PERL_UNICODE adds to the standard streams.
binmode $_ for *STDIN, *STDOUT, *STDERR;
local $/;
my $payload = <STDIN>;
$SIG{PIPE} = "IGNORE";
opendir(my $original_directory, ".");

# Returns the daemon's stdout and stderr. Returns an empty list on failure, and sets `$is_connected` if it connected.
my $is_connected;
sub send_request {
  my ($request) = @_;
  my @response = eval {
    local $SIG{ALRM} = sub { die };
    alarm $RESPONSE_TIMEOUT_SECONDS;
    socket(my $socket, $AF_UNIX, $SOCK_STREAM, 0) or die;
    # `sockaddr_un` starts with a 16-bit family on Linux, and with a length byte and an 8-bit family on macOS.
    $is_connected = connect($socket, pack($^O eq "linux" ? "S" : "xC", $AF_UNIX) . "$SOCKET_FILE\0") or die;
    binmode $socket;
    substr($request, 0, syswrite($socket, $request) || die, "") while length $request;
    shutdown($socket, $SHUT_WR);
    <$socket> =~ /\A([^\0]*)\0([^\0]*)\0\z/;
  };
  alarm 0;
  @response;
}

# A socket path is limited to about 100 bytes, so all file names are relative to `$daemon_directory`.
sub enter_daemon_directory { chdir($daemon_directory) && -O "." }

sub exit_if_daemon_responds {
  my ($stdout, $stderr) = send_request(join "\0", $harness, $$, time, map("$_=$ENV{$_}", keys %ENV), "", $payload) or return;
  print STDOUT $stdout;
  print STDERR $stderr;
  exit;
}

exit_if_daemon_responds() if enter_daemon_directory();
# The code after `__DATA__` is compiled only if the daemon does not respond, which keeps the usual case fast.
eval <DATA>;
die $@;

__DATA__
my $LOCK_EX_NB = 6;
my $STARTUP_LOCK_FILE = "starting";
my $MAX_STANDALONE_COUNT = 3;
my $MAX_WAIT_SECONDS = 15;
my $POLL_INTERVAL_SECONDS = 0.02;

# Returns a handle that holds an exclusive lock on the file, 0 if it is locked, or 1 if locks are unavailable.
sub try_lock {
  open(my $handle, ">>", $_[0]) or return 1;
  flock($handle, $LOCK_EX_NB) ? $handle : $! == ($^O eq "linux" ? 11 : 35) ? 0 : 1;
}

chdir($original_directory);
mkdir substr($daemon_directory, 0, pos $daemon_directory), 0700 while $daemon_directory =~ m{[^/]+}g;
# Without a daemon, at most `$MAX_STANDALONE_COUNT` hooks start Node.js at once. The others wait for the new daemon.
my $standalone_lock;
my $has_directory = enter_daemon_directory();
while ($has_directory) {
  $standalone_lock ||= try_lock("standalone-$_") for 1 .. $MAX_STANDALONE_COUNT;
  last if $standalone_lock || $is_connected || time - $^T > $MAX_WAIT_SECONDS;
  select undef, undef, undef, $POLL_INTERVAL_SECONDS;
  exit_if_daemon_responds();
}

chdir($original_directory);
open(my $child_stdin, "|-", @standalone_command) or die "constraintguard: cannot run $node_path: $!\n";
binmode $child_stdin;
print $child_stdin $payload;
close($child_stdin);
exit 1 if $?;
undef $standalone_lock;

# The daemon inherits the lock, because `$^F` is the highest descriptor that `exec` leaves open.
$^F = 255;
enter_daemon_directory() and my $startup_lock = try_lock($STARTUP_LOCK_FILE) or exit;
exit if fork // 1;
setpgrp;
open($_, "+<", "/dev/null") for *STDIN, *STDOUT, *STDERR;
# Another hook may have started a daemon while this one ran.
if (() = send_request("")) {
  unlink $STARTUP_LOCK_FILE;
  exit;
}
# The daemon serves every session, so it inherits only `PATH` and the variables that locate the user's directories.
delete @ENV{ grep !/^(PATH|HOME|XDG_\w+_HOME)$/, keys %ENV };
exec $node_executable, "--max-semi-space-size=1", $hook_script, "--resident";
