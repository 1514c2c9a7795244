import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;

/**
 * How the tests talk to these programs: a command is a line of words, and its answer ends with a
 * dot. At the end of the input the program dies, as in a crash, so it cannot outlive the tests.
 */
final class Console {
    interface Handler {
        void handle(String[] words) throws Exception;
    }

    private Console() {}

    /** Handles commands on the calling thread, for ever. */
    static void serve(Handler handler) {
        BlockingQueue<String> commands = new LinkedBlockingQueue<>();
        new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in)).lines().forEach(commands::add);
            Runtime.getRuntime().halt(0);
        }).start();
        try {
            while (true) {
                handler.handle(commands.take().split(" "));
                System.out.println(".");
            }
        } catch (Exception e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static void print(Map<MetricName, ? extends Metric> metrics) {
        metrics.forEach((name, metric) -> print(name.group(), name.name(), metric.metricValue(), name.tags()));
    }

    /** Prints a metric as fields separated by tabs, if it is a number. */
    static void print(String group, String name, Object value, Map<String, String> tags) {
        if (value instanceof Number number) {
            StringBuilder line = new StringBuilder(group + "\t" + name + "\t" + number.doubleValue());
            tags.forEach((key, text) -> line.append("\t").append(key).append("=").append(text));
            System.out.println(line);
        }
    }
}
