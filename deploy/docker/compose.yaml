# A GPU host with Prometheus and Grafana, reachable from this machine only:
#   ASSAY_TOKEN=$(openssl rand -hex 32) docker compose up
# Then `assay run --server 127.0.0.1 ...` with the same ASSAY_TOKEN, and http://127.0.0.1:3000.
name: assay

services:
  assayd:
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    # No TLS, since the port is published on loopback. Add it before publishing it further.
    command: [--listen, "0.0.0.0:7447", --metrics-listen, "0.0.0.0:7448", --insecure]
    environment:
      ASSAYD_TOKENS: "me ${ASSAY_TOKEN:?set ASSAY_TOKEN to a long random text} admin"
    ports: ["127.0.0.1:7447:7447"]
    volumes:
      - state:/var/lib/assay
      # Linux gives the sandbox a fresh /proc only beside one that nothing covers, and NVIDIA's
      # runtime covers part of the container's. The daemon's user cannot enter this folder.
      - /proc:/var/lib/assay-proc/proc
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    cap_drop: [ALL]
    # The sandbox needs user namespaces, mounts and a writable /proc/sys, which Docker's defaults forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  prometheus:
    image: prom/prometheus:v2.53.3
    volumes: [../prometheus:/etc/prometheus:ro, metrics:/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.4.0
    volumes:
      - ../grafana/datasource.yaml:/etc/grafana/provisioning/datasources/assay.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/assay.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/assay.json:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  state:
  metrics:
