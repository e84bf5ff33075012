# docker compose up            serves the demo at http://localhost:8080
# docker compose up cluster    records the cluster of your kubeconfig instead
# docker compose up shared     does the same into PostgreSQL
x-podline: &podline
  build:
    context: .
    args: [COMMIT]
  image: podline
  pull_policy: build
  # There is no sign-in, so the port is published on loopback only.
  ports: ["127.0.0.1:8080:8080"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  demo:
    <<: *podline
    command: [serve, --demo, --insecure-no-sign-in]
    volumes: ["data:/data"]

  cluster:
    <<: *podline
    profiles: [cluster]
    command: [serve, --kubeconfig, /kubeconfig, --insecure-no-sign-in]
    # Only its owner can read a kubeconfig: set RUN_AS=$(id -u) unless that is 1000.
    user: "${RUN_AS:-1000}"
    volumes:
      - data:/data
      - &kubeconfig
        type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /kubeconfig
        read_only: true
        bind: {create_host_path: false}

  shared:
    <<: *podline
    profiles: [postgres]
    command: [serve, --kubeconfig, /kubeconfig, --insecure-no-sign-in]
    user: "${RUN_AS:-1000}"
    environment:
      PODLINE_DB: postgres://podline@postgres/podline
      PGPASSWORD: &password ${POSTGRES_PASSWORD:-podline}
    volumes: [*kubeconfig]
    depends_on:
      postgres: {condition: service_healthy}

  # It publishes no port.
  postgres:
    image: postgres:15
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: podline
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, podline]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
