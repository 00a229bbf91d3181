"""Commands that change the machine itself, or rx."""

from rx.guards.policy.rules.table import Rule, names

_SERVICES = "changes the machine's services"
_OUTSIDE = "installs outside the workspace, and no sandbox stops it"

RULES = (
    Rule("shutdown reboot halt poweroff", "", "turns the machine off", tier="forbidden"),
    Rule("systemctl init", "poweroff reboot halt 0 6", "turns the machine off", tier="forbidden"),
    Rule("wipefs blkdiscard", "", "erases a disk", tier="forbidden"),
    Rule("diskutil", "eraseDisk eraseVolume zeroDisk", "erases a disk", tier="forbidden"),
    Rule(
        "systemctl launchctl",
        "start stop restart reload enable disable mask kill load unload bootstrap bootout",
        _SERVICES,
        lifts=True,
    ),
    Rule("service", "*/start */stop */restart */reload", _SERVICES, lifts=True),
    Rule(
        "crontab at batch systemd-run",
        "",
        "starts work that outlives the goal",
        unless_option="-l",
        repeatable=False,
    ),
    Rule(
        "useradd userdel usermod groupadd passwd chpasswd visudo iptables nft ufw modprobe insmod "
        "rmmod swapon swapoff umount fdisk sfdisk parted",
        "",
        "changes the machine's setup",
        lifts=True,
        unless_option="-l -L",
    ),
    Rule("mount", "*", "changes the machine's setup", lifts=True),
    Rule(
        "apt apt-get dnf yum zypper apk snap brew port",
        "install reinstall add remove del uninstall purge autoremove update upgrade dist-upgrade",
        "changes the machine's packages",
        lifts=True,
        unless_option="--simulate --dry-run",
    ),
    Rule(
        "docker podman",
        "system/prune volume/prune volume/rm image/prune container/prune",
        "deletes containers' data, which nothing can restore",
        repeatable=False,
    ),
    Rule("dropdb", "", "deletes a database", repeatable=False),
    Rule("redis-cli", "flushall flushdb FLUSHALL FLUSHDB", "empties a database", repeatable=False),
    Rule(
        "npm pnpm",
        "install i add uninstall",
        _OUTSIDE,
        with_option="-g --global",
        only_unsandboxed=True,
    ),
    Rule(
        "pip",
        "install uninstall",
        _OUTSIDE,
        with_option="--user --break-system-packages",
        only_unsandboxed=True,
    ),
)

PRIVILEGED_CONTAINER = ("--privileged", "--pid=host", "--userns=host")

# Killing by one of these names ends rx too, or the user's other work.
SHARED_PROCESSES = names("python python3 bash sh zsh node ssh sshd tmux screen . .* .+")

RX_LOOKS = names("ls show log diff replay trace stats tools doctor wait help")
RX_STEERS = names("approve deny trust say stop resume rm gc undo redo apply fork serve feedback")
