import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

/** A Kafka Streams application that copies a topic, and has a store to restore from APPLICATION-store-changelog. */
public class Streams {
    public static void main(String[] args) {
        String brokers = args[0], application = args[1], input = args[2], output = args[3], stateDir = args[4];
        Topology topology = new Topology()
                .addSource("source", input)
                .addProcessor("copy", () -> new ContextualProcessor<byte[], byte[], byte[], byte[]>() {
                    @Override
                    public void process(Record<byte[], byte[]> record) {
                        context().forward(record);
                    }
                }, "source")
                .addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("store"), Serdes.ByteArray(), Serdes.ByteArray()), "copy")
                .addSink("sink", output, "copy");
        KafkaStreams streams = new KafkaStreams(topology, new StreamsConfig(Map.of(
                "bootstrap.servers", brokers, "application.id", application, "state.dir", stateDir,
                "default.key.serde", Serdes.ByteArraySerde.class, "default.value.serde", Serdes.ByteArraySerde.class,
                "group.protocol", "streams", "commit.interval.ms", 1000, "enable.metrics.push", false, "metrics.recording.level", "DEBUG")));
        streams.start();
        Console.serve(words -> Console.print(streams.metrics()));
    }
}
