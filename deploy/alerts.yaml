# The services and the watcher decide what is wrong, and export that as problem_level. These rules only make one page of
# an incident, and hold it across restarts. docs/deploy.md says how, and docs/runbook.md has an entry for each alert.
#
# The queries name the labels that they drop, and never those that they keep, so that labels of your own reach the alerts.
# A series with a client_id is from inside a service, and one without is from a watcher.
groups:
  - name: kafka-otel
    rules:
      # All that the rules read, by its name in "fact", and without the labels that differ from pod to pod.
      # A series ends when Prometheus marks it so, or else after one and a half export intervals.
      - record: kafka_otel:facts
        expr: |
          max without (
            instance, exported_instance, pod, exported_pod, pod_name, container, container_name, node, node_name,
            pod_template_hash, pod_template_generation, rollouts_pod_template_hash, controller_revision_hash,
            statefulset_kubernetes_io_pod_name, apps_kubernetes_io_pod_index, app_kubernetes_io_version, helm_sh_chart,
            batch_kubernetes_io_controller_uid, batch_kubernetes_io_job_name, controller_uid, job_name,
            kubernetes_pod_name, kubernetes_container_name, kubernetes_node, kubernetes_node_name,
            k8s_pod_name, k8s_pod_uid, k8s_pod_ip, k8s_pod_start_time, k8s_container_name, k8s_container_restart_count, k8s_node_name,
            k8s_replicaset_name, k8s_replicaset_uid, k8s_job_name, k8s_job_uid, container_id, host_name, process_pid,
            service_instance_id, service_version, otel_scope_name, otel_scope_version, otel_scope_schema_url
          ) (
            label_replace({__name__=~"status_level|problem_level|problem_limit_seconds|progress_evidence|start_wait_time_seconds|group_idle_time_seconds|group_offsets_age_seconds|group_partition_stalled_time_seconds|NumGroupsPreparingRebalance|NumGroupsCompletingRebalance"}, "fact", "$1", "__name__", "(.+)")
            and label_replace(last_over_time({__name__=~"status_level|problem_level|problem_limit_seconds|progress_evidence|start_wait_time_seconds|group_idle_time_seconds|group_offsets_age_seconds|group_partition_stalled_time_seconds|NumGroupsPreparingRebalance|NumGroupsCompletingRebalance"}[90s]), "fact", "$1", "__name__", "(.+)")
          )

      # Pages from inside.

      - record: kafka_otel:problem
        expr: max without (fact, client_id, topic, partition, thread_id) (kafka_otel:facts{fact="problem_level", client_id!=""})

      # A member may wait in a rebalance for another that restores state. A watcher speaks for the cluster only where no client does.
      - record: kafka_otel:stuck
        expr: |
          kafka_otel:problem{problem!~"failing|dropping|lost|loss_near"} == 2
          unless on (cluster_id, group_id, problem) label_replace(kafka_otel:facts{evidence="restore"}, "problem", "rebalance", "", "")
          or max without (fact) (kafka_otel:facts{fact="problem_level", problem="cluster", client_id=""}) == 2
          unless on (cluster_id) kafka_otel:facts{fact="status_level", client_id!=""} unless on () kafka_otel:problem{problem="cluster"} > 0

      # Replicas may be stuck at different steps, so only the first in this order pages. The first five hold up a whole service.
      - record: kafka_otel:first_stuck
        expr: |
          group without (cluster_id, group_id) (kafka_otel:stuck{problem="cluster"})
          or ignoring (problem) group without (cluster_id, group_id) (kafka_otel:stuck{problem="output"})
          or ignoring (problem) group without (cluster_id, group_id) (kafka_otel:stuck{problem="transaction"})
          or ignoring (problem) group without (cluster_id, group_id) (kafka_otel:stuck{problem="restore"})
          or ignoring (problem) kafka_otel:stuck{problem="handler", cluster_id="", group_id=""}
          or ignoring (problem) (
            kafka_otel:stuck{problem="handler"} or ignoring (problem) kafka_otel:stuck{problem="callback"}
            or ignoring (problem) kafka_otel:stuck{problem="retry"} or ignoring (problem) kafka_otel:stuck{problem="poll"}
            or ignoring (problem) kafka_otel:stuck{problem="rebalance"} or ignoring (problem) kafka_otel:stuck{problem="commit_refused"}
            or ignoring (problem) kafka_otel:stuck{problem="partition"} or ignoring (problem) kafka_otel:stuck{problem="commit"}
            or ignoring (problem) kafka_otel:stuck{problem="late"}
          )
          unless ignoring (problem) kafka_otel:stuck{problem=~"cluster|output|transaction|restore"}
          unless ignoring (cluster_id, group_id) kafka_otel:stuck{problem="handler", cluster_id="", group_id=""}

      # A page is not over while a step is stuck, a new process has yet to make progress, the watcher sees no
      # commit, or no process reports at all. A backlog that is left over from a cure is no reason.
      - record: kafka_otel:uncured
        expr: |
          group without (problem) (
            kafka_otel:stuck{problem!="late"} or kafka_otel:first_stuck{problem!="late"} or kafka_otel:first_stuck and kafka_otel:page
            or kafka_otel:page and ignoring (problem, fact, client_id) kafka_otel:facts{fact="start_wait_time_seconds"}
            or kafka_otel:page{group_id=""} and ignoring (problem, fact, client_id, cluster_id, group_id) kafka_otel:facts{fact="start_wait_time_seconds"}
            or kafka_otel:page and on (cluster_id, group_id) kafka_otel:stalled{problem!="late"}
            or (
              kafka_otel:page{group_id!=""} unless ignoring (problem, fact, client_id, cluster_id) kafka_otel:facts{fact="status_level"}
              or kafka_otel:page{group_id=""} unless ignoring (problem, fact, client_id, cluster_id, group_id) kafka_otel:facts{fact="status_level"}
            ) and ignoring (problem) max_over_time(kafka_otel:first_stuck[30m])
          )

      # A page keeps its labels until the cure. It begins after 2 minutes, in which a restart may cure it, or at once if one has not.
      - record: kafka_otel:page
        expr: |
          kafka_otel:page and ignoring (problem) max_over_time(kafka_otel:uncured[150s])
          or ignoring (problem) (
            kafka_otel:first_stuck and ignoring (problem) kafka_otel:first_stuck offset 1m and ignoring (problem) kafka_otel:first_stuck offset 2m
            or kafka_otel:first_stuck{problem!="late"} and max_over_time(kafka_otel:first_stuck[12m] offset 3m)
          )

      # Pages from outside. The two sides meet on cluster_id and group_id.

      - record: kafka_otel:said_inside
        expr: |
          max by (fact, problem, cluster_id, group_id, topic, partition) (
            kafka_otel:facts{client_id!="", group_id!=""}
            or label_replace(
              kafka_otel:page{group_id!=""}
              or last_over_time(kafka_otel:facts{fact="status_level", client_id!="", group_id!=""}[5m])
              and ignoring (problem, fact, client_id, cluster_id, group_id) kafka_otel:page{cluster_id="", group_id=""},
              "fact", "page", "", ""
            )
          )

      # A client that does not know its cluster is taken for a member of the watched group of that name.
      - record: kafka_otel:inside
        expr: |
          kafka_otel:said_inside{cluster_id!=""}
          or kafka_otel:said_inside{cluster_id=""} * on (group_id) group_left (cluster_id)
          topk by (group_id) (1, group by (cluster_id, group_id) (kafka_otel:facts{fact="status_level", client_id=""}))

      # These two outlive a watcher's pod, and a service that is gone. A group that no watcher has ever seen run is abandoned,
      # unless the watcher has a limit for it by a pattern.
      - record: kafka_otel:group_has_run
        expr: |
          group by (cluster_id, group_id) (kafka_otel:facts{fact=~"group_idle_time_seconds|problem_limit_seconds", client_id=""})
          or last_over_time(kafka_otel:group_has_run[1h]) and on (cluster_id, group_id) kafka_otel:facts{fact="status_level", client_id=""}

      - record: kafka_otel:service_limit
        expr: |
          max by (cluster_id, group_id, problem) (kafka_otel:inside{fact="problem_limit_seconds"})
          or last_over_time(kafka_otel:service_limit[1h]) and on (cluster_id, group_id) kafka_otel:facts{fact="status_level", client_id=""}
          unless on (cluster_id, group_id) kafka_otel:inside{fact="status_level"}

      # The partitions that are past the service's own limit, or else the watcher's. Only evidence of progress excuses one.
      - record: kafka_otel:stalled
        expr: |
          max without (fact, problem_severity) (
            (
              kafka_otel:facts{fact="group_partition_stalled_time_seconds"} >= on (cluster_id, group_id, problem) group_left () kafka_otel:service_limit
              or kafka_otel:facts{problem_severity="critical"} unless on (cluster_id, group_id, problem) kafka_otel:service_limit
            )
            unless on (cluster_id, group_id, topic, partition) kafka_otel:inside{fact="progress_evidence"}
            unless on (cluster_id, group_id) kafka_otel:inside{fact="progress_evidence", topic=""}
            or kafka_otel:facts{fact="problem_level", problem="late", client_id=""} == 2
          )
          and on (cluster_id, group_id) kafka_otel:group_has_run

      # The later lines are for a watcher that is being replaced: the new one has yet to see the commit move, or is not there yet.
      - record: kafka_otel:uncured_outside
        expr: |
          group without (fact, problem, topic, partition) (
            kafka_otel:stalled
            or kafka_otel:facts{fact="start_wait_time_seconds", topic!=""} unless on (cluster_id, group_id, topic, partition) kafka_otel:inside{fact="progress_evidence"}
            or kafka_otel:page_outside and on (cluster_id) last_over_time(kafka_otel:facts{fact="status_level", client_id=""}[1h])
            unless ignoring (fact, problem, client_id, broker_id, cluster_id, group_id) kafka_otel:facts{fact="group_offsets_age_seconds"} < 60
            unless on (cluster_id) kafka_otel:facts{fact="status_level", client_id=""}
          )

      # It waits a minute longer than a page from inside, which knows why, and it gives way to one.
      - record: kafka_otel:page_outside
        expr: |
          (
            kafka_otel:page_outside and ignoring (problem) max_over_time(kafka_otel:uncured_outside[150s])
            or ignoring (problem) topk without (problem) (1, group without (topic, partition) (
              kafka_otel:stalled and on (cluster_id, group_id) kafka_otel:stalled offset 1m
              and on (cluster_id, group_id) kafka_otel:stalled offset 2m and on (cluster_id, group_id) kafka_otel:stalled offset 3m
            ))
            unless on (cluster_id, group_id) kafka_otel:inside{fact="problem_level", problem!~"dropping|lost|loss_near"} == 2
          )
          unless on (cluster_id, group_id) kafka_otel:inside{fact="page"}

      # A loss, from inside where a client tells of it in time, and else from outside.
      - record: kafka_otel:loss
        expr: |
          group without (fact, client_id, partition) (
            kafka_otel:facts{fact="problem_level", problem=~"lost|loss_near", client_id!=""} == 2
            or kafka_otel:facts{fact="problem_level", problem=~"lost|loss_near", client_id=""} > 0
            and ignoring (problem, partition) kafka_otel:facts{fact="problem_level", problem=~"lost|loss_near"} offset 2m > 0
            and on (cluster_id, group_id) kafka_otel:group_has_run
            unless on (cluster_id, group_id, topic) kafka_otel:inside{fact="problem_level", problem=~"lost|loss_near"} == 2
            unless on (cluster_id, group_id, topic, partition) kafka_otel:inside{fact="progress_evidence"}
          )

      # A watcher warns of itself, and of the groups that cannot speak for themselves.
      - record: kafka_otel:warning
        expr: |
          group without (fact, client_id, partition) (
            kafka_otel:facts{fact="problem_level", client_id!=""} == 1 or kafka_otel:facts{fact="problem_level", client_id="", group_id=""} == 1
            or kafka_otel:facts{fact="problem_level", client_id=""} == 1 and on (cluster_id, group_id) kafka_otel:group_has_run
            unless on (cluster_id, group_id) kafka_otel:inside{fact="status_level"}
          )

      - record: kafka_otel:reporting
        expr: |
          group without (fact, client_id, cluster_id, broker_id) (
            kafka_otel:facts{fact="status_level", client_id!="", group_id!=""} or kafka_otel:facts{fact="status_level", client_id!="", cluster_id!=""}
            or kafka_otel:facts{fact="group_offsets_age_seconds"}
          )

  - name: kafka-otel-pages
    rules:
      - alert: KafkaClusterUnreachable
        expr: kafka_otel:page{problem="cluster"}
        labels: {severity: critical, stuck_step: cluster}
        annotations:
          summary: "Cluster: the brokers do not answer, and no record arrives"
          description: &where >-
            {{- $match := "" }}
            {{- range $name, $value := $labels }}{{ if ne $name "__name__" }}{{ $match = printf "%s%s=%q," $match $name $value }}{{ end }}{{ end }}
            {{- $places := query (printf "problem_offset{%s} or -(problem_level{%s} > 0)" $match $match) | sortByLabel "instance" }}
            {{- $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}
            {{- range $i, $place := $places }}{{ if lt $i 3 }}{{ with $place.Labels }};
            {{ with .topic }}{{ . }}{{ with $place.Labels.partition }}/{{ . }}{{ end }}{{ if ge $place.Value 0.0 }}, offset {{ printf "%.0f" $place.Value }},{{ end }} at {{ end }}
            {{- or .thread_id .client_id "the watcher" }}{{ with or .pod .instance }} on {{ . }}{{ end }}
            {{- end }}{{ end }}{{ end }}
            {{- if gt (len $places) 3 }}; {{ len $places }} in all{{ end }}
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaclusterunreachable

      - alert: KafkaOutputBlocked
        expr: kafka_otel:page{problem="output"}
        labels: {severity: critical, stuck_step: output}
        annotations: {description: *where, summary: "Output: records cannot be written",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoutputblocked"}

      - alert: KafkaTransactionsAborting
        expr: kafka_otel:page{problem="transaction"}
        labels: {severity: critical, stuck_step: transaction}
        annotations: {description: *where, summary: "Processing: no transaction commits, so no output or offset does",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkatransactionsaborting"}

      - alert: KafkaRestoreStuck
        expr: kafka_otel:page{problem="restore"}
        labels: {severity: critical, stuck_step: restore}
        annotations: {description: *where, summary: "Restore: a changelog is no longer being read",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarestorestuck"}

      - alert: KafkaHandlerStuck
        expr: kafka_otel:page{problem="handler"}
        labels: {severity: critical, stuck_step: handler}
        annotations: {description: *where, summary: "Processing: the application has not returned from a record, or taken a send's result",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkahandlerstuck"}

      - alert: KafkaRebalanceCallbackHung
        expr: kafka_otel:page{problem="callback"}
        labels: {severity: critical, stuck_step: callback}
        annotations: {description: *where, summary: "Rebalance: a callback has not returned",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancecallbackhung"}

      - alert: KafkaRecordFailing
        expr: kafka_otel:page{problem="retry"}
        labels: {severity: critical, stuck_step: retry}
        annotations: {description: *where, summary: "Processing: a record fails, and is retried without end",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarecordfailing"}

      - alert: KafkaPollLoopStuck
        expr: kafka_otel:page{problem="poll"}
        labels: {severity: critical, stuck_step: poll}
        annotations: {description: *where, summary: "Processing: the loop has stopped polling, and finishes nothing",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkapollloopstuck"}

      - alert: KafkaRebalanceStuck
        expr: kafka_otel:page{problem="rebalance"}
        labels: {severity: critical, stuck_step: rebalance}
        annotations: {description: *where, summary: "Rebalance: the consumer cannot join its group again",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancestuck"}

      - alert: KafkaCommitsRefused
        expr: kafka_otel:page{problem="commit_refused"}
        labels: {severity: critical, stuck_step: commit_refused}
        annotations: {description: *where, summary: "Committing: every commit fails",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacommitsrefused"}

      - alert: KafkaPartitionStalled
        expr: kafka_otel:page{problem="partition"}
        labels: {severity: critical, stuck_step: partition}
        annotations: {description: *where, summary: "Fetching or processing: records wait, or one is retried, and the consumer gets no further",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkapartitionstalled"}

      - alert: KafkaCommitStalled
        expr: kafka_otel:page{problem="commit"}
        labels: {severity: critical, stuck_step: commit}
        annotations: {description: *where, summary: "Processing or committing: records were handed over, and workers are stuck or their commits do not arrive",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacommitstalled"}

      - alert: KafkaRecordsLate
        expr: kafka_otel:page{problem="late"} or kafka_otel:page_outside{problem="late"}
        labels: {severity: critical}
        annotations:
          summary: Records have waited for longer than the maximum delay
          # This is the text of &where, which YAML cannot add to, and then why the records wait.
          # The watcher's numbers are for the whole group, and a client's for its own partitions. So the watcher's come first.
          description: &why >-
            {{- $match := "" }}
            {{- range $name, $value := $labels }}{{ if ne $name "__name__" }}{{ $match = printf "%s%s=%q," $match $name $value }}{{ end }}{{ end }}
            {{- $places := query (printf "problem_offset{%s} or -(problem_level{%s} > 0)" $match $match) | sortByLabel "instance" }}
            {{- $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}
            {{- range $i, $place := $places }}{{ if lt $i 3 }}{{ with $place.Labels }};
            {{ with .topic }}{{ . }}{{ with $place.Labels.partition }}/{{ . }}{{ end }}{{ if ge $place.Value 0.0 }}, offset {{ printf "%.0f" $place.Value }},{{ end }} at {{ end }}
            {{- or .thread_id .client_id "the watcher" }}{{ with or .pod .instance }} on {{ . }}{{ end }}
            {{- end }}{{ end }}{{ end }}
            {{- if gt (len $places) 3 }}; {{ len $places }} in all{{ end }}
            {{- $group := printf "group_id=%q" $labels.group_id }}{{ $own := printf "%s,job=%q,client_id!=''" $group $labels.job }}
            {{- with $labels.cluster_id }}{{ $group = printf "%s,cluster_id=%q" $group . }}{{ end }}
            {{- $watched := printf "status_level{%s,group_id!='',client_id=''}" $group }}
            {{- $shortage := query (printf "topk(1, problem_shortage{%s,client_id=''})" $group) }}
            {{- $catchUp := query (printf "max(group_catch_up_time_seconds and on (job, instance, group_id) %s)" $watched) }}
            {{- if not (or $shortage $catchUp) }}
            {{- $shortage = query (printf "topk(1, problem_shortage{%s,%s})" $group $own) }}
            {{- $catchUp = query (printf "max(records_catch_up_time_seconds{%s} and on (job, instance, client_id) status_level{%s})" $own $group) }}
            {{- end }}
            {{- range $shortage }}{{ $needed := printf "%.0f" .Value }}{{ with .Labels }}
            {{- if eq .shortage "hot_partition" }}. {{ .topic }}/{{ .partition }} is a hot partition: it gets more than one consumer can do, so more consumers will not help
            {{- else if and (eq .shortage "partitions") .client_id }}. {{ .client_id }} is too slow for its only partition, so more consumers will not help
            {{- else if eq .shortage "partitions" }}. The group has as many consumers as partitions already, so more will not help: make them faster, or add partitions
            {{- else if .client_id }}. More consumers would help: the partitions of {{ .client_id }} alone need {{ $needed }}
            {{- else }}. More consumers would help: the group needs {{ $needed }}
            {{- end }}{{ end }}
            {{- else }}{{ range $catchUp }}. The backlog shrinks, and will be gone in {{ humanizeDuration .Value }}{{ end }}{{ end }}
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarecordslate

      # A problem that ends reads 0, and one whose process is replaced only goes. These two hold their last value over that.
      - alert: KafkaHandlerFailing
        expr: |
          last_over_time(kafka_otel:problem{problem="failing"}[3m]) == 2 unless ignoring (problem) kafka_otel:page{problem!="late"}
          unless ignoring (problem, cluster_id, group_id) kafka_otel:page{cluster_id="", group_id=""}
        for: 2m
        labels: {severity: critical}
        annotations: {description: *where, summary: "Processing: a tenth of the records or more fail, and are left behind",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkahandlerfailing"}

      - alert: KafkaOutputDropped
        expr: last_over_time(kafka_otel:problem{problem="dropping"}[3m]) == 2 unless ignoring (problem, cluster_id, group_id) kafka_otel:page{cluster_id="", group_id=""}
        for: 2m
        labels: {severity: critical}
        annotations: {description: *where, summary: "Output: a tenth of the sends or more fail for good",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoutputdropped"}

      - alert: KafkaConsumerDown
        expr: kafka_otel:page_outside{problem="down"}
        labels: {severity: critical}
        annotations:
          summary: "Fetching: the consumer is dead or keeps crashing, and records wait"
          description: &owner >-
            {{- $group := printf "cluster_id=%q,group_id=%q" $labels.cluster_id $labels.group_id }}Group {{ $labels.group_id }}
            {{- range query (printf "topk(1, last_over_time(kafka_otel:stalled{%s}[1m]))" $group) }}
            {{- $place := printf "%s,client_id='',topic=%q,partition=%q" $group .Labels.topic .Labels.partition }}: records on {{ .Labels.topic }}/{{ .Labels.partition }}
            {{- range query (printf "topk(1, problem_offset{%s})" $place) }}, from offset {{ printf "%.0f" .Value }},{{ end }} have waited for {{ humanizeDuration .Value }}
            {{- range query (printf "topk(1, problem_owner{%s})" $place) }}{{ with .Labels }}. Its latest owner is member {{ .member_id }}, client {{ .member_client_id }} on {{ .member_host }}{{ end }}{{ end }}
            {{- end }}
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaconsumerdown

      - alert: KafkaGroupStalled
        expr: kafka_otel:page_outside{problem="stalled"}
        labels: {severity: critical}
        annotations: {description: *owner, summary: "Processing or committing: a commit does not move, and no consumer says why",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupstalled"}

      - alert: KafkaDataLossNear
        expr: kafka_otel:loss{problem="loss_near"} unless ignoring (problem) kafka_otel:loss{problem="lost"}
        for: 1m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations: {description: *where, summary: "Fetching is too slow: retention will soon delete unread records",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalossnear"}

      - alert: KafkaDataLost
        expr: kafka_otel:loss{problem="lost"}
        for: 1m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations: {description: *where, summary: "Retention has deleted unread records",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalost"}

  - name: kafka-otel-warnings
    rules:
      - alert: KafkaFallingBehind
        expr: group without (topic) (kafka_otel:warning{problem="falling_behind"})
        for: 1m
        keep_firing_for: 3m
        labels: {severity: warning}
        annotations: {description: *why, summary: "The backlog keeps growing",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkafallingbehind"}

      - alert: KafkaWorkersFallingBehind
        expr: kafka_otel:warning{problem="workers_behind"}
        for: 1m
        keep_firing_for: 3m
        labels: {severity: warning}
        annotations: {description: *where, summary: "Processing is slower than the input, and the backlog is inside the application",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaworkersfallingbehind"}

      - alert: KafkaLagTimeHigh
        expr: kafka_otel:warning{problem="lag_high"}
        for: 10m
        labels: {severity: warning}
        annotations: {description: *why, summary: "Records wait for over twice the limit",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkalagtimehigh"}

      # It gives way to a page about a loss, which lasts for 3 minutes after its cause.
      - alert: KafkaRetentionBeforeCatchUp
        expr: |
          kafka_otel:warning{problem="loss_ahead"}
          unless on (cluster_id, group_id, topic) last_over_time(kafka_otel:loss[4m])
        for: 3m
        labels: {severity: warning}
        annotations: {description: *why, summary: "At the present rates, retention will delete unread records before the backlog is gone",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaretentionbeforecatchup"}

      - alert: KafkaSomeRecordsFail
        expr: kafka_otel:problem{problem=~"failing|dropping"} == 1
        for: 3m
        labels: {severity: warning}
        annotations: {description: *where, summary: "Over one in a hundred records fails for good, in the handler or on its way out",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkasomerecordsfail"}

      # Delete this one if your consumers keep their offsets elsewhere.
      - alert: KafkaNotCommitting
        expr: group without (topic) (kafka_otel:warning{problem="not_committing"})
        for: 3m
        labels: {severity: warning}
        annotations: {description: *where, summary: "A consumer is handed records and commits none",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkanotcommitting"}

      - alert: KafkaTransactionOpen
        expr: kafka_otel:warning{problem="transaction_open"}
        for: 1m
        labels: {severity: warning}
        annotations: {description: *where, summary: "A producer upstream has left a transaction open, and records wait behind it",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkatransactionopen"}

      - alert: KafkaNothingAssigned
        expr: group without (topic) (kafka_otel:warning{problem="nothing_assigned"})
        for: 5m
        labels: {severity: warning}
        annotations: {description: *where, summary: "A consumer cannot find its topic or join its group: is the topic's name right?",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkanothingassigned"}

      - alert: KafkaOffsetsJumped
        expr: kafka_otel:warning{problem="offsets_jumped"} unless ignoring (problem) kafka_otel:loss{problem="lost"}
        for: 2m
        labels: {severity: warning}
        annotations: {description: *where, summary: "Retention has deleted a few unread offsets, which may all be transaction markers",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoffsetsjumped"}

      - alert: KafkaRebalanceStorm
        expr: kafka_otel:warning{problem="rebalance_storm"}
        labels: {severity: warning}
        annotations: {description: *where, summary: "A group keeps rebalancing",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancestorm"}

      - alert: KafkaGroupsStuckRebalancing
        expr: max without (fact, client_id) (kafka_otel:facts{fact=~"NumGroups.+"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {description: "{{ $labels.job }}, broker {{ $labels.broker_id }}", summary: "A coordinator has had a rebalancing group for 10 minutes",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupsstuckrebalancing"}

      # This one is about a single node, and so keeps its labels.
      - alert: KafkaControllerSaturated
        expr: max without (client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (problem_level{problem="saturated"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {description: *where, summary: "A controller's event loop is idle for under a fifth of the time",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacontrollersaturated"}

      - alert: KafkaOffsetsStale
        expr: kafka_otel:warning{problem="offsets_stale"}
        for: 2m
        labels: {severity: warning}
        annotations: {description: *where, summary: "Look-ups are failing, so lag is not known",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoffsetsstale"}

      - alert: KafkaRetentionUnknown
        expr: kafka_otel:warning{problem="retention_unknown"}
        for: 5m
        labels: {severity: warning}
        annotations: {description: *where, summary: "A topic's retention cannot be read, so no page will come before a loss",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaretentionunknown"}

      - alert: KafkaMetricsGone
        expr: |
          last_over_time(kafka_otel:reporting[1h]) unless kafka_otel:reporting
          unless on (group_id) kafka_otel:facts{fact="status_level", client_id="", group_id!=""}
        for: 5m
        labels: {severity: warning}
        annotations: {description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}", summary: "A watcher has stopped reporting, or a consumer that no watcher sees",
          runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkametricsgone"}
