import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Kafka's own consumer, doing only what it is told. Its metrics are what ours are compared with. */
public class Reference {
    private static final Duration BRIEFLY = Duration.ofMillis(20);

    private static KafkaConsumer<byte[], byte[]> consumer;

    public static void main(String[] args) {
        Console.serve(words -> {
            switch (words[0]) {
                case "open" -> open(args[0], words[1], words[2], words[3], Long.parseLong(words[4]));
                case "take" -> take(Integer.parseInt(words[1]));
                case "idle" -> idle();
                case "seek" -> consumer.seek(consumer.assignment().iterator().next(), Long.parseLong(words[1]));
                case "commit" -> consumer.commitSync();
                case "metrics" -> Console.print(consumer.metrics());
                case "close" -> consumer.close();
                default -> throw new IllegalArgumentException("no such command: " + words[0]);
            }
        });
    }

    private static void open(String brokers, String group, String topic, String isolation, long listenerMillis) {
        consumer = new KafkaConsumer<>(Map.of(
                "bootstrap.servers", brokers, "group.id", group, "isolation.level", isolation,
                "group.protocol", "classic", "auto.offset.reset", "earliest", "enable.auto.commit", false,
                "max.poll.records", 1, "fetch.max.wait.ms", 50, "heartbeat.interval.ms", 100, "enable.metrics.push", false),
                new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.subscribe(List.of(topic), new ConsumerRebalanceListener() {
            @Override
            public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                work(listenerMillis);
            }

            @Override
            public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
                work(2 * listenerMillis);
            }
        });
    }

    private static void work(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Prints the offset of each record. */
    private static void take(int records) {
        for (int taken = 0; taken < records; ) {
            for (var record : consumer.poll(BRIEFLY)) {
                System.out.println(record.offset());
                taken++;
            }
        }
    }

    /** Polls when no record is due, which is how this client gets past markers and rebalances. */
    private static void idle() {
        if (!consumer.poll(BRIEFLY).isEmpty()) {
            throw new IllegalStateException("a record came that the script does not expect");
        }
    }
}
