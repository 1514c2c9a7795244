import java.io.IOException;
import java.io.OutputStream;

/**
 * Formats and runs one Kafka node. It dies, as in a crash, when its input is closed, so it cannot
 * outlive the tests.
 */
public class Broker {
    public static void main(String[] args) {
        String clusterId = args[0];
        String properties = args[1];
        Thread watcher = new Thread(Broker::haltAtEndOfInput);
        watcher.setDaemon(true);
        watcher.start();

        String[] format = {"format", "--ignore-formatted", "-t", clusterId, "-c", properties};
        if (kafka.tools.StorageTool.execute(format, System.err) != 0) {
            System.exit(1);
        }
        kafka.Kafka.main(new String[] {properties});
    }

    private static void haltAtEndOfInput() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }
}
