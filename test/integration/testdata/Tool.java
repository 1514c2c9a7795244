import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.tools.ClusterTool;
import org.apache.kafka.tools.GetOffsetShell;
import org.apache.kafka.tools.TopicCommand;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;
import org.apache.kafka.tools.consumer.group.ShareGroupCommand;
import org.apache.kafka.tools.streams.StreamsGroupCommand;

/** Runs Kafka's own tools in one JVM. A command is the name of a script in Kafka's bin directory, and its arguments. */
public class Tool {
    public static void main(String[] args) {
        Exit.setExitProcedure((status, message) -> {});
        Console.serve(words -> {
            String[] arguments = Arrays.copyOfRange(words, 1, words.length);
            switch (words[0]) {
                case "kafka-cluster" -> ClusterTool.main(arguments);
                case "kafka-consumer-groups" -> ConsumerGroupCommand.main(arguments);
                case "kafka-get-offsets" -> GetOffsetShell.main(arguments);
                case "kafka-share-groups" -> ShareGroupCommand.main(arguments);
                case "kafka-streams-groups" -> StreamsGroupCommand.main(arguments);
                case "kafka-topics" -> TopicCommand.main(arguments);
                default -> throw new IllegalArgumentException(words[0]);
            }
        });
    }
}
