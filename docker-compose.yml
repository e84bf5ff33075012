# docker compose up            serves the demo at http://localhost:8080
# docker compose up cluster    records the cluster of your kubeconfig instead
x-podline: &podline
  build: .
  image: podline
  pull_policy: build
  # There is no sign-in, so the port is published on loopback only.
  ports: ["127.0.0.1:8080:8080"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  healthcheck:
    test: [CMD, /podline, healthcheck]
    interval: 30s
    start_period: 2m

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
      - type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /kubeconfig
        read_only: true
        bind: {create_host_path: false}

volumes:
  data:
