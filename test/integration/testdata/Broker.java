import java.lang.management.ManagementFactory;
import java.util.Map;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** Formats and runs one Kafka node. It answers any command with its JMX gauges, without a JMX port. */
public class Broker {
    private static final String[] BEANS = {
        "kafka.coordinator.group:*", "kafka.controller:*",
        "kafka.server:type=group-coordinator-metrics,*", "kafka.server:type=raft-metrics,*",
        "kafka.server:type=BrokerTopicMetrics,name=BytesOutPerSec,*", "kafka.server:type=socket-server-metrics,listener=SECURE,*",
    };

    public static void main(String[] args) {
        String clusterId = args[0];
        String properties = args[1];
        Thread console = new Thread(() -> Console.serve(words -> printBeans()));
        console.start();

        String[] format = {"format", "--ignore-formatted", "-t", clusterId, "-c", properties};
        try {
            if (kafka.tools.StorageTool.execute(format, System.err) == 0) {
                kafka.Kafka.main(new String[] {properties});
            }
        } catch (RuntimeException e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(1);
    }

    private static void printBeans() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (String pattern : BEANS) {
            for (ObjectName bean : server.queryNames(new ObjectName(pattern), null)) {
                Map<String, String> tags = bean.getKeyPropertyList();
                String group = tags.remove("type");
                // A metric in camel case is a bean; the others are attributes of their group's.
                String name = tags.remove("name");
                for (MBeanAttributeInfo info : server.getMBeanInfo(bean).getAttributes()) {
                    String attribute = info.getName();
                    if (name == null || attribute.equals("Value") || attribute.equals("Count")) {
                        Console.print(group, name == null ? attribute : name, server.getAttribute(bean, attribute), tags);
                    }
                }
            }
        }
    }
}
