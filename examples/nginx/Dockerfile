# nginx with Lua, as README.md installs it. compose.yaml mounts the configuration.
FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends nginx libnginx-mod-http-lua lua-nginx-redis \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o www-data /srv/nginx
USER www-data
CMD ["nginx", "-e", "stderr", "-p", "/srv/nginx", "-c", "nginx.conf"]
