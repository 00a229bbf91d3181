"""Paths that matter wherever a command names them."""

from rx.guards.policy.rules.table import names

SCRATCH = names(
    """
    /tmp /var/tmp /dev/shm ~/.cache ~/.npm ~/.cargo/registry ~/.cargo/git ~/.m2/repository
    ~/.gradle/caches ~/go/pkg ~/Library/Caches
    """
)

RX_DEFAULT_FILES = ("~/.local/state/rx", "~/.config/rx")
RUN_BY_GIT = ("/.git/hooks/", "/.git/config/", "/.git/config.worktree/")

HARMLESS_DEVICES = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty", "/dev/zero", "/dev/full")
NETWORK_DEVICES = ("/dev/tcp/", "/dev/udp/")
DISKS = tuple(f"/dev/{name}" for name in names("sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper"))

SYSTEM_FOLDERS = names(
    """
    / /bin /boot /dev /etc /home /lib /lib64 /opt /proc /root /sbin /srv /sys /usr /usr/bin /usr/lib
    /usr/lib64 /usr/sbin /usr/local /var /var/lib /Applications /Library /System /Users /private
    /private/etc /private/var
    """
)

# A program here was not written by a confined command.
SYSTEM_PROGRAM_FOLDERS = names(
    """
    /bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin
    """
)

# Deleting these is risky even where no ignore file can be read.
PRECIOUS_NAMES = names(
    """
    .envrc .netrc id_rsa id_ecdsa id_ed25519 secrets.json secrets.yml secrets.yaml secrets.toml
    credentials.json
    """
)
PRECIOUS_PREFIXES = (".env.", ".env*")
PRECIOUS_SUFFIXES = (".env", ".tfstate", ".tfstate.backup", ".tfvars", ".keystore", ".jks", ".p12")
TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist", ".bak", ".tmp", ".test")

# What a build, an install or a test run makes again.
REMADE_NAMES = names(
    """
    build _build builddir dist out output target bin obj pkg gen generated node_modules vendor deps
    bower_components .venv venv env .tox .nox .eggs __pycache__ __pypackages__ .pytest_cache
    .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints .import_linter_cache htmlcov coverage
    .coverage coverage.xml lcov.info .nyc_output .cache cache .next .nuxt .output .svelte-kit .astro
    .angular .turbo .vite .parcel-cache .docusaurus .expo .yarn .pnpm-store .eslintcache .gradle
    .build .dart_tool .stack-work dist-newstyle .zig-cache zig-cache zig-out Pods DerivedData Debug
    Release CMakeFiles CMakeCache.txt compile_commands.json autom4te.cache config.status .deps .libs
    site _site storybook-static test-results playwright-report junit.xml tmp .tmp temp log logs
    .terraform .DS_Store Thumbs.db nohup.out package-lock.json yarn.lock pnpm-lock.yaml Cargo.lock
    poetry.lock uv.lock Gemfile.lock composer.lock
    """
)
REMADE_PREFIXES = ("build-", "build_", "cmake-build-", "bazel-", ".coverage.", ".venv", "venv")
REMADE_SUFFIXES = tuple(
    names(
        """
    .pyc .pyo .pyd .egg-info .egg .whl .o .obj .a .so .dylib .dll .exe .out .d .lo .la .class .jar
    .war .wasm .rlib .beam .hi .gcda .gcno .gcov .profraw .prof .test .map .tsbuildinfo .log .pid
    .tmp .bak .orig .rej .swp .aux .toc .dSYM .tgz ~
    """
    )
)
PROGRAM_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

# Files that mark a folder as made by a tool, whatever it is called.
REMADE_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "build.ninja")
