# docker compose -f deploy/compose.fleet.yaml up -d --scale worker=4
# docker compose -f deploy/compose.fleet.yaml run --rm -T dispatch < sites.txt
# For several machines, put the volume on shared storage, and give them all one HARVESTER_REDIS_URL.
name: harvester-fleet

x-member: &member
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    HARVESTER_REDIS_URL: ${HARVESTER_REDIS_URL:-redis://redis:6379/0}
  volumes:
    - archives:/archive
  depends_on:
    redis:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  worker:
    <<: *member
    command: [worker, --concurrency, "4"]
    stop_grace_period: 5m
    restart: unless-stopped

  dispatch:
    <<: *member
    command: [crawl, --distributed, --sites, /dev/stdin]
    profiles: [dispatch]

  # As the broker it holds the harvests that wait, so it saves them. It publishes no port.
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - broker:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  archives:
  broker:
