# docker compose -f deploy/compose.yaml run --rm harvester crawl https://example.org/
name: harvester

services:
  harvester:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      HARVESTER_REDIS_URL: redis://redis:6379/0
      HARVESTER_BASIC_AUTH:
      HARVESTER_BEARER_TOKEN:
      HARVESTER_NOTIFY:
    volumes:
      - archive:/archive
    depends_on:
      redis:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 5m

  # docker compose -f deploy/compose.yaml up -d viewer
  # Without HARVESTER_SERVE_TOKEN it makes a token, which `docker compose logs viewer` shows.
  viewer:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --port, "8080"]
    environment:
      HARVESTER_SERVE_TOKEN:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - archive:/archive:ro
      # Room for the index and for downloads.
      - scratch:/tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # It publishes no port, and saves nothing, since the archive can always refill it.
  redis:
    image: redis:7-alpine
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  archive:
  scratch:
