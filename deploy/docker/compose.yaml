# rx, Ollama and Open WebUI. Copy example.env to .env, fill it in, and run `docker compose up -d`.
name: rx

x-ollama-image: &ollama-image ollama/ollama:${OLLAMA_VERSION:-0.24.0}

services:
  rx:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
      args:
        UID: ${RX_UID:-1000}
        GID: ${RX_GID:-1000}
        PACKAGES: ${RX_PACKAGES:-}
    # Open WebUI asks for the host `rx`.
    command: [serve, --host, 0.0.0.0, --allow-host, rx, -C, /workspace]
    environment:
      RX_SERVE_TOKEN: ${RX_SERVE_TOKEN:?Set it in .env, to the output of `openssl rand -hex 32`}
      RX_MODEL: ${RX_MODEL:-ollama:${OLLAMA_MODEL:-qwen3.5:4b}}
      OLLAMA_HOST: http://ollama:11434
    env_file:
      # Providers' keys, and any other variable of rx.
      - path: rx.env
        required: false
    ports:
      - 127.0.0.1:${RX_PORT:-8740}:8740
    volumes:
      - rx:/home/rx
      - type: bind
        source: ${RX_WORKSPACE:?Set it in .env, to the folder that goals work in}
        target: /workspace
        # Docker would make a mistyped one, and give it to root.
        bind: {create_host_path: false}
    # Landlock and seccomp, which rx's sandbox is made of, need no privilege.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on:
      model: {condition: service_completed_successfully}

  # Not published: it has no login.
  ollama:
    image: *ollama-image
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 10s
      start_period: 30s
    restart: unless-stopped

  # Pulls the model, unless it is there: a later start then needs no network.
  model:
    image: *ollama-image
    entrypoint: [/bin/sh, -c, 'ollama show "$$MODEL" >/dev/null 2>&1 || ollama pull "$$MODEL"']
    environment:
      MODEL: ${OLLAMA_MODEL:-qwen3.5:4b}
      OLLAMA_HOST: http://ollama:11434
    depends_on:
      ollama: {condition: service_healthy}

  open-webui:
    image: ghcr.io/open-webui/open-webui:${WEBUI_VERSION:-v0.12.4}
    environment:
      OPENAI_API_BASE_URL: http://rx:8740/v1
      OPENAI_API_KEY: ${RX_SERVE_TOKEN:?}
      OLLAMA_BASE_URL: http://ollama:11434
      # Else the first to sign up is its admin, and holds rx's token. A goal could be the first.
      WEBUI_ADMIN_EMAIL: ${WEBUI_ADMIN_EMAIL:?Set it in .env, to your login for Open WebUI}
      WEBUI_ADMIN_PASSWORD: ${WEBUI_ADMIN_PASSWORD:?Set it in .env, to your password for Open WebUI}
      ENABLE_SIGNUP: "false"
      # Else it keeps the settings of its first start, and a new token would never reach it.
      ENABLE_PERSISTENT_CONFIG: "false"
      CORS_ALLOW_ORIGIN: http://localhost:${WEBUI_PORT:-3000};http://127.0.0.1:${WEBUI_PORT:-3000}
      # Each is one more request, for which a goal would wait behind a local model.
      ENABLE_TITLE_GENERATION: "false"
      ENABLE_TAGS_GENERATION: "false"
      ENABLE_FOLLOW_UP_GENERATION: "false"
      ENABLE_SEARCH_QUERY_GENERATION: "false"
      ENABLE_RETRIEVAL_QUERY_GENERATION: "false"
    ports:
      - 127.0.0.1:${WEBUI_PORT:-3000}:8080
    volumes:
      - open-webui:/app/backend/data
    restart: unless-stopped
    depends_on:
      rx: {condition: service_healthy}

volumes:
  rx:
  ollama:
  open-webui:
