# Three nodes of Seep. From this directory:
#
#   export SEEP_REQUIREPASS=$(openssl rand -hex 32)
#   docker compose up -d
#   docker compose exec seep-1 /seep cluster status
#   redis-cli -c -p 7001 -a "$SEEP_REQUIREPASS" INCR visits
#
# Every node holds every key, and one of them leads all, so any keys go together in a command or a script.
# To share the load, or to add nodes later, add SEEP_CLUSTER_GROUPS: 16 to the settings before the first start.
#
# Nodes reach each other by their service names, and send clients to the ports that are published on
# this machine. For clients that run in this file's network instead, remove the two announce settings.

x-node: &node
  build: ../..
  restart: unless-stopped
  stop_grace_period: 10m # for the last snapshot

x-settings: &settings
  SEEP_REQUIREPASS: ${SEEP_REQUIREPASS:?choose a password}
  SEEP_CLUSTER_PEERS: seep-1:6379,seep-2:6379,seep-3:6379
  SEEP_CLUSTER_ANNOUNCE_IP: 127.0.0.1

services:
  seep-1:
    <<: *node
    environment:
      <<: *settings
      SEEP_CLUSTER_ANNOUNCE_PORT: 7001
    ports: ["127.0.0.1:7001:6379"]
    volumes: ["seep-1:/data"]

  seep-2:
    <<: *node
    environment:
      <<: *settings
      SEEP_CLUSTER_ANNOUNCE_PORT: 7002
    ports: ["127.0.0.1:7002:6379"]
    volumes: ["seep-2:/data"]

  seep-3:
    <<: *node
    environment:
      <<: *settings
      SEEP_CLUSTER_ANNOUNCE_PORT: 7003
    ports: ["127.0.0.1:7003:6379"]
    volumes: ["seep-3:/data"]

volumes:
  seep-1:
  seep-2:
  seep-3:
