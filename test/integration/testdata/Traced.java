import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own clients, to be run under the OpenTelemetry agent. */
public class Traced implements ConsumerRebalanceListener {
    private static final Duration BRIEFLY = Duration.ofMillis(20);

    private final KafkaProducer<byte[], byte[]> producer;
    private final KafkaConsumer<byte[], byte[]> consumer;
    private String callbacks = "";

    private Traced(String brokers, String group) {
        producer = new KafkaProducer<>(Map.of("bootstrap.servers", brokers, "linger.ms", 0, "enable.metrics.push", false),
                new ByteArraySerializer(), new ByteArraySerializer());
        consumer = new KafkaConsumer<>(Map.of(
                "bootstrap.servers", brokers, "group.id", group, "group.protocol", "classic", "auto.offset.reset", "earliest",
                "enable.auto.commit", false, "heartbeat.interval.ms", 100, "enable.metrics.push", false),
                new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    public static void main(String[] args) {
        var traced = new Traced(args[0], args[1]);
        Console.serve(words -> {
            switch (words[0]) {
                case "copy" -> traced.copy(words[1], words[2], Integer.parseInt(words[3]));
                case "rejoin" -> traced.rejoin();
                case "lose" -> traced.pollUntil("lost");
                default -> throw new IllegalArgumentException("no such command: " + words[0]);
            }
        });
    }

    /** Writes a new record for each that it reads. The agent has a span for each turn of the inner loop. */
    private void copy(String from, String to, int records) throws Exception {
        consumer.subscribe(List.of(from), this);
        while (records > 0) {
            for (var record : consumer.poll(BRIEFLY)) {
                producer.send(new ProducerRecord<>(to, record.value())).get();
                records--;
            }
        }
        consumer.commitSync();
    }

    private void rejoin() {
        callbacks = "";
        consumer.enforceRebalance();
        pollUntil("assigned");
    }

    private void pollUntil(String callback) {
        while (!callbacks.contains(callback)) {
            consumer.poll(BRIEFLY);
        }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        callbacks += "assigned";
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        callbacks += "lost";
    }
}
