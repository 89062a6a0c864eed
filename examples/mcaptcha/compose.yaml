# mCaptcha with Seep as its cache. From this directory, make the secrets once and start:
#
#   (umask 077; for name in SEEP_REQUIREPASS POSTGRES_PASSWORD COOKIE_SECRET CAPTCHA_SALT; do
#     echo "$name=$(openssl rand -hex 32)"; done >.env)
#   docker compose up -d
#
# Then register at http://localhost:7000, and turn registration off below. The passwords go into URLs, so keep to
# letters and digits.

services:
  mcaptcha:
    image: mcaptcha/mcaptcha
    restart: unless-stopped
    ports: ["127.0.0.1:7000:7000"]
    depends_on:
      seep: { condition: service_healthy }
      postgres: { condition: service_healthy }
    # The odd capitals and underscores are mCaptcha's, and it minds them.
    environment:
      MCAPTCHA_redis_URL: &cache redis://:${SEEP_REQUIREPASS:?choose a password}@seep:6379
      MCAPTCHA_redis_POOL: &pool 4
      # Some of its versions read these two only with the A and P swapped.
      MCPATCHA_redis_URL: *cache
      MCPATCHA_redis_POOL: *pool
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:?choose a password}@postgres:5432/postgres
      PORT: 7000
      MCAPTCHA__server_IP: 0.0.0.0
      MCAPTCHA_server_DOMAIN: localhost
      MCAPTCHA__server_COOKIE_SECRET: ${COOKIE_SECRET:?choose 32 random characters or more}
      MCAPTCHA_captcha_SALT: ${CAPTCHA_SALT:?choose 32 random characters or more}
      MCAPTCHA_debug: "false"
      MCAPTCHA_allow_demo: "false"
      MCAPTCHA_allow_registration: "true"

  seep:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 10m # for the last snapshot
    environment:
      SEEP_REQUIREPASS: ${SEEP_REQUIREPASS:?choose a password}
    volumes: ["seep:/data"]

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 5s
      start_period: 1m
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  seep:
  postgres:
