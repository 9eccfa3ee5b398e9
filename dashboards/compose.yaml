# For one person's machine: anyone who can reach Grafana can read all telemetry, so every port is on loopback.
name: constraintguard

services:
  collector:
    image: otel/opentelemetry-collector:0.159.0
    command: [--config=/etc/collector.yaml]
    volumes:
      - ./stack/collector.yaml:/etc/collector.yaml:ro
    ports:
      - 127.0.0.1:4318:4318
    depends_on: [tempo, prometheus]

  tempo:
    image: grafana/tempo:3.0.3
    command: [-config.file=/etc/tempo.yaml]
    volumes:
      - ./stack/tempo.yaml:/etc/tempo.yaml:ro
      - tempo:/var/tempo

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.enable-otlp-receiver
    volumes:
      - ./stack/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./alerts.yaml:/etc/alerts.yaml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:13.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      # Grafana supports no other anonymous role. To edit or use Explore, sign in as admin with the password admin.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/constraintguard.json
    volumes:
      - ./stack/grafana-datasources.yaml:/etc/grafana/provisioning/datasources/constraintguard.yaml:ro
      - ./stack/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/constraintguard.yaml:ro
      - ./constraintguard.json:/etc/dashboards/constraintguard.json:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [tempo, prometheus]

volumes:
  tempo:
  prometheus:
  grafana:
