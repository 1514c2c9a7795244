apiVersion: v2
name: kafka-otel
description: Watches the lag of every consumer group of a Kafka cluster
version: 0.3.0
home: https://github.com/kafkaotel/kafka-otel/blob/main/docs/kubernetes.md
