"""Programs that reach other machines."""

from rx.guards.policy.rules.table import Rule, names

RULES = (
    Rule(
        "sftp mosh ssh-copy-id sshfs", "", "reaches another machine", lifts=True, repeatable=False
    ),
    Rule("ftp lftp rsh rlogin", "", "reaches another machine", repeatable=False),
    Rule(
        "ansible ansible-playbook",
        "",
        "runs commands on other machines",
        lifts=True,
        unless_option="--syntax-check --list-tasks --list-hosts",
        repeatable=False,
    ),
    Rule("sendmail mail mailx mutt msmtp swaks", "", "sends mail", repeatable=False),
    Rule("ngrok cloudflared localtunnel", "", "opens this machine to the internet"),
)

SSH_VALUED = names("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w")
SCP_VALUED = names("-c -F -i -J -l -o -P -S")
# These make ssh run a local command, or read its options from a file.
SSH_LOCAL_CODE = ("proxycommand", "localcommand", "knownhostscommand", "pkcs11provider")

CURL_SENDS = "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json"
CURL_UPLOADS = "-F --form --form-string -T --upload-file"
CURL_VALUED = names(
    f"""
    {CURL_SENDS} {CURL_UPLOADS} -X --request -H --header -o --output --output-dir -u --user -A
    --user-agent -e --referer -b --cookie -c --cookie-jar -m --max-time --connect-timeout --retry
    --retry-delay --retry-max-time -w --write-out -x --proxy -K --config -D --dump-header -r --range
    -C --continue-at -E --cert --key --cacert --url --resolve --connect-to --max-redirs --proto
    --limit-rate --unix-socket --noproxy --oauth2-bearer
    """
)
CURL_REROUTES = "-x --proxy --resolve --connect-to"

WGET_SENDS = "--post-data --post-file --body-data --body-file"
WGET_VALUED = names(
    f"{WGET_SENDS} --method --header -O --output-document -P --directory-prefix -o -T -t -U -i -e"
)
LOOKING_METHODS = ("GET", "HEAD", "OPTIONS")
LOOPBACK = r"(?:localhost|[\w.-]+\.localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1\]?)"
