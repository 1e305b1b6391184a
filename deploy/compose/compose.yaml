# For a laptop only: the passwords are these, no call is authenticated, and the ports are on loopback.
# docker compose --file deploy/compose/compose.yaml up --build
name: proverd

services:
  proverd:
    build:
      context: ../..
      dockerfile: deploy/image/Dockerfile
    environment:
      PROVERD_ALLOW_UNAUTHENTICATED: "true"
      PROVERD_DATABASE_URL: postgres://proverd:for-a-laptop@postgres/proverd
      PROVERD_ARTIFACTS: s3://proverd
      PROVERD_WITNESS_KEY: "0000000000000000000000000000000000000000000000000000000000000001"
      PROVERD_METRICS_TOKEN: metrics-for-a-laptop
      AWS_ACCESS_KEY_ID: proverd
      AWS_SECRET_ACCESS_KEY: for-a-laptop
      AWS_ENDPOINT: http://seaweedfs:8333
      AWS_ALLOW_HTTP: "true"
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes: ["cache:/var/lib/proverd"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: on-failure
    depends_on:
      postgres: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: proverd
      POSTGRES_PASSWORD: for-a-laptop
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=proverd]
      interval: 2s
      retries: 30

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    command: [mini, -dir=/data, -ip=127.0.0.1, -master.telemetry=false, -webdav=false, -admin.ui=false]
    environment:
      AWS_ACCESS_KEY_ID: proverd
      AWS_SECRET_ACCESS_KEY: for-a-laptop
    volumes: ["seaweedfs:/data"]
    healthcheck:
      # It makes the bucket if there is none, and passes once the bucket is listed.
      test: |
        wget -q -O /dev/null http://127.0.0.1:8333/healthz || exit 1
        echo s3.bucket.list | weed shell | grep -qw proverd && exit 0
        echo s3.bucket.create -name proverd | weed shell
        exit 1
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/proverd/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/service.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/proverd.yaml:ro
      - ../helm/proverd/dashboards:/etc/dashboards:ro

volumes:
  cache:
  postgres:
  seaweedfs:
