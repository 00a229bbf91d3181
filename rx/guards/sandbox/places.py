"""Where credentials, package caches and rx's own files lie on this machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from rx.host.paths import cache_dir, config_file, state_dir, within

# `$NAME` at the start of a path is that variable, or else its default here. With neither, the
# path does not apply.
_DEFAULTS = {
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
    "CARGO_HOME": "~/.cargo",
    "GOPATH": "~/go",
    "GRADLE_USER_HOME": "~/.gradle",
    "HF_HOME": "$XDG_CACHE_HOME/huggingface",
}
_CREDENTIALS = """
    ~/.ssh ~/.gnupg $GNUPGHOME ~/.netrc $NETRC ~/.authinfo ~/.password-store ~/.pki
    ~/.aws $AWS_SHARED_CREDENTIALS_FILE ~/.azure ~/.oci ~/.s3cfg ~/.boto ~/.vault-token
    $XDG_CONFIG_HOME/gcloud $GOOGLE_APPLICATION_CREDENTIALS $XDG_CONFIG_HOME/doctl
    ~/.kube $KUBECONFIG ~/.docker/config.json $XDG_CONFIG_HOME/containers/auth.json
    ~/.terraform.d/credentials.tfrc.json $XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/sops
    ~/.git-credentials $XDG_CONFIG_HOME/git/credentials $XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/hub
    $XDG_CONFIG_HOME/glab-cli $XDG_CONFIG_HOME/op $XDG_DATA_HOME/keyrings
    ~/.pypirc ~/.gem/credentials $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
    $HF_HOME/token $HF_HOME/stored_tokens ~/.pgpass ~/.my.cnf
    ~/.claude/.credentials.json ~/.codex/auth.json $XDG_CONFIG_HOME/github-copilot
    ~/.bash_history ~/.zsh_history ~/.mozilla $XDG_CONFIG_HOME/google-chrome
    $XDG_CONFIG_HOME/chromium ~/Library/Keychains ~/Library/Cookies
"""
# Mostly these only name a registry, and without them an install would quietly use another.
_SETTINGS_WITH_ROOM_FOR_SECRETS = {
    "~/.npmrc": (b"_auth", b"_password"),
    "~/.yarnrc.yml": (b"npmauth",),
    "~/.m2/settings.xml": (b"<password>", b"<passphrase>"),
    "$GRADLE_USER_HOME/gradle.properties": (b"password", b"token", b"secret"),
}
# Readable by every user anyway, and too large to allow entry by entry.
_PUBLIC_STORES = ("/nix/store", "/gnu/store")

_CACHE = "~/Library/Caches" if sys.platform == "darwin" else "$XDG_CACHE_HOME"
_GRADLE = ("caches", "wrapper", "daemon", "native", "notifications", "workers", ".tmp")
_CACHES = {
    "python3": f"{_CACHE}/pip $PIP_CACHE_DIR",
    "uv": "$XDG_CACHE_HOME/uv $UV_CACHE_DIR",
    "poetry": f"{_CACHE}/pypoetry $POETRY_CACHE_DIR",
    "npm": f"~/.npm $npm_config_cache $NPM_CONFIG_CACHE {_CACHE}/node-gyp",
    "yarn": f"{_CACHE}/yarn ~/.yarn/berry $YARN_CACHE_FOLDER $XDG_CACHE_HOME/node/corepack",
    "pnpm": f"{_CACHE}/pnpm $XDG_DATA_HOME/pnpm/store $XDG_CACHE_HOME/node/corepack",
    "bun": "~/.bun/install/cache",
    "deno": f"{_CACHE}/deno",
    "cargo": "$CARGO_HOME/registry $CARGO_HOME/git",
    "go": f"{_CACHE}/go-build $GOCACHE $GOPATH/pkg $GOMODCACHE",
    "java": " ".join(f"$GRADLE_USER_HOME/{name}" for name in _GRADLE)
    + " ~/.m2/repository ~/.m2/wrapper",
    "sbt": f"~/.ivy2/cache {_CACHE}/coursier",
    "composer": f"{_CACHE}/composer",
    "dotnet": "~/.nuget/packages $NUGET_PACKAGES $XDG_DATA_HOME/NuGet",
    "ccache": f"{_CACHE}/ccache",
    "zig": "$XDG_CACHE_HOME/zig",
}
_CACHE_LOCKS = "$CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate"


class Places:
    """Remembers each folder that it resolves, since a hundred paths share a few parents."""

    def __init__(self) -> None:
        self._home = os.path.expanduser("~")
        self._real = {"/": "/"}
        self.programs = [
            self.real(entry) for entry in os.environ.get("PATH", "").split(":") if entry[:1] == "/"
        ]

    def real(self, path: str) -> str:
        if path not in self._real:
            folder, _, name = path.rpartition("/")
            joined = f"{self.real(folder or '/').rstrip('/')}/{name}"
            plain = name not in ("", ".", "..") and not os.path.islink(joined)
            self._real[path] = joined if plain else os.path.realpath(joined)
        return self._real[path]

    def credentials(self) -> Iterator[str]:
        paths = list(self._expand(_CREDENTIALS))
        for name, marks in _SETTINGS_WITH_ROOM_FOR_SECRETS.items():
            paths += (path for path in self._expand(name) if _holds(path, marks))
        for folder in self._expand("~/.ssh ~/.aws"):  # dotfile managers link single files
            with suppress(OSError), os.scandir(folder) as entries:
                paths += (entry.path for entry in entries if entry.is_symlink())
        for path in map(self.real, paths):
            # A variable that is set to /dev/null or to the home folder names no credential.
            if not path.startswith(("/dev/null", *_PUBLIC_STORES)) and not self._holds_home(path):
                yield path

    def private_to_rx(self) -> list[str]:
        """The default folders too, whose goals are no less private under another `RX_HOME`."""
        defaults = self._expand("$XDG_STATE_HOME/rx $XDG_CONFIG_HOME/rx")
        config = config_file()
        named = (str(state_dir()), str(config.parent), str(config))
        return [self.real(path) for path in (*named, *defaults)]

    def run_by_rx(self) -> list[str]:
        bundle = getattr(sys, "_MEIPASS", None)
        return [self.real(str(path)) for path in (cache_dir(), bundle) if path]

    def caches(self) -> Iterator[tuple[str, str | None]]:
        """Each path, unresolved, with the program that would create it."""
        for program, names in _CACHES.items():
            yield from ((path, program) for path in self._expand(names))
        yield from ((path, None) for path in self._expand(_CACHE_LOCKS))

    def has_program(self, name: str) -> bool:
        return any(os.access(f"{folder}/{name}", os.X_OK) for folder in self.programs)

    def _holds_home(self, path: str) -> bool:
        return self._home[:1] == "/" and within(self.real(self._home), path)

    def _expand(self, names: str) -> Iterator[str]:
        for name in names.split():
            start, slash, rest = name.partition("/")
            if start == "~":
                roots = [self._home]
            elif value := os.environ.get(start[1:]):
                roots = value.split(":")
            else:
                roots = list(self._expand(_DEFAULTS.get(start[1:], "")))
            yield from (root.rstrip("/") + slash + rest or "/" for root in roots if root[:1] == "/")


def _holds(path: str, marks: tuple[bytes, ...]) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            text = file.read(1 << 20).lower()
    except OSError:
        return False
    return any(mark in text for mark in marks)
