# The two nginx instances of README.md and their Seep, in containers. From this directory:
#
#   (umask 077; echo "SEEP_REQUIREPASS=$(openssl rand -hex 32)" >.env)
#   docker compose up -d
#   curl -i 'http://127.0.0.1:8081/api?token=ada'

x-nginx: &nginx
  build: .
  restart: unless-stopped
  depends_on:
    seep: { condition: service_healthy }
  environment:
    SEEP_HOST: seep
    SEEP_REQUIREPASS: ${SEEP_REQUIREPASS:?choose a password}
  volumes:
    - ./nginx.conf:/srv/nginx/nginx.conf:ro
    - ./container.conf:/srv/nginx/listen.conf:ro
    - ./seep.lua:/srv/nginx/seep.lua:ro
    - ./throttle.lua:/srv/nginx/throttle.lua:ro
    - ./classic.lua:/srv/nginx/classic.lua:ro

services:
  nginx-1:
    <<: *nginx
    ports: ["127.0.0.1:8081:8080"]

  nginx-2:
    <<: *nginx
    ports: ["127.0.0.1:8082:8080"]

  seep:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 10m # for the last snapshot
    environment:
      SEEP_REQUIREPASS: ${SEEP_REQUIREPASS:?choose a password}
    volumes: ["seep:/data"]

volumes:
  seep:
