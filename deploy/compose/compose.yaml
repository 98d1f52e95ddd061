# Postgres, the five services and Jaeger on one machine. docs/deploy.md says how to write `.env`.
name: wakeful

x-database: &database
  WAKEFUL_DATABASE__URL: postgresql://wakeful:${POSTGRES_PASSWORD:?see docs/deploy.md}@postgres/wakeful

x-environment: &environment
  <<: *database
  WAKEFUL_HOME: /var/lib/wakeful/home
  WAKEFUL_CONFIG_DIR: /etc/wakeful
  WAKEFUL_RUN_DIR: /tmp/run
  WAKEFUL_CLUSTER__MANAGER: compose
  WAKEFUL_CLUSTER__TOKEN: ${CLUSTER_TOKEN:?see docs/deploy.md}
  WAKEFUL_CLUSTER__LISTEN: 0.0.0.0:7480
  WAKEFUL_CLUSTER__GATEWAY: gateway:7480
  WAKEFUL_CLUSTER__ADMISSION: admission:7480
  WAKEFUL_CLUSTER__RELEASES: releases:7480
  WAKEFUL_CLUSTER__TURNS: turns:7480
  WAKEFUL_CLUSTER__MAINTENANCE: maintenance:7480
  WAKEFUL_GATEWAY__HOST: 0.0.0.0
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317
  # Jaeger takes only traces.
  OTEL_METRICS_EXPORTER: none

x-gateway-secrets: &gateway-secrets
  WAKEFUL_GATEWAY__TOKEN: ${GATEWAY_TOKEN:?see docs/deploy.md}
  WAKEFUL_DISCORD__TOKEN: ${DISCORD_TOKEN:-}

x-turns-secrets: &turns-secrets
  WAKEFUL_MODEL__API_KEY: ${MODEL_API_KEY:-}

x-confined: &confined
  image: wakeful:0.2.0
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-service: &service
  <<: *confined
  pull_policy: never
  environment: *environment
  depends_on:
    migrate: {condition: service_completed_successfully}
  restart: unless-stopped
  stop_grace_period: 45s
  mem_limit: 2g
  tmpfs: [/tmp, "/var/lib/wakeful:uid=10001,gid=10001,exec"]
  volumes: [&config ./wakeful.toml:/etc/wakeful/wakeful.toml:ro]

services:
  migrate:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: [*environment, *gateway-secrets]
    ports: [127.0.0.1:7470:7470, 127.0.0.1:7471:7471]

  admission:
    <<: *service
    command: [serve, admission]
    # It holds these only to take them out of messages and files before those are stored.
    environment:
      <<: [*environment, *gateway-secrets, *turns-secrets]

  releases:
    <<: *service
    command: [serve, releases]

  maintenance:
    <<: *service
    command: [serve, maintenance]

  turns:
    <<: *service
    command: [serve, turns]
    environment:
      <<: [*environment, *turns-secrets]
    mem_limit: 4g
    tmpfs: [/tmp]
    volumes: [*config, turns-home:/var/lib/wakeful]

  postgres:
    image: pgvector/pgvector:pg17
    command: [-c, max_connections=200]
    environment:
      POSTGRES_USER: wakeful
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wakeful]
      interval: 2s
      retries: 60
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    restart: unless-stopped
    mem_limit: 1g
    ports: [127.0.0.1:16686:16686]

volumes:
  postgres:
  turns-home:
