# Pulseboard on PostgreSQL and Redis. docs/deployment.md says how to start, scale and back it up.

x-pulseboard: &pulseboard
  build: .
  init: true
  restart: unless-stopped
  # For providers' keys and further settings.
  env_file: .env
  environment:
    DATABASE_URL: postgres://pulseboard@postgres:5432/pulseboard
    PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    REDIS_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis:6379/0
  volumes:
    - home:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-patience: &patience
  interval: 30s
  timeout: 20s
  retries: 3
  start_period: 60s

services:
  migrate:
    <<: *pulseboard
    command: [pulseboard, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *pulseboard
    command: [pulseboard, web, --host, 0.0.0.0, --port, "8700"]
    ports:
      - 127.0.0.1:8700:8700
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8700/api/health')"]

  worker:
    <<: *pulseboard
    command: [pulseboard, worker]
    # Long enough for a model call to end, so that its run is parked and the call is not paid for twice.
    stop_grace_period: 6m
    healthcheck:
      <<: *patience
      test: [CMD, pulseboard, doctor, --only, workers]

  beat:
    <<: *pulseboard
    command: [pulseboard, beat]
    healthcheck:
      <<: *patience
      test: [CMD, pulseboard, doctor, --only, beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each Pulseboard process holds up to 16.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: pulseboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start listens on its socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pulseboard]
      interval: 5s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It carries only jobs, which the database makes up for, so it stores nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in .env}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 30

volumes:
  home:
  postgres:
