# docker compose -f deploy/compose.console.yaml run --rm console users add NAME --role admin
# docker compose -f deploy/compose.console.yaml up -d
name: harvester-console

services:
  console:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: with-browser
    command: [serve, --manage, --host, 0.0.0.0, --port, "8080"]
    environment:
      # For schedules that name no time zone.
      TZ: ${TZ:-UTC}
      HARVESTER_NOTIFY:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - sites:/archive
      - scratch:/tmp
    # Harvests and browsers leave processes for somebody to wait for.
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  sites:
  scratch:
