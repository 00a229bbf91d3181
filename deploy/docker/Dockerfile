# From the repository's root, for the CPU, and for the embedded engine on an NVIDIA GPU:
#   docker build -f deploy/docker/Dockerfile -t rx .
#   docker build -f deploy/docker/Dockerfile -t rx:gpu \
#       --build-arg BASE=nvidia/cuda:12.8.1-runtime-ubuntu24.04 .
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS system
# PACKAGES adds what your goals' commands need. Nothing can be installed as root later.
ARG PACKAGES=""
# Versions are not pinned, since the archives drop a package once it has a security fix.
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates curl git libgomp1 openssh-client procps python3 python3-venv ripgrep tini \
        ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
COPY . /source
# NVIDIA's images set CUDA_VERSION. For 12.8.1, the engine's build is in the index cu128.
RUN /source/deploy/install /opt/rx \
    && if [ -n "${CUDA_VERSION:-}" ]; then \
        release="${CUDA_VERSION%.*}" \
        && /opt/rx/bin/pip install --no-cache-dir --no-deps --force-reinstall \
            --index-url "https://xorbitsai.github.io/xllamacpp/whl/cu${release%.*}${release#*.}" \
            --constraint /source/requirements/run.txt xllamacpp; \
    fi

FROM system
COPY --from=build /opt/rx /opt/rx
# The owner of the folder that you mount at /workspace.
ARG UID=1000
ARG GID=1000
# Only rx goes on PATH: a goal's `python3` and `pip` must not be rx's own.
# Ubuntu comes with a user whose ID is 1000.
RUN ln -s /opt/rx/bin/rx /usr/local/bin/rx \
    && if id ubuntu >/dev/null 2>&1; then userdel --remove ubuntu; fi \
    && groupadd --non-unique --gid "${GID}" rx \
    && useradd --no-log-init --create-home --shell /bin/bash --uid "${UID}" --gid "${GID}" rx \
    && install -d -o "${UID}" -g "${GID}" /workspace
USER ${UID}:${GID}
ENV HOME=/home/rx LANG=C.UTF-8
# State, config and models. They lie outside the workspace, so that Landlock alone can hide them:
# a container may not make the namespace that would otherwise be needed.
VOLUME /home/rx
WORKDIR /workspace
EXPOSE 8740
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8740/health"]
# Goals and workers are orphans, which an init must reap. It signals only the server: a goal that
# is killed with the container is resumed at the next start, and one that got SIGTERM would not be.
ENTRYPOINT ["tini", "--", "rx"]
CMD ["serve", "--host", "0.0.0.0", "-C", "/workspace"]
