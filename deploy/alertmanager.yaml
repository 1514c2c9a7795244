# An example for Alertmanager, to go with alerts.yaml. Put in your own teams and receivers. docs/kubernetes.md explains it.
#
# Each team has a pager for 'severity="critical"', and a queue for the rest. What belongs to no team goes to the platform's.
route:
  receiver: platform-queue
  group_wait: 30s
  routes:
    # Every service raises this one when the brokers are away. It has no cluster_id, so only a label of your own tells clusters apart.
    - matchers: ['alertname="KafkaClusterUnreachable"']
      receiver: platform-pager
      group_by: [alertname, cluster]

    # An alert about a group may come from its service or from the watcher, so its job and namespace do not say whose it is.
    - matchers: ['group_id!=""']
      group_by: [cluster_id, group_id]
      routes:
        - matchers: ['group_id=~"billing(-.*)?"']
          receiver: billing-queue
          routes: &billing [{matchers: ['severity="critical"'], receiver: billing-pager}]
        - matchers: ['group_id=~"orders|shipping"']
          receiver: shop-queue
          routes: &shop [{matchers: ['severity="critical"'], receiver: shop-pager}]
        - &platform {matchers: ['severity="critical"'], receiver: platform-pager}

    # The others, such as KafkaOutputBlocked, are about a whole service and have no group_id. The service's name is their job.
    - group_by: [namespace, job]
      routes:
        - {matchers: ['job=~"billing(-.*)?"'], receiver: billing-queue, routes: *billing}
        - {matchers: ['job=~"orders|shipping"'], receiver: shop-queue, routes: *shop}
        - *platform

# Whoever is paged about a group needs no ticket about it as well.
inhibit_rules:
  - source_matchers: ['severity="critical"', 'group_id!=""']
    target_matchers: ['severity="warning"']
    equal: [cluster_id, group_id]

receivers:
  - {name: platform-pager, webhook_configs: [{url: "https://alerts.example.com/platform-pager"}]}
  - {name: platform-queue, webhook_configs: [{url: "https://alerts.example.com/platform-queue"}]}
  - {name: billing-pager, webhook_configs: [{url: "https://alerts.example.com/billing-pager"}]}
  - {name: billing-queue, webhook_configs: [{url: "https://alerts.example.com/billing-queue"}]}
  - {name: shop-pager, webhook_configs: [{url: "https://alerts.example.com/shop-pager"}]}
  - {name: shop-queue, webhook_configs: [{url: "https://alerts.example.com/shop-queue"}]}
