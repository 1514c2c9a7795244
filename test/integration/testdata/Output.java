import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own producer. "send TOPIC BYTES" writes one record, and prints whether that worked. */
public class Output {
    public static void main(String[] args) {
        var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", args[0], "linger.ms", 0, "enable.metrics.push", false),
                new ByteArraySerializer(), new ByteArraySerializer());
        Console.serve(words -> {
            if (words[0].equals("metrics")) {
                Console.print(producer.metrics());
                return;
            }
            try {
                producer.send(new ProducerRecord<>(words[1], new byte[Integer.parseInt(words[2])])).get();
                System.out.println("written");
            } catch (ExecutionException e) {
                System.out.println("failed");
            }
        });
    }
}
