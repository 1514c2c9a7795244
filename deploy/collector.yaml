# An OpenTelemetry Collector that takes OTLP in and serves Prometheus.
# It listens on loopback unless the variables below say otherwise.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-127.0.0.1:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-127.0.0.1:4318}

exporters:
  prometheus:
    endpoint: ${env:PROMETHEUS_ADDRESS:-127.0.0.1:8889}
    # The alerts and the dashboard use the names that this gives, such as records_lag_time_seconds.
    translation_strategy: UnderscoreEscapingWithSuffixes
    # One and a half export intervals. With the default of 5 minutes, a partition
    # that has moved is served under its old owner too for that long.
    # Below one interval, series come and go.
    metric_expiration: ${env:METRIC_EXPIRATION:-90s}

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    metrics:
      receivers: [otlp]
      exporters: [prometheus]
