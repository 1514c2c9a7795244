import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;

/** The smallest Kafka Streams application that has the metrics of KIP-1216. */
public class Streams {
    public static void main(String[] args) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(args[2], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> { });
        KafkaStreams streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
                "bootstrap.servers", args[0], "application.id", args[1], "state.dir", args[3],
                "group.protocol", "streams", "enable.metrics.push", false)));
        streams.start();
        Console.serve(words -> Console.print(streams.metrics()));
    }
}
